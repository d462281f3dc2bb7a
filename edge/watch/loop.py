"""The camera loop: a source's frames, through a `Watcher`, with a gallery whose file may change meanwhile."""

import os
import time
from collections.abc import Collection, Generator, Iterable
from typing import Any

from edge.errors import PictureError, UsageError
from edge.gallery import CropLike, Gallery
from edge.imaging.frame import Crop
from edge.imaging.images import Picture
from edge.sources.capture import Capture, Note, Source
from edge.sources.feed import ASSUMED_FPS, Feed, camera_of, open_feed
from edge.sources.sharing import sharing
from edge.sources.stored_camera import with_stored
from edge.tracking.line import Line
from edge.watch.followed import Followed
from edge.watch.log import RateLimitedLog
from edge.watch.observation import Observation
from edge.watch.watcher import Settings, Watcher


def observations(feed: Feed, watcher: Watcher, followed: Followed, on_note: Note) -> Generator[Observation, None, None]:
    """The watcher is given each new version of the followed gallery. A live feed's frames are shared for teaching."""
    # A pipe or a network can deliver frames faster than they were taken.
    shortest = 1 / ASSUMED_FPS if feed.live and not camera_of(feed.source) else 0
    before = None
    with sharing(feed, followed.gallery.path, on_note) as shared:
        for capture in feed:
            if followed.reloaded():
                watcher.gallery = followed.gallery
            now = time.monotonic() if feed.live else capture.time
            try:
                observation = watcher.see(capture, 0 if before is None else max(now - before, shortest), feed.broken)
            except PictureError as error:
                feed.refuse(error)
                continue
            before = now
            if feed.live:
                shared.put(capture.picture)
            yield observation


def _of_pictures(
    pictures: Iterable[Picture], watcher: Watcher, followed: Followed, on_note: Note, fps: float
) -> Generator[Observation, None, None]:
    if not 0.001 <= fps <= 1000:
        raise UsageError(f"fps is from 0.001 to 1000, not {fps:g}.")
    frame, broken, cause, log = -1, 0, None, RateLimitedLog(on_note)
    for frame, picture in enumerate(pictures):
        if followed.reloaded():
            watcher.gallery = followed.gallery
        try:
            observation = watcher.see(Capture(frame, frame / fps, picture), 1 / fps, broken)
        except PictureError as error:
            broken, cause = broken + 1, error
            log(f"Skipped frame {frame:,}: {error}")
        else:
            yield observation
    if cause and broken > frame:
        raise cause


def watch(
    gallery: Gallery | str | os.PathLike[str],
    source: str | os.PathLike[str] | Iterable[Picture],
    *,
    k: int = 10,
    crop: CropLike = None,
    threshold: int | None = None,
    min_confidence: float | None = None,
    steady: int | None = None,
    line: tuple[float, float, float, float] | None = None,
    on: str | Collection[str] | None = None,
    route: bool = False,
    on_note: Note = lambda note: None,
    **options: Any,
) -> Generator[Observation, None, None]:
    """An observation for each frame of a recording, or for the newest frame of a live source at each step.

    The source is let go when the iterator ends, is closed or is dropped. A failure raises EdgeError.

    gallery: its file is read again whenever it changes.
    source: `picamera`, a device, a file, a folder, a URL, `-` for standard input, or any iterable of pictures.
    k, crop, threshold, min_confidence: as for `Gallery.search`.
    steady, line, on, route: as the command's options, such as line=(0.5, 0, 0.5, 1) and on=["cross"].
    on_note: gets the messages that the command would print.
    options: the fields of `edge.sources.capture.Source`, such as size=(640, 480) or fps=2.
        Pictures take only fps, which is the rate at which they were taken.
    """
    settings = Settings(
        k=k,
        crop=None if crop is None else Crop.of(crop),
        threshold=threshold,
        min_confidence=min_confidence,
        steady=steady,
        line=None if line is None else Line.of(line),
        on=on.split(",") if isinstance(on, str) else on,
        route=route,
    )
    followed = Followed(gallery, on_note)
    watcher = Watcher(followed.gallery, settings, on_note)
    if isinstance(source, str | os.PathLike):
        with open_feed(with_stored(Source(source, **options), followed.gallery, on_note), on_note) as feed:
            yield from observations(feed, watcher, followed, on_note)
    elif isinstance(source, bytes) or not isinstance(source, Iterable):
        raise UsageError(f"A source is a name or an iterable of pictures, not {type(source).__name__}.")
    elif others := options.keys() - {"fps"}:
        raise UsageError(f"{min(others)} is for a source that is named. Pictures take only fps.")
    else:
        yield from _of_pictures(source, watcher, followed, on_note, options.get("fps") or ASSUMED_FPS)
