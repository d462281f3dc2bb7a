"""The signature away from the plain protocol: models of few photos or none, grey pictures, and poor copies."""

import io
from collections.abc import Iterator
from concurrent.futures import Executor
from typing import Any

import numpy as np
from PIL import Image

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
from export.evaluation.tables import share, table
from export.evaluation.truth import Relevance
from export.trainers import train
from export.trainers.photos import Photos, every_core

_BUILT_IN, _OWN, _TEN = "built-in", "trained on the gallery", "trained on 10 Wang photos, one of each class"


def poor_copy(photo: Photo) -> bytes:
    """At half size and JPEG quality 50."""
    file = io.BytesIO()
    with Image.open(str(photo.picture)) as image:
        image.reduce(2).save(file, "JPEG", quality=50)
    return file.getvalue()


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


def _copies(bench: Bench, executor: Executor) -> Iterator[Goal]:
    photos = bench.photos("gallery", ["wang"])
    labels, teacher = {"learn_labels": True}, {"teacher": str(bench.model)}
    ways: dict[str, dict[str, Any]] = {"photos": {}, "labels": labels, "teacher": teacher, "both": labels | teacher}
    for way, options in ways.items():
        gallery = _gallery(photos, executor, **options)
        found = [gallery.search(poor_copy(photo), 1).matches[0].name == photo.name for photo in photos]
        yield Goal(f"a poor copy finds its original first, from {way}", float(np.mean(found)), "{:.1%}", 0.99, 1)


def run(bench: Bench) -> Findings:
    with every_core() as executor:
        figures = {
            row: score(gallery, Photos(queries, executor, stop), relevant).figures
            for row, gallery, queries, relevant in _cases(bench, executor)
        }
        few = figures[_TEN, "ukbench", "ukbench"]
        goals = [
            Goal("ukbench on the model of 10 photos, mAP", few["map"], "{:.3f}", 0.87, 0.93),
            Goal("ukbench on the model of 10 photos, top-1", few["top1"], "{:.3f}", 0.83, 0.90),
            *_copies(bench, executor),
        ]
    rows = (
        [*row, f"{share(found['map'])} / {share(found['top1'])}"]
        for row, found in sorted(figures.items(), key=lambda item: item[0][0])
    )
    return Findings([table(["Model", "Gallery", "Queries", "mAP / top-1"], rows, 3), goals_table(goals)])
