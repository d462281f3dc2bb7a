"""What the loop gives for each frame, and the interface of whatever takes it."""

import functools
import json
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from edge.errors import PictureError
from edge.imaging.frame import Crop
from edge.imaging.images import Picture, read_frame
from edge.objects.adaptive import Adapted
from edge.results import Point, Result, Thing
from edge.tracking.events import Event
from edge.tracking.line import Line

_encode = json.JSONEncoder(check_circular=False).encode
_text = functools.lru_cache(512)(_encode)
_WHOLE = Result(False, None, [])[6:]  # the fields that a whole picture's answer leaves as they are


@functools.lru_cache(512)
def _match_start(name: str, label: str | None) -> str:
    return _encode({"name": name, "label": label, "distance": 0}).removesuffix("0}")


class Observation(NamedTuple):
    """frame: its position in the source, from 0. time: seconds into a recording, or Unix time if live.
    result: what `Gallery.search` gives for picture, with each object's track.
    event: the label of a reported event. Of several in one frame, the others follow in the next frames.
    broken: how many frames have been skipped so far.
    events: all that happened in this frame. reported: those to act on, by default the known arrivals.
    counts: by label, the crossings so far, or the arrivals if there is no line.
    tracks: the steady things in view, each named from all its frames. The whole picture may be one.
    crop, line: those in force.
    followed: the numbers of the tracks that go on. Clutter ends with no event.
    directions: the crossings so far, by label and then by direction.
    states: each zone's steady state, or None while that is unknown.
    adapted: the empty scene that its objects were found against.
    """

    frame: int
    time: float
    result: Result
    event: str | None
    broken: int
    picture: Picture
    events: Sequence[Event] = ()
    reported: Sequence[Event] = ()
    counts: Mapping[str, int] = {}
    tracks: Sequence[Thing] = ()
    crop: Crop | None = None
    line: Line | None = None
    followed: Collection[int] = ()
    directions: Mapping[str, Mapping[str, int]] = {}
    states: Mapping[str, str | None] = {}
    adapted: Adapted | None = None

    def traced(self, at: Point | None) -> Point | None:
        """A point to teach with, which holds the silhouette of the object that was found there. With no point it is
        of the object that the picture would teach. Raises PictureError if there was none.
        """
        if not (self.adapted and self.result.scene in ("ok", "crowded")):
            return at
        size, crop = self.adapted.background.size, self.crop or Crop(0, 0, 1, 1)
        found = self.adapted.segment(read_frame(self.picture, max(size), self.crop).cropped(self.crop).thumbnail(size))
        region = found.at(crop.inner(at)) if at else found.taught()
        if not (region and found.regions):
            cause = "no object lies there" if at else "it shows only the empty scene"
            raise PictureError(f"Nothing was added: {cause}.")
        return crop.outer(found.silhouette(region))

    def point_on(self, thing: Thing) -> Point:
        """As `traced`, for one of its things, and in fractions of the crop."""
        point = thing.centre
        with suppress(PictureError):
            point = self.traced(point) or point
        return self.crop.inner(point) if self.crop else point

    @property
    def things(self) -> list[Thing]:
        """The objects to show to a person: by their tracks' names, which do not flicker."""
        tracks = {thing.track: thing for thing in self.tracks}
        return [tracks.get(thing.track, thing) for thing in self.result.objects]

    def as_json(self) -> dict[str, Any]:
        """The frame's own keys, then those of `Result.as_json`."""
        own: dict[str, Any] = {
            "frame": self.frame,
            "time": round(self.time * 1000) / 1000,
            "event": self.event,
            "broken": self.broken,
            "events": list(map(Event.as_json, self.events)),
            "counts": self.counts,
            "directions": self.directions,
            "tracks": [{"track": t.track, "label": t.label, "confidence": t.confidence} for t in self.tracks],
        }
        if self.states:
            own["states"] = self.states
        if isinstance(self.picture, str):
            own["query"] = self.picture
        return own | self.result.as_json()

    def json_line(self) -> str:
        """`as_json` as text. A whole picture's search is so quick that its usual line is written out directly."""
        result = self.result
        if self.events or self.states or self.directions or result[6:] != _WHOLE or isinstance(self.picture, str):
            return _encode(self.as_json())
        counts = ", ".join([f"{_text(label)}: {count}" for label, count in self.counts.items()])
        tracks = [
            f'{{"track": {t.track}, "label": {_text(t.label)}, "confidence": {t.confidence}}}' for t in self.tracks
        ]
        matches = ", ".join([f"{_match_start(name, label)}{distance}}}" for name, label, distance in result.matches])
        return (
            f'{{"frame": {self.frame}, "time": {round(self.time * 1000) / 1000}, "event": {_text(self.event)}, '
            f'"broken": {self.broken}, "events": [], "counts": {{{counts}}}, "directions": {{}}, '
            f'"tracks": [{", ".join(tracks)}], "known": {_text(result.known)}, "label": {_text(result.label)}, '
            f'"confidence": {result.confidence}, "empty": {_text(result.empty)}, "matches": [{matches}]}}'
        )


Output = Callable[[Observation], None]
"""Called in the loop for every frame, so it must not wait. One that owns a thread is a context manager too."""
