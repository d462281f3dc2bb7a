"""The strongest blobs at every scale: peaks of the Hessian's determinant. The reference for c/keypoints_detect.c.

Each octave of the pyramid has three planes, blurred to variances of 1, 2 and 4 of its pixels. The first two are its
levels. The third, halved, is the next octave's first.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from edge.arrays import Array, Bytes
from edge.engine import backend
from edge.engine.backend import address

LONGEST = 512
SMALLEST_SIDE = 18
"""Of an octave: the window in which a point's angle is measured must fit."""

LEVEL_STEPS = 8
"""Scales are in sixteenths of an octave, so this many from level to level."""

X, Y, SCALE, LEVEL = range(4)
"""The columns of a blob. x and y are in sixteenths of a pixel."""

_MARGIN = 2
_FAINTEST = 48  # the response of a blob about one grey level deep
_ODD_GAIN = 14  # in quarters: what makes the responses of an octave's second level comparable with its first's
_TILE = 32

backend.declare("evq_keypoints_detect", "ipiiipppi", "i")


class Pyramid(NamedTuple):
    """samples: every plane in turn, as uint16 in sixteenths of a grey level."""

    samples: Array
    width: int
    height: int

    def octaves(self) -> Iterator[Array]:
        """Views of shape (3, height, width)."""
        start, width, height = 0, self.width, self.height
        while min(width, height) >= SMALLEST_SIDE:
            yield self.samples[start : (start := start + 3 * width * height)].reshape(3, height, width)
            width, height = (width + 1) // 2, (height + 1) // 2


def peak(before: Array, at: Array, after: Array, steps: int) -> Array:
    """Where the parabola through three values peaks, in 1/steps from the middle one, which is the greatest."""
    total = 2 * at - before - after + 1
    return (steps * (at - before) + total // 2) // total - steps // 2


def _blurred(plane: Array, outer: int, inner: int) -> Array:
    for _ in range(2):
        p = np.pad(plane, ((2, 2), (0, 0)), "edge")
        middle = (16 - 2 * outer - 2 * inner) * p[2:-2]
        plane = ((outer * (p[:-4] + p[4:]) + inner * (p[1:-3] + p[3:-1]) + middle + 8) >> 4).T
    return plane


def _responses(plane: Array, step: int = 1) -> Array:
    """The Hessian's determinant, from samples `step` apart. It is positive at a blob, and 0 at the plane's edge."""
    p, (before, at, after) = plane.astype(np.int32), (slice(-2 * step), slice(step, -step), slice(2 * step, None))
    xx, yy = p[at, before] + p[at, after] - 2 * p[at, at], p[before, at] + p[after, at] - 2 * p[at, at]
    xy = (p[before, before] + p[after, after] - p[before, after] - p[after, before]) >> 2
    return np.pad(xx * yy - xy * xy, step)


def _summits(level: int, responses: Array, under: Array, over: Array) -> Array:
    """Each response that tops its eight neighbours: a blob's columns, then its tile, its strength in eighths of an
    octave, and whether it also tops the levels under and over it."""
    height, width = responses.shape
    gain = _ODD_GAIN if level % 2 else 4

    def shifted(down: int, right: int) -> Array:
        return responses[_MARGIN + down : height - _MARGIN + down, _MARGIN + right : width - _MARGIN + right]

    peaks = shifted(0, 0) > 4 * _FAINTEST // gain
    for down, right in (-1, -1), (-1, 0), (-1, 1), (0, -1):
        peaks &= (shifted(0, 0) > shifted(down, right)) & (shifted(0, 0) >= shifted(-down, -right))
    y, x = np.nonzero(np.pad(peaks, _MARGIN))
    at, shift = responses[y, x], level // 2
    strength, under, over = at * gain >> 2, under[y, x], over[y, x]
    octave = np.frexp(strength)[1] - 1
    columns = (
        (16 * x + peak(responses[y, x - 1], at, responses[y, x + 1], 16)) << shift,
        (16 * y + peak(responses[y - 1, x], at, responses[y + 1, x], 16)) << shift,
        LEVEL_STEPS * level + peak(np.minimum(under, strength), strength, np.minimum(over, strength), LEVEL_STEPS),
        np.full(len(x), level),
        (y << shift) // _TILE * LONGEST + (x << shift) // _TILE,
        8 * octave + (strength >> (octave - 3) & 7),
        strength > np.maximum(under, over),
    )
    return np.stack(columns, 1).astype(np.int32)


def detect(luma: Bytes, room: int, coarseness: int) -> tuple[Pyramid, Array]:
    """The pyramid of a plane of at most LONGEST each way, and up to `room` of its blobs as (count, 4) int32.

    Blobs are ranked by strength, discounted by the strongest in their tile so that a dim thing in bright clutter gets
    its share. coarseness: what each level adds to the rank, from 0 to 8 eighths of an octave.
    """
    luma = np.ascontiguousarray(luma)
    height, width = luma.shape
    if max(width, height) > LONGEST:
        raise ValueError(f"a plane of {width}×{height} is over {LONGEST} pixels long")
    samples = 4 * (width + 8) * (height + 8)
    memory = np.empty(
        samples + 6 * luma.size, np.uint16
    )  # C's summits too: two such blocks are paged in at every frame
    pyramid = Pyramid(memory[:samples], width, height)
    if backend.library is not None:
        blobs, summits = np.empty((room, 4), np.int32), memory[samples:]
        arguments = address(luma), width, height, coarseness, address(pyramid.samples), address(summits), address(blobs)
        return pyramid, blobs[: backend.library.evq_keypoints_detect(backend.simd, *arguments, room)]
    found, start, under = [np.empty((0, 7), np.int32)], _blurred(luma.astype(np.uint16) << 4, 1, 4), None
    for number, planes in enumerate(pyramid.octaves()):
        planes[0] = start
        planes[1] = _blurred(planes[0], 1, 4)
        planes[2] = _blurred(planes[1], 4, 0)
        first, second = _responses(planes[0]), _responses(planes[1])
        over = second * _ODD_GAIN // 4
        found.append(_summits(2 * number, first, over if under is None else under, over))
        found.append(_summits(2 * number + 1, second, first, _responses(planes[2], 2)))
        start, under = planes[2, ::2, ::2], over[::2, ::2]
    summits = np.concatenate(found)
    levels, tiles, strengths, tops = summits[:, LEVEL:].T
    strongest = np.zeros(LONGEST * LONGEST // _TILE, np.int32)
    np.maximum.at(strongest, tiles, strengths)
    order = np.argsort(3 * strongest[tiles] // 8 - strengths - coarseness * levels, kind="stable")
    return pyramid, summits[order[tops[order] > 0][:room], :4]
