"""The signature away from the plain protocol: models of few photos or none, grey pictures, and poor copies."""

from collections.abc import Iterator, Mapping
from concurrent.futures import Executor
from typing import Any

import numpy as np
from PIL import Image

from benchmarks.alterations import as_jpeg
from benchmarks.bench import SETS, Bench, spread
from benchmarks.findings import Findings, Goal, goals_table
from benchmarks.quality import task
from edge import Gallery
from edge.errors import stop
from edge.imaging.folders import Photo
from edge.methods import Method
from edge.store.builtin import general
from export.build import assemble
from export.evaluation.evaluate import score
from export.evaluation.tables import table
from export.evaluation.truth import Relevance
from export.trainers import train
from export.trainers.photos import Photos, every_core

_BUILT_IN, _OWN, _TEN = "built-in model", "trained on the gallery", "on 10 Wang photos"

_FEW_PHOTOS = {"map": (0.87, 0.93), "top1": (0.83, 0.90)}
"""The floor and the target on ukbench, for the model of ten photos."""


def poor_copy(photo: Photo) -> bytes:
    """At half size and JPEG quality 50."""
    with Image.open(str(photo.picture)) as image:
        return as_jpeg(image.reduce(2), 50)


def _grey(photos: list[Photo]) -> list[Photo]:
    return [
        Photo(photo.name, np.asarray(Image.open(str(photo.picture)).convert("L").convert("RGB"))) for photo in photos
    ]


def _gallery(photos: list[Photo], executor: Executor, method: Method | None = None, **options: Any) -> Gallery:
    """With no method, one is trained on the photos."""
    stored = Photos(photos, executor, stop)
    return Gallery.of(assemble(stored, method or train("signature", stored, options, seed=0)))


def _cases(bench: Bench, executor: Executor) -> Iterator[tuple[tuple[str, str, str], Gallery, list[Photo], Relevance]]:
    """For each row its model, gallery and queries, in words and then in fact."""
    for name in SETS:
        photos, questions = task(bench, name)
        gallery = _gallery(photos, executor, general())
        for column, (queries, relevant) in questions.items():
            yield (_BUILT_IN, name, column), gallery, queries, relevant

    objects, questions = task(bench, "ukbench")
    views, relevant = questions["ukbench"]
    ten = _gallery(spread(bench.photos("gallery", ["wang"]), 10), executor).tables.method
    yield (_TEN, "ukbench", "ukbench"), _gallery(objects, executor, ten), views, relevant
    grey_views = _grey(views)
    for model, method in (_BUILT_IN, general()), (_OWN, None), (_TEN, ten):
        in_colour, in_grey = (_gallery(photos, executor, method) for photos in (objects, _grey(objects)))
        yield (model, "ukbench", "grey"), in_colour, grey_views, relevant
        yield (model, "ukbench, grey", "ukbench"), in_grey, views, relevant
        yield (model, "ukbench, grey", "grey"), in_grey, grey_views, relevant
    both = _gallery([_grey([photo])[0] if n % 3 == 0 else photo for n, photo in enumerate(objects)], executor)
    yield (_OWN, "ukbench, a third grey", "ukbench"), both, views, relevant
    yield (_OWN, "ukbench, a third grey", "grey"), both, grey_views, relevant


def _copies(bench: Bench, executor: Executor) -> Goal:
    photos = bench.photos("gallery", ["wang"])
    labels, teacher = {"learn_labels": True}, {"teacher": str(bench.model)}
    shares = []
    for options in ({}, labels, teacher, labels | teacher):
        gallery = _gallery(photos, executor, **options)
        shares.append(np.mean([gallery.search(poor_copy(photo), 1).matches[0].name == photo.name for photo in photos]))
    return Goal(
        "a poor copy finds its original first, by the worst way to learn", float(min(shares)), "{:.1%}", 0.99, 1
    )


def _grid(figures: Mapping[tuple[str, str, str], Mapping[str, float]]) -> str:
    """A row for each gallery and its queries, and a column for each model."""
    rows: dict[tuple[str, str], dict[str, str]] = {}
    for (model, gallery, queries), found in figures.items():
        bounds = _FEW_PHOTOS if (model, gallery, queries) == (_TEN, "ukbench", "ukbench") else {}
        both = (Goal(key, found[key], "{:.3f}", *bounds.get(key, (None, None))).cell for key in ("map", "top1"))
        rows.setdefault((gallery, queries), {})[model] = " / ".join(both)
    models = _BUILT_IN, _OWN, _TEN
    cells = ([*row, *(found.get(model, "") for model in models)] for row, found in rows.items())
    return table(["Gallery", "Queries", *models], cells, text_columns=2)


def run(bench: Bench) -> Findings:
    with every_core() as executor:
        figures = {
            row: score(gallery, Photos(queries, executor, stop), relevant).figures
            for row, gallery, queries, relevant in _cases(bench, executor)
        }
        return Findings([_grid(figures), goals_table([_copies(bench, executor)])])
