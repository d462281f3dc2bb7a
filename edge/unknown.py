"""When a query counts as known, and the threshold that a gallery fits for that from its own entries."""

import dataclasses
from collections.abc import Iterator, Sequence

import numpy as np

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


def fitted(contents: Contents) -> Contents:
    """With the threshold that its entries call for, unless the user has fixed one."""
    if contents.threshold_fixed:
        return contents
    method, names = contents.method, contents.names
    own = []
    for position in range(0, len(names), len(names) // _SAMPLE + 1):
        label = label_of(names[position])
        positions, gaps = contents.index.neighbours(position, 64)
        for other, gap in zip(positions.tolist(), gaps.tolist(), strict=True):
            if label is not None and gap > method.copy_gap and label_of(names[other]) == label:
                own.append(gap)
                break
    threshold = max(method.stranger_gap, int(np.percentile(own, 85)) if own else 0)
    return dataclasses.replace(contents, threshold=threshold)


def look_alikes(contents: Contents, positions: Sequence[int]) -> list[tuple[str, str]]:
    """Pairs of labels that these entries show to be hard to tell apart.

    That is so where another label's entry is within half the gap of strangers, or is within the threshold and
    nearer than any other view of the entry's own label.
    """
    method, names = contents.method, contents.names
    pairs = {}
    for position in positions[:: len(positions) // _SAMPLE + 1]:
        label = label_of(names[position])
        near = [(label_of(names[other]), gap) for other, gap in _neighbours(contents, position)]
        own = next((gap for other, gap in near if other == label and gap > method.copy_gap), 0)
        rival, gap = next(((other, gap) for other, gap in near if other not in (label, None)), (None, 0))
        if label and rival and gap <= max(method.stranger_gap // 2, min(own, contents.threshold)):
            pairs[frozenset((label, rival))] = label, rival
    return list(pairs.values())


def _neighbours(contents: Contents, position: int) -> Iterator[tuple[int, int]]:
    positions, gaps = contents.index.neighbours(position, _NEIGHBOURS)
    return zip(positions.tolist(), gaps.tolist(), strict=True)
