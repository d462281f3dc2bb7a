"""Approximate nearest neighbours of every row, from a forest of random projection trees."""

from collections.abc import Iterator

import numpy as np

from edge.arrays import Array

_TREES = 10
_LEAF = 192


def neighbours(rows: Array, owners: Array, count: int, random: np.random.Generator) -> tuple[Array, Array]:
    """(n, count) positions and Euclidean distances of each row's nearest rows that have another owner.

    rows: (n, d) int16. owners: (n,). A place with no neighbour has an infinite distance.
    """
    positions = np.full((len(rows), count), -1, np.int32)
    squares = np.full((len(rows), count), np.inf, np.float32)
    for _ in range(_TREES if len(rows) > _LEAF else 1):
        for leaf in _leaves(rows, np.arange(len(rows), dtype=np.int32), random):
            points = rows[leaf].astype(np.float32)
            points -= points.mean(0)  # so that float32 still tells apart the pictures of one template
            lengths = (points * points).sum(1)
            between = np.maximum(lengths + lengths[:, None] - 2 * points @ points.T, 0)
            between[owners[leaf] == owners[leaf, None]] = np.inf
            known = positions[leaf]
            places = np.searchsorted(leaf, known).clip(max=len(leaf) - 1)
            again = leaf[places] == known
            between[np.nonzero(again)[0], places[again]] = np.inf
            found = np.hstack([known, np.broadcast_to(leaf, between.shape)])
            far = np.hstack([squares[leaf], between])
            best = np.argpartition(far, count - 1, axis=1)[:, :count]
            positions[leaf], squares[leaf] = np.take_along_axis(found, best, 1), np.take_along_axis(far, best, 1)
    return positions, np.sqrt(squares)


def _leaves(rows: Array, members: Array, random: np.random.Generator) -> Iterator[Array]:
    """Sorted sets of at most _LEAF members. Halving at the median keeps a tree shallow however alike they are."""
    if len(members) <= _LEAF:
        yield np.sort(members)
        return
    # The line through two members follows whatever varies here, such as the text in one template.
    members = random.permutation(members)
    direction = rows[members[0]].astype(np.float32) - rows[members[1]]
    parts = np.array_split(members, len(members) // 4096 + 1)
    along = np.concatenate([rows[part].astype(np.float32) @ direction for part in parts])
    for half in np.array_split(members[np.argsort(along, kind="stable")], 2):
        yield from _leaves(rows, half, random)
