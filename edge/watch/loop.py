"""The camera loop: an answer for each frame, from a gallery that may change meanwhile."""

import json
import os
import time
from collections.abc import Generator
from typing import Any, NamedTuple

from edge.errors import EdgeError, PictureError
from edge.gallery import CropLike, Gallery, checked_k
from edge.imaging.images import Picture
from edge.results import Result
from edge.sources.capture import Source
from edge.sources.feed import Feed, Note, open_feed
from edge.sources.sharing import sharing
from edge.watch.events import MATCHES, STEADY, Arrivals, Setting

_LOOK_EVERY = 0.25  # seconds between looks at the gallery's file


class Observation(NamedTuple):
    """frame: its position in the source, from 0. time: seconds into a recording, or Unix time if live.
    result: what `Gallery.search` gives for picture.
    event: on the frame at which something arrives, its label or, if it has none, its name.
    broken: how many frames have been skipped so far.
    """

    frame: int
    time: float
    result: Result
    event: str | None
    broken: int
    picture: Picture

    def json_line(self) -> str:
        """The frame's own keys, then those of `Result.as_json`."""
        frame = {"frame": self.frame, "time": round(self.time, 3), "event": self.event, "broken": self.broken}
        query = {"query": self.picture} if isinstance(self.picture, str) else {}
        return json.dumps(frame | query | self.result.as_json())


def _version(path: str) -> tuple[int, ...]:
    """What changes when a file does. Versions are only ever equal or not, since clocks jump."""
    try:
        found = os.stat(path)
    except OSError:
        return ()
    return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns


class Followed:
    """The last whole gallery that a file has held."""

    def __init__(self, gallery: Gallery | str | os.PathLike[str], on_note: Note) -> None:
        path = gallery.path if isinstance(gallery, Gallery) else os.fspath(gallery)
        self._path = path and os.path.abspath(path)
        self._loaded = self._seen = self._reported = _version(path) if path else ()
        self.gallery = gallery if isinstance(gallery, Gallery) and path is None else Gallery.open(path or "")
        self.setting = Setting.of(self.gallery.recogniser)
        self._on_note, self._due = on_note, time.monotonic() + _LOOK_EVERY

    def current(self) -> Gallery:
        if self._path and time.monotonic() >= self._due:
            self._look(self._path)
            self._due = time.monotonic() + _LOOK_EVERY
        return self.gallery

    def _look(self, path: str) -> None:
        version = _version(path)
        still, self._seen = version == self._seen, version
        if version in (self._loaded, self._reported):
            return
        try:
            self.gallery = Gallery.open(path)
        except (EdgeError, MemoryError) as error:
            if still:  # else a copy is probably under way
                self._reported = version
                self._on_note(f"Keeping the old gallery. {str(error) or 'The new one does not fit in memory.'}")
        else:
            self._loaded = self._reported = version
            self.setting = Setting.of(self.gallery.recogniser)
            self._on_note(f"Reloaded {path}: {len(self.gallery):,} entries.")


def observations(
    feed: Feed, followed: Followed, k: int, crop: CropLike, threshold: int | None, steady: int, on_note: Note
) -> Generator[Observation, None, None]:
    arrivals, searched = Arrivals(steady), max(checked_k(k), MATCHES)
    with sharing(feed, followed.gallery.path, on_note) as lent:
        for frame, seconds, picture in feed:
            gallery = followed.current()
            try:
                result = gallery.search(picture, searched, crop, threshold)
            except PictureError as error:
                feed.refuse(error)
                continue
            if feed.live:
                lent.put(picture)
            event = arrivals.see(result, gallery.threshold if threshold is None else threshold, followed.setting)
            del result.matches[k:]
            yield Observation(frame, seconds, result, event, feed.broken, picture)


def watch(
    gallery: Gallery | str | os.PathLike[str],
    source: str | os.PathLike[str],
    *,
    k: int = 10,
    crop: CropLike = None,
    threshold: int | None = None,
    steady: int = STEADY,
    on_note: Note = lambda note: None,
    **options: Any,
) -> Generator[Observation, None, None]:
    """An observation for each frame of a recording, or for the newest frame of a live source at each step.

    The source is let go when the iterator ends, is closed or is dropped. A failure raises EdgeError.

    gallery: its file is read again whenever it changes.
    source: `picamera`, a device, a file, a folder, a URL, or `-` for standard input.
    k, crop, threshold: as for `Gallery.search`.
    steady: the frames that make an arrival, and that part one from the next.
    on_note: gets the messages that the command would print.
    options: the fields of `edge.sources.capture.Source`, such as size=(640, 480) or fps=2.
    """
    described, followed = Source(source, **options), Followed(gallery, on_note)
    with open_feed(described, on_note) as feed:
        yield from observations(feed, followed, k, crop, threshold, steady, on_note)
