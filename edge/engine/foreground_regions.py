"""From a mask to a bounded list of objects. Defines c/foreground_regions.c."""

import numpy as np

from edge.arrays import Array, Bytes
from edge.engine.foreground_align import STEEP

MOST_OBJECTS = 32
MOST_PIECES = 64
FEWEST_CELLS = 8
"""A piece with fewer novel cells than this is dirt or noise."""
FRAGMENT, NEAR = 8, 4
"""A piece belongs to one that is over FRAGMENT times as large, if their boxes are within NEAR cells."""


def _components(mask: Array) -> Array:
    """For each cell of the mask, the flat index of the first that is 8-connected to it. Elsewhere, the mask's size."""
    cells = np.flatnonzero(mask)
    numbers = np.full(mask.shape, -1, np.intp)
    numbers.flat[cells] = roots = np.arange(len(cells))
    padded, (rows, columns) = np.pad(numbers, 1, constant_values=-1), mask.shape
    beside = np.array([padded[y : y + rows, x : x + columns][mask] for y, x in np.ndindex(3, 3)])
    beside = np.where(beside < 0, roots, beside)
    while ((lowest := roots[beside].min(0)) != roots).any():
        np.minimum.at(lowest, roots, lowest.copy())
        roots = lowest[lowest[lowest]]
    numbers.fill(mask.size)
    numbers.flat[cells] = cells[roots]
    return numbers


def outline_steps(mask: Array, brightness: Array) -> Array:
    """For each cell, the sum of its steps of brightness to those of its four neighbours that are outside the mask."""
    outside, beside = np.pad(~mask, 1), np.pad(brightness, 1)
    sides = np.s_[:-2, 1:-1], np.s_[2:, 1:-1], np.s_[1:-1, :-2], np.s_[1:-1, 2:]
    return np.sum([outside[side] * np.minimum(abs(brightness - beside[side]), STEEP) for side in sides], 0)


def box_of(mask: Array) -> tuple[int, int, int, int]:
    """Left, top, right and bottom. The last two lie just outside."""
    columns, rows = np.flatnonzero(mask.any(0)), np.flatnonzero(mask.any(1))
    return int(columns[0]), int(rows[0]), int(columns[-1]) + 1, int(rows[-1]) + 1


def label(mask: Array, novel: Array, brightness: Array, empty: Array) -> tuple[Bytes, bool]:
    """Each cell's object, from 1 for the largest, and whether there were too many to number.

    A connected piece counts if a fifth of it is novel, and it is no ghost: the place of a thing that has left,
    whose outline is four times as strong in the empty scene's brightness as in the frame's.
    """
    components = _components(mask)
    outline = 4 * outline_steps(mask, brightness) - outline_steps(mask, empty)
    areas, novelty, presence = (
        np.bincount(components[mask], weights[mask]).astype(np.int32) for weights in (mask, novel, outline)
    )
    found = np.flatnonzero((novelty >= FEWEST_CELLS) & (5 * novelty >= areas) & (presence >= 0))
    pieces = found[np.argsort(-areas[found], kind="stable")][:MOST_PIECES]
    sizes, boxes = areas[pieces], np.array([box_of(components == piece) for piece in pieces]).reshape(-1, 4)
    owners = np.arange(len(pieces))
    for at, box in enumerate(boxes):
        gaps = np.maximum(box[:2] - boxes[:, 2:], boxes[:, :2] - box[2:]).max(1)
        for larger in np.flatnonzero((sizes > FRAGMENT * sizes[at]) & (gaps <= NEAR))[:1]:
            owners[at] = owners[larger]
    totals = np.bincount(owners, sizes).astype(np.int32)
    objects = np.argsort(-totals, kind="stable")[: np.count_nonzero(totals)]
    numbers = np.zeros(mask.size + 1, np.uint8)
    for number, owner in enumerate(objects[:MOST_OBJECTS], 1):
        numbers[pieces[owners == owner]] = number
    return numbers[components], len(found) > MOST_PIECES or len(objects) > MOST_OBJECTS
