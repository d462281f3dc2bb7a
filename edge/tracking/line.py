"""A counting line, and when a moving thing has crossed it."""

import math
from typing import NamedTuple

from edge.errors import UsageError
from edge.imaging.frame import fractions_of
from edge.results import Point, Thing

_LEAST_TRAVEL = 0.05  # of the picture: the centre of a tiny thing jitters by more than its size


class Line(NamedTuple):
    """From one point to another, in fractions of the upright, uncropped picture."""

    x1: float
    y1: float
    x2: float
    y2: float

    @classmethod
    def of(cls, value: "str | tuple[float, ...] | list[float]") -> "Line":
        """A checked line from four numbers, or from the text `X1,Y1,X2,Y2`."""
        line = cls(*fractions_of(value, 4, "A line is four fractions, such as 0.5,0,0.5,1"))
        if not all(0 <= part <= 1 for part in line) or math.dist(line[:2], line[2:]) < 0.001:
            raise UsageError(f"The line {value!r} must join two different points, with each number from 0 to 1.")
        return line


class Crossing:
    """Follows one thing's centre from side to side of a line.

    It has crossed once it has passed between the line's ends and come half its own length from the farthest that it
    was on the old side. That hysteresis keeps a thing that stops on the line from being counted again and again.
    """

    def __init__(self, line: Line) -> None:
        self.line = line
        self._length = math.dist(line[:2], line[2:])
        self._normal = (line.y2 - line.y1) / self._length, (line.x1 - line.x2) / self._length
        self._farthest = self._offset = self._along = 0.0
        self._between_ends = False

    def follow(self, centre: Point) -> None:
        (x, y), (across, down) = centre, self._normal
        x, y = x - self.line.x1, y - self.line.y1
        offset, along = x * across + y * down, (y * across - x * down) / self._length
        if (offset > 0) != (self._offset > 0):
            at_line = along + (self._along - along) * offset / (offset - self._offset)
            self._between_ends = 0 <= at_line <= 1
        if offset * self._farthest >= self._farthest**2:
            self._farthest = offset
        self._offset, self._along = offset, along

    def touches(self, thing: Thing) -> bool:
        """Whether the thing that was last followed lies on the line."""
        return abs(self._offset) < self._length_of(thing) / 2

    def _length_of(self, thing: Thing) -> float:
        (left, top, right, bottom), (across, down) = thing.box, self._normal
        return (right - left) * abs(across) + (bottom - top) * abs(down)

    def take(self, thing: Thing) -> str | None:
        """The direction of a crossing that is complete and was not taken before: left, right, up or down."""
        if self._offset * self._farthest >= 0:
            return None
        if abs(self._offset - self._farthest) < max(self._length_of(thing) / 2, _LEAST_TRAVEL):
            return None
        across, down = self._normal
        self._farthest = self._offset
        if not self._between_ends:
            return None
        if abs(across) >= abs(down):
            return "right" if across * self._offset > 0 else "left"
        return "down" if down * self._offset > 0 else "up"
