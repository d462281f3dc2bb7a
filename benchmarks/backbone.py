"""Five photos a label through `add --backbone`, beside ridge regression on the same network's embeddings alone."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from benchmarks.bench import Bench
from benchmarks.fewshot import Outcome
from benchmarks.findings import Findings, Goal, goals_table
from benchmarks.lessons import SETS, Lessons
from edge.arrays import Array
from edge.imaging.folders import Photo, label_of
from edge.imaging.frame import Frame
from edge.imaging.images import read_frame
from edge.methods.embedder import Embedder
from edge.methods.signature_backbone import VIEW_SIDE, Backbone
from edge.methods.signature_scores import unit
from export.evaluation.tables import table

_SHOTS = 5
_RIDGE = 0.2  # as in our own regression


@dataclass(frozen=True, eq=False)
class _Remembering(Embedder):
    """Every draw asks for the same queries, so the network runs once on each."""

    seen: dict[int, Array] = field(default_factory=dict)

    def embed(self, frame: Frame) -> Array:
        key = hash(tuple(plane.tobytes() for plane in frame.planes))
        if key not in self.seen:
            self.seen[key] = super().embed(frame)
        return self.seen[key]


def _ridge_top1(lessons: Lessons, embedder: Embedder) -> float:
    """On the same draws: centred unit embeddings of whole photos, regressed on to one-hot labels."""

    def embedded(photos: Sequence[Photo]) -> tuple[Array, Array]:
        thumbnails = (read_frame(photo.picture, VIEW_SIDE).thumbnail((VIEW_SIDE, VIEW_SIDE)) for photo in photos)
        rows = unit(np.array([embedder.embed(Frame(tuple(thumbnail))) for thumbnail in thumbnails]))
        return rows, np.array([label_of(photo.name) for photo in photos])

    (queries, truth), right = embedded(lessons.queries), []
    for draw in lessons.draws:
        rows, labels = embedded([photo for photos in draw for photo in photos])
        centre, names = rows.mean(0), np.unique(labels)
        rows = unit(rows - centre)
        duals = np.linalg.solve(rows @ rows.T + _RIDGE * np.eye(len(rows)), labels[:, None] == names)
        right.append(names[((queries - centre) @ (rows.T @ duals)).argmax(1)] == truth)
    return float(np.mean(right))


def run(bench: Bench) -> Findings:
    backbone = Backbone.read(bench.model)
    model = backbone.embedder
    backbone = replace(backbone, embedder=_Remembering(model.model, model.title, model.normalisation))
    figures = {}
    for name in SETS:
        lessons = Lessons(bench, name, _SHOTS, backbone)
        figures[name] = [_ridge_top1(lessons, backbone.embedder), *Outcome.of(lessons).figures[:4]]
    figures["mean"] = mean = np.mean(list(figures.values()), 0).tolist()
    rows = ([name, *(f"{one:.2f}" for one in row)] for name, row in figures.items())
    gain = Goal("top-1 above MobileNet with ridge", mean[1] - mean[0], "{:.3f}", 0.02, 0.08)
    return Findings(
        [table(["", "MobileNet with ridge", "top-1", "named", "wrong", "impostors"], rows), goals_table([gain])]
    )
