"""A scene as cells, and the neighbourhoods and samples of cells that the other foreground kernels share.

A scene is a (3, height, width) YCbCr thumbnail, each side a multiple of 16 and at most 384. docs/objects.md gives
the reason for each step.
"""

from _thread import _local  # threading.local, without the import that would cost a cold search 1%

import numpy as np

from edge.arrays import Array, Bytes
from edge.engine import backend

CELL = 2
LONGEST = 384
STOP = 256
"""Brightness is a logarithm, which rises by this much as the light doubles."""

GRID = 32
"""Whatever is measured of a whole scene is measured at this many places each way."""

backend.declare("evq_foreground_work_bytes", "ii", "n")
_thread = _local()


def work_area() -> int:
    """The address of this thread's memory for the C kernels, enough for any scene. Pages never used cost nothing."""
    if not hasattr(_thread, "memory"):
        assert backend.library is not None
        _thread.memory = np.empty(backend.library.evq_foreground_work_bytes(LONGEST, LONGEST), np.uint8)
    return backend.address(_thread.memory)


def _tables() -> tuple[Array, Array]:
    """By a cell's sum of luma: log₂(1 + mean / 8) in stops, by a parabola in each octave, and 2¹⁶ / (mean + 32)."""
    sums = np.arange(4 * 255 + 1, dtype=np.int32)
    octave = ((sums + 32)[:, None] >= 64 << np.arange(5)).sum(1, dtype=np.int32)
    part = ((sums + 32) << 3 >> octave) - 256
    return STOP * octave + part + (part * (256 - part) * 89 >> 16), (1 << 18) // (sums + 128)


LOGARITHMS, RECIPROCALS = _tables()


def cells_of(scene: Bytes) -> Array:
    """(3, rows, columns) int16: brightness, then Cb and Cr over luma. More light adds to the first and leaves those."""
    pairs = scene[:, ::2].astype(np.int32) + scene[:, 1::2]
    sums = pairs[..., ::2] + pairs[..., 1::2]
    return np.array([LOGARITHMS[sums[0]], *((sums[1:] - 512) * RECIPROCALS[sums[0]] >> 11)], np.int16)


def places(length: int, count: int = GRID) -> Array:
    """Where to sample a row or column: more densely at its ends, so that a large object takes few of the samples."""
    at = 2 * np.arange(count, dtype=np.int32) + 1
    return length * at * at * (3 * count - at) // (4 * count**3)


def sampled(planes: Array) -> Array:
    """(..., GRID, GRID) of (..., rows, columns)."""
    return planes[..., places(planes.shape[-2])[:, None], places(planes.shape[-1])]


def quartile(values: Array, which: int) -> int:
    """The value that has this many quarters of them before it, or 0 of none."""
    return int(np.sort(values, None)[values.size * which // 4]) if values.size else 0


def median(values: Array) -> int:
    return quartile(values, 2)


def around(combine: np.ufunc, plane: Array, radius: int = 1) -> Array:
    """The sum, least or greatest of the square about each cell. The border repeats."""
    for _ in range(2):
        padded = plane.take(np.arange(-radius, len(plane) + radius), 0, mode="clip")
        plane = combine.reduce([padded[at : at + len(plane)] for at in range(2 * radius + 1)], dtype=plane.dtype).T
    return plane


def bilinear(planes: Array, x: Array, y: Array) -> Array:
    """Samples of int32 planes, times 256, at coordinates in sixteenths. The border repeats."""
    rows, columns = planes.shape[-2:]
    x, y = np.clip(x, 0, 16 * (columns - 1)), np.clip(y, 0, 16 * (rows - 1))
    left, top, right, bottom, across, down = x >> 4, y >> 4, x + 15 >> 4, y + 15 >> 4, x & 15, y & 15
    upper, lower = (planes[..., row, left] * (16 - across) + planes[..., row, right] * across for row in (top, bottom))
    return upper * (16 - down) + lower * down
