"""Scoring a gallery on queries, with the runtime's own ranking and verdicts."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from edge.arrays import Array, Bytes
from edge.errors import EdgeError
from edge.folders import find_photos
from edge.frame import Frame
from edge.gallery import Gallery
from edge.unknown import is_known
from export.photos import Photo, Photos, every_core
from export.scores import Outcome, Scores
from export.truth import relevance


@dataclass(frozen=True, eq=False)
class Evaluation(Scores):
    stored: int = 0
    """How many of the queries are in the gallery themselves."""


class Ranker:
    """Ranks the whole of a gallery, and tells which entry a picture is."""

    def __init__(self, gallery: Gallery) -> None:
        self.gallery, self.names = gallery, list(gallery.names)
        self.side = gallery.contents.side
        self._positions = {name: position for position, name in enumerate(self.names)}

    def rank(self, thumbnail: Bytes) -> tuple[Array, Array]:
        """Every position, nearest first, and its gap."""
        code = self.gallery.method.encode(self.gallery.contents.subject(thumbnail)[0])
        positions, distances = self.gallery.ranking(code, len(self.names))
        return positions, distances.astype(np.int64) - self.gallery.method.baseline(code)

    def own(self, name: str, positions: Array, gaps: Array) -> Array:
        """Where a picture's own entry is in its ranking, as a mask. A name alone is not enough: cameras reuse them."""
        return (positions == self._positions.get(name, -1)) & (gaps <= self.gallery.method.copy_gap)


def score(
    gallery: Gallery,
    queries: Photos,
    relevant: Sequence[Array],
    leave_one_out: bool = False,
    threshold: int | None = None,
) -> Evaluation:
    """Rank the whole gallery for each query, which has been given the gallery's crop."""
    ranker = Ranker(gallery)
    limit = gallery.threshold if threshold is None else threshold

    def ask(number: int, frame: Frame) -> tuple[Outcome, bool]:
        name, thumbnail = queries.photos[number].name, gallery.contents.thumbnail(frame)
        positions, gaps = ranker.rank(thumbnail)
        own = ranker.own(name, positions, gaps)
        stored = bool(own.any() if leave_one_out else (gaps[own] == 0).any())
        if leave_one_out and stored:
            positions, gaps = positions[~own], gaps[~own]
            subject, empty = gallery.contents.subject(thumbnail)
            known = len(gaps) > 0 and not empty and is_known(int(gaps[0]), limit, gallery.method.copy_gap, subject)
        else:
            known = gallery.answer(thumbnail, 1, limit).known
        return Outcome.of(name, positions, relevant[number], ranker.names, known), stored

    answers = [answer for _, answer in queries.map(ask, ranker.side, "scoring")]
    return Evaluation([outcome for outcome, _ in answers], sum(stored for _, stored in answers))


def find_queries(sources: Sequence[str | os.PathLike[str]], on_error: Callable[[EdgeError], None]) -> list[Photo]:
    return [Photo(name, path) for name, path in find_photos(sources, on_error)]


def evaluate(
    gallery: Gallery,
    queries: Sequence[Photo],
    on_error: Callable[[EdgeError], None],
    truth: str | os.PathLike[str] | None = None,
    leave_one_out: bool = False,
    threshold: int | None = None,
    progress: bool = False,
) -> Evaluation:
    """Score a gallery. An image is relevant if it has the query's label or, given a truth file, if that pairs them.

    leave_one_out: a query's own entry is left out of its ranking.
    threshold: used in place of the stored one.
    on_error: gets each unreadable query, which is then not counted.
    """
    if not len(gallery):
        raise EdgeError(f"{gallery.path or 'The gallery'} holds no images, so there is nothing to score.")
    relevant = relevance([query.name for query in queries], list(gallery.names), truth)
    with every_core() as executor:
        photos = Photos(queries, executor, on_error, gallery.crop, progress)
        evaluation = score(gallery, photos, relevant, leave_one_out, threshold)
    if leave_one_out and not evaluation.stored:
        raise EdgeError(
            "--leave-one-out is for the folder that the gallery was built from, but no query is in the gallery."
        )
    return evaluation
