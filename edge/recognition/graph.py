"""A gallery that is one ONNX graph, run by onnxruntime. See docs/onnx.md."""

import threading
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from edge.arrays import Array, Bytes, checked_integer
from edge.engine import backend
from edge.engine.topk import NO_LIMIT, Ranking
from edge.errors import GalleryError, ImpossibleData, UsageError
from edge.imaging.folders import label_counts
from edge.imaging.frame import Frame, Size
from edge.methods import RIVAL_RATIO
from edge.methods.onnx_models import import_onnxruntime, session_of
from edge.recognition.confidence import Acceptance, confidence, other_class_distance
from edge.recognition.recogniser import Question, Ranker, matches_of, verdict_of
from edge.results import Result
from edge.store.container import reading
from edge.store.graph_file import GraphFile
from edge.store.schema import stored_crop

_ANSWER = ("positions", "distances", "confidence", "baseline")
_LONGEST = 4096  # side of a thumbnail


class _Graph:
    """Runs a file's graph. A part of it, such as from a code to the matches, is loaded when first asked for."""

    def __init__(self, file: GraphFile, path: str) -> None:
        self.file, self.path, self.runtime = file, path, import_onnxruntime(f"Reading {path}")
        self.whole = self.call(session_of, self.runtime, file.data)
        self._parts, self._lock = dict[object, Any](), threading.Lock()

    def call(self, function: Callable[..., Any], *arguments: object) -> Any:
        """Into onnxruntime, with the gallery's name on any failure."""
        try:
            return function(*arguments)
        except Exception as error:
            cause, version = " ".join(str(error).split())[:300].rstrip("."), self.runtime.__version__
            remedy = "Upgrade onnxruntime, or convert the gallery again."
            raise GalleryError(f"onnxruntime {version} cannot run {self.path}: {cause}. {remedy}") from error

    def run_part(self, *outputs: str, **inputs: Array) -> list[Array]:
        ends = tuple(inputs), outputs
        with self._lock:
            if ends not in self._parts:
                self._parts[ends] = self.call(session_of, self.runtime, self.file.part(*ends))
        return self.call(self._parts[ends].run, outputs, inputs)


def _size(metadata: Mapping[str, Any], key: str) -> Size:
    size = metadata.get(key)
    if not (isinstance(size, list) and len(size) == 2 and all(type(n) is int and 0 < n <= _LONGEST for n in size)):
        raise ImpossibleData(f"{key} is {size!r:.60}")
    return size[0], size[1]


def _typed(metadata: Mapping[str, Any], key: str, kind: type[Any]) -> Any:
    if not isinstance(metadata.get(key), kind):
        raise ImpossibleData(f"its metadata has no {kind.__name__} for {key}")
    return metadata[key]


class GraphRecogniser(Ranker):
    """Each step of its search is a part of the graph."""

    job, has_background = "whole", False

    def __init__(self, file: GraphFile, path: str) -> None:
        with reading(path):
            metadata, self._graph = file.metadata, _Graph(file, path)
            self.names = _typed(metadata, "names", list)
            if not set(map(type, self.names)) <= {str}:
                raise ImpossibleData("its names are not all text")
            self.method_name = _typed(metadata, "method", str)
            self.crop, self._facts = stored_crop(metadata.get("crop")), _typed(metadata, "info", dict)
            self.acceptance = Acceptance.stored_in(metadata)
            self.copy_gap = checked_integer(metadata, "copy_gap", 0, NO_LIMIT)
            self._rival_ratio = checked_integer({"rival_ratio": RIVAL_RATIO, **metadata}, "rival_ratio", 1, 256)
            self._sizes = _size(metadata, "thumbnail_size"), _size(metadata, "upright_thumbnail_size")
        self.side = max(self._sizes[0])
        self._code = [(out.type, tuple(out.shape)) for out in self._graph.whole.get_outputs() if out.name == "code"]

    def thumbnail(self, frame: Frame) -> Bytes:
        return frame.thumbnail(self._sizes[frame.size[1] > frame.size[0]])

    def encode(self, thumbnail: Bytes) -> Array:
        return self._graph.run_part("code", thumbnail=thumbnail)[0]

    def self_distortion(self, code: Array) -> int:
        return int(self._graph.run_part("baseline", code=self._checked(code))[0])

    def nearest(self, code: Array, k: int) -> Ranking:
        found = self._graph.run_part("positions", "distances", code=self._checked(code), k=_wanted(k))
        return Ranking(*(part.astype(np.uint32) for part in self._ranking(*found)))

    def answer(self, thumbnail: Bytes, question: Question) -> Result:
        """One run of the whole graph, all of which counts as ranking."""
        if thumbnail.dtype != np.uint8 or thumbnail.shape not in [(3, height, width) for width, height in self._sizes]:
            raise UsageError("This thumbnail does not come from this gallery's thumbnail.")
        question.end_stage()
        return self._answer(thumbnail, question)

    def _answer(self, thumbnail: Bytes, question: Question) -> Result:
        if question.left_out >= 0:
            return self._answer_in_parts(thumbnail, question)
        positions, distances, sure, own = self._run(_ANSWER, thumbnail, question)
        return self._result(self._ranking(positions, distances), int(own), round(float(sure), 3), question)

    def _answer_in_parts(self, thumbnail: Bytes, question: Question) -> Result:
        """The graph's own confidence cannot leave an entry out, so this ranks them all and asks the engine."""
        code = self.encode(thumbnail)
        positions, distances = self.nearest(code, max(len(self.names), 1))
        kept, own, sure = positions.astype(int) != question.left_out, self.self_distortion(code), 0
        if len((ranking := Ranking(positions[kept], distances[kept])).positions):
            gap, other_class = int(ranking.distances[0]) - own, other_class_distance(self.names, ranking) - own
            sure = confidence(gap, other_class, self._even_gap(code), self._rival_ratio)
        return self._result(Ranking(*(part[: question.k] for part in ranking)), own, sure / 1000, question)

    def _even_gap(self, code: Array) -> int:
        return int(self._graph.run_part("even_gap", code=code)[0])

    def _run(self, outputs: tuple[str, ...], thumbnail: Bytes, question: Question) -> list[Array]:
        return self._graph.call(self._graph.whole.run, outputs, {"thumbnail": thumbnail, "k": _wanted(question.k)})

    def _result(self, ranking: Ranking, own: int, sure: float, question: Question) -> Result:
        if not (matches := matches_of(self.names, ranking)):
            return Result(False, None, matches)
        return verdict_of(matches, matches[0].distance - own, sure, question.acceptance.over(self.acceptance))

    def info(self) -> dict[str, Any]:
        """Mostly what was known of the gallery when it was converted."""
        return self._facts | {
            "bytes": len(self._graph.file.data),
            "format_version": self._graph.file.version,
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


def _wanted(k: int) -> Array:
    return np.array([min(k, NO_LIMIT)], np.int64)
