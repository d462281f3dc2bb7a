"""A gallery that is one ONNX graph, run by onnxruntime. See docs/onnx.md."""

import os
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from types import ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn, cast

import numpy as np

from edge.arrays import Array, Bytes, checked_integer
from edge.errors import GalleryError, ImpossibleData, UsageError, require
from edge.gallery import Gallery, checked_k, matches_of
from edge.imaging.frame import Size
from edge.kernels import backend
from edge.kernels.topk import NO_LIMIT, Ranking
from edge.methods import Method
from edge.results import Result
from edge.store.container import reading
from edge.store.data import GalleryData, stored_crop
from edge.store.graph_file import GRAPH_VERSION, GraphFile

if TYPE_CHECKING:
    from edge.objects.background import Background

_ANSWER = ("positions", "distances", "known", "empty", "baseline")
_LONGEST = 4096  # side of a thumbnail
_FATAL = 4  # onnxruntime would log each error that it raises


def import_onnxruntime(purpose: str) -> ModuleType:
    """With its telemetry off: recent builds report to Microsoft, unless told otherwise before they start."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    return require("onnxruntime", "onnx", purpose)


class _Graph:
    """Runs a file's graph. A part of it, such as from a code to the matches, is loaded when first asked for."""

    def __init__(self, file: GraphFile, path: str) -> None:
        self.file, self.path = file, path
        self.runtime = import_onnxruntime(f"Reading {path}")
        self.whole = self._load(file.data)
        self._parts: dict[tuple[tuple[str, ...], tuple[str, ...]], Any] = {}
        self._lock = threading.Lock()

    def _failed(self, error: Exception) -> GalleryError:
        cause = " ".join(str(error).split())[:300].rstrip(".")
        return GalleryError(
            f"onnxruntime {self.runtime.__version__} cannot run {self.path}: {cause}. "
            "Upgrade onnxruntime, or convert the gallery again."
        )

    def _load(self, model: bytes) -> Any:
        options = self.runtime.SessionOptions()
        options.intra_op_num_threads = 1  # its operators are too small to share, and idle threads spin
        options.log_severity_level = _FATAL
        try:
            return self.runtime.InferenceSession(model, options, ["CPUExecutionProvider"], enable_fallback=False)
        except Exception as error:  # onnxruntime's have no base of their own
            raise self._failed(error) from error

    def run(self, session: Any, outputs: tuple[str, ...], inputs: Mapping[str, Array]) -> list[Array]:
        try:
            return session.run(outputs, inputs)
        except Exception as error:
            raise self._failed(error) from error

    def run_part(self, *outputs: str, **inputs: Array) -> list[Array]:
        ends = tuple(inputs), outputs
        with self._lock:
            if ends not in self._parts:
                self._parts[ends] = self._load(self.file.part(*ends))
        return self.run(self._parts[ends], outputs, inputs)


def _size(metadata: Mapping[str, Any], key: str) -> Size:
    size = metadata.get(key)
    if not (isinstance(size, list) and len(size) == 2 and all(type(n) is int and 0 < n <= _LONGEST for n in size)):
        raise ImpossibleData(f"{key} is {size!r:.60}")
    return size[0], size[1]


def _typed(metadata: Mapping[str, Any], key: str, kind: type[Any]) -> Any:
    if not isinstance(metadata.get(key), kind):
        raise ImpossibleData(f"its metadata has no {kind.__name__} for {key}")
    return metadata[key]


