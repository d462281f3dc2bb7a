"""What a competent user would reach for instead, each on one thread.

A peer imports its own libraries only when it is made, so that `python -m benchmarks.peers` can show what a cold
search costs with it alone:

    python -m benchmarks.peers NAME MODEL.onnx STORED.npz PHOTO.jpg
"""

import os
import sys
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Search = Callable[[Array], Array]
"""From a description to the positions of its ten nearest."""

_RIDGE = 0.6  # as in the signature's own fit


class Peer(Protocol):
    packages: tuple[str, ...]
    """The distributions that it needs on the device."""

    def read(self, path: str) -> Array:
        """A JPEG's pixels, decoded at the least size that `describe` can use."""

    def describe(self, pixels: Array) -> Array:
        """The description of an RGB array, or of what `read` returns."""

    def store(self, descriptions: Array) -> Mapping[str, Array]:
        """What a gallery keeps of stacked descriptions. `rows` has one row an image."""

    def search(self, stored: Mapping[str, Array]) -> Search: ...

    def distances(self, queries: Array, gallery: Array) -> Array:
        """(queries, gallery), from whole descriptions."""


def _ten_least(distances: Array) -> Array:
    nearest = np.argpartition(distances, 10)[:10]
    return nearest[np.argsort(distances[nearest])]


def _unit(vectors: Array) -> Array:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


class PerceptualHash:
    """imagehash's 64-bit pHash, ranked by Hamming distance."""

    packages: tuple[str, ...] = ("imagehash",)

    def __init__(self, model: str) -> None:
        import imagehash
        from PIL import Image

        self._phash, self._image = imagehash.phash, Image

    def read(self, path: str) -> Array:
        with self._image.open(path) as image:
            image.draft("L", (32, 32))
            return np.asarray(image)

    def describe(self, pixels: Array) -> Array:
        return np.packbits(self._phash(self._image.fromarray(pixels)).hash).view(np.uint64)

    def store(self, descriptions: Array) -> Mapping[str, Array]:
        return {"rows": descriptions}

    def search(self, stored: Mapping[str, Array]) -> Search:
        hashes = stored["rows"][:, 0]
        return lambda query: _ten_least(np.bitwise_count(hashes ^ query).astype(np.int32))

    def distances(self, queries: Array, gallery: Array) -> Array:
        return np.bitwise_count(queries ^ gallery.T)


