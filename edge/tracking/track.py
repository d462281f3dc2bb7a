"""One thing, followed from frame to frame: where it is going, and what its frames say that it is."""

import math
from collections.abc import Iterator

from edge.objects import boxes
from edge.results import Box, Thing
from edge.tracking.identity import Identity
from edge.tracking.line import Crossing

_REST_SECONDS = 1.0  # a thing is at rest when it has not moved for this long
_SAME_PLACE = 0.8  # it has moved when its box overlaps less than this with where it stood
_SMOOTHING_SECONDS = 0.2  # of the velocity
_ACCELERATION = 0.3  # pictures a second by which the velocity may be wrong, beyond a dead stop
_FASTEST, _LONGEST_STEP = 6, 0.25  # pictures a second, and between two frames
_SAME_AREA = 1.25  # from frame to frame, within this factor


class Track(Identity):
    """A constant-velocity model of a box.

    seen, missed: the frames that have shown it, and those since the last that did.
    score: consistent detections minus misses.
    is_piece: it began by breaking from another track, so it may be a fault of segmentation.
    """

    def __init__(self, numbers: Iterator[int], thing: Thing, now: float, is_piece: bool) -> None:
        super().__init__(numbers)
        self.thing, self.is_piece, self.is_confirmed = thing, is_piece, False
        self.seen, self.missed, self.score = 1, 0, 1
        self.crossing: Crossing | None = None
        self._time, self._velocity, self._origin = now, (0.0, 0.0), thing.centre
        self._stood, self._moves = thing.box, (-math.inf, -math.inf)

    @property
    def is_at_rest(self) -> bool:
        return self._time - self._moves[1] > _REST_SECONDS

    @property
    def is_travelling(self) -> bool:
        """It has moved twice of late. A single jump may be another thing, put down near the first."""
        return self._time - self._moves[0] <= _REST_SECONDS

    @property
    def journey(self) -> float:
        """How far it is from where it began."""
        return math.dist(self._origin, self.thing.centre)

    def predicted(self, now: float) -> Box:
        seconds, (left, top, right, bottom) = min(now - self._time, _REST_SECONDS), self.thing.box
        x, y = self._velocity[0] * seconds, self._velocity[1] * seconds
        return left + x, top + y, right + x, bottom + y

    def reach(self, now: float) -> float:
        """How far from the predicted box it may turn up. Its first detections tell little of its speed."""
        speed = _FASTEST if self.seen <= 2 else math.hypot(*self._velocity) + _ACCELERATION
        return min(speed * (now - self._time), _LONGEST_STEP)

    def miss(self) -> None:
        self.missed, self.score = self.missed + 1, max(self.score - 1, 0)

    def move(self, thing: Thing, now: float, is_partial: bool) -> None:
        smaller, larger = sorted((thing.area, self.thing.area))
        self.score += thing.known or is_partial or larger <= _SAME_AREA * smaller
        if (seconds := now - self._time) > 0:
            gain = max(1 / self.seen, seconds / (seconds + _SMOOTHING_SECONDS))
            (x, y), (old_x, old_y), (across, down) = thing.centre, self.thing.centre, self._velocity
            self._velocity = (
                across + gain * ((x - old_x) / seconds - across),
                down + gain * ((y - old_y) / seconds - down),
            )
        if thing.box != self._stood and boxes.overlap(thing.box, self._stood) < _SAME_PLACE:
            self._stood, self._moves = thing.box, (self._moves[1], now)
        self.thing, self._time, self.seen, self.missed = thing, now, self.seen + 1, 0
