"""Which look of the empty scene a frame shows, and how the camera has moved. Defines c/foreground_align.h."""

import numpy as np

from edge.arrays import Array
from edge.engine.foreground_cells import bilinear, places, sampled

Pose = tuple[int, ...]
"""A shift across and down in sixteenths of a cell, then a turn and a zoom in those for each 64 from the centre."""

AT_REST: Pose = 0, 0, 0, 0
FARTHEST = 128
"""The bound on each part of a pose: 8 cells, 7° and an eighth."""

FLAT, STEEP = 16, 128
"""A step of brightness counts by how far it exceeds the first of these, up to the second."""


def _in_look(pose: Pose, x: Array, y: Array, shape: tuple[int, ...]) -> tuple[Array, Array]:
    (across, down, turn, zoom), right, below = pose, x - shape[-1] // 2, y - shape[-2] // 2
    return 16 * x + across + (zoom * right - turn * below >> 6), 16 * y + down + (turn * right + zoom * below >> 6)


def warped(look: Array, pose: Pose) -> tuple[Array, Array]:
    """A look as the moved camera sees it, and which cells it has seen before."""
    rows, columns = look.shape[1:]
    if pose == AT_REST:
        return look, np.ones((rows, columns), bool)
    row, column = np.indices((rows, columns), np.int32)
    x, y = _in_look(pose, column, row, look.shape)
    return bilinear(look, x, y) + 128 >> 8, (x >= 0) & (x <= 16 * (columns - 1)) & (y >= 0) & (y <= 16 * (rows - 1))


def _samples(planes: Array, pose: Pose) -> Array:
    x, y = places(planes.shape[-1]), places(planes.shape[-2])[:, None]
    return bilinear(planes, *_in_look(pose, x, y, planes.shape)) + 128 >> 8


def _steps(samples: Array) -> Array:
    """Between neighbouring samples. Of a difference of brightness, they are blind to exposure and to smooth shade."""
    return np.clip(abs(np.concatenate([np.diff(samples), np.diff(samples.T)])) - FLAT, 0, STEEP)


def best_look(cells: Array, looks: Array, pose: Pose) -> int:
    """The first of those that differ least, mostly in their edges."""
    differences = sampled(cells) - _samples(looks, pose)
    return int(np.argmin([4 * _steps(each[0]).sum() + abs(each).sum() for each in differences]))


def aligned(brightness: Array, look: Array, pose: Pose) -> Pose:
    """The pose at which a look's brightness fits a frame's, by a compass search from the last one.

    It is kept if the look's edges are in place already, or if no other brings half of the others into place.
    """
    seen, expected = sampled(brightness), _samples(look, pose)
    edges = _steps(expected)
    misplaced = np.minimum(edges, _steps(seen - expected)).sum()
    if 8 * misplaced <= edges.sum():
        return pose

    def cost_of(trial: Pose) -> int:
        """With a pull towards rest, or a belt's rails would let it slide along them."""
        pull = int(edges.sum()) * sum(map(abs, trial)) >> 9
        return int(_steps(seen - _samples(look, trial)).sum()) + pull

    best, least = pose, (before := cost_of(pose))
    for stride in (32, 16, 8, 4, 2):
        for _ in range(8):
            start = best
            for axis, step in np.ndindex(4, 2):
                trial = tuple(part + (i == axis) * (stride, -stride)[step] for i, part in enumerate(start))
                cost = cost_of(trial)
                if cost < least and abs(trial[axis]) <= FARTHEST:
                    best, least = trial, cost
            if best == start:
                break
    return best if 2 * (before - least) > misplaced else pose
