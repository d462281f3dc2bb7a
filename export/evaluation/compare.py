"""Every method on one split of a user's photos: how well it answers, and what it costs."""

import statistics
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from edge.arrays import Array
from edge.gallery import Gallery
from edge.imaging.frame import Frame
from edge.methods import DEFAULT, FAMILIES
from export.build import assemble
from export.evaluation import baselines
from export.evaluation.evaluate import score
from export.evaluation.scores import Scores
from export.trainers import region, train
from export.trainers.photos import Photos

_TIMED = 20  # queries


@dataclass(frozen=True)
class Candidate:
    """A method with options, as `build` takes them."""

    method: str
    options: Mapping[str, Any] = field(default_factory=dict)

    @property
    def flags(self) -> list[str]:
        words = []
        for name, value in self.options.items():
            words += [f"--{name.replace('_', '-')}", *([] if value is True else [str(value)])]
        return words

    @property
    def title(self) -> str:
        """Its name in a table, which leaves out a teacher's path."""
        return " ".join([self.method, *(["--teacher"] if "teacher" in self.options else self.flags)])


BEST_REGION = Candidate("region", {"leaves": 32, "mean_size": 5.41})
"""The setting that its paper found best."""


@dataclass(frozen=True)
class Row:
    title: str
    scores: Scores
    bytes_per_image: int
    """Besides its name."""
    seconds: float
    """From a decoded query to its ten nearest, on one thread."""
    candidate: Candidate | None = None
    """None for a system that `build` cannot export."""


def candidates(methods: Collection[str], labels: int, teacher: Mapping[str, str]) -> list[Candidate]:
    """What is worth trying on a gallery with this many labels.

    teacher: the options for a row that learns from one. That row comes first, so that a wrong teacher fails early.
    """
    taught = [Candidate("signature", teacher)] if teacher else []
    found = [Candidate(DEFAULT)]
    if labels > 1:
        found.append(Candidate("signature", {"learn_labels": True}))
    found += [Candidate(method) for method in FAMILIES if method != DEFAULT]
    return taught + [candidate for candidate in (*found, BEST_REGION) if candidate.method in methods]


def _seconds(search: Callable[[Frame], object], queries: Photos, side: int) -> float:
    """The median over some queries. They are all decoded first, so that nothing else runs meanwhile."""
    sample = range(0, len(queries), -(-len(queries) // _TIMED))
    times = []
    with threadpool_limits(1):
        for _, frame in list(queries.map(lambda _, frame: frame, side, "timing", sample)):
            search(frame)
            start = time.perf_counter()
            search(frame)
            times.append(time.perf_counter() - start)
    return statistics.median(times)


def method_row(candidate: Candidate, photos: Photos, queries: Photos, relevant: Sequence[Array], seed: int) -> Row:
    """Train on the photos alone, as `build` would, and score the queries."""
    every = {photo.name for photo in photos.photos}  # each method is scored on the same gallery
    data = assemble(photos, train(candidate.method, photos, candidate.options, seed), every)
    gallery = Gallery.of(data)
    scores = score(gallery, queries, relevant)
    recogniser = gallery.ranker
    seconds = _seconds(lambda frame: gallery.answer(recogniser.thumbnail(frame)), queries, recogniser.side)
    return Row(candidate.title, scores, gallery.info()["code_bytes"], seconds, candidate)


def baseline_row(name: str, photos: Photos, queries: Photos, relevant: Sequence[Array]) -> Row:
    """The same for one of `baselines.SYSTEMS`."""
    system, method = baselines.SYSTEMS[name], region.untrained(region.Settings(regions=1))
    size = method.thumbnail_size((1, 1))

    def blocks(frame: Frame) -> Array:
        return method.blocks(frame.thumbnail(size))

    with threadpool_limits(1):  # the photos are on every core already
        entries = np.array([entry for _, entry in photos.map(lambda _, f: system.entry(blocks(f)), max(size), name)])
        rows = queries.map(lambda _, frame: system.distances(entries, blocks(frame)), max(size), name)
        asked, stored = ([photo.name for photo in side.photos] for side in (queries, photos))
        scores = Scores.of_distances((row for _, row in rows), asked, stored, relevant)
    seconds = _seconds(lambda frame: system.distances(entries, blocks(frame)).argsort()[:10], queries, max(size))
    return Row(name, scores, entries[0].nbytes, seconds)


def best_first(rows: Sequence[Row]) -> list[Row]:
    """By right names less wrong ones, then by mAP and size. Systems that give no verdict come last."""

    def rank(row: Row) -> tuple[float, ...]:
        scores = row.scores
        return row.candidate is None, -scores.merit, -scores.figures["map"], row.bytes_per_image, len(row.title)

    return sorted(rows, key=rank)
