"""Choosing the frames of a source that are worth teaching, or its empty scene, and naming them."""

import dataclasses
import datetime
import os
import time
from collections import deque
from collections.abc import Iterator

import numpy as np

from edge.arrays import Array
from edge.errors import Note, OnError, PictureError
from edge.imaging.folders import CameraPhoto, Photo
from edge.imaging.frame import Crop
from edge.imaging.images import Picture, read_frame
from edge.objects.empty_scene import Footage, in_front_of
from edge.recognition.recogniser import StoredRecogniser
from edge.sources.capture import Capture, Source, SourceError
from edge.sources.feed import Feed, camera_of
from edge.sources.passing import Passage, belt_of
from edge.sources.sharing import WATCH, shared_feed

_SIDE = 32
_LEVELS = 10  # by which a cell must stand out: over noise, compression and a flicker of exposure
_CELLS = 12  # of the 1,024 that must stand out
_RECENT = 64
_CAMERA_FPS = 2  # a hand needs time to turn a thing and get out of the way
_STILL_SECONDS, _PASSING_SECONDS = 1, 10  # for which a live source is watched for its empty scene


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
        for kept in reversed(self._kept):
            outside = (view[0] < kept[1]) | (view[0] > kept[2]) | (kept[0] < view[1]) | (kept[0] > view[2])
            if np.count_nonzero(outside.any(axis=0)) < _CELLS:
                return False
        self._kept.append(view)
        return True


def frame_name(feed: Feed, capture: Capture) -> str:
    """`walk.mp4@12.40` in a recording, the local time if live, and a photo's own name in a folder."""
    where = os.fspath(feed.source.where)
    if isinstance(capture.picture, str):
        return os.path.relpath(capture.picture, where)
    if feed.live:
        return datetime.datetime.fromtimestamp(capture.time).isoformat(timespec="milliseconds")
    return f"{'stdin' if where == '-' else os.path.basename(where)}@{capture.time:.2f}"


def empty_scene_of(
    source: Source, on_error: OnError, on_note: Note, crop: Crop | None, gallery: str | None = None
) -> Photo:
    """As `empty_scene_in`. gallery: as for `distinct_frames`."""
    with shared_feed(_paced(source), gallery, on_note) as feed:
        return empty_scene_in(feed, on_error, on_note, crop)


def empty_scene_in(feed: Feed, on_error: OnError, on_note: Note, crop: Crop | None) -> Photo:
    """A feed's empty scene, though things pass in it. A live one is watched briefly, and for longer if any do."""
    footage, name, moving = Footage(crop), None, False
    for capture in feed.settled():
        try:
            kept = footage.add(capture.picture)
        except PictureError as error:
            feed.refuse(error)
            continue
        if name is None:
            name, start = frame_name(feed, capture), time.monotonic()
        if feed.live and kept and not moving and footage.has_changed():
            moving = True
            on_note(f"Something is passing. Watching for {_PASSING_SECONDS} s to work out the empty scene.")
        if feed.live and time.monotonic() - start >= (_PASSING_SECONDS if moving else _STILL_SECONDS):
            break
    if name is None:
        raise SourceError(f"{feed.name} gave no frame.")
    if feed.broken and not feed.live:
        on_error(SourceError(feed.losses))
    scene = footage.empty_scene()
    if 2 * sum(found.state == "changed" for found in in_front_of(scene, footage.samples)) > len(footage.samples):
        raise SourceError(f"{feed.name} shows no one scene. Fix the camera, or teach a picture of the empty scene.")
    return Photo(name, footage.picture(scene))


def _paced(source: Source) -> Source:
    if source.fps:
        return source
    held = not source.every_frame and (camera_of(source) or source.where == WATCH)
    return dataclasses.replace(source, **{"fps": _CAMERA_FPS} if held else {"every_frame": True})


def distinct_frames(
    source: Source,
    on_error: OnError,
    on_note: Note = lambda note: None,
    crop: Crop | None = None,
    most: int | None = None,
    gallery: str | None = None,
    against: StoredRecogniser | None = None,
) -> Iterator[Photo]:
    """The frames that differ enough, within crop, from those before them. Each is given whole.

    most: by default, all of a recording and one of a live source, which is given up if it stops changing.
    gallery: whose running watch the source `watch` means. A camera that a watch holds is read through it.
    against: frames that show only its empty scene, or only an end of a passing thing, are left out. If it has none,
    that of a fixed camera's recording is worked out.
    on_error: told, at the end, if a recording had broken frames.
    """
    source, background = _paced(source), against.data.background if against else None
    if background is None and most is None and os.path.isfile(source.where):
        background = belt_of(source, crop)
    views, count, names = Views(), 0, set[str]()
    passage = background and Passage(background, crop)
    if passage and os.path.isfile(source.where):
        passage.read_ahead(source)
    with shared_feed(source, gallery, on_note) as feed:
        most = most or (1 if feed.live else None)
        last_new = None
        for capture in feed.settled():
            last_new = last_new or time.monotonic()
            try:
                shown = not passage or passage.shows_thing(capture, feed.live)
                new = shown and views.keep_if_new(capture.picture, crop)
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
                yield CameraPhoto(name, capture.picture)
                last_new = time.monotonic()
            if count == most or (feed.live and time.monotonic() - last_new > source.timeout):
                break
    if not count and passage and passage.best:
        count = 1
        yield CameraPhoto(frame_name(feed, passage.best), passage.best.picture)
    if not count:
        raise SourceError(f"{feed.name} showed only the empty scene.")
    if most and count < most:
        on_note(f"Only {count} of the {most} frames wanted differed enough. Move or turn the thing while teaching.")
    if feed.broken and not feed.live:
        on_error(SourceError(feed.losses))
