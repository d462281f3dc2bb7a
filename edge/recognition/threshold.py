"""The threshold that a gallery fits from its own entries, and the labels that lie too close for any."""

import bisect
import dataclasses
import itertools
from collections.abc import Sequence
from typing import NamedTuple

from edge.imaging.folders import label_of
from edge.recognition.tables import TableRecogniser
from edge.store.data import GalleryData

_SAMPLE = 400
_NEIGHBOURS = 256


class _Nearest(NamedTuple):
    """What lies nearest to an entry: another view of its label, and another label.

    own_gap: a near-copy counts only if the entry has a label, and that has no other view.
    vote: the entries of a burst share one.
    """

    label: str | None
    own_gap: int | None
    other_class: str | None
    other_gap: int
    vote: float


def _nearest(tables: TableRecogniser, position: int) -> _Nearest:
    names, index, copy_gap = tables.names, tables.index, tables.copy_gap
    label, copies = label_of(names[position]), set(index.copies(position, copy_gap).tolist())
    own_gap, gap_to_copy, other_class, other_gap, burst = None, None, None, 0, 1
    for other, gap in zip(*(part.tolist() for part in index.neighbours(position, _NEIGHBOURS)), strict=True):
        if gap > copy_gap and own_gap is not None and (other_class is not None or label is None):
            break
        other_label = label_of(names[other])
        if other_label != label:
            if label is not None and other_label is not None and other_class is None:
                other_class, other_gap = other_label, gap
        elif other != position:
            burst += gap <= copy_gap
            if other not in copies and own_gap is None:
                own_gap = gap
            elif label is not None and gap_to_copy is None:
                gap_to_copy = gap
    return _Nearest(label, gap_to_copy if own_gap is None else own_gap, other_class, other_gap, 1 / burst)


def _survey(tables: TableRecogniser, positions: Sequence[int]) -> list[_Nearest]:
    """The surroundings of an even sample of these entries."""
    return [_nearest(tables, position) for position in positions[:: len(positions) // _SAMPLE + 1]]


def _gap_at(ballot: Sequence[tuple[int, float]], votes: float) -> int:
    """The least of these gaps that has this many votes at or below it."""
    gaps, weights = zip(*sorted(ballot), strict=True)
    return int(gaps[bisect.bisect_left(list(itertools.accumulate(weights[:-1])), votes)])


def fitted(data: GalleryData) -> GalleryData:
    """With the threshold that its entries call for, unless the user has fixed one.

    It starts from the method's impostor gap. Labels that lie close together narrow it, since an untaught thing
    would lie as close. Labels whose own views lie far apart widen it, as far as the labels leave room.
    """
    if data.threshold_fixed:
        return data
    tables = TableRecogniser(data)
    survey, usual = _survey(tables, range(len(data.names))), max(data.method.impostor_gap, 1)
    others = [(near.other_gap, near.vote) for near in survey if near.other_class is not None]
    own = [(near.own_gap, near.vote) for near in survey if near.label is not None and near.own_gap is not None]
    linked = [near for near in survey if near.label is None and near.own_gap is not None and near.own_gap <= usual]
    other_class = _gap_at(others, sum(vote for _, vote in others) / 2) if others else 2 * usual
    threshold, least = min(usual, other_class * 6 // 10), usual // 4
    if tables.encoder.rotations > 1:
        # Cut-outs lie close when they are plain shapes, which then also look much the same from shot to shot.
        threshold, least = threshold**3 // usual**2, min(max(other_class * 45 // 100, usual // 16), usual * 2 // 5)
    if 2 * sum(near.vote for near in linked) > sum(near.vote for near in survey):
        threshold = usual * 6 // 5  # a walk: its frames show one place, from which impostors stand well apart
    if own:
        # The 95th percentile, less its standard error, so that one odd picture among few cannot open the door.
        votes = sum(vote for _, vote in own)
        spread = _gap_at(own, 0.95 * votes - 0.22 * votes**0.5 - 0.99)
        # The room passes the other labels only if those are far: broad kinds overlap, but a shelf's products do not.
        room = 2 * max(other_class, usual) ** 2 // (3 * usual)
        threshold = max(threshold, min(spread, room))
    return dataclasses.replace(data, threshold=min(max(threshold, least), usual * 9 // 5))


def look_alikes(tables: TableRecogniser, positions: Sequence[int]) -> list[tuple[str, str]]:
    """Pairs of labels that these entries show to be hard to tell apart.

    That is so where another label is within half the impostor gap, or within the threshold and nearer than
    the entry's own label.
    """
    pairs = {}
    for label, own_gap, other_class, gap, _ in _survey(tables, positions):
        if label and other_class and gap <= max(tables.method.impostor_gap // 2, min(own_gap or 0, tables.threshold)):
            pairs[frozenset((label, other_class))] = label, other_class
    return list(pairs.values())
