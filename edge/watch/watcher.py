"""The step from one frame to its observation. It knows nothing of where frames come from or where answers go."""

import itertools
import weakref
from collections import deque
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from edge.errors import GalleryError, Note, UsageError
from edge.gallery import Gallery, checked_k
from edge.imaging.frame import Crop, Frame
from edge.imaging.images import read_frame
from edge.objects import boxes
from edge.objects.adaptive import AdaptiveBackground
from edge.objects.boxes import WHOLE
from edge.recognition.confidence import Acceptance
from edge.recognition.recogniser import StoredRecogniser
from edge.results import Box, Result, Thing
from edge.sources.capture import Capture
from edge.store.history import renamed_labels
from edge.tracking.debouncer import Debouncer
from edge.tracking.events import KINDS, Clock, Event, Update
from edge.tracking.light import BLACK, Sight
from edge.tracking.line import Line
from edge.tracking.routes import RouteFilter
from edge.tracking.tracker import Tracker
from edge.tracking.zones import ZoneStates
from edge.watch.counts import Counts
from edge.watch.observation import Observation
from edge.watch.scene import SceneNotes
from edge.watch.stillness import Stillness

_MOST_WAITING = 64  # labels that wait their turn to be an observation's `event`
_NO_OBJECTS = "Nothing can cross the line: to find objects, teach the empty scene with edge-query add --background."


@dataclass(frozen=True)
class Settings:
    """Each field is the option of `edge-query watch` so named.

    line: by default, the gallery's own, if it has one.
    on: the kinds of event to report, of known and unknown things alike. By default, the arrivals of known ones.
    """

    k: int = 10
    crop: Crop | None = None
    threshold: int | None = None
    steady: int | None = None
    line: Line | None = None
    on: Collection[str] | None = None
    min_confidence: float | None = None
    route: bool = False

    def __post_init__(self) -> None:
        checked_k(self.k)
        if self.steady is not None and not 1 <= self.steady <= 1000:
            raise UsageError(f"--steady is from 1 to 1,000 frames, not {self.steady}.")
        if self.on is not None and not set() < set(self.on) <= set(KINDS):
            raise UsageError(f"--on takes some of {', '.join(KINDS)}, not {','.join(self.on)!r}.")


def stored_line(gallery: Gallery) -> Line | None:
    """The counting line that was drawn on the live page. An ONNX graph keeps none."""
    tables = gallery.recogniser
    stored = tables.data.settings.get("line") if isinstance(tables, StoredRecogniser) else None
    try:
        return None if stored is None else Line.of(stored)
    except UsageError:
        raise GalleryError(f"{gallery.path} holds an impossible counting line.", "Copy it again.") from None


def _is_black(frame: Frame) -> bool:
    return bool(frame.thumbnail((32, 32))[0].max() <= BLACK)


