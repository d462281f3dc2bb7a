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


def place_of(region: Region, scene: Size, crop: Crop | None) -> Place:
    """The angle is that of the long axis, clockwise from level, from −90° to 90°."""
    left, top, right, bottom = crop or _UNCROPPED
    across, down = (right - left) * CELL / scene[0], (bottom - top) * CELL / scene[1]

    def point(x: float, y: float) -> Point:  # `round` with digits goes through text, and is four times as slow
        return round((left + x * across) * 1e4) / 1e4, round((top + y * down) * 1e4) / 1e4

    _, cells, first_x, first_y, end_x, end_y, _, x, y, xx, xy, yy = region
    angle = math.atan2(2 * (cells * xy - x * y), cells * (xx - yy) - x * x + y * y)
    box, centre = point(first_x, first_y) + point(end_x, end_y), point(x / cells + 0.5, y / cells + 0.5)
    return Place(box, centre, round(cells * across * down * 1e6) / 1e6, round(math.degrees(angle) * 5) / 10)