class _Search:
    """The searching half of a Method and of an Index. The rest would need the tables, which are inside the graph."""

    def __init__(self, graph: _Graph, count: int) -> None:
        metadata = graph.file.metadata
        self._graph, self._count = graph, count
        self.name = _typed(metadata, "method", str)
        self._facts = _typed(metadata, "info", dict)
        self.copy_gap = checked_integer(metadata, "copy_gap", 0, NO_LIMIT)
        self._sizes = _size(metadata, "thumbnail_size"), _size(metadata, "upright_thumbnail_size")
        self._code = [(out.type, tuple(out.shape)) for out in graph.whole.get_outputs() if out.name == "code"]
        self._subject = "subject" if _typed(metadata, "empty_scene", bool) else "thumbnail"

    def __len__(self) -> int:
        return self._count

    def thumbnail_size(self, picture: Size) -> Size:
        return self._sizes[picture[1] > picture[0]]

    def checked(self, thumbnail: Bytes) -> Bytes:
        if thumbnail.dtype != np.uint8 or thumbnail.shape not in [(3, height, width) for width, height in self._sizes]:
            raise UsageError("This thumbnail does not come from this gallery's thumbnail.")
        return thumbnail

    def _checked_code(self, code: Array) -> Array:
        if not isinstance(code, np.ndarray) or (f"tensor({code.dtype})", code.shape) not in self._code:
            raise UsageError("This code does not come from this gallery's encode.")
        return code

    def encode(self, thumbnail: Bytes) -> Array:
        return self._graph.run_part("code", **{self._subject: thumbnail})[0]

    def self_distortion(self, code: Array) -> int:
        return int(self._graph.run_part("baseline", code=self._checked_code(code))[0])

    def wanted(self, k: int) -> Array:
        return np.array([min(checked_k(k), NO_LIMIT)], np.int64)

    def checked_ranking(self, positions: Array, distances: Array) -> Ranking:
        paired = positions.ndim == 1 and distances.shape == positions.shape
        if not paired or max(positions.tolist(), default=-1) >= self._count:
            raise GalleryError(f"{self._graph.path} gives matches that are not among its names. Convert it again.")
        return Ranking(positions, distances)

    def nearest(self, code: Array, k: int) -> Ranking:
        inputs = {"code": self._checked_code(code), "k": self.wanted(k)}
        ranking = self.checked_ranking(*self._graph.run_part("positions", "distances", **inputs))
        return Ranking(*(part.astype(np.uint32) for part in ranking))

    def _needs_tables(self, *_: Any) -> NoReturn:
        raise GalleryError(f"{self._graph.path} is an ONNX graph, which can only be searched. Use the msgpack gallery.")

    neighbours = copies = entry = _needs_tables
    parameters = tables = stranger_gap = property(_needs_tables)

    def facts(self, _: Any) -> dict[str, Any]:
        """All that was known of the gallery when it was converted."""
        return self._facts

    def index(self, _: Any) -> "_Search":
        return self


class _Scene(NamedTuple):
    """What GalleryData asks of a Background, when the graph does the cutting out."""

    size: Size
    cuts_out: bool = False


@dataclass(frozen=True, eq=False, kw_only=True)
class _Contents(GalleryData):
    graph: _Graph

    def subject(self, thumbnail: Bytes) -> tuple[Bytes, bool]:
        if self.background is None:
            return thumbnail, False
        subject, empty = self.graph.run_part("subject", "empty", thumbnail=thumbnail)
        return subject, bool(empty)


class OnnxGallery(Gallery):
    """`Gallery.open` gives one for a file that ends in .onnx."""

    def __init__(self, path: str) -> None:
        with reading(path):
            file = GraphFile(path)
            metadata, self._graph = file.metadata, _Graph(file, path)
            names = _typed(metadata, "names", list)
            if not set(map(type, names)) <= {str}:
                raise ImpossibleData("its names are not all text")
            self._search = _Search(self._graph, len(names))
            scene = _Scene(self._search.thumbnail_size((1, 1))) if metadata["empty_scene"] else None
            contents = _Contents(
                cast(Method, self._search),
                names,
                {},
                stored_crop(metadata.get("crop")),
                checked_integer(metadata, "threshold", 0, NO_LIMIT),
                background=cast("Background | None", scene),
                graph=self._graph,
            )
        super().__init__(contents, path)

    def answer(self, thumbnail: Bytes, k: int = 10, threshold: int | None = None) -> Result:
        graph, search = self._graph, self._search
        inputs = {"thumbnail": search.checked(thumbnail), "k": search.wanted(k)}
        if threshold not in (None, self.threshold):  # the graph's verdict is by the stored one
            return super().answer(thumbnail, k, threshold)
        positions, distances, known, empty, baseline = graph.run(graph.whole, _ANSWER, inputs)
        matches = matches_of(self.names, search.checked_ranking(positions, distances))
        accepted = bool(matches) and known.tolist() is True
        gap = matches[0].distance - int(baseline) if matches else None
        return Result(accepted, matches[0].label if accepted else None, matches, empty.tolist() is True, gap)

    def pictures(self) -> Mapping[str, bytes]:
        return {}

    def info(self) -> dict[str, Any]:
        return self.method.facts(self.columns) | {
            "bytes": len(self._graph.file.data),
            "format_version": GRAPH_VERSION,
            "kernels": backend.name,
            "onnxruntime": self._graph.runtime.__version__,
            "crop": self.crop,
            "label_counts": self.labels,
        }
