"""The zones' kernels that teaching needs (c/zones/). A search makes these steps inside the library."""

import numpy as np

from edge.arrays import Array, Bytes
from edge.engine import backend
from edge.engine.thumbnail import run_on_frame

SQUARE = 64
"""The side of a zone's square."""

UNIT = 10_000
"""A corner is given in these parts of the frame's width and height."""

_square = backend.kernel("evq_zone_square", "oiaaipi", "i")
_directions = backend.kernel("evq_edge_directions", "aiia")


def square_of(planes: tuple[Bytes, ...], space: str, corners: Array) -> Bytes:
    """A zone of a frame as a YUV420 buffer. corners: (8,) int32."""
    square = np.zeros(SQUARE * SQUARE * 3 // 2, np.uint8)
    run_on_frame(_square, planes, space, corners, square, backend.simd)
    return square


def edge_directions(luma: Bytes) -> Array:
    """(2, height, width) int8: the cosine and sine of twice each edge's direction, at most 64 long."""
    planes = np.empty((2, *luma.shape), np.int8)
    _directions(luma, luma.shape[1], luma.shape[0], planes)
    return planes
