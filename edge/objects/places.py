"""Where an object lies: from a region's cells to fractions of the upright, uncropped picture."""

import math
from typing import NamedTuple

from edge.engine.segment import CELL, Region
from edge.imaging.frame import Crop, Size
from edge.results import Box, Point

_UNCROPPED = Crop(0, 0, 1, 1)


class Place(NamedTuple):
    """The first fields of a `Thing`."""

    box: Box
    centre: Point
    area: float
    angle: float


def _spread(region: Region) -> tuple[int, int, int]:
    """Its central second moments xx, xy and yy, times the square of its cells."""
    cells, x, y = region.cells, region.x, region.y
    return cells * region.xx - x * x, cells * region.xy - x * y, cells * region.yy - y * y


def place_of(region: Region, scene: Size, crop: Crop | None) -> Place:
    """The angle is that of the long axis, clockwise from level, from −90° to 90°."""
    left, top, right, bottom = crop or _UNCROPPED
    across, down = (right - left) * CELL / scene[0], (bottom - top) * CELL / scene[1]

    def point(x: float, y: float) -> Point:
        return round(left + x * across, 4), round(top + y * down, 4)

    xx, xy, yy = _spread(region)
    return Place(
        point(region.left, region.top) + point(region.right, region.bottom),
        point(region.x / region.cells + 0.5, region.y / region.cells + 0.5),
        round(region.cells * across * down, 6),
        round(math.degrees(math.atan2(2 * xy, xx - yy)) / 2, 1),
    )
