"""Entries whose codes are nearly the same, such as a burst, which a split keeps on one side."""

from collections.abc import Iterator

import numpy as np

from edge.methods import Index


def near_copies(index: Index, gap: int) -> Iterator[list[int]]:
    """Groups of two or more positions, each within gap of its group's first. An entry is in one group at most.

    Measuring from the first, not from any member, keeps a slow pan from chaining into one group.
    """
    free = np.ones(len(index), bool)
    for position in range(len(index)):
        if free[position]:
            near = index.neighbours(position, len(index), gap).positions
            group = np.sort(near[free[near]])
            free[group] = False
            if len(group) > 1:
                yield group.tolist()
