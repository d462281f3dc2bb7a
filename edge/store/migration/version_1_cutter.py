"""The cut-out of format version 1, which takes all that differs from the empty scene as one object.

An entry that was made so and keeps no picture cannot be cut out again, and matches only a query that is cut alike.
The scene is compared in cells of 4×4 pixels.
"""

import dataclasses
import math
from dataclasses import dataclass

import numpy as np

from edge.arrays import Array, Arrays, Bytes, checked
from edge.imaging.frame import Size
from edge.store.data import Background, GalleryData

CELL = 4
FEWEST_CELLS = 6
UNIT_GAIN = 64
REACH = 20  # sixteenths of the object's radius of gyration


@dataclass(frozen=True, eq=False)
class MappedBackground(Background):
    """maps: the `scene_map` of each picture."""

    maps: Bytes

    @property
    def sections(self) -> Arrays:
        return {**super().sections, "background.maps": self.maps}


def with_maps(data: GalleryData, sections: Arrays) -> GalleryData:
    if (scene := data.background) is None:
        return data
    shape = len(scene.looks), 3, 3, scene.size[1] // CELL, scene.size[0] // CELL
    maps = checked(sections, "background.maps", np.uint8, shape)
    return dataclasses.replace(data, background=MappedBackground(scene.pictures, scene.looks, maps))


def bilinear(planes: Array, x: Array, y: Array) -> Array:
    """Samples of int32 planes, times 256, at coordinates in sixteenths. The border repeats."""
    rows, columns = planes.shape[-2:]
    x, y = np.clip(x, 0, 16 * (columns - 1)), np.clip(y, 0, 16 * (rows - 1))
    left, top, right, bottom, across, down = x >> 4, y >> 4, x + 15 >> 4, y + 15 >> 4, x & 15, y & 15
    upper, lower = (planes[..., row, left] * (16 - across) + planes[..., row, right] * across for row in (top, bottom))
    return upper * (16 - down) + lower * down


def between(mask: Array, axis: int) -> Array:
    """The cells from the first that is set to the last, along an axis."""
    before = mask.cumsum(axis)
    return (before > 0) & (before - mask < mask.sum(axis, keepdims=True))


def _colours(scene: Bytes) -> Array:
    """(3, rows, columns) RGB, in which exposure and white balance are a gain on each channel."""
    _, height, width = scene.shape
    y, cb, cr = scene.reshape(3, height // CELL, CELL, width // CELL, CELL).sum((2, 4), dtype=np.int32) // CELL**2
    cb, cr = cb - 128, cr - 128
    return np.clip([256 * y + 359 * cr, 256 * y - 88 * cb - 183 * cr, 256 * y + 454 * cb], 0, 65535) // 256


def _around(padded: Array) -> Array:
    """The 3×3 neighbourhood of each cell inside a border of one, along a new first axis."""
    rows, columns = (side - 2 for side in padded.shape[-2:])
    return np.stack([padded[..., y : y + rows, x : x + columns] for y in range(3) for x in range(3)])


def scene_map(scene: Bytes) -> Bytes:
    """(3, 3, rows, columns): each cell's RGB, then the least and the greatest around it, to forgive vibration."""
    colours = _colours(scene)
    around = _around(np.pad(colours, ((0, 0), (1, 1), (1, 1)), "edge"))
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


@dataclass(frozen=True, eq=False)
class Foreground:
    """mask: (rows, columns). An empty scene counts as one object that fills it."""

    scene: Bytes
    mask: Array
    exposure: int
    empty: bool

    def cut_out(self, size: Size, radians: float = 0) -> Bytes:
        """A (3, height, width) thumbnail: centred, scaled, turned, at the taught exposure, and on flat grey."""
        cos, sin = round(256 * math.cos(radians)), round(256 * math.sin(radians))
        rows, columns = (places.astype(np.int64) for places in np.nonzero(self.mask))
        count, sum_x, sum_y = len(rows), int(columns.sum()), int(rows.sum())
        squares = count * int(columns @ columns + rows @ rows) - sum_x**2 - sum_y**2
        radius = math.isqrt(256 * squares // count**2)  # in sixteenths of a cell
        across, down = (radius * REACH * CELL * 256 // side for side in size)  # half a step, in 2⁻¹⁶ pixels
        column, row = 2 * np.arange(size[0]) + 1 - size[0], 2 * np.arange(size[1])[:, None] + 1 - size[1]
        middle = [(total * CELL << 16) // count + (3 << 15) for total in (sum_x, sum_y)]
        x = middle[0] + column * (across * cos >> 8) + row * (-down * sin >> 8) >> 12  # in sixteenths of a pixel
        y = middle[1] + column * (across * sin >> 8) + row * (down * cos >> 8) >> 12
        zero = np.array([0, 128, 128], np.int32)[:, None, None]
        pixels = bilinear(self.scene.astype(np.int32), x, y) + 128 >> 8
        lit = np.clip(zero + ((pixels - zero) * UNIT_GAIN + self.exposure // 2) // self.exposure, 0, 255)
        # Cell i is centred on pixel 4i + 1.5. The outer half of the cells at the outline is mostly background.
        cover = np.maximum(bilinear(np.pad(self.mask, 1).astype(np.int32), x + 40 >> 2, y + 40 >> 2) - 128, 0)
        return (lit * cover + 128 * (128 - cover) + 64 >> 7).astype(np.uint8)


def foreground(scene: Bytes, maps: Bytes) -> Foreground:
    """The cells of a scene that no empty scene explains. maps: one or more of `scene_map`, stacked."""
    colours, surely, maybe, exposures = _colours(scene), [], [], []
    for taught in maps.astype(np.int32):
        gains = _gains(colours, taught[0])
        expected, low, high = np.minimum(taught * gains[:, None, None] // UNIT_GAIN, 255)
        high = np.where(taught[2] >= 248, 255, high)  # burnt out when taught, so of any brightness
        tolerance = 10 + expected // 12
        surely.append(((colours < low - tolerance) | (colours > high + tolerance)).any(0))
        maybe.append((abs(colours - expected) > tolerance).any(0))
        exposures.append(int(np.sort(gains)[1]))
    exposure, mask = exposures[np.sum(surely, (1, 2)).argmin()], np.all(surely, 0)
    mask &= _around(np.pad(mask, 1)).sum(0) >= 3
    if mask.sum() < FEWEST_CELLS:
        return Foreground(scene, np.ones_like(mask), exposure, empty=True)
    for _ in range(2):
        mask |= _around(np.pad(mask, 1)).any(0) & np.all(maybe, 0)
    mask = between(mask, 0) | between(mask, 1)
    has_background = 4 * mask.sum() <= 3 * mask.size  # enough to measure the exposure by
    return Foreground(scene, mask, exposure if has_background else UNIT_GAIN, empty=False)
