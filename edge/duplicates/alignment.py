"""Laying one picture over another: Lucas-Kanade for a shift and a scale along each axis."""

from typing import NamedTuple

import numpy as np
from PIL import Image, ImageFilter

from edge.arrays import Array
from edge.duplicates.pictures import Box, resampled
from edge.imaging.frame import Size

RIM = 2
"""The cells at an overlap's edge that are left out, since a border may show in them."""
INNER = np.s_[RIM:-RIM, RIM:-RIM]

_STEPS = 5
_SETTLED = 0.04  # a step, in cells, that is the last
_SMALLEST = 8  # cells each way in a grid
_NARROWEST = 28  # pixels each way in an overlap: of fewer, the rim and the blur leave too little to judge
_ALIKE = 0.93  # the least correlation of aligned copies


class Overlap(NamedTuple):
    """The same part of the scene in two pictures."""

    first: Box
    second: Box

    def size(self, side: float = np.inf) -> Size:
        """The finest grid that both pictures fill, with at most side² cells."""
        width, height = min(self.first.width, self.second.width), min(self.first.height, self.second.height)
        scale = min(1, side / (width * height) ** 0.5)
        return max(round(width * scale), _SMALLEST), max(round(height * scale), _SMALLEST)


def sampled(plane: Image.Image, box: Box, size: Size) -> Array:
    """(height, width) float32 of a box, blurred by a pixel so that the ways of resampling it differ little."""
    return np.asarray(resampled(plane, box, size).filter(ImageFilter.GaussianBlur(1)), np.float32)


def aligned(first: Image.Image, second: Image.Image, overlap: Overlap, side: int) -> Overlap | None:
    """All that two pictures share, from boxes that roughly correspond, to a fraction of a cell of `size(side)`.

    None if they are plainly different.
    """
    for _ in range(_STEPS):
        size, box = overlap.size(side), overlap.second
        moves, correlation = _step(sampled(first, overlap.first, size), sampled(second, box, size))
        moved = Box(*(box + moves * np.tile([box.width / size[0], box.height / size[1]], 2)).tolist())
        if (widest := _widest(Overlap(overlap.first, moved), first.size, second.size)) is None:
            return None
        overlap = widest
        if np.abs(moves).max() < _SETTLED:
            break
    return overlap if correlation >= _ALIKE else None


def _step(fixed: Array, moving: Array) -> tuple[Array, float]:
    """One Gauss-Newton step for the moving box's four edges, in pixels; and the correlation before it."""
    x, y = (((np.arange(count, dtype=np.float32) + 0.5) / count)[RIM:-RIM] for count in fixed.shape[::-1])
    fixed, moving = (plane[INNER] - plane[INNER].mean() for plane in (fixed, moving))
    spreads = float(fixed.std()), float(moving.std())
    if not min(spreads):
        return np.zeros(4), 0
    fixed, moving = fixed / spreads[0], moving / spreads[1]
    down, across = np.gradient((fixed + moving) / 2)
    terms = [across * (1 - x), down * (1 - y[:, None]), across * x, down * y[:, None], fixed]
    slopes = np.stack(terms).reshape(5, -1)
    normal = (slopes @ slopes.T).astype(np.float64)
    normal += np.eye(5) * (1e-4 * np.trace(normal[:4, :4]) + 1e-9)  # stripes fix only one axis
    moves = np.linalg.solve(normal, slopes @ (fixed - moving).ravel())[:4]
    return moves, float((fixed * moving).mean())


def _widest(overlap: Overlap, first: Size, second: Size) -> Overlap | None:
    """The same mapping, over all that lies in both pictures."""
    ours, theirs = np.reshape(overlap.first, (2, 2)), np.reshape(overlap.second, (2, 2))
    scale = (theirs[1] - theirs[0]) / (ours[1] - ours[0])
    if scale.min() <= 0:
        return None
    shift = theirs[0] - scale * ours[0]
    ours = np.array([np.maximum(-shift / scale, 0), np.minimum((second - shift) / scale, first)])
    theirs = (ours * scale + shift).clip(0, second)
    if min(*(ours[1] - ours[0]), *(theirs[1] - theirs[0])) < _NARROWEST:
        return None
    return Overlap(Box(*ours.ravel().tolist()), Box(*theirs.ravel().tolist()))
