"""Choosing the frames of a source that are worth teaching, and naming them."""

import dataclasses
import datetime
import os
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np

from edge.arrays import Array
from edge.errors import OnError, PictureError
from edge.imaging.folders import Photo
from edge.imaging.frame import Crop
from edge.imaging.images import Picture, read_frame
from edge.objects.background import segment
from edge.recognition.recogniser import frame_for
from edge.recognition.tables import TableRecogniser
from edge.sources.capture import Capture, Source, SourceError
from edge.sources.feed import Feed, Note, camera_of, open_feed
from edge.sources.sharing import WATCH, shared_feed

_SIDE = 32
_LEVELS = 10  # by which a cell must stand out: over noise, compression and a flicker of exposure
_CELLS = 12  # of the 1,024 that must stand out
_RECENT = 64
_CAMERA_FPS = 2  # a hand needs time to turn a thing and get out of the way


class Views:
    """The last few pictures that were kept, each as a 32×32 thumbnail.

    A cell stands out when it is outside the range of the same cell and its eight neighbours in the other picture.
    So a shaking camera makes no new view, while a small object on a still background does.
    """

    def __init__(self, most: int = _RECENT) -> None:
        self._kept: deque[Array] = deque(maxlen=most)

    def keep_if_new(self, picture: Picture, crop: Crop | None) -> bool:
        cells = read_frame(picture, 4 * _SIDE, crop).cropped(crop).thumbnail((_SIDE, _SIDE)).astype(np.int16)
        padded = np.pad(cells, ((0, 0), (1, 1), (1, 1)), "edge")
        around = np.array([padded[:, y : y + _SIDE, x : x + _SIDE] for y in range(3) for x in range(3)])
        view = np.array([cells, around.min(axis=0) - _LEVELS, around.max(axis=0) + _LEVELS])
        if not all(self._differ(view, other) for other in reversed(self._kept)):
            return False
        self._kept.append(view)
        return True

    @staticmethod
    def _differ(one: Array, other: Array) -> bool:
        outside = (one[0] < other[1]) | (one[0] > other[2]) | (other[0] < one[1]) | (other[0] > one[2])
        return bool(np.count_nonzero(outside.any(axis=0)) >= _CELLS)


def frame_name(feed: Feed, capture: Capture) -> str:
    """`walk.mp4@12.40` in a recording, the local time if live, and a photo's own name in a folder."""
    where = os.fspath(feed.source.where)
    if isinstance(capture.picture, str):
        return os.path.relpath(capture.picture, where)
    if feed.live:
        return datetime.datetime.fromtimestamp(capture.time).isoformat(timespec="milliseconds")
    return f"{'stdin' if where == '-' else os.path.basename(where)}@{capture.time:.2f}"


def _thing_in(picture: Picture, tables: TableRecogniser) -> tuple[int, bool]:
    """How many cells a thing covers of the empty scene, and whether it is clear of the edges."""
    assert tables.data.background
    segmentation = segment(tables.data.background, tables.thumbnail(frame_for(tables, picture)))
    region = segmentation.taught()
    return 0 if segmentation.empty else region.cells, segmentation.is_whole(region)


def _worth_teaching(source: Source, tables: TableRecogniser | None) -> Callable[[Picture], bool]:
    """Against an empty scene: a test for frames that show a thing, and not just an end of it sliding in or out.

    One part's end looks like any other's. A file is read ahead to find how large the thing is when all in view.
    """
    if tables is None or tables.data.background is None:
        return lambda picture: True
    whole = 0
    if os.path.isfile(source.where):
        with open_feed(source, lambda note: None) as feed:
            for capture in feed:
                with suppress(PictureError):
                    cells, clear = _thing_in(capture.picture, tables)
                    whole = max(whole, cells * clear)

    def shows_thing(picture: Picture) -> bool:
        cells, clear = _thing_in(picture, tables)
        return cells > 0 and (clear or cells >= whole)

    return shows_thing


def distinct_frames(
    source: Source,
    on_error: OnError,
    on_note: Note = lambda note: None,
    crop: Crop | None = None,
    most: int | None = None,
    gallery: str | None = None,
    against: TableRecogniser | None = None,
) -> Iterator[Photo]:
    """The frames that differ enough, within crop, from those before them. Each is given whole.

    most: by default, all of a recording and one of a live source, which is given up if it stops changing.
    gallery: whose running watch the source `watch` means. A camera that a watch holds is read through it.
    against: if it has an empty scene, frames that show only that, or only an end of a passing thing, are left out.
    on_error: told, at the end, if a recording had broken frames.
    """
    if not source.fps:
        held = not source.every_frame and (camera_of(source) or source.where == WATCH)
        source = dataclasses.replace(source, **{"fps": _CAMERA_FPS} if held else {"every_frame": True})
    views, count, names = Views(), 0, set[str]()
    worth_teaching = _worth_teaching(source, against)
    with shared_feed(source, gallery, on_note) as feed:
        most = most or (1 if feed.live else None)
        last_new = None
        for capture in feed.settled():
            last_new = last_new or time.monotonic()
            try:
                new = worth_teaching(capture.picture) and views.keep_if_new(capture.picture, crop)
            except PictureError as error:
                feed.refuse(error)
                continue
            if new:
                count += 1
                if feed.live and most != 1:
                    on_note(f"Took frame {count} of {most}.")
                name = frame_name(feed, capture)
                if name in names:  # past 100 frames a second, or after a clock has jumped
                    name += f"-{capture.frame}"
                names.add(name)
                yield Photo(name, capture.picture)
                last_new = time.monotonic()
            if count == most or (feed.live and time.monotonic() - last_new > source.timeout):
                break
    if not count:
        raise SourceError(f"{feed.name} showed only the empty scene.")
    if most and count < most:
        on_note(f"Only {count} of the {most} frames wanted differed enough. Move or turn the thing while teaching.")
    if feed.broken and not feed.live:
        on_error(SourceError(feed.losses))
