"""One thing, followed from frame to frame."""

import math
from collections.abc import Iterator

from edge.objects import boxes
from edge.results import Box, Point, Thing
from edge.tracking.events import Clock, Update
from edge.tracking.identity import Identity
from edge.tracking.line import Crossing, Line
from edge.tracking.motion import Motion

PARTIAL_WEIGHT = 0.1
"""The vote of a frame that shows only part of a thing, or shows it joined to another."""

CONFIRMING_SCORE = 8.0
"""Wald's sequential test: about one run of clutter in e to this power is confirmed."""

PASSAGE = 0.25
"""A thing that has come this far across the picture was there, however briefly."""

_REST_SECONDS = 1.0  # a thing is at rest when it has not moved for this long
_SAME_PLACE = 0.8  # it has moved when its box overlaps less than this with where it stood


class Track(Identity):
    """It is tentative until it `is_confirmed`, and gives no event before that.

    seen, missed: the frames that have shown it, and those since the last that did.
    score: the log-likelihood ratio of its detections being one thing's, against their being clutter.
    is_piece: it began inside another track's box, so it may be a fault of segmentation.
    """

    def __init__(self, numbers: Iterator[int], thing: Thing, clock: Clock, motion: Motion) -> None:
        super().__init__(numbers)
        self.is_piece = self.is_confirmed = self._was_whole = False
        self.thing, self.motion, self._clock = thing, motion, clock
        self.seen, self.missed, self.score = 0, 0, 0.0
        self._crossing: Crossing | None = None
        self._origin, self._stood = thing.centre, thing.box
        self._moved = self._moved_before = self._agreed = -math.inf

    @property
    def is_at_rest(self) -> bool:
        return self._clock.now - self._moved > _REST_SECONDS

    @property
    def is_moving(self) -> bool:
        """It moved twice shortly before it was last seen. One jump may be another thing, put down near the first."""
        return self._last_seen - self._moved_before <= _REST_SECONDS

    @property
    def is_changing(self) -> bool:
        """Whether more of the same answer may change its name."""
        return 0 < len(self.dissent) < self._clock.steady or any(answer.known for answer in self.dissent)

    def covers(self, point: Point) -> bool:
        """Whether its last box, moved on as predicted, holds a point."""
        (x, y), motion = self.thing.centre, self.motion
        return boxes.holds(self.thing.box, (point[0] + x - motion.x.expected, point[1] + y - motion.y.expected))

    def split_from(self, whole: "Track") -> None:
        """It began inside that one's box. If that is on the line, this has come the same way to it."""
        self.is_piece = True
        if whole._crossing and whole._crossing.touches(whole.thing):
            self._crossing = Crossing(whole._crossing.line)
            self._crossing.follow(whole._origin)

    def see(self, thing: Thing, is_partial: bool, line: Line | None, update: Update) -> None:
        """Take this frame's detection, and add its events to update. is_partial: it may be cut off, or joined."""
        clock = self._clock
        if thing.box != self._stood and boxes.overlap(thing.box, self._stood) < _SAME_PLACE:
            self._stood, self._moved, self._moved_before = thing.box, clock.now, self._moved
        self.thing, self._last_seen, self.seen, self.missed = thing, clock.now, self.seen + 1, 0
        self._was_whole |= not is_partial
        self._name(thing, is_partial, update)
        update.things.append(Thing(*thing[:9], self.number, *thing[10:]))
        if line is None or self._crossing is None or self._crossing.line != line:
            self._crossing = line and Crossing(line)
        if self._crossing:
            self._crossing.follow(thing.centre)
        if not self.is_confirmed:
            self.score += thing.known * CONFIRMING_SCORE / (clock.steady - 0.5)  # clutter is seldom recognised
            is_old_enough = self.seen >= (clock.patience if self.is_piece else clock.steady)
            self.is_confirmed = is_old_enough and self.score >= CONFIRMING_SCORE
        if self.is_confirmed:
            direction = self._crossing and self._crossing.take(thing)
            if direction or self.is_due(clock):
                self.arrive(update)
            if direction:
                update.events.append(self.event("cross", direction))
            is_doubted = len(self.dissent) >= clock.steady and not self.is_moving
            update.tracks.append(update.things[-1] if is_doubted and not thing.known else self.named(thing))

    def hide(self, box: Box, line: Line | None, update: Update) -> None:
        """It lies within another track's detection, and crosses where its motion takes it.

        It must have been seen whole and apart until it went in. Otherwise it may be a part of that other thing, or
        gone, and it waits to be seen again.
        """
        self.motion.hide(box, self._clock.now)
        went_in = self.is_moving and self._was_whole and not (self.is_piece or self.missed)
        if went_in and self._crossing and self._crossing.line == line:
            self._crossing.follow((self.motion.x.position, self.motion.y.position))
            if direction := self._crossing.take(self.thing):
                update.events.append(self.event("cross", direction))
                self._was_whole = False  # its own motion cannot have brought it back

    def end(self, update: Update) -> None:
        """A confirmed track that has not arrived yet does so now, if it passed by or stayed a little."""
        stayed = sum(self.frames.values()) >= self._clock.glimpse
        if self.has_arrived or (
            self.is_confirmed and (stayed or math.dist(self._origin, self.thing.centre) >= PASSAGE)
        ):
            self.leave(update)

    def _name(self, thing: Thing, is_partial: bool, update: Update) -> None:
        """A moving thing keeps its track when its label changes. So does one that turns unknown without stirring,
        as under another light. Otherwise a steady new answer is another thing, put in its place."""
        if thing.anomaly is not None or self.anomaly is not None:
            self.inspect(thing)
            return
        if is_partial and not (thing.known and self.is_at_rest):
            self.vote(thing, PARTIAL_WEIGHT)
            return
        is_moving = self.is_moving
        is_contradicted = self.judge(thing, self._clock.steady, is_moving)
        if not self.dissent:
            self._agreed = self._clock.now
        is_same = self.has_arrived and self._moved <= self._agreed and not all(answer.known for answer in self.dissent)
        if is_contradicted and not (is_moving or is_same):
            self.replace(update)
