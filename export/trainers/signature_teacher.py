"""An image-embedding model in ONNX, whose view of the photos a signature learns to follow. It never ships."""

import os
from collections.abc import Sequence

import numpy as np
from PIL import Image

from edge.arrays import Array
from edge.errors import EdgeError
from edge.imaging.frame import Frame
from edge.imaging.images import to_image
from edge.recognition.graph import import_onnxruntime

_OPEN_SIDE = 224  # for a graph that leaves its input's size open
_TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16, "tensor(uint8)": np.uint8}


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".")


class Teacher:
    """Opening one tries it on a picture, so that a wrong model is refused at once."""

    def __init__(self, path: str, mean: Sequence[float], deviation: Sequence[float]) -> None:
        """The model gets (RGB from 0 to 1, less mean) / deviation, or plain bytes if it takes uint8."""
        runtime = import_onnxruntime("--teacher")
        if not os.path.isfile(path):
            raise EdgeError(f"The teacher {path} is not a file.")
        options = runtime.SessionOptions()
        options.intra_op_num_threads = 1  # photos already run side by side
        options.log_severity_level = 4
        try:
            self._session = runtime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # onnxruntime's errors share no other base
            raise EdgeError(f"The teacher {path} cannot be loaded as an ONNX model: {_first_line(error)}.") from error
        self._path, self._mean, self._deviation = path, np.array(mean), np.array(deviation)

        inputs = self._session.get_inputs()
        shape = [side if isinstance(side, int) and side > 0 else None for side in inputs[0].shape] if inputs else []
        if len(inputs) != 1 or len(shape) != 4 or inputs[0].type not in _TYPES or not {shape[1], shape[3]} & {3, None}:
            found = ", ".join(f"{one.name} {one.type} {one.shape}" for one in inputs) or "nothing"
            raise EdgeError(
                f"The teacher {path} does not take an image: it takes {found}, "
                "expected one input of shape (1, 3, height, width) or (1, height, width, 3)."
            )
        self._input, self._channels_last = inputs[0], shape[3] == 3 and shape[1] != 3
        height, width = shape[1:3] if self._channels_last else shape[2:]
        self.size = width or _OPEN_SIDE, height or _OPEN_SIDE
        self._batch = shape[0] or 1
        self.embed(Frame((np.full((8, 8, 3), 128, np.uint8),), "rgb"))

    def __reduce__(self) -> tuple[type["Teacher"], tuple[str, list[float], list[float]]]:
        """A worker of a cluster opens the file itself."""
        return Teacher, (os.path.abspath(self._path), self._mean.tolist(), self._deviation.tolist())

    def embed(self, frame: Frame) -> Array:
        """The model's first output that is a vector, or else its first, averaged over tokens or positions."""
        pixels = np.asarray(to_image(frame, 2 * max(self.size)).resize(self.size, Image.Resampling.BICUBIC))
        kind = _TYPES[self._input.type]
        if kind is not np.uint8:
            pixels = (pixels / 255 - self._mean) / self._deviation
        batch = np.array([pixels if self._channels_last else pixels.transpose(2, 0, 1)] * self._batch, kind)
        try:
            outputs = [np.asarray(output, np.float32) for output in self._session.run(None, {self._input.name: batch})]
        except Exception as error:
            size = "×".join(map(str, self.size))
            raise EdgeError(f"The teacher {self._path} fails on a {size} image: {_first_line(error)}.") from error
        pictures = [np.atleast_2d(output)[0].squeeze() for output in outputs]
        output = next((one for one in pictures if one.ndim == 1), pictures[0])
        if output.ndim == 3 and not self._channels_last:
            output = output.transpose(1, 2, 0)
        if output.ndim == 0 or not np.isfinite(output).all():
            raise EdgeError(f"The teacher {self._path} gives no embedding: expected a vector of finite numbers.")
        return output.reshape(-1, output.shape[-1]).mean(0)
