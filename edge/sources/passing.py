"""Which frames of a thing that passes a fixed camera show the thing, and not the bare belt or only an end."""

from contextlib import suppress

import numpy as np

from edge.errors import PictureError
from edge.imaging.frame import Crop
from edge.imaging.images import read_frame
from edge.kernels.foreground_cells import LONGEST
from edge.objects.background import segment
from edge.objects.empty_scene import Footage, as_background, in_front_of
from edge.sources.capture import Capture, Source
from edge.sources.feed import ASSUMED_FPS, open_feed
from edge.store.data import Background

_TRAVEL = 0.25  # of the view, that a thing must cross to count as passing
_SMALLEST_VIEW = 4  # times smaller than a thing's largest view is no view of it
_STEADY_SECONDS, _STEADY_AREA = 0.4, 1.1  # a thing at the edge whose area changes more than this is sliding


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
    Any other source cannot be, so there a thing at the edge counts only while its area is steady.

    best_end: the fullest view that was passed over for sliding, which must do if no other comes.
    """

    def __init__(self, background: Background, crop: Crop | None) -> None:
        self._background, self._crop = background, crop
        self._largest = self._largest_whole = 0
        self._earlier: tuple[Capture, int] | None = None
        self.best_end: Capture | None = None

    def read_ahead(self, source: Source) -> None:
        with open_feed(source, lambda note: None) as feed:
            for capture in feed:
                with suppress(PictureError):
                    self.shows_thing(capture, live=False)

    def shows_thing(self, capture: Capture, live: bool) -> bool:
        frame = read_frame(capture.picture, LONGEST, self._crop).cropped(self._crop)
        found = segment(self._background, frame.thumbnail(self._background.size))
        if not found.regions:
            self._earlier = None
            return not found.empty and not self._largest_whole
        cells, whole = found.taught().cells, found.is_whole(found.taught())
        self._largest, self._largest_whole = max(self._largest, cells), max(self._largest_whole, cells * whole)
        if self._largest_whole * _SMALLEST_VIEW**2 >= self._largest:
            return whole and cells * _SMALLEST_VIEW >= self._largest_whole
        # The thing has never fitted in view, and what has is a mark.
        if live and not self._is_steady(capture, cells):
            self.best_end = capture if cells == self._largest else self.best_end
            return False
        return cells * _SMALLEST_VIEW >= self._largest

    def _is_steady(self, capture: Capture, cells: int) -> bool:
        earlier, before = self._earlier = self._earlier or (capture, cells)
        # A pipe can deliver frames faster than they were taken.
        if max(capture.time - earlier.time, (capture.frame - earlier.frame) / ASSUMED_FPS) < _STEADY_SECONDS:
            return False
        self._earlier = capture, cells
        return max(cells, before) <= _STEADY_AREA * min(cells, before)
