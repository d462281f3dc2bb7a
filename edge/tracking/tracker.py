"""Tracking by detection: each frame's things join the tracks that predict them best, and tracks give events."""

from collections.abc import Iterator, Sequence

from edge.objects import boxes
from edge.results import Box, Thing
from edge.tracking.events import Clock, Update
from edge.tracking.line import Crossing, Line
from edge.tracking.track import Track

PARTIAL_WEIGHT = 0.1
"""The vote of a frame that shows only part of a thing, or shows it joined to another."""

EDGE = 0.03
"""A box this near to the edge of the view may be cut by it."""

_PASSAGE = 0.25  # of the picture
_LIKE_AREA = 2  # a whole thing that is found clear of its predicted box must have its area, within this factor


class Tracker:
    """Call `update` for every frame, unless the frame is unchanged and the tracker `is_settled`."""

    def __init__(self, clock: Clock, numbers: Iterator[int]) -> None:
        self._clock, self._numbers = clock, numbers
        self.tracks: list[Track] = []

    @property
    def is_settled(self) -> bool:
        """Whether the last frame, seen again and again, would give no event."""
        return all(t.has_arrived and t.is_at_rest and not (t.missed or t.dissent) for t in self.tracks)

    def update(self, things: Sequence[Thing], view: Box, line: Line | None, update: Update) -> None:
        """Add this frame's tracks and events to update. view: the part of the picture that is searched."""
        now, steady, patience = self._clock.now, self._clock.steady, self._clock.patience
        predicted = {track: track.predicted(now) for track in self.tracks}
        owners = self._associate(things, predicted, view)
        joined, self.tracks = set[int](), []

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
                self.tracks.append(track)
            elif track.has_arrived or self._was_there(track):
                track.leave(update)

        for at, thing in enumerate(things):
            is_partial = at in joined or boxes.inset(thing.box, view) <= EDGE
            if at in owners:
                track = owners[at]
                track.move(thing, now, is_partial)
            else:
                is_piece = any(boxes.holds(predicted[owner], thing.centre) for owner in owners.values())
                track = Track(self._numbers, thing, now, is_piece)
            if is_partial and not (thing.known and track.is_at_rest):
                track.vote(thing, PARTIAL_WEIGHT)
            else:
                track.judge(thing, steady, update, track.is_travelling)
            self.tracks.append(track)
            self._report(track, line, update)

    def _associate(self, things: Sequence[Thing], predicted: dict[Track, Box], view: Box) -> dict[int, Track]:
        """The track of each thing that has one, by position: greedy nearest neighbours, within a gate."""
        pairs = []
        for track, box in predicted.items():
            reach, last = track.reach(self._clock.now), track.thing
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

    def _was_there(self, track: Track) -> bool:
        """Whether a track that ends before it has arrived was a thing: it passed by, or it stayed a little."""
        stayed = sum(track.frames.values()) >= self._clock.glimpse
        return track.is_confirmed and (stayed or track.journey >= _PASSAGE)

    def _report(self, track: Track, line: Line | None, update: Update) -> None:
        thing = track.thing = track.thing._replace(track=track.number)
        update.things.append(thing)
        if line is None or track.crossing is None or track.crossing.line != line:
            track.crossing = line and Crossing(line)
        if track.crossing:
            track.crossing.follow(thing)
        track.is_confirmed |= track.score >= (self._clock.patience if track.is_piece else self._clock.steady)
        if not track.is_confirmed:
            return
        direction = track.crossing and track.crossing.take(thing)
        if direction or track.is_due(self._clock):
            track.arrive(update)
        if direction:
            update.events.append(track.event("cross", direction))
        update.tracks.append(track.named(thing))
