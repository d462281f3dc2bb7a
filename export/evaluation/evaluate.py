"""Scoring a gallery on queries, with the runtime's own ranking and verdicts."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edge.arrays import Array
from edge.errors import EdgeError, OnError
from edge.gallery import Gallery
from edge.imaging.folders import Photo, find_photos
from edge.imaging.frame import Frame
from edge.recognition.confidence import STORED, Acceptance
from edge.recognition.recogniser import Question
from export.evaluation.scores import Outcome, Scores
from export.evaluation.truth import relevance
from export.trainers.photos import Photos, every_core


@dataclass(frozen=True, eq=False)
class Evaluation(Scores):
    stored: int = 0
    """How many of the queries are in the gallery themselves."""


def score(
    gallery: Gallery,
    queries: Photos,
    relevant: Sequence[Array],
    leave_one_out: bool = False,
    acceptance: Acceptance = STORED,
) -> Evaluation:
    """Rank the whole gallery for each query, which has been given the gallery's crop."""
    names, recogniser = list(gallery.names), gallery.ranker
    position_of = {name: position for position, name in enumerate(names)}

    def ask(number: int, frame: Frame) -> tuple[Outcome, bool]:
        name, thumbnail = queries.photos[number].name, recogniser.thumbnail(frame)
        question = Question(len(names), acceptance)
        result = recogniser.answer(thumbnail, question)
        own = next((match for match in result.matches if match.name == name), None)
        # A name alone does not make an entry the query's own: cameras reuse them.
        most = result.matches[0].distance - (result.gap or 0) + (recogniser.copy_gap if leave_one_out else 0)
        stored = own is not None and own.distance <= most
        if leave_one_out and stored:
            result = recogniser.answer(thumbnail, question._replace(left_out=position_of[name]))
        positions = np.array([position_of[match.name] for match in result.matches], np.intp)
        return Outcome.of(name, positions, relevant[number], names, result.known), stored

    answers = [answer for _, answer in queries.map(ask, recogniser.side, "scoring")]
    return Evaluation([outcome for outcome, _ in answers], sum(stored for _, stored in answers))


def find_queries(sources: Sequence[str | os.PathLike[str]], on_error: OnError) -> list[Photo]:
    return [Photo(name, path) for name, path in find_photos(sources, on_error)]


def evaluate(
    gallery: Gallery,
    queries: Sequence[Photo],
    on_error: OnError,
    truth: str | os.PathLike[str] | None = None,
    leave_one_out: bool = False,
    acceptance: Acceptance = STORED,
    progress: bool = False,
) -> Evaluation:
    """Score a gallery. An image is relevant if it has the query's label or, given a truth file, if that pairs them.

    leave_one_out: a query's own entry is left out of its ranking.
    acceptance: used in place of the stored one.
    on_error: gets each unreadable query, which is then not counted.
    """
    if not len(gallery):
        raise EdgeError(f"{gallery.path or 'The gallery'} holds no images, so there is nothing to score.")
    relevant = relevance([query.name for query in queries], list(gallery.names), truth)
    with every_core() as executor:
        photos = Photos(queries, executor, on_error, gallery.crop, progress)
        evaluation = score(gallery, photos, relevant, leave_one_out, acceptance)
    if leave_one_out and not evaluation.stored:
        raise EdgeError(
            "--leave-one-out is for the folder that the gallery was built from, but no query is in the gallery."
        )
    return evaluation
