"""Five photos a label through `add --backbone`, beside ridge regression on the same network's embeddings alone."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from benchmarks.bench import Bench
from benchmarks.fewshot import DRAWS, few_shot, label_groups
from benchmarks.findings import Findings, Goal, goals_grid
from edge.arrays import Array
from edge.imaging.folders import Photo, label_of
from edge.imaging.frame import Frame
from edge.imaging.images import read_frame
from edge.methods.embedder import Embedder
from edge.methods.signature_backbone import VIEW_SIDE, Backbone
from edge.methods.signature_labels import unit

_TOP1 = {"wang": (0.95, 0.97), "grocery": (0.63, 0.68)}
"""The floor and the target."""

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


def _ridge_top1(bench: Bench, name: str, embedder: Embedder) -> float:
    """On the draws that `few_shot` makes: centred unit embeddings, regressed on to one-hot labels."""

    def embedded(photos: Sequence[Photo]) -> tuple[Array, Array]:
        thumbnails = (read_frame(photo.picture, VIEW_SIDE).thumbnail((VIEW_SIDE, VIEW_SIDE)) for photo in photos)
        rows = unit(np.array([embedder.embed(Frame(tuple(thumbnail))) for thumbnail in thumbnails]))
        return rows, np.array([label_of(photo.name) for photo in photos])

    (queries, truth), groups, right = embedded(bench.photos("queries", [name])), label_groups(bench, name), []
    for seed in range(bench.rounds(DRAWS)):
        rows, labels = embedded([photo for group in groups for photo in random.Random(seed).sample(group, _SHOTS)])
        centre, names = rows.mean(0), np.unique(labels)
        rows = unit(rows - centre)
        duals = np.linalg.solve(rows @ rows.T + _RIDGE * np.eye(len(rows)), labels[:, None] == names)
        right.append(names[((queries - centre) @ (rows.T @ duals)).argmax(1)] == truth)
    return float(np.mean(right))


def _goals(bench: Bench, name: str, backbone: Backbone) -> Iterator[Goal]:
    every, half = few_shot(bench, name, _SHOTS, backbone)
    yield Goal("top-1", float(every.right.mean()), "{:.3f}", *_TOP1[name])
    yield Goal("MobileNet with ridge", _ridge_top1(bench, name, backbone.embedder), "{:.3f}")
    yield Goal("named", every.named, "{:.3f}")
    yield Goal("wrong", every.wrong, "{:.3f}", 0.08, 0.03, True)
    yield Goal("half taught: impostors accepted", half.impostors, "{:.3f}")


def run(bench: Bench) -> Findings:
    backbone = Backbone.read(bench.model)
    model = backbone.embedder
    backbone = replace(backbone, embedder=_Remembering(model.model, model.title, model.normalisation))
    return Findings([goals_grid({name: _goals(bench, name, backbone) for name in _TOP1})])
