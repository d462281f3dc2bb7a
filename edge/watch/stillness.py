"""Telling, for far less than the cost of an answer, that a frame shows what an earlier one did."""

import numpy as np

from edge.arrays import Bytes
from edge.imaging.frame import Frame

_CELLS = 48, 36
_ROWS = 108  # that are read of each plane, at least: a thing under a hundredth of the height may lie between them
_LEVELS = 4  # by which a cell's mean may differ, in any channel, through noise and compression


def glance(frame: Frame) -> Bytes:
    """(3, rows, columns) cell means, from a few rows of each cell."""
    planes = tuple(plane[:: max(len(plane) // _ROWS, 1)] for plane in frame.planes)
    return Frame(planes, frame.space).thumbnail(_CELLS)


def is_unchanged(now: Bytes, before: Bytes) -> bool:
    return bool((np.maximum(now, before) - np.minimum(now, before)).max() <= _LEVELS)