class _OpenCV:
    side: int

    def __init__(self, model: str) -> None:
        import cv2

        cv2.setNumThreads(1)
        self.cv2: Any = cv2

    def read(self, path: str) -> Array:
        from PIL import Image

        with Image.open(path) as header:
            reduction = max(n for n in (1, 2, 4, 8) if n == 1 or min(header.size) // n >= self.side)
        flag = getattr(self.cv2, f"IMREAD_REDUCED_COLOR_{reduction}", self.cv2.IMREAD_COLOR)
        return self.cv2.cvtColor(self.cv2.imread(path, flag), self.cv2.COLOR_BGR2RGB)


class Histogram(_OpenCV):
    """OpenCV's HSV histogram of 8×12×3 bins. Hellinger distance ranks as the dot product of square roots does."""

    packages: tuple[str, ...] = ("opencv-python-headless", "pillow")
    side = 120

    def describe(self, pixels: Array) -> Array:
        step = max(1, min(pixels.shape[:2]) // self.side)  # a histogram needs only a sample of the pixels
        sample = self.cv2.resize(pixels, None, fx=1 / step, fy=1 / step, interpolation=self.cv2.INTER_NEAREST)
        hsv = self.cv2.cvtColor(sample, self.cv2.COLOR_RGB2HSV)
        counts = self.cv2.calcHist([hsv], [0, 1, 2], None, [8, 12, 3], [0, 180, 0, 256, 0, 256]).ravel()
        return np.sqrt(counts / counts.sum())

    def store(self, descriptions: Array) -> Mapping[str, Array]:
        return {"rows": descriptions}

    def search(self, stored: Mapping[str, Array]) -> Search:
        rows = stored["rows"]
        return lambda query: _ten_least(rows @ -query)

    def distances(self, queries: Array, gallery: Array) -> Array:
        return -queries @ gallery.T


class MobileNet(_OpenCV):
    """MobileNetV3-Small on onnxruntime. It is fitted to 64 components, which FAISS's flat index searches."""

    packages: tuple[str, ...] = ("onnxruntime", "faiss-cpu", "opencv-python-headless", "pillow")

    def __init__(self, model: str | bytes) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # not through edge, which a peer's start must not import
        import faiss
        import onnxruntime

        super().__init__("")
        faiss.omp_set_num_threads(1)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        self._faiss, self._session = faiss, onnxruntime.InferenceSession(model, options)
        self._input, self.side = self._session.get_inputs()[0].name, self._session.get_inputs()[0].shape[2]
        self.prepare: Callable[[Array], Array] = self.by_opencv

    def by_opencv(self, pixels: Array) -> Array:
        return self.cv2.dnn.blobFromImage(pixels, 1 / 255, (self.side, self.side))

    def by_numpy(self, pixels: Array) -> Array:
        """The same input. Which of the two is faster depends on the processor."""
        small = self.cv2.resize(pixels, (self.side, self.side), interpolation=self.cv2.INTER_LINEAR)
        return np.multiply(small.transpose(2, 0, 1)[None], 1 / 255, dtype=np.float32, order="C")

    def describe(self, pixels: Array) -> Array:
        return self._session.run(None, {self._input: self.prepare(pixels)})[0][0]

    def store(self, descriptions: Array) -> Mapping[str, Array]:
        """Fitted to the gallery without labels, as a signature is: neighbour diffusion, then principal components."""
        from export.trainers.signature_fit import neighbour_diffusion

        mean = _unit(descriptions).mean(0)
        units = _unit(_unit(descriptions) - mean)
        kernel = units @ units.T + _RIDGE * np.eye(len(units), dtype=np.float32)
        pull = units.T @ np.linalg.solve(kernel, neighbour_diffusion(units, 2) - units)
        moved = _unit(units + units @ pull)
        axes = np.linalg.eigh(moved.T @ moved)[1][:, -64:]
        axes = np.ascontiguousarray(axes + pull @ axes, np.float32)
        return {"rows": _unit(units @ axes), "mean": mean, "axes": axes}

    def search(self, stored: Mapping[str, Array]) -> Search:
        mean, axes, index = stored["mean"], stored["axes"], self._faiss.IndexFlatIP(64)
        index.add(stored["rows"])
        offset = mean @ axes  # a query's length does not change its ranking, so only the offset is scaled
        return lambda query: index.search((query @ axes - np.sqrt(query @ query) * offset)[None], 10)[1][0]

    def distances(self, queries: Array, gallery: Array) -> Array:
        stored = self.store(gallery)
        return -_unit((_unit(queries) - stored["mean"]) @ stored["axes"]) @ stored["rows"].T


def _mobilenet_at(side: int, model: str) -> MobileNet:
    import onnx

    network = onnx.load(model)
    for dimension in network.graph.input[0].type.tensor_type.shape.dim[2:]:
        dimension.dim_value = side
    del network.graph.value_info[:]
    return MobileNet(network.SerializeToString())


PEERS: dict[str, Callable[[str], Peer]] = {
    "pHash": PerceptualHash,
    "OpenCV histogram": Histogram,
    "MobileNet": MobileNet,
}

SHRUNK: dict[str, Callable[[str], Peer]] = {f"MobileNet {side}": partial(_mobilenet_at, side) for side in (96, 64)}
"""The same network on smaller pictures, to bring its time towards ours. Only its quality and time differ."""

if __name__ == "__main__":
    name, model, gallery, photo = sys.argv[1:]
    peer = PEERS[name](model)
    print(peer.search(np.load(gallery))(peer.describe(peer.read(photo))))
