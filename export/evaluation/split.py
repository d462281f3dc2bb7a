"""Dividing photos into a gallery and queries, so that no method is scored on a picture that it has seen."""

import os
from typing import NamedTuple

import numpy as np

from edge.arrays import Array
from edge.errors import EdgeError
from edge.imaging.folders import Photo, label_of
from edge.imaging.frame import Frame
from edge.recognition.tables import TableRecogniser, encoder_of
from edge.store.builtin import general
from export.evaluation.bursts import near_copies
from export.evaluation.truth import Relevance, relevance
from export.trainers.photos import Photos


class Split(NamedTuple):
    gallery: list[Photo]
    queries: list[Photo]
    relevant: Relevance
    notes: list[str]
    """Sentences for the user, on how the photos were divided."""


def _surveyed(photos: Photos) -> tuple[TableRecogniser, Array]:
    """The photos that can be read, on the built-in model, which has learned from none of them; and their positions."""
    encoder = encoder_of(general())
    entries = dict(photos.map(lambda _, frame: encoder.entry(encoder.thumbnail(frame)), encoder.side, "finding copies"))
    named = ((photos.photos[position].name, entry) for position, entry in entries.items())
    return TableRecogniser(encoder.empty().extended(named)), np.array(list(entries))


def _within(relevant: Relevance, kept: Array) -> Relevance:
    """The same relevance, for a gallery of only the kept positions, which ascend."""
    # The queries of a label share one array, and so do their results.
    distinct = {id(positions): positions for positions in relevant}
    renumbered = {key: np.flatnonzero(np.isin(kept, positions)) for key, positions in distinct.items()}
    return [renumbered[id(positions)] for positions in relevant]


def _bursts(survey: TableRecogniser) -> Array:
    """A number for each photo, shared by near-copies. Like pictures under two labels are two things."""
    bursts = np.arange(len(survey.names))
    for group in near_copies(survey.index, survey.method.copy_gap):
        firsts: dict[str | None, int] = {}
        for position in group:
            bursts[position] = firsts.setdefault(label_of(survey.names[position]), position)
    return bursts


def _choose_queries(bursts: Array, relevant: Relevance, random: np.random.Generator) -> Array:
    """A mask. Bursts are paired off at random: one becomes queries, and one that is relevant to it stays behind."""
    asked, staying = np.zeros((2, len(bursts)), bool)  # by burst
    for position in random.permutation(len(bursts)).tolist():
        burst, partners = bursts[position], bursts[relevant[position]]
        partners = partners[(partners != burst) & ~asked[partners]]
        if len(partners) and not asked[burst] and not staying[burst]:
            free = partners[~staying[partners]]
            asked[burst] = staying[random.choice(free if len(free) else partners)] = True
    return asked[bursts]


def halve(photos: Photos, truth: str | os.PathLike[str] | None, seed: int) -> Split:
    """About half of each label becomes queries, or those photos that a truth file pairs with one that stays."""
    names = [photo.name for photo in photos.photos]
    relevant = relevance(names, names, truth)
    survey, readable = _surveyed(photos)
    relevant = _within([relevant[position] for position in readable], readable)
    asked = _choose_queries(_bursts(survey), relevant, np.random.default_rng(seed))

    def borders_gallery(position: int) -> bool:
        """A slow pan is several bursts, and the ends of two may meet."""
        near = survey.index.neighbours(position, len(asked), survey.method.copy_gap).positions
        return bool(np.isin(near[~asked[near]], relevant[position]).any())

    stored = np.flatnonzero(~asked)
    queries = [position for position in np.flatnonzero(asked).tolist() if not borders_gallery(position)]
    if not queries:
        raise EdgeError(
            "There is nothing to ask: no label has two photos that differ by more than a copy does. "
            "Add photos, or give --queries."
        )
    notes = [f"The photos were split into a gallery of {len(stored):,} and {len(queries):,} queries."]
    if unused := int(asked.sum()) - len(queries):
        notes.append(f"{unused:,} more were left out, as near-copies of photos in the gallery.")
    return Split(
        [photos.photos[position] for position in readable[stored]],
        [photos.photos[position] for position in readable[queries]],
        _within([relevant[position] for position in queries], stored),
        notes,
    )


def separate(photos: Photos, queries: Photos, truth: str | os.PathLike[str] | None) -> Split:
    """The user's own split, less the queries that are in the gallery themselves."""
    relevant = relevance([query.name for query in queries.photos], [photo.name for photo in photos.photos], truth)
    survey, readable = _surveyed(photos)
    method = survey.method

    def gap(_: int, frame: Frame) -> int:
        code = method.encode(survey.thumbnail(frame))
        return int(survey.index.nearest(code, 1).distances[0]) - method.self_distortion(code)

    gaps = dict(queries.map(gap, survey.side, "finding copies"))
    unseen = [position for position in gaps if gaps[position] > 0]
    if not unseen:
        raise EdgeError("Every query is among the photos too. Without --queries, the photos are split in two.")
    relevant = _within([relevant[position] for position in unseen], readable)
    if not any(map(len, relevant)):
        raise EdgeError("No query has a relevant photo. Give their folders the same names, or give --truth.")
    notes = [f"A gallery of {len(readable):,} photos, and {len(unseen):,} queries."]
    if seen := len(gaps) - len(unseen):
        notes.append(f"{seen:,} more were left out, because they are in the gallery.")
    if copies := sum(gaps[position] <= method.copy_gap for position in unseen):
        notes.append(f"{copies:,} of the queries are near-copies of photos in the gallery, which makes them easy.")

    return Split([photos.photos[n] for n in readable], [queries.photos[n] for n in unseen], relevant, notes)
