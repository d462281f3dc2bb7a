"""A source as the page's camera: a recording plays at its own pace for ever."""

import dataclasses
import threading
import time
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, contextmanager

from edge.errors import Note, stop
from edge.imaging.frame import Crop
from edge.imaging.images import Picture
from edge.sources.capture import Source
from edge.sources.feed import ASSUMED_FPS, Feed, open_feed, thread_stack
from edge.sources.selection import empty_scene_in

_MOST_LATE = 0.25  # seconds that a slow decoder may fall behind, and then catch up


def _played(recording: Feed, given_up: threading.Event) -> Iterator[Picture]:
    due, before = time.monotonic(), None
    for capture in recording:
        step = 1 / (recording.source.fps or ASSUMED_FPS) if before is None else max(capture.time - before, 0)
        due, before = max(due + step, time.monotonic() - _MOST_LATE), capture.time
        if given_up.wait(due - time.monotonic()):
            return
        yield capture.picture


def _looped(recording: Feed, given_up: threading.Event) -> Generator[Picture, None, None]:
    yield from _played(recording, given_up)
    while not given_up.is_set() and recording.source.where != "-":
        with open_feed(recording.source, lambda note: None) as again:
            yield from _played(again, given_up)


@contextmanager
def open_camera(source: Source, on_note: Note) -> Iterator[Feed]:
    """As `open_feed`, but the feed is always live."""
    with open_feed(source, on_note) as feed, thread_stack() as stack:
        if feed.live:
            yield feed
            return
        camera = Feed(dataclasses.replace(source, fps=None), stack, on_note)
        camera.name = feed.name
        camera.take_live(stack.enter_context(closing(_looped(feed, camera.given_up))))
        yield camera


def empty_scene(pictures: Iterator[Picture], crop: Crop | None) -> Picture:
    """What live frames show when nothing is passing, as `add --background` works it out."""
    feed = Feed(Source("The camera", every_frame=True), ExitStack(), lambda note: None)
    feed.take_live(pictures)
    return empty_scene_in(feed, stop, lambda note: None, crop).picture
