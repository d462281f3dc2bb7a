"""Where a scene differs from its empty self, and the cutting out of that part. The reference for c/foreground*.c.

A scene is a (3, height, width) YCbCr thumbnail, each side a multiple of 16 and at most 384. It is compared in
cells of 4×4 pixels. docs/teaching.md gives the reasons for each step.
"""

import numpy as np

from edge.arrays import Array, Bytes
from edge.kernels import backend

CELL = 4
LONGEST = 384
UNIT_GAIN = 64
FEWEST_CELLS = 6
"""A difference in fewer cells than this is dirt or noise."""

backend.declare("evq_foreground", "piipip", "i")
backend.declare("evq_cut_out", "piipppii")


def _cell_colours(scene: Bytes) -> Array:
    """(3, rows, columns) RGB, in which exposure and white balance are a gain on each channel."""
    _, height, width = scene.shape
    y, cb, cr = scene.reshape(3, height // CELL, CELL, width // CELL, CELL).sum((2, 4), dtype=np.int32) // CELL**2
    cb, cr = cb - 128, cr - 128
    return np.clip([256 * y + 359 * cr, 256 * y - 88 * cb - 183 * cr, 256 * y + 454 * cb], 0, 65535) // 256


def _around(cells: Array, padded: Array) -> Array:
    """The 3×3 neighbourhood of each cell, along a new first axis. padded: cells with a border of one."""
    rows, columns = cells.shape[-2:]
    return np.stack([padded[..., y : y + rows, x : x + columns] for y in range(3) for x in range(3)])


def _count_around(mask: Array) -> Array:
    return _around(mask, np.pad(mask, 1)).sum(0)


def scene_map(scene: Bytes) -> Bytes:
    """(3, 3, rows, columns): each cell's RGB, then the least and the greatest around it, to forgive vibration."""
    colours = _cell_colours(scene)
    around = _around(colours, np.pad(colours, ((0, 0), (1, 1), (1, 1)), "edge"))
    return np.array([colours, around.min(0), around.max(0)], np.uint8)


def _gains(colours: Array, empty: Array) -> Array:
    """Each channel's commonest ratio to the empty scene, from a half to two. Cells at the border count fourfold."""
    weights = np.full(colours.shape[1:], 4)
    weights[2:-2, 2:-2] = 1
    ratios = np.minimum(((colours + 4) * UNIT_GAIN + (empty + 4) // 2) // (empty + 4), 255)
    votes = [np.bincount(channel.ravel(), weights.ravel(), 256) for channel in ratios]
    gains = np.array([32 + np.convolve(vote, [1, 2, 3, 2, 1], "same")[32:129].argmax() for vote in votes])
    middle = np.sort(gains)[1]
    return np.clip(gains, middle - middle // 6, middle + middle // 6)  # a stronger tint is an object


def _between(mask: Array, axis: int) -> Array:
    before = mask.cumsum(axis)
    return (before > 0) & (before - mask < mask.sum(axis, keepdims=True))


def foreground(scene: Bytes, maps: Bytes) -> tuple[Bytes, int]:
    """The (rows, columns) mask of the cells that no empty scene explains, and the exposure against the best of them.

    maps: one or more of `scene_map`, stacked. An empty scene gives a mask of zeros.
    """
    _, height, width = scene.shape
    if backend.library is not None:
        room = np.empty((6, height // CELL, width // CELL), np.uint8)  # the mask, then the kernel's own planes
        address = backend.address
        return room[0], backend.library.evq_foreground(
            address(scene), width, height, address(maps), len(maps), address(room)
        )
    colours = _cell_colours(scene)
    surely, maybe, exposures = [], [], []
    for taught in maps.astype(np.int32):
        gains = _gains(colours, taught[0])
        expected, low, high = np.minimum(taught * gains[:, None, None] // UNIT_GAIN, 255)
        high = np.where(taught[2] >= 248, 255, high)  # burnt out when taught, so of any brightness
        tolerance = 10 + expected // 12
        surely.append(((colours < low - tolerance) | (colours > high + tolerance)).any(0))
        maybe.append((abs(colours - expected) > tolerance).any(0))
        exposures.append(int(np.sort(gains)[1]))
    exposure = exposures[np.sum(surely, (1, 2)).argmin()]
    mask = np.all(surely, 0)
    mask &= _count_around(mask) >= 3
    if mask.sum() < FEWEST_CELLS:
        return np.zeros(mask.shape, np.uint8), exposure
    for _ in range(2):
        mask |= (_count_around(mask) > 0) & np.all(maybe, 0)
    return (_between(mask, 0) | _between(mask, 1)).astype(np.uint8), exposure


def _sample(planes: Array, x: Array, y: Array) -> Array:
    """Bilinear samples, times 256, at coordinates in sixteenths of a pixel. The border repeats."""
    rows, columns = planes.shape[-2:]
    x, y = np.clip(x, 0, 16 * (columns - 1)), np.clip(y, 0, 16 * (rows - 1))
    left, top, across, down = x // 16, y // 16, x % 16, y % 16
    right, bottom = np.minimum(left + 1, columns - 1), np.minimum(top + 1, rows - 1)
    upper = planes[..., top, left] * (16 - across) + planes[..., top, right] * across
    return (
        upper * (16 - down) + (planes[..., bottom, left] * (16 - across) + planes[..., bottom, right] * across) * down
    )


def cut_out(scene: Bytes, mask: Bytes, grid: tuple[int, ...], exposure: int, size: tuple[int, int]) -> Bytes:
    """A (3, height, width) thumbnail of the masked part of a scene, at unit exposure, on flat grey.

    grid: x and y of the first pixel, their steps along a row, then down a column, in 2⁻¹⁶ pixels of the scene.
    exposure: 32 to 128.
    """
    width, height = size
    padded = np.zeros((mask.shape[0] + 2, mask.shape[1] + 2), np.uint8)
    padded[1:-1, 1:-1] = mask
    if backend.library is not None:
        result, settings = np.empty((3, height, width), np.uint8), np.array([*grid, exposure], np.int32)
        source = backend.address(scene), scene.shape[2], scene.shape[1], backend.address(padded)
        backend.library.evq_cut_out(*source, backend.address(settings), backend.address(result), width, height)
        return result
    row, column = np.indices((height, width), np.int32)
    x, y = (np.maximum(grid[i] + column * grid[2 + i] + row * grid[4 + i] + (16 << 16), 0) // 4096 for i in range(2))
    pixels = (_sample(scene.astype(np.int32), x - 256, y - 256) + 128) // 256
    # Cell i is centred on pixel 4i + 1.5. The outer half of the cells at the outline is mostly background.
    inside = _sample(padded.astype(np.int32), np.maximum(x - 216, 0) // 4, np.maximum(y - 216, 0) // 4)
    cover = np.maximum(inside - 128, 0)
    zero = np.array([0, 128, 128], np.int32)[:, None, None]
    exposed = np.minimum(np.maximum((pixels - zero) * UNIT_GAIN + zero * exposure + exposure // 2, 0) // exposure, 255)
    return ((exposed * cover + 128 * (128 - cover) + 64) // 128).astype(np.uint8)
