"""One thing, followed from frame to frame: where it is going, and what its frames say that it is."""

import math
from collections import defaultdict

from edge.objects import boxes
from edge.results import Box, Thing
from edge.tracking.line import Crossing

MOST_ODDS = 9
"""A known frame votes with its odds, up to this: a faulty mask often makes a thing unknown, but seldom sure."""

PARTIAL_WEIGHT = 0.1
"""The vote of a frame that shows only part of a thing, or shows it joined to another."""

_REST_SECONDS = 1.0  # a thing is at rest when it has not moved for this long
_SAME_PLACE = 0.8  # it has moved when its box overlaps less than this with where it stood
_SMOOTHING_SECONDS = 0.2  # of the velocity
_ACCELERATION = 0.3  # pictures a second by which the velocity may be wrong, beyond a dead stop
_FASTEST, _LONGEST_STEP = 6, 0.25  # pictures a second, and between two frames
_SAME_AREA = 1.25  # from frame to frame, within this factor
_HYSTERESIS = 2  # a frame still shows a thing while its odds are within this factor of the worst that named it
_LOOK_ALIKE = 1.5  # times the best distance: unlabelled entries within it may be shots of one thing


def name_of(thing: Thing) -> str | None:
    """A frame's verdict: the label, or the entry's name if it has none, or None if the thing is unknown."""
    return thing.label or thing.matches[0].name if thing.known else None


class Track:
    """A constant-velocity model of a box, and a weighted vote on its name.

    seen, missed: the frames that have shown it, and those since the last that did.
    score: the detections that bore out the one before, less the misses. Clutter flickers, and so gains little.
    is_piece: it began by breaking from another track, so it may be a fault of segmentation.
    frames: how many have given each verdict, a partial view counting less.
    dissent: recent frames that showed something other than its name. Each frame that agrees cancels one.
    """

    def __init__(self, number: int, thing: Thing, now: float, is_piece: bool = False) -> None:
        self.number, self.thing, self.is_piece = number, thing, is_piece
        self.seen, self.missed, self.score = 1, 0, 1
        self.is_confirmed = self.has_arrived = self.was_named = False
        self.crossing: Crossing | None = None
        self.name: str | None = None
        self.frames: defaultdict[str | None, float] = defaultdict(float)
        self._votes: defaultdict[str | None, float] = defaultdict(float)
        self.dissent: list[Thing] = []
        self._confidences: defaultdict[str | None, float] = defaultdict(float)
        self._least: defaultdict[str | None, float] = defaultdict(lambda: 1.0)
        self._time, self._velocity, self._origin = now, (0.0, 0.0), thing.centre
        self._stood, self._moves = thing.box, (-math.inf, -math.inf)

    @property
    def confidence(self) -> float:
        """The weighted mean over the frames that voted for its name."""
        return self._confidences[self.name] / self.frames[self.name]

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

    def named_thing(self) -> Thing:
        """Its latest detection, with the verdict of all its frames."""
        known = self.name is not None
        return self.thing._replace(known=known, label=self.name, confidence=round(self.confidence, 3))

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

    def judge(self, is_partial: bool) -> None:
        """Count the latest detection's verdict. A thing that is known where it rests is all there, if at the edge."""
        thing = self.thing
        if is_partial and not (thing.known and self.is_at_rest):
            self._vote(thing, PARTIAL_WEIGHT)
            return
        if not self.frames or self._is_shown_by(thing):
            del self.dissent[:1]
        else:
            self.dissent.append(thing)
        if self.is_travelling or not self.has_arrived or name_of(thing) == self.name:
            self._vote(thing, 1)

    def start_again(self, frames: list[Thing]) -> None:
        """Forget the votes, and count only those of these frames."""
        for totals in self.frames, self._votes, self._confidences, self._least:
            totals.clear()
        self.score, self.dissent = len(frames), []
        for thing in frames:
            self._vote(thing, 1)

    def _vote(self, thing: Thing, weight: float) -> None:
        name = name_of(thing)
        odds = thing.confidence / max(1 - thing.confidence, 0.001) if thing.known and weight == 1 else 1
        self.frames[name] += weight
        self._votes[name] += weight * min(max(odds, 1), MOST_ODDS)
        self._confidences[name] += weight * thing.confidence
        self._least[name] = min(self._least[name], thing.confidence)
        if self._votes[name] > self._votes.get(self.name, 0):
            self.name = name
            self.dissent.clear()

    def _is_shown_by(self, thing: Thing) -> bool:
        """With hysteresis, so that a thing at the limit of known, or between look-alikes, does not come and go."""
        if name_of(thing) == self.name:
            return True
        least, now = self._least[self.name], thing.confidence
        if self.name is None or not thing.matches or _HYSTERESIS * now * (1 - least) <= least * (1 - now):
            return False
        first = thing.matches[0]
        if first.label is not None:
            return first.label == self.name
        return any(m.name == self.name and m.distance <= _LOOK_ALIKE * first.distance for m in thing.matches)
