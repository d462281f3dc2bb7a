"""Where a scene differs from its empty self, in the graph as in edge/kernels/foreground.py."""

import numpy as np

from edge.arrays import Bytes
from edge.kernels.foreground import CELL, FEWEST_CELLS, UNIT_GAIN
from export.graphs.tensors import Tensor, bincount, where


def _cell_colours(scene: Tensor, rows: int, columns: int) -> Tensor:
    """(3, cells) RGB."""
    across = np.eye(columns)[np.arange(columns * CELL) // CELL]
    means = (scene.reshape(-1, columns * CELL) @ across).reshape(3 * rows, CELL, columns).sum(1) // CELL**2
    to_rgb = means.like([[256, 0, 359], [256, -88, -183], [256, 454, 0]])
    return (to_rgb @ (means.reshape(3, -1) - np.array([[0], [128], [128]]))).clip(0, 65535) // 256


def _count_around(mask: Tensor) -> Tensor:
    padded = mask.astype(np.int32).padded(1)
    bands = padded[:-2] + padded[1:-1] + padded[2:]
    return bands[:, :-2] + bands[:, 1:-1] + bands[:, 2:]


def _gains(colours: Tensor, empty: Tensor, count: int, rows: int, columns: int) -> tuple[Tensor, Tensor]:
    """For (count, 3, cells) empty scenes: the (count, 3) gains, and the (count, 1) middle one of each."""
    weights = np.full((rows, columns), 4, np.uint8)
    weights[2:-2, 2:-2] = 1
    ratios = (((colours + 4) * UNIT_GAIN + (empty + 4) // 2) // (empty + 4)).minimum(255)
    bins = (ratios + 256 * np.arange(3 * count).reshape(count, 3, 1)).reshape(-1)
    repeated = colours.graph.constant(weights.reshape(-1)).astype(np.int32) + np.zeros((3 * count, 1))
    votes = bincount(bins, 3 * count * 256, repeated.reshape(-1)).reshape(3 * count, 256)
    smoothed = votes.take(np.arange(30, 127)[:, None] + np.arange(5), 1) * [1, 2, 3, 2, 1]
    gains = (32 + smoothed.sum(2).argmax(1).astype(np.int32)).reshape(count, 3)
    middle = gains.smallest(2)[0][:, 1:]
    return gains.maximum(middle - middle // 6).minimum(middle + middle // 6), middle


def _between(mask: Tensor, axis: int) -> Tensor:
    cells = mask.astype(np.int32)
    return (cells.op("CumSum", axis) > 0) & (cells.op("CumSum", axis, reverse=1) > 0)


def foreground(scene: Tensor, maps: Bytes) -> tuple[Tensor, Tensor]:
    """The (rows, columns) boolean mask, and the exposure."""
    count, _, _, rows, columns = maps.shape
    stored = scene.like(maps.reshape(count, 3, 3, -1)).astype(np.int32)
    colours = _cell_colours(scene, rows, columns)
    gains, exposures = _gains(colours, stored.take(0, 1), count, rows, columns)
    lit = (stored * gains.reshape(count, 1, 3, 1) // UNIT_GAIN).minimum(255)
    expected, low, high = lit.take(0, 1), lit.take(1, 1), where(stored.take(2, 1) < 248, lit.take(2, 1), 255)
    tolerance = 10 + expected // 12
    surely = ((colours < low - tolerance) | (colours > high + tolerance)).any(1)
    maybe = (abs(colours - expected) > tolerance).any(1)

    def in_all(differs: Tensor) -> Tensor:
        return differs.sum(0).equals(count).reshape(rows, columns)

    mask, possible = in_all(surely), in_all(maybe)
    mask &= _count_around(mask) >= 3
    mask &= mask.sum() >= FEWEST_CELLS
    for _ in range(2):
        mask |= (_count_around(mask) > 0) & possible
    return _between(mask, 0) | _between(mask, 1), exposures.take(surely.sum(1).argmin(0)).reshape()


def _sample(planes: Tensor, rows: int, columns: int, x: Tensor, y: Tensor) -> Tensor:
    """(planes, height, width) bilinear samples, times 256, at (width,) x and (height,) y in sixteenths of a pixel."""

    def along(values: Tensor, axis: int, at: Tensor, length: int) -> Tensor:
        at = at.clip(0, 16 * (length - 1))
        first = at // 16
        share = (at - 16 * first).reshape(-1, *[1] * (2 - axis))
        before, after = (values.take(n, axis).astype(np.int32) for n in (first, (first + 1).minimum(length - 1)))
        return before * (16 - share) + after * share

    return along(along(planes, 1, y, rows), 2, x, columns)


def cut_out(scene: Tensor, mask: Tensor, x: Tensor, y: Tensor, exposure: Tensor, rows: int, columns: int) -> Tensor:
    """The object as it lies, so that x depends only on the column and y on the row. They are in 2⁻¹⁶ pixels."""
    x, y = ((at + (16 << 16)).maximum(0) // 4096 for at in (x, y))
    pixels = (_sample(scene, rows * CELL, columns * CELL, x - 256, y - 256) + 128) // 256
    padded = mask.astype(np.int32).padded(1).unsqueeze(0)
    inside = _sample(padded, rows + 2, columns + 2, (x - 216).maximum(0) // 4, (y - 216).maximum(0) // 4)
    cover = (inside - 128).maximum(0)
    zero = np.array([0, 128, 128])[:, None, None]
    levels = exposure.like(np.arange(256)) - zero
    table = ((levels * UNIT_GAIN + zero * exposure + exposure // 2).maximum(0) // exposure).minimum(255)
    exposed = (pixels + 256 * np.arange(3)[:, None, None]).through(table.reshape(-1))
    return ((exposed * cover + (128 * (128 - cover) + 64)) // 128).astype(np.uint8)
