"""What a method is to encode of a fixed camera's scene, in the graph as in edge/objects/background.py."""

from typing import NamedTuple

import numpy as np

from edge.engine.foreground import UNIT_GAIN, gain_of
from edge.engine.foreground_cells import CELL, STOP
from edge.engine.foreground_cut import REACH
from edge.imaging.frame import Size
from edge.store.data import Background
from export.graphs.foreground import Shape, compare, shifted
from export.graphs.foreground_regions import ends, largest_object
from export.graphs.outline import outline
from export.graphs.tensors import Tensor, concatenate, where


class ObjectView(NamedTuple):
    """view: what is encoded. region: the largest object's `Region`, with number 0 if there is none.

    scene: the place of its state in `SceneState`.
    """

    view: Tensor
    empty: Tensor
    region: Tensor
    scene: Tensor
    outline: Tensor


def _region(mask: Tensor, found: Tensor, light: Tensor, shape: Shape) -> Tensor:
    cells, y, x = mask.astype(np.int32), np.arange(shape[0]), np.arange(shape[1])
    count, across, down = cells.sum(), cells.sum(0), cells.sum(1)
    (left, right), (top, bottom) = ends(across, shape[1]), ends(down, shape[0])
    sums = [terms.sum() for terms in (across * x, down * y, across * x * x, (cells * x).sum(1) * y, down * y * y)]
    at_centre = light.take(sums[1] // count).take(sums[0] // count).clip(-2 * STOP, 2 * STOP)
    gains = np.array([gain_of(-change) for change in range(-2 * STOP, 2 * STOP + 1)], np.int16)
    gain = where(found, mask.graph.constant(gains).take(at_centre + 2 * STOP).astype(np.int32), UNIT_GAIN)
    fields = found.astype(np.int32), count, left, top, right, bottom, gain, *sums
    return concatenate([field.reshape(1) for field in fields])


def _between(mask: Tensor, axis: int) -> Tensor:
    cells = mask.astype(np.int32)
    return (cells.op("CumSum", axis) > 0) & (cells.op("CumSum", axis, reverse=1) > 0)


def _grid(mask: Tensor, shape: Shape, size: Size) -> list[Tensor]:
    """Where each column and each row of the cut-out lies in the scene, in sixteenths of a pixel."""
    count = mask.sum().astype(np.int64)
    profiles = [(mask.sum(axis).astype(np.int64), np.arange(shape[1 - axis])) for axis in (0, 1)]
    sum_x, sum_y = totals = [(cells * places).sum() for cells, places in profiles]
    square_x, square_y = ((cells * places**2).sum() for cells, places in profiles)
    radius = (256 * (count * (square_x + square_y) - sum_x * sum_x - sum_y * sum_y) // (count * count)).isqrt()
    grid = []
    for total, side in zip(totals, size, strict=True):
        centre, half = total * (CELL << 16) // count + (1 << 15), radius * (REACH * CELL * 256) // side
        grid.append(shifted((centre + half * (2 * np.arange(side) + 1 - side)).astype(np.int32), 12))
    return grid


def _sample(planes: Tensor, rows: int, columns: int, x: Tensor, y: Tensor) -> Tensor:
    """(planes, height, width) bilinear samples, times 256, at (width,) x and (height,) y in sixteenths of a pixel."""

    def along(values: Tensor, axis: int, at: Tensor, length: int) -> Tensor:
        at = at.clip(0, 16 * (length - 1))
        first = at // 16
        share = (at - 16 * first).reshape(-1, *[1] * (2 - axis))
        before, after = (values.take(n, axis).astype(np.int32) for n in (first, (first + 1).minimum(length - 1)))
        return before * (16 - share) + after * share

    return along(along(planes, 1, y, rows), 2, x, columns)


def _cut_object(scene: Tensor, mask: Tensor, gain: Tensor, shape: Shape, size: Size) -> Tensor:
    """As it lies, so that x depends only on the column and y on the row."""
    (rows, columns), mask = shape, _between(mask, 0) | _between(mask, 1)
    x, y = _grid(mask, shape, size)
    zero = np.array([0, 128, 128])[:, None, None]
    pixels = (_sample(scene, rows * CELL, columns * CELL, x, y) + 128) // 256
    lit = (((pixels - zero) * gain + (64 * zero + 32)) // 64).clip(0, 255)
    padded = mask.astype(np.int32).padded(1).unsqueeze(0)
    cover = (_sample(padded, rows + 2, columns + 2, (x + 24) // 2, (y + 24) // 2) - 128).maximum(0)
    return ((lit * cover + (128 * (128 - cover) + 64)) // 128).astype(np.uint8)


def object_view(scene: Tensor, background: Background, size: Size) -> ObjectView:
    """size: the method's thumbnail size."""
    shape = background.looks.shape[2], background.looks.shape[3]
    comparison = compare(scene, background.looks)
    mask, crowded = largest_object(comparison, shape)
    found = mask.any()
    mask |= ~found
    region = _region(mask, found, comparison.light, shape)
    view = _cut_object(scene, mask, region.take(6), shape, size) if background.cuts_out else scene
    state = where(comparison.matches, 2 * crowded.astype(np.int32), 1)
    return ObjectView(view, comparison.matches & ~found, region, state, outline(mask, region, shape[1]))
