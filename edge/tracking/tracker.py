"""Tracking by detection, with global nearest neighbours (Blackman and Popoli): a Kalman filter predicts each track,
one assignment gives the frame's detections to the tracks, and a likelihood-ratio score tells things from clutter."""

import bisect
import math
from collections.abc import Iterable, Iterator, Sequence

from edge.objects import boxes
from edge.results import Box, Point, Thing
from edge.tracking.assignment import assign
from edge.tracking.events import Clock, Update
from edge.tracking.line import Line
from edge.tracking.motion import GATE, Motion
from edge.tracking.track import CONFIRMING_SCORE, Track

EDGE = 0.03
"""A box this near to the edge of the view may be cut by it."""

MISS = -2.0
"""The log-likelihood that a thing which is there is not detected."""

LEAST_CLUTTER = 0.01
"""New detections a frame are never taken to be rarer than this."""

LONGEST_DOUBT = 0.3
"""A longer wait for a frame makes no track less certain than this one does, or like things would change places."""

_CLUTTER_FRAMES = 30  # over which their rate is averaged
_MOST_CHOICES = 8  # of detections, for one track
_GAP = 2.5  # frame periods: a longer wait for a new frame may be a pause


class Tracker:
    """Call `update` for every frame, unless the frame is unchanged and the tracker `is_settled`."""

    def __init__(self, clock: Clock, numbers: Iterator[int]) -> None:
        self._clock, self._numbers = clock, numbers
        self.tracks: list[Track] = []
        self._shown: list[Track] = []  # the track of each detection of the last frame
        self._flow: Point = 0.0, 0.0  # the velocity of the last track that left
        self._clutter = self._time = self._period = 0.0
        self._frames = self._repeats = 0

    @property
    def is_settled(self) -> bool:
        """Whether the last frame, seen again and again, would give no event."""
        return all(t.has_arrived and t.is_at_rest and not (t.missed or t.is_changing) for t in self.tracks)

    def update(self, things: Sequence[Thing] | None, view: Box, line: Line | None, update: Update) -> None:
        """Add this frame's tracks and events to update. view: the part of the picture that is searched.

        things: None if nothing can be seen, which is no evidence that a thing at rest has left.
        """
        if not (things or self.tracks):
            self._count_clutter(0)
            self._time, self._shown = self._clock.now, []
            return
        is_blind, things = things is None, things or ()
        if self._is_repeated(things):
            owners = self._repeat()
        else:
            owners, self._repeats = self._follow(things), 0
        found, joined, ended = set(owners.values()), set[int](), list[Track]()
        for track in self.tracks:
            if track in found:
                continue
            if is_blind and track.is_confirmed and not track.is_moving:
                track.motion.time = self._clock.now  # it is taken to be as it was
            elif (covers := self._covering(track, things, owners)) and not track.has_arrived:
                ended.append(track)  # it was a piece of that thing
            elif covers:
                joined |= covers
                if not self._repeats:
                    track.hide(things[min(covers)].box, line, update)
            elif self._is_lost(track, view):
                self._flow = track.motion.velocity if track.has_arrived else self._flow
                track.end(update)
                ended.append(track)
        self.tracks = [track for track in self.tracks if track not in ended] if ended else self.tracks
        self._shown = [
            owners.get(at) or self._start(thing, owners.values(), len(things)) for at, thing in enumerate(things)
        ]
        for at, (track, thing) in enumerate(zip(self._shown, things, strict=True)):
            track.see(thing, at in joined or boxes.inset(thing.box, view) <= EDGE, line, update)

    def _is_repeated(self, things: Sequence[Thing]) -> bool:
        return bool(things) and [thing.box for thing in things] == [track.thing.box for track in self._shown]

    def _repeat(self) -> dict[int, Track]:
        """A repeated frame may be a stalled stream, so it tells only of things at rest, and only once it lasts."""
        now, steady, self._repeats = self._clock.now, self._clock.steady, self._repeats + 1
        for track in self._shown if self._repeats >= steady else ():
            track.score += CONFIRMING_SCORE  # no clutter lasts so long
            if not track.is_moving:
                track.motion.predict(now, 0, 0)
                track.motion.correct(track.thing, now)
        return dict(enumerate(self._shown))

    def _covering(self, track: Track, things: Sequence[Thing], taken: Iterable[int]) -> set[int]:
        """The other tracks' detections in which this one should lie. It is hidden there, and not missing."""
        place = track.motion.x.expected, track.motion.y.expected
        return {at for at in taken if boxes.holds(things[at].box, place)}

    def _follow(self, things: Sequence[Thing]) -> dict[int, Track]:
        """Move the tracks to their detections, and return the track of each detection that has one."""
        now, before, period = self._clock.now, self._time, self._period
        waited, self._time, self._period = now - before, now, self._clock.period
        unseen = max(waited - max(LONGEST_DOUBT, period), 0)
        paused = self._pause(things, waited - period) if waited > _GAP * period > 0 and things and self._shown else 0
        surprise = -math.log(self._clutter + LEAST_CLUTTER)
        order = sorted(range(len(things)), key=lambda at: things[at].centre[0])
        across, down = [things[at].centre[0] for at in order], [thing.centre[1] for thing in things]
        widest = max([thing.box[2] - thing.box[0] for thing in things], default=0)
        tallest = max([thing.box[3] - thing.box[1] for thing in things], default=0)
        rows = []
        for track in self.tracks:
            motion = track.motion
            motion.predict(now, *((paused, unseen) if motion.time <= before else (0, 0)))
            x, width = motion.x.expected, GATE * math.sqrt(motion.x.spread) + max(widest, motion.x.size) / 2
            y, height = motion.y.expected, GATE * math.sqrt(motion.y.spread) + max(tallest, motion.y.size) / 2
            choices = [
                (cost, at)
                for at in order[bisect.bisect(across, x - width) : bisect.bisect(across, x + width)]
                if abs(down[at] - y) < height and (cost := MISS - surprise - motion.likelihood(things[at])) < 0
            ]
            rows.append(sorted(choices)[:_MOST_CHOICES])
        owners = {}
        for at, (row, cost) in assign(rows).items():
            track = owners[at] = self.tracks[row]
            track.motion.correct(things[at], now)
            track.score += MISS - cost
        self._count_clutter(len(things) - len(owners))
        return owners

    def _pause(self, things: Sequence[Thing], lost: float) -> float:
        """The seconds for which the scene has just stood still: none, or all that were lost.

        After a long wait for a new frame, either frames were lost and things went on, or the stream or the belt
        paused. Whichever puts the tracks nearer to the detections is taken.
        """

        def error(track: Track, paused: float) -> float:
            track.motion.predict(self._clock.now, paused, 0)
            return min(math.dist((track.motion.x.expected, track.motion.y.expected), thing.centre) for thing in things)

        some = self._shown[:_MOST_CHOICES]
        return min(0, lost, key=lambda paused: sorted(error(t, paused) for t in some)[(len(some) - 1) // 3])

    def _count_clutter(self, new: int) -> None:
        """Keep a running mean of the detections that no track expected."""
        self._frames += 1
        self._clutter += (new - self._clutter) / min(self._frames, _CLUTTER_FRAMES)

    def _is_lost(self, track: Track, view: Box) -> bool:
        """Count a miss. A moving thing that was not at the edge is waited for."""
        track.missed, track.score = track.missed + 1, track.score + MISS
        may_return = track.is_confirmed and track.is_moving and boxes.inset(track.thing.box, view) > EDGE
        return track.missed >= (self._clock.patience if may_return else self._clock.steady)

    def _start(self, thing: Thing, others: Iterable[Track], count: int) -> Track:
        near = sorted(others, key=lambda track: math.dist(track.thing.centre, thing.centre))
        velocity, clock = self._velocity_near(near), self._clock
        track = Track(self._numbers, thing, clock, Motion(thing, clock.now, velocity, clock.period, count))
        if whole := next((other for other in near[:_MOST_CHOICES] if other.covers(thing.centre)), None):
            track.split_from(whole)
        self.tracks.append(track)
        return track

    def _velocity_near(self, nearest_first: Iterable[Track]) -> Point:
        """A new track starts at the velocity of its nearest neighbour, or of the last one that left."""
        return next((track.motion.velocity for track in nearest_first if track.is_confirmed), self._flow)
