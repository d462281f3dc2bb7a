"""mAP and top-1 on the four sets, for each method and peer. Everything learns from the gallery half alone."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Executor

import numpy as np
from PIL import Image
from sklearn.linear_model import RidgeCV

from benchmarks.bench import SETS, SYSTEMS, Bench
from benchmarks.findings import Findings, Goal
from benchmarks.peers import PEERS, SHRUNK, Peer
from benchmarks.plot import LABELS, TEACHER
from edge import Gallery
from edge.arrays import Array
from edge.errors import stop
from edge.imaging.folders import Photo, label_of
from export.build import assemble
from export.evaluation.compare import Candidate
from export.evaluation.evaluate import find_queries, score
from export.evaluation.scores import Scores
from export.evaluation.tables import share, table
from export.evaluation.truth import Relevance, relevance
from export.trainers import train
from export.trainers.photos import Photos, every_core

_COLUMNS = (*SETS, "night")
_LABELLED = ("wang", "grocery")  # ukbench has one picture a label, and gardens-point has no labels
_MAPPED = "MobileNet, map learned from labels"

_GOALS = {
    ("signature", "wang"): ((0.61, 0.68), (0.84, 0.91)),
    ("signature", "grocery"): ((0.235, 0.30), (0.33, 0.45)),
    ("signature", "ukbench"): ((0.90, 0.96), (0.87, 0.95)),
    ("signature", "gardens-point"): ((0.76, 0.82), (0.79, 0.90)),
    ("signature", "night"): ((0.25, 0.45), (0.23, 0.49)),
    (TEACHER, "wang"): ((0.84, 0.89), (0.89, 0.95)),
    (LABELS, "wang"): ((0.90, 0.96), (0.90, 0.96)),
    (LABELS, "grocery"): ((0.41, 0.58), (0.42, 0.58)),
}
"""The floor and the target of mAP, then of top-1."""

Questions = Mapping[str, tuple[list[Photo], Relevance]]
"""One gallery's sets of queries, by column."""


def _names(photos: Sequence[Photo]) -> list[str]:
    return [photo.name for photo in photos]


def task(bench: Bench, name: str) -> tuple[list[Photo], Questions]:
    """A set's gallery photos and its queries."""
    folder = bench.data / name
    gallery, truth = find_queries([folder / "gallery"], stop), folder / "truth.csv"
    questions = {}
    for column, half in ((name, "queries"), ("night", "queries-night")):
        if (folder / half).exists():
            queries = find_queries([folder / half], stop)
            questions[column] = queries, relevance(_names(queries), _names(gallery), truth if truth.exists() else None)
    if bench.quick:
        gallery = gallery[:60]
        questions = {column: (asked[:20], relevant[:20]) for column, (asked, relevant) in questions.items()}
    return gallery, questions


def _ours(
    candidate: Candidate, photos: list[Photo], questions: Questions, executor: Executor
) -> Iterator[tuple[str, Scores]]:
    stored = Photos(photos, executor, stop)
    gallery = Gallery.of(assemble(stored, train(candidate.method, stored, candidate.options, seed=0)))
    for column, (queries, relevant) in questions.items():
        yield column, score(gallery, Photos(queries, executor, stop), relevant)


def _described(peer: Peer, photos: list[Photo], executor: Executor) -> Array:
    def describe(photo: Photo) -> Array:
        with Image.open(str(photo.picture)) as image:
            return peer.describe(np.asarray(image.convert("RGB")))

    return np.array(list(executor.map(describe, photos)))


def _learned(photos: list[Photo], stored: Array, asked: Array) -> tuple[Array, Array]:
    """Both through a ridge regression on to the gallery's labels, its strength found by leaving one out."""
    labels = np.array([label_of(photo.name) for photo in photos])
    ridge = RidgeCV(np.geomspace(0.1, 1e4, 11)).fit(stored, labels[:, None] == np.unique(labels))
    return ridge.predict(stored), ridge.predict(asked)


def run(bench: Bench) -> Findings:
    candidates = {
        **SYSTEMS,
        TEACHER: Candidate("signature", {"teacher": str(bench.model)}),
        LABELS: Candidate("signature", {"learn_labels": True}),
    }
    scores: dict[tuple[str, str], Scores] = {}
    with every_core() as executor:
        for name in SETS:
            gallery, questions = task(bench, name)
            for system, candidate in candidates.items():
                if system != LABELS or name in _LABELLED:
                    found = _ours(candidate, gallery, questions, executor)
                    scores |= {(system, column): result for column, result in found}
            for system, make in (PEERS | SHRUNK).items():
                peer = make(str(bench.model))
                stored = _described(peer, gallery, executor)
                for column, (queries, relevant) in questions.items():
                    forms = {system: (stored, _described(peer, queries, executor))}
                    if system == "MobileNet" and name in _LABELLED:
                        forms[_MAPPED] = _learned(gallery, *forms[system])
                    for title, (rows, asked) in forms.items():
                        distances, names = peer.distances(asked, rows), _names(queries)
                        scores[title, column] = Scores.of_distances(distances, names, _names(gallery), relevant)
    return _findings({key: result.figures for key, result in scores.items()}, [*candidates, *PEERS, *SHRUNK, _MAPPED])


def _findings(figures: Mapping[tuple[str, str], Mapping[str, float]], systems: Sequence[str]) -> Findings:
    def cell(system: str, column: str) -> str:
        found = figures.get((system, column))
        return f"{share(found['map'])} / {share(found['top1'])}" if found else ""

    def bound(system: str, column: str, kind: str) -> str:
        both = zip(("map", "top1"), _GOALS.get((system, column), ()), strict=False)
        return " / ".join(Goal("", figures[system, column][key], "{:g}", *bounds).bounds[kind] for key, bounds in both)

    rows = []
    for system in systems:
        rows.append([system, *(cell(system, column) for column in _COLUMNS)])
        if (system, "wang") in _GOALS:
            rows += [
                [f"*{kind}*", *(bound(system, column, kind) for column in _COLUMNS)] for kind in ("floor", "target")
            ]
    everywhere = [system for system in systems if system not in (LABELS, _MAPPED)]
    mean = {system: float(np.mean([figures[system, name]["map"] for name in SETS])) for system in everywhere}
    return Findings([table(["mAP / top-1", *_COLUMNS], rows)], {"mean": mean})
