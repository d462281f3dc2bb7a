"""The camera loop of `watch`, `serve` and `edge.watch`: from a source's frames, through a `Watcher`, to the outputs."""

import os
import time
from collections.abc import Callable, Collection, Generator, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing
from typing import Any

from edge.errors import EdgeError, Note, PictureError, UsageError
from edge.gallery import CropLike, Gallery
from edge.imaging.frame import Crop
from edge.imaging.images import Picture
from edge.sources.capture import Capture, Source, SourceError
from edge.sources.feed import ASSUMED_FPS, Feed, camera_of, open_feed
from edge.sources.sharing import sharing
from edge.sources.stored_camera import with_stored
from edge.store.history import History, renamed_labels
from edge.tracking.line import Line
from edge.watch.counts import source_key
from edge.watch.followed import Followed
from edge.watch.log import RateLimitedLog
from edge.watch.observation import Observation, Output
from edge.watch.watcher import Settings, Watcher

_RETRY_SECONDS = 2

Opener = Callable[[Source, Note], AbstractContextManager[Feed]]


class Loop:
    """Call `open`, add to `outputs`, and iterate. The counts and the outputs outlast any connection to the source.

    feed: the open source, if there is one now. trouble: why there is none.
    """

    def __init__(self, gallery: Gallery | str | os.PathLike[str], settings: Settings, on_note: Note) -> None:
        self.followed, self._on_note = Followed(gallery, on_note), on_note
        self.watcher = Watcher(self.followed.gallery, settings, on_note)
        self.counts = counts = self.watcher.counts
        self.followed.on_change = lambda before, after: counts.rename(renamed_labels(before.names, after.names))
        self.outputs: list[Output] = []
        self.feed: Feed | None = None
        self.trouble, self.answered = "", 0
        self._connection, self._failures = ExitStack(), RateLimitedLog(on_note)

    @property
    def lost(self) -> bool:
        """Whether the camera is away, or has given no frame yet. Any thread may ask."""
        return not (feed := self.feed) or feed.lost or bool(self.trouble) or not self.answered

    def open(self, source: Source, opener: Opener = open_feed) -> Feed:
        self._source, self._opener = source, opener
        source = with_stored(source, self.followed.gallery, self._on_note)
        self.feed = feed = self._connection.enter_context(opener(source, self._on_note))
        return feed

    def close(self) -> None:
        self.feed = None
        with closing(self.counts):
            self._connection.close()

    def observations(self, feed: Feed) -> Iterator[Observation]:
        """Until the feed ends. The watcher gets each new version of the gallery, and live frames are shared."""
        # A pipe or a network can deliver frames faster than they were taken.
        shortest = 1 / ASSUMED_FPS if feed.live and not camera_of(feed.source) else 0
        watcher, followed, before = self.watcher, self.followed, None
        shared = self._connection.enter_context(sharing(feed, followed.gallery.path, self._on_note))
        for capture in feed:
            if before is None and not (feed.is_recording or self.counts.source) and (path := followed.gallery.path):
                self.counts.keep(History(path), source_key(os.fspath(feed.source.where)), self._on_note)
            if followed.reloaded():
                watcher.gallery = followed.gallery
            now = time.monotonic() if feed.live else capture.time
            try:
                observation = watcher.see(capture, 0 if before is None else max(now - before, shortest), feed.broken)
            except PictureError as error:
                feed.refuse(error)
                continue
            if feed.live:
                shared.put(capture.picture)
            for output in self.outputs:
                try:
                    output(observation)
                except Exception as error:
                    if isinstance(error, EdgeError) and not self.answered:  # it was set up wrongly
                        raise
                    self._failures(f"The output {type(output).__name__} failed: {error!r}.")
            before, self.trouble, self.answered = now, "", self.answered + 1
            yield observation

    def for_ever(self) -> Iterator[Observation]:
        """A source that fails before its first frame raises. Later, it is opened again until it is back."""
        losses = RateLimitedLog(self._on_note)
        while True:
            try:
                feed = self.feed or self.open(self._source, self._opener)
                yield from self.observations(feed)
                raise SourceError(f"{feed.name} has ended.")
            except EdgeError as error:
                if not self.answered:
                    raise
                if not self.trouble:
                    losses(str(error))
                self.feed, self.trouble = None, str(error)
            self._connection.close()
            if self._source.where == "-":  # a pipe cannot be opened again
                return
            time.sleep(_RETRY_SECONDS)


class _Given(Feed):
    """A program's own pictures, as a recording."""

    def __init__(self, pictures: Iterable[Picture], fps: float, on_note: Note) -> None:
        if not 0.001 <= fps <= 1000:
            raise UsageError(f"fps is from 0.001 to 1000, not {fps:g}.")
        super().__init__(Source("The pictures"), ExitStack(), on_note)
        self._pictures, self._fps, self._frame, self._log = pictures, fps, -1, RateLimitedLog(on_note)

    def __iter__(self) -> Iterator[Capture]:
        for picture in self._pictures:
            self._frame += 1
            yield Capture(self._frame, self._frame / self._fps, picture)
        if self.broken > self._frame >= 0:
            raise self._error

    def refuse(self, error: PictureError) -> None:
        self.broken, self._error = self.broken + 1, error
        self._log(f"Skipped frame {self._frame:,}: {error}")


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
    kinds, part = on.split(",") if isinstance(on, str) else on, None if crop is None else Crop.of(crop)
    counting = None if line is None else Line.of(line)
    settings = Settings(k, part, threshold, steady, counting, kinds, min_confidence, route)
    with closing(Loop(gallery, settings, on_note)) as loop:
        if isinstance(source, str | os.PathLike):
            feed = loop.open(Source(source, **options))
        elif isinstance(source, bytes) or not isinstance(source, Iterable):
            raise UsageError(f"A source is a name or an iterable of pictures, not {type(source).__name__}.")
        elif others := options.keys() - {"fps"}:
            raise UsageError(f"{min(others)} is for a source that is named. Pictures take only fps.")
        else:
            feed = _Given(source, options.get("fps") or ASSUMED_FPS, on_note)
        yield from loop.observations(feed)
