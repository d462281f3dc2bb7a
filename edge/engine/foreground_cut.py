"""Cutting an object out of a scene, so that it fills a thumbnail. Defines c/foreground_cut.c."""

import math

import numpy as np

from edge.arrays import Array, Bytes
from edge.engine import backend
from edge.engine.foreground import Region
from edge.engine.foreground_cells import CELL, bilinear, work_area

REACH = 20
"""The cut-out reaches this many sixteenths of the object's radius of gyration from its centre."""

backend.declare("evq_cut_object", "piippiipiipi")


def between(mask: Array, axis: int) -> Array:
    """The cells from the first that is set to the last, along an axis."""
    before = mask.cumsum(axis)
    return (before > 0) & (before - mask < mask.sum(axis, keepdims=True))


def _grid(mask: Array, cos: int, sin: int, size: tuple[int, int]) -> list[Array]:
    """x and y in the scene of each pixel of the cut-out, in sixteenths of a pixel."""
    rows, columns = (places.astype(np.int64) for places in np.nonzero(mask))
    count, sum_x, sum_y = len(rows), int(columns.sum()), int(rows.sum())
    squares = count * int(columns @ columns + rows @ rows) - sum_x**2 - sum_y**2
    radius = math.isqrt(256 * squares // count**2)  # in sixteenths of a cell
    x, y = ((total * CELL << 16) // count + (1 << 15) for total in (sum_x, sum_y))
    across, down = (radius * REACH * CELL * 256 // side for side in size)  # half a step, in 2⁻¹⁶ pixels
    column, row = 2 * np.arange(size[0]) + 1 - size[0], 2 * np.arange(size[1])[:, None] + 1 - size[1]
    return [
        x + column * (across * cos >> 8) - row * (down * sin >> 8) >> 12,
        y + column * (across * sin >> 8) + row * (down * cos >> 8) >> 12,
    ]


def cut_object(
    scene: Bytes, labels: Bytes, region: Region, size: tuple[int, int], cos: int = 256, sin: int = 0
) -> Bytes:
    """A (3, height, width) thumbnail of a region: centred, scaled, in the taught light, and on flat grey.

    All that lies between its cells in a row or column is kept, so a face of the belt's colour leaves no gap.
    cos, sin: of the angle to turn it by, times 256.
    """
    if backend.library is not None:
        address, fields = backend.address, np.array(region, np.int32)
        result = np.empty((3, size[1], size[0]), np.uint8)
        source = address(scene), scene.shape[2], scene.shape[1], address(labels), address(fields)
        backend.library.evq_cut_object(*source, cos, sin, address(result), *size, work_area(), backend.simd)
        return result
    mask = between(labels == region.number, 0) | between(labels == region.number, 1)
    x, y = _grid(mask, cos, sin, size)
    zero = np.array([0, 128, 128], np.int32)[:, None, None]
    pixels = bilinear(scene.astype(np.int32), x, y) + 128 >> 8
    lit = np.clip(zero + ((pixels - zero) * region.gain + 32 >> 6), 0, 255)
    # Cell i is centred on pixel 2i + 0.5. The outer half of the cells at the outline is mostly background.
    cover = np.maximum(bilinear(np.pad(mask, 1).astype(np.int32), x + 24 >> 1, y + 24 >> 1) - 128, 0)
    return (lit * cover + 128 * (128 - cover) + 64 >> 7).astype(np.uint8)