class Watcher:
    """Searches, tracks and counts. Any thread may assign `gallery` or `settings`, which hold from the next frame."""

    def __init__(self, gallery: Gallery, settings: Settings, on_note: Note = lambda note: None) -> None:
        self.gallery, self.settings, self._on_note = gallery, settings, on_note
        self.counts, self._names = Counts(), gallery.names
        self._clock, self._stillness, numbers = Clock(), Stillness(), itertools.count(1)
        self._tracker, self._whole = Tracker(self._clock, numbers), Debouncer(self._clock, numbers)
        self._adaptive, self._scene_notes = AdaptiveBackground(), SceneNotes(on_note)
        self._zones = ZoneStates(self._clock)
        self._idle_line: Line | None = None
        self._route: RouteFilter | None = None
        self._waiting: deque[str] = deque(maxlen=_MOST_WAITING)
        self._result, self._tracks, self._followed = Result(False, None, []), list[Thing](), set[int]()
        self._take_up(gallery, settings)

    def _take_up(self, gallery: Gallery, asked: Settings) -> None:
        if gallery.recogniser.takes("zones") and (asked.line or asked.route or asked.crop):
            raise UsageError(f"{gallery.path} has zones, which take no --line, --route or --crop.")
        if asked.line and gallery.recogniser.has_background and not isinstance(gallery.recogniser, StoredRecogniser):
            raise GalleryError(
                f"{gallery.path} is an ONNX graph, which finds only the largest thing and so cannot count.",
                "Use the msgpack gallery.",
            )
        self.in_force = replace(asked, line=asked.line or stored_line(gallery))
        self._basis = weakref.ref(gallery.recogniser), asked  # which must not keep a superseded file open
        self._stillness.forget()
        self.counts.show(has_line=bool(self.in_force.line))
        renamed, self._names = renamed_labels(self._names, gallery.names), gallery.names
        for identity in filter(None, [*self._tracker.tracks, self._whole.state]):
            identity.reconsider(renamed)
        self._zones.reconsider(renamed)

    def see(self, capture: Capture, seconds: float, broken: int = 0) -> Observation:
        """seconds: since the frame before. Raises PictureError if the picture cannot be decoded."""
        gallery, asked = self.gallery, self.settings
        recogniser = gallery.recogniser
        if self._basis != (weakref.ref(recogniser), asked):
            self._take_up(gallery, asked)
        settings = self.in_force
        crop = settings.crop or recogniser.crop
        frame = read_frame(capture.picture, recogniser.side, crop)
        self._clock.advance(seconds, settings.steady)
        self._adaptive.advance(seconds)
        events: Sequence[Event] = ()
        reported: Sequence[Event] = ()
        if not self._stillness.holds(frame.cropped(crop), seconds):
            events, reported = self._look(gallery, settings, frame, crop or WHOLE)
            places = self._zones if self._result.zones else self._whole
            if not places.is_settled or (self._tracker.tracks and not self._tracker.is_settled):
                self._stillness.forget()
        if self._result.scene:
            self._scene_notes.see(self._result.scene, seconds, self._clock.steady)
        event = self._waiting.popleft() if self._waiting else None
        return Observation(
            capture.frame, capture.time, self._result, event, broken, capture.picture,
            events, reported, self.counts.totals, self._tracks, crop, settings.line, self._followed,
            self.counts.directions, self._zones.states, self._adaptive.last,
        )  # fmt: skip

    def _look(self, gallery: Gallery, settings: Settings, frame: Frame, view: Box) -> tuple[list[Event], list[Event]]:
        """Answer a frame and move the tracks on. Returns the events, and those of them to report."""
        k = max(settings.k, len(gallery) if settings.route else 10)
        limits = settings.threshold, settings.min_confidence
        result = gallery.search(frame, k, settings.crop, *limits, adaptive=self._adaptive)
        if settings.route:
            result = self._along_route(result, gallery, settings)
        is_whole = not (gallery.recogniser.has_places or result.objects or result.scene or result.empty)
        if is_whole and settings.line and not self._idle_line:
            self._idle_line = settings.line
            self._on_note(_NO_OBJECTS)
        update = Update([], [], [], [])
        self._followed = set()
        if not is_whole or self._tracker.tracks:
            is_blind = not result.objects and (result.scene == "changed" or (self._tracker.tracks and _is_black(frame)))
            self._tracker.update(None if is_blind else result.objects, view, settings.line, update)
            self._followed = {track.number for track in self._tracker.tracks}
        if state := self._whole.update(result if is_whole else None, update, lambda: Sight.of(frame, view)):
            verdict = state.name is not None, state.name, state.confidence, result.matches
            update.tracks.append(Thing(view, boxes.middle(view), boxes.area(view), 0.0, *verdict, None, state.number))
            self._followed.add(state.number)
        if result.zones or self._zones.states:
            changes = self._zones.update(result.zones, frame, settings.steady)
            update.events.extend(changes)
            update.named.extend(changes)
        if update.things:
            result = result._replace(objects=update.things)
        if len(result.matches) > settings.k:
            objects = [thing._replace(matches=thing.matches[: settings.k]) for thing in result.objects]
            result = result._replace(matches=result.matches[: settings.k], objects=objects or ())
        self._result, self._tracks = result, update.tracks
        if not (update.events or update.named):
            return [], []
        if len(gallery) or not is_whole:  # before anything is taught, the view itself is no thing
            self.counts.add(update.events)
        reported = update.named if settings.on is None else [e for e in update.events if e.kind in settings.on]
        self._waiting.extend(event.label for event in reported if event.label)
        return update.events, reported

    def _along_route(self, result: Result, gallery: Gallery, settings: Settings) -> Result:
        if result.objects:
            raise UsageError("--route follows whole pictures, and this gallery finds objects.")
        if self._route is None or self._route.names is not gallery.names:
            self._route = RouteFilter(gallery.names)
        asked = Acceptance(settings.threshold, settings.min_confidence)
        return self._route.follow(result, asked.over(gallery.recogniser.acceptance))
