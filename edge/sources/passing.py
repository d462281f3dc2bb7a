"""Which frames of a thing that passes a fixed camera show the thing, and not the bare belt or only an end."""

from contextlib import suppress

import numpy as np

from edge.engine.segment import LONGEST
from edge.errors import PictureError
from edge.imaging.frame import Crop
from edge.imaging.images import read_frame
from edge.objects.background import segment
from edge.objects.empty_scene import Footage, as_background, in_front_of
from edge.sources.capture import Capture, Source
from edge.sources.feed import ASSUMED_FPS, open_feed
from edge.store.data import Background

_TRAVEL = 0.25  # of the view, that a thing must cross to count as passing
_SMALLEST_VIEW = 4  # times smaller than a thing's largest view is no view of it
_STEADY_AREA = 1.1  # the largest over the least
_STEADY_SECONDS = {True: 0.1, False: 0.5}  # by whether it is whole: a mark flickers quickly, but an end grows slowly


def belt_of(source: Source, crop: Crop | None) -> Background | None:
    """The empty scene of a recording, if the camera is fixed and a thing crosses a good part of its view."""
    footage = Footage(crop)
    with open_feed(source, lambda note: None) as feed:
        for capture in feed:
            with suppress(PictureError):
                kept = footage.add(capture.picture)
                if kept and in_front_of(footage.samples[0], footage.samples[-1:])[0].state != "ok":
                    return None
    if not footage.samples:
        return None
    scene = footage.empty_scene()
    frames = in_front_of(scene, footage.samples)
    things = [found.taught() for found in frames if found.regions and found.is_whole(found.taught())]
    if not things or not any(found.empty for found in frames):
        return None
    travel = np.ptp([(thing.y / thing.cells, thing.x / thing.cells) for thing in things], 0) / frames[0].labels.shape
    return as_background(scene) if travel.max() >= _TRAVEL else None


class Passage:
    """Tells the frames that show a thing from those of the empty belt, a mark on it, or an end sliding in or out.

    One part's end looks like any other's. A file is read ahead to find how large the thing is when all in view.
    A live source cannot be, so it waits for an area to hold steady, as neither an end's nor a mark's does.

    best: the fullest view so far, which must do if none holds steady.
    """

    def __init__(self, background: Background, crop: Crop | None) -> None:
        self._background, self._crop = background, crop
        self._largest = self._largest_whole = 0
        self._areas, self._has_shown = (0, 0), False
        self._since: Capture | None = None
        self.best: Capture | None = None

    def read_ahead(self, source: Source) -> None:
        with open_feed(source, lambda note: None) as feed:
            for capture in feed:
                with suppress(PictureError):
                    self.shows_thing(capture, live=False)

    def shows_thing(self, capture: Capture, live: bool) -> bool:
        frame = read_frame(capture.picture, LONGEST, self._crop).cropped(self._crop)
        found = segment(self._background, frame.thumbnail(self._background.size))
        if not found.regions:
            self._since = None
            return not found.empty and not self._largest_whole
        cells, whole = found.taught().cells, found.is_whole(found.taught())
        self._largest, self._largest_whole = max(self._largest, cells), max(self._largest_whole, cells * whole)
        if self._largest_whole * _SMALLEST_VIEW**2 < self._largest:  # it never fits in view, and what does is a mark
            fullest, shown = self._largest, cells * _SMALLEST_VIEW >= self._largest
        else:
            fullest, shown = self._largest_whole, whole and cells * _SMALLEST_VIEW >= self._largest_whole
        if shown and cells == fullest:
            self.best = capture
        if live and not (whole and self._has_shown):
            shown &= self._steady_seconds(capture, cells) >= _STEADY_SECONDS[whole]
        self._has_shown |= shown
        return shown

    def _steady_seconds(self, capture: Capture, cells: int) -> float:
        self._areas = min(self._areas[0], cells), max(self._areas[1], cells)
        if self._since is None or self._areas[1] > _STEADY_AREA * self._areas[0]:
            self._since, self._areas = capture, (cells, cells)
        # A pipe can deliver frames faster than they were taken.
        return max(capture.time - self._since.time, (capture.frame - self._since.frame) / ASSUMED_FPS)
