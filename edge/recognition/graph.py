"""A gallery that is one ONNX graph, run by onnxruntime. See docs/onnx.md."""

import functools
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Any, get_args

import numpy as np

from edge.arrays import Array, Bytes, checked_integer
from edge.engine import backend
from edge.engine.segment import Region, SceneState
from edge.engine.topk import NO_LIMIT, Ranking
from edge.errors import GalleryError, ImpossibleData, UsageError
from edge.imaging.folders import label_counts
from edge.imaging.frame import Crop, Frame, Size
from edge.methods.onnx_models import import_onnxruntime
from edge.objects.adaptive import AdaptiveBackground
from edge.recognition.confidence import STORED, Acceptance
from edge.recognition.encoder import Detections
from edge.recognition.recogniser import answer_in_steps, matches_of, placed
from edge.results import Result
from edge.store.container import reading
from edge.store.graph_file import GraphFile
from edge.store.schema import stored_crop

_ANSWER = ("positions", "distances", "confidence", "empty", "baseline")
_LONGEST = 4096  # side of a thumbnail
_FATAL = 4  # onnxruntime would log each error that it raises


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


class GraphRecogniser:
    """A `Recogniser` whose every step is a part of the graph."""

    locates = False

    def __init__(self, path: str) -> None:
        with reading(path):
            file = GraphFile(path)
            metadata, self._graph = file.metadata, _Graph(file, path)
            self.names: Sequence[str] = _typed(metadata, "names", list)
            if not set(map(type, self.names)) <= {str}:
                raise ImpossibleData("its names are not all text")
            self.method_name: str = _typed(metadata, "method", str)
            self.has_background: bool = _typed(metadata, "empty_scene", bool)
            self.crop, self._facts = stored_crop(metadata.get("crop")), _typed(metadata, "info", dict)
            self.acceptance, self._version = Acceptance.stored_in(metadata), metadata["format_version"]
            self.copy_gap = checked_integer(metadata, "copy_gap", 0, NO_LIMIT)
            self._sizes = _size(metadata, "thumbnail_size"), _size(metadata, "upright_thumbnail_size")
        self.side = max(self._sizes[0])
        self._code = [(out.type, tuple(out.shape)) for out in self._graph.whole.get_outputs() if out.name == "code"]
        self._place = tuple(out.name for out in self._graph.whole.get_outputs() if out.name in ("region", "scene"))

    @functools.cached_property
    def label_counts(self) -> dict[str, int]:
        return label_counts(self.names)

    def thumbnail(self, frame: Frame) -> Bytes:
        return frame.thumbnail(self._sizes[frame.size[1] > frame.size[0]])

    def detect(self, thumbnail: Bytes, adaptive: AdaptiveBackground | None = None) -> Detections:
        """Of the largest object only, and against the empty scene as it was taught."""
        if not self.has_background:
            return Detections([thumbnail])
        if not self._place:
            view, empty = self._graph.run_part("subject", "empty", thumbnail=thumbnail)
            return _detected([view], empty)
        view, outline, *rest = self._graph.run_part("subject", "outline", "empty", *self._place, thumbnail=thumbnail)
        return _detected([view], *rest)._replace(outlines=[outline])

    def encode(self, view: Bytes, outline: Array | None = None) -> Array:
        inputs = {"subject" if self.has_background else "thumbnail": view}
        return self._graph.run_part("code", **inputs, **({} if outline is None else {"outline": outline}))[0]

    def self_distortion(self, code: Array) -> int:
        return int(self._graph.run_part("baseline", code=self._checked(code))[0])

    def nearest(self, code: Array, k: int) -> Ranking:
        found = self._graph.run_part("positions", "distances", code=self._checked(code), k=_wanted(k))
        return Ranking(*(part.astype(np.uint32) for part in self._ranking(*found)))

    def even_gap(self, code: Array, self_distortion: int) -> int:
        """A graph of version 1 has no cohort, so the threshold that is built into it stands in."""
        if self._version == 1:
            return self.acceptance.threshold or 0
        return int(self._graph.run_part("even_gap", code=self._checked(code))[0])

    def answer(
        self,
        thumbnail: Bytes,
        k: int,
        acceptance: Acceptance,
        on_encoded: Callable[[], object],
        adaptive: AdaptiveBackground | None = None,
        crop: Crop | None = None,
    ) -> Result:
        """One run of the whole graph, all of which counts as ranking."""
        if thumbnail.dtype != np.uint8 or thumbnail.shape not in [(3, height, width) for width, height in self._sizes]:
            raise UsageError("This thumbnail does not come from this gallery's thumbnail.")
        inputs = {"thumbnail": thumbnail, "k": _wanted(k)}
        if self._version == 1:
            result = answer_in_steps(self, thumbnail, k, acceptance, on_encoded)
            # Its own verdict also refuses blank pictures, which the stand-in for a cohort would pass.
            refused = acceptance == STORED and not self._graph.run(self._graph.whole, ("known",), inputs)[0]
            return result._replace(known=False, label=None) if refused else result
        on_encoded()
        outputs = self._graph.run(self._graph.whole, _ANSWER + self._place, inputs)
        positions, distances, rough, empty, own, *place = outputs
        matches = matches_of(self.names, self._ranking(positions, distances))
        verdict = Result(False, None, matches)
        if matches:
            gap, sure = matches[0].distance - int(own), round(float(rough), 3)
            known = acceptance.over(self.acceptance).accepts(gap, sure)
            verdict = Result(known, matches[0].label if known else None, matches, False, gap, sure)
        return placed([verdict], _detected([], empty, *place), (thumbnail.shape[2], thumbnail.shape[1]), self.crop)

    def info(self) -> dict[str, Any]:
        """Mostly what was known of the gallery when it was converted."""
        return self._facts | {
            "bytes": len(self._graph.file.data),
            "format_version": self._version,
            "kernels": backend.name,
            "onnxruntime": self._graph.runtime.__version__,
            "crop": self.crop,
            **self.acceptance._asdict(),
            "label_counts": label_counts(self.names),
        }

    def _checked(self, code: Array) -> Array:
        if not isinstance(code, np.ndarray) or (f"tensor({code.dtype})", code.shape) not in self._code:
            raise UsageError("This code does not come from this gallery's encode.")
        return code

    def _ranking(self, positions: Array, distances: Array) -> Ranking:
        paired = positions.ndim == 1 and distances.shape == positions.shape
        if not paired or max(positions.tolist(), default=-1) >= len(self.names):
            raise GalleryError(f"{self._graph.path} gives matches that are not among its names. Convert it again.")
        return Ranking(positions, distances)


def _detected(views: list[Bytes], empty: Array, region: Array | None = None, scene: Array | None = None) -> Detections:
    """From a graph's outputs. One that cuts nothing out, or is of version 1, has no region or scene."""
    if region is None or scene is None:
        return Detections(views, empty.tolist() is True)
    regions = [Region(*region.tolist())] if region[0] else []
    return Detections(views, empty.tolist() is True, regions, get_args(SceneState)[int(scene)])


def _wanted(k: int) -> Array:
    return np.array([min(k, NO_LIMIT)], np.int64)
