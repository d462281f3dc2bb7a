"""The ONNX graphs that no longer get written: those of version 1, and those that have an empty scene."""

from typing import get_args

from edge.arrays import Array, Bytes
from edge.engine.segment import Region, SceneState
from edge.recognition.confidence import STORED
from edge.recognition.graph import GraphRecogniser
from edge.recognition.recogniser import Question, placed
from edge.results import Result
from edge.store.container import reading
from edge.store.graph_file import GraphFile


class _SceneGraph(GraphRecogniser):
    """It sees only the largest object, and against the empty scene as it was taught. So it cannot count."""

    has_background = True

    def _answer(self, thumbnail: Bytes, question: Question) -> Result:
        first, size = super()._answer(thumbnail, question), (thumbnail.shape[2], thumbnail.shape[1])
        place = [output.name for output in self._graph.whole.get_outputs() if output.name in ("region", "scene")]
        empty, *where = self._graph.run_part("empty", *place, thumbnail=thumbnail)
        found = [(Region(*where[0].tolist()), first)] if where and where[0][0] else []
        scene = get_args(SceneState)[int(where[1])] if where else None
        return placed(first, found, empty.tolist() is True, scene, size, self.crop)


class _Version1Graph(GraphRecogniser):
    def _even_gap(self, code: Array) -> int:
        """It has no cohort, so the threshold that is built into it stands in."""
        return self.acceptance.threshold or 0

    def _answer(self, thumbnail: Bytes, question: Question) -> Result:
        result = self._answer_in_parts(thumbnail, question)
        # Its own verdict also refuses blank pictures, which the stand-in for a cohort would pass.
        refused = question.acceptance == STORED and not self._run(("known",), thumbnail, question)[0]
        return result._replace(known=False, label=None) if refused else result


class _Version1SceneGraph(_SceneGraph, _Version1Graph):
    pass


def open_graph(path: str) -> GraphRecogniser:
    """Of any released version."""
    with reading(path):
        file = GraphFile(path)
    has_scene = file.metadata.get("empty_scene") is True
    if file.version == 1:
        return (_Version1SceneGraph if has_scene else _Version1Graph)(file, path)
    return (_SceneGraph if has_scene else GraphRecogniser)(file, path)
