"""Telling, for far less than the cost of an answer, that a frame shows what an earlier one did."""

import numpy as np

from edge.arrays import Bytes
from edge.imaging.frame import Frame

REFRESH_SECONDS = 1.0
"""A still scene is answered afresh this often, for a change too faint to show in the cells."""

_CELLS = 48, 36
_ROWS = 108  # that are read of each plane, at least: a thing under a hundredth of the height may lie between them
_LEVELS = 6  # by which a cell's mean may differ, in any channel, through noise and compression
_PAUSE_SECONDS = 0.25  # without comparing, after a change, so that a moving scene pays little for this


class Stillness:
    """Frame differencing on a coarse grid. Frames are compared with the last one answered, so slow change adds up."""

    def __init__(self) -> None:
        self._cells: Bytes | None = None
        self._age = 0.0

    def forget(self) -> None:
        """The next frame must be answered, whatever it shows."""
        self._cells, self._age = None, -_PAUSE_SECONDS

    def holds(self, frame: Frame, seconds: float) -> bool:
        """Whether the last answer stands. If not, the caller must answer this frame. seconds: since the one before."""
        self._age += seconds
        if self._age < 0:
            return False
        planes = tuple([plane[:: len(plane) // _ROWS or 1] for plane in frame.planes])
        cells, before = Frame(planes, frame.space).thumbnail(_CELLS), self._cells
        if before is None or self._age >= REFRESH_SECONDS:
            self._cells, self._age = cells, 0.0
        elif (np.maximum(cells, before) - np.minimum(cells, before)).max() > _LEVELS:
            self.forget()
        else:
            return True
        return False
