"""When a query counts as known, and the threshold that a gallery fits for that from its own entries."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from edge.arrays import Bytes
from edge.contents import Contents
from edge.folders import label_of
from edge.kernels.structure import structure

BARE = 150
"""A picture with less `structure` than this shows nothing: a wall, a covered lens, noise."""

_SAMPLE = 400
_NEIGHBOURS = 256


def is_known(gap: int, threshold: int, copy_gap: int, thumbnail: Bytes) -> bool:
    """A bare picture is near to much else by accident, so only a near-copy of it counts."""
    return gap <= threshold and (gap <= copy_gap or structure(thumbnail) >= BARE)


class _Nearest(NamedTuple):
    """What lies nearest to an entry: another view of its label that is no near-copy, and another label."""

    label: str | None
    own_gap: int | None
    rival: str | None
    rival_gap: int


def _survey(contents: Contents, positions: Sequence[int]) -> Iterator[_Nearest]:
    """The surroundings of an even sample of these entries."""
    names, copy_gap = contents.names, contents.method.copy_gap
    for position in positions[:: len(positions) // _SAMPLE + 1]:
        label = label_of(names[position])
        own_gap, rival, rival_gap = None, None, 0
        for other, gap in zip(
            *(part.tolist() for part in contents.index.neighbours(position, _NEIGHBOURS)), strict=True
        ):
            other_label = label_of(names[other])
            if other_label == label and own_gap is None and gap > copy_gap:
                own_gap = gap
            elif label is not None and other_label not in (label, None) and rival is None:
                rival, rival_gap = other_label, gap
            if own_gap is not None and (rival is not None or label is None):
                break
        yield _Nearest(label, own_gap, rival, rival_gap)


def fitted(contents: Contents) -> Contents:
    """With the threshold that its entries call for, unless the user has fixed one.

    It starts from the method's gap of strangers. Labels that lie close together narrow it, since an untaught thing
    would lie as close. Labels whose own views lie far apart widen it, as far as the labels leave room. A burst can
    only bring own views nearer, so it does neither.
    """
    if contents.threshold_fixed:
        return contents
    survey, usual = list(_survey(contents, range(len(contents.names)))), contents.method.stranger_gap
    rivals = sorted(near.rival_gap for near in survey if near.rival is not None)
    own = sorted(near.own_gap for near in survey if near.label is not None and near.own_gap is not None)
    linked = sum(near.label is None and near.own_gap is not None and near.own_gap <= usual for near in survey)
    rival = rivals[len(rivals) // 2] if rivals else 2 * usual
    threshold = min(usual, rival * 6 // 10)
    if contents.cuts_out:
        # Cut-outs lie close when they are plain shapes, which then also look much the same from shot to shot.
        threshold = threshold**3 // max(usual, 1) ** 2
    if 2 * linked > len(survey):
        threshold = usual * 6 // 5  # a walk: its frames show one place, from which strangers stand well apart
    if own:
        # The 95th percentile, less its standard error, so that one odd picture among few cannot open the door.
        spread = own[max(0, int(0.95 * len(own) - 0.22 * len(own) ** 0.5) - 1)]
        # The room passes the other labels only if those are far: broad kinds overlap, but a shelf's products do not.
        room = 2 * max(rival, usual) ** 2 // max(3 * usual, 1)
        threshold = max(threshold, min(spread, room))
    return dataclasses.replace(contents, threshold=min(max(threshold, usual // 4), usual * 9 // 5))


def look_alikes(contents: Contents, positions: Sequence[int]) -> list[tuple[str, str]]:
    """Pairs of labels that these entries show to be hard to tell apart.

    That is so where another label is within half the gap of strangers, or within the threshold and nearer than
    the entry's own label.
    """
    pairs = {}
    for label, own_gap, rival, gap in _survey(contents, positions):
        if label and rival and gap <= max(contents.method.stranger_gap // 2, min(own_gap or 0, contents.threshold)):
            pairs[frozenset((label, rival))] = label, rival
    return list(pairs.values())
