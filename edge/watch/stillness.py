"""Telling, for far less than the cost of an answer, that a frame shows what an earlier one did."""

import numpy as np

from edge.arrays import Bytes
from edge.engine.thumbnail import shrink
from edge.imaging.frame import Frame

REFRESH_SECONDS = 1.0
"""A still scene is answered afresh this often, for a change too faint to show in the cells."""

_CELLS = 64, 32
_ROWS = 96  # of luma that are read, at least: a thing under a hundredth of the height may lie between them
_LEVELS = 6  # by which a cell's mean may differ, in any channel, through noise and compression
_PAUSE_SECONDS = 0.5  # without comparing, after a change, so that a moving scene pays little for this


class Stillness:
    """Frame differencing on a coarse grid. Frames are compared with the last one answered, so slow change adds up."""

    def __init__(self) -> None:
        self._least: Bytes | None = None
        self._age = 0.0

    def forget(self) -> None:
        """The next frame must be answered, whatever it shows."""
        self._least, self._age = None, -_PAUSE_SECONDS

    def holds(self, frame: Frame, seconds: float) -> bool:
        """Whether the last answer stands. If not, the caller must answer this frame. seconds: since the one before."""
        self._age += seconds
        if self._age < 0:
            return False
        step = len(frame.planes[0]) // _ROWS or 1
        cells = shrink(tuple([plane[::step] for plane in frame.planes]), "ycbcr", _CELLS)  # in any space, unconverted
        if self._least is None or self._age >= REFRESH_SECONDS:
            self._least, self._age = cells.clip(_LEVELS, 255 - _LEVELS) - np.uint8(_LEVELS), 0.0
            return False
        above = cells - self._least  # a cell that is too low wraps round, and so is too high as well
        if above.item(above.argmax()) > 2 * _LEVELS:
            self.forget()
            return False
        return True
