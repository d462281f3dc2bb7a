"""Tracking by detection: each frame's things join the tracks that predict them best, and tracks give events."""

import itertools
import math
from collections.abc import Sequence
from typing import Literal, NamedTuple, get_args

from edge.objects import boxes
from edge.objects.boxes import WHOLE
from edge.results import Box, Thing
from edge.tracking.line import Crossing, Line
from edge.tracking.track import Track

Kind = Literal["arrive", "leave", "cross"]
KINDS: tuple[Kind, ...] = get_args(Kind)

STEADY_SECONDS = 0.06
"""From the first frame to the last of those that make a fact: three frames at 30 a second, and never under two."""

PATIENCE_SECONDS = 0.5
"""For an unknown thing to be named before it arrives, a piece to join up again, and a travelling thing to show."""

EDGE = 0.03
"""A box this near to the edge of the view may be cut by it."""

_PASSAGE = 0.25  # of the picture
_LIKE_AREA = 2  # a whole thing that is found clear of its predicted box must have its area, within this factor


class Event(NamedTuple):
    """label: the track's so far. It is an entry's name if that has no label, and None for an unknown thing.
    direction: of a crossing: left, right, up or down.
    """

    kind: Kind
    track: int
    label: str | None
    confidence: float
    direction: str | None = None

    def as_json(self) -> dict[str, object]:
        return {key: value for key, value in self._asdict().items() if key != "direction" or value}


class Update(NamedTuple):
    """things: those given, each with its track's number.
    tracks: the steady tracks among them, each named from all its frames.
    named: an arrival for each track that has its first name now, though it may have arrived before, as unknown.
    """

    things: list[Thing]
    tracks: list[Thing]
    events: list[Event]
    named: list[Event]


class Tracker:
    """Call `advance` for every frame, and then `update` unless the frame is unchanged and the tracker `is_settled`.

    Motion vouches for identity. A travelling thing keeps its track through a gap or a change of verdict. A thing at
    rest, which the whole picture always is, has only its looks: when those steadily change, another has come.

    steady: a number of frames, in place of STEADY_SECONDS.
    """

    def __init__(self) -> None:
        self.steady: int | None = None
        self._tracks: list[Track] = []
        self._counter = itertools.count(1)
        self._now = self._period = 0.0

    def advance(self, seconds: float) -> None:
        self._now += seconds
        if seconds > 0:
            self._period += (seconds - self._period) / 4 if self._period else seconds

    def _frames(self, seconds: float) -> int:
        return 1 + math.ceil(seconds / self._period) if self._period else 2

    @property
    def steady_frames(self) -> int:
        return self.steady or self._frames(STEADY_SECONDS)

    @property
    def is_settled(self) -> bool:
        """Whether the last frame, seen again and again, would give no event."""
        return all(t.has_arrived and t.is_at_rest and not (t.missed or t.dissent) for t in self._tracks)

    @property
    def numbers(self) -> set[int]:
        """Of the tracks that are still followed, in view or not."""
        return {track.number for track in self._tracks}

    def update(self, things: Sequence[Thing], view: Box = WHOLE, line: Line | None = None) -> Update:
        """view: the part of the picture that is searched. A thing that fills it is the whole picture."""
        steady = self.steady_frames
        patience = max(steady, self._frames(PATIENCE_SECONDS))
        predicted = {track: track.predicted(self._now) for track in self._tracks}
        owners = self._associate(things, predicted, view)
        update, joined, self._tracks = Update([], [], [], []), set[int](), []

        for track in predicted:
            if track in owners.values():
                continue
            centre = boxes.middle(predicted[track])
            covers = {at for at in owners if track.has_arrived and boxes.holds(things[at].box, centre)}
            joined |= covers
            if not covers:
                track.miss()
            may_return = track.is_confirmed and track.is_travelling and boxes.inset(track.thing.box, view) > EDGE
            if track.missed < (patience if may_return else steady) and (track.is_confirmed or track.score):
                self._tracks.append(track)
            elif track.has_arrived or self._was_there(track, patience):
                self._leave(track, update)

        for at, thing in enumerate(things):
            is_partial = at in joined or (thing.box != view and boxes.inset(thing.box, view) <= EDGE)
            if at in owners:
                track = owners[at]
                track.move(thing, self._now, is_partial)
            else:
                is_piece = any(boxes.holds(predicted[owner], thing.centre) for owner in owners.values())
                track = Track(next(self._counter), thing, self._now, is_piece)
            track.judge(is_partial)
            del track.dissent[:-steady]
            if len(track.dissent) == steady and not track.is_travelling:
                track = self._successor(track, update)
            self._tracks.append(track)
            self._report(track, line, steady, patience, update)
        return update

    def _associate(self, things: Sequence[Thing], predicted: dict[Track, Box], view: Box) -> dict[int, Track]:
        """The track of each thing that has one, by position: greedy nearest neighbours, within a gate."""
        pairs = []
        for track, box in predicted.items():
            reach, last = track.reach(self._now), track.thing
            for at, thing in enumerate(things):
                if (gap := boxes.gap(box, thing.box)) > reach:
                    continue
                if gap < 0 or all(
                    one.area <= _LIKE_AREA * other.area or boxes.inset(other.box, view) <= EDGE
                    for one, other in ((thing, last), (last, thing))
                ):
                    pairs.append((boxes.displacement(box, thing.box), track.number, at, track))
        owners: dict[int, Track] = {}
        for _, _, at, track in sorted(pairs):
            if at not in owners and track not in owners.values():
                owners[at] = track
        return owners

    def _was_there(self, track: Track, patience: int) -> bool:
        """Whether a track that ends before it has arrived was a thing: it passed by, or it stayed a little."""
        stayed = sum(track.frames.values()) >= (self.steady or patience / 2)
        return track.is_confirmed and (stayed or track.journey >= _PASSAGE)

    def _successor(self, track: Track, update: Update) -> Track:
        """The track for what its dissenting frames show. One that has told nobody its name just changes it."""
        successor = track
        if track.has_arrived:
            self._leave(track, update)
            successor = Track(next(self._counter), track.thing, self._now)
            successor.crossing = track.crossing
        successor.start_again(track.dissent)
        return successor

    def _report(self, track: Track, line: Line | None, steady: int, patience: int, update: Update) -> None:
        thing = track.thing = track.thing._replace(track=track.number)
        update.things.append(thing)
        if line is None or track.crossing is None or track.crossing.line != line:
            track.crossing = line and Crossing(line)
        if track.crossing:
            track.crossing.follow(thing)
        track.is_confirmed |= track.score >= (patience if track.is_piece else steady)
        if not track.is_confirmed:
            return
        direction = track.crossing and track.crossing.take(thing)
        if direction or track.frames[track.name] >= (patience if track.name is None else steady):
            self._arrive(track, update)
        if direction:
            update.events.append(_event("cross", track, direction))
        update.tracks.append(track.named_thing())

    def _arrive(self, track: Track, update: Update) -> None:
        if not track.has_arrived:
            track.has_arrived = True
            update.events.append(_event("arrive", track))
        if track.name is not None and not track.was_named:
            track.was_named = True
            update.named.append(_event("arrive", track))

    def _leave(self, track: Track, update: Update) -> None:
        self._arrive(track, update)
        update.events.append(_event("leave", track))


def _event(kind: Kind, track: Track, direction: str | None = None) -> Event:
    return Event(kind, track.number, track.name, round(track.confidence, 3), direction)
