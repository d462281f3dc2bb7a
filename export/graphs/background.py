"""What a method is to encode of a fixed camera's scene, in the graph as in edge/objects/background.py."""

import numpy as np

from edge.imaging.frame import Size
from edge.kernels.foreground import CELL, UNIT_GAIN
from edge.objects.background import REACH
from edge.store.data import Background
from export.graphs.foreground import cut_out, foreground
from export.graphs.tensors import Tensor, where


def _grid(mask: Tensor, rows: int, columns: int, size: Size) -> list[Tensor]:
    """Where each column and each row of the cut-out lies in the scene, as in `Segmentation.thumbnails` at no angle."""
    count = mask.sum().astype(np.int64)
    profiles = (mask.sum(0).astype(np.int64), np.arange(columns)), (mask.sum(1).astype(np.int64), np.arange(rows))
    sum_x, sum_y = totals = [(cells * places).sum() for cells, places in profiles]
    square_x, square_y = ((cells * places**2).sum() for cells, places in profiles)
    radius = (256 * (count * (square_x + square_y) - sum_x * sum_x - sum_y * sum_y) // (count * count)).isqrt()
    grid = []
    for total, side in zip(totals, size, strict=True):
        centre, half = total * (CELL << 16) // count + (3 << 15), radius * (REACH * CELL * 256) // side
        grid.append((centre + half * (2 * np.arange(side) - (side - 1))).astype(np.int32))
    return grid


def view_of(scene: Tensor, background: Background, size: Size) -> tuple[Tensor, Tensor]:
    """As `Encoder.view`. size: the method's thumbnail size."""
    rows, columns = background.maps.shape[3:]
    mask, exposure = foreground(scene, background.maps)
    empty = ~mask.any()
    if not background.cuts_out:
        return scene, empty
    exposure = where(4 * mask.sum() <= 3 * rows * columns, exposure, UNIT_GAIN)
    mask |= empty
    x, y = _grid(mask, rows, columns, size)
    return cut_out(scene, mask, x, y, exposure, rows, columns), empty
