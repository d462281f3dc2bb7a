"""The pictures that a watch writes: a snapshot for aiming the camera, and unknown things to teach later."""

import os
import shutil
import time
from concurrent.futures import Future, ThreadPoolExecutor

from edge.errors import EdgeError, Note, WriteError
from edge.imaging.drawing import annotated
from edge.imaging.folders import free_name
from edge.imaging.images import read_frame, shrunk, to_image
from edge.imaging.kept import comment_of, jpeg_of
from edge.results import Thing
from edge.sources.capture import Capture
from edge.sources.feed import Feed
from edge.sources.selection import Views, frame_name
from edge.store.atomic import atomic_write, check_own
from edge.watch.log import RateLimitedLog
from edge.watch.observation import Observation
from edge.watch.views import BestViews, View

_LONGEST_SIDE = 1280
_MARK = "edge-vq snapshot"
_RESERVE = 64 << 20  # bytes of the disk left for the gallery and the system
_RETRY_SECONDS = 5


def _write(jpeg: bytes, path: str, gallery: str | None, durable: bool = True) -> None:
    """Nobody can read the picture who cannot read the gallery. With the gallery gone, that raises WriteError."""
    with atomic_write(path, [gallery] if gallery else [], durable) as file:
        file.write(jpeg)


class Snapshot:
    """An output that keeps a JPEG of what the camera sees, with all that was found drawn on it.

    It is replaced once a second, by a thread, and at `close`.
    """

    def __init__(self, path: str, on_note: Note, gallery: str | None = None) -> None:
        check_own(path, "snapshot", (".jpg", ".jpeg"), _MARK)
        self._path, self._gallery, self._failures = path, gallery, RateLimitedLog(on_note)
        self._writer = ThreadPoolExecutor(1, "edge-snapshot")
        self._writing: Future[None] | None = None
        self._unwritten: Observation | None = None
        self._due: float | None = None

    def __call__(self, observation: Observation) -> None:
        """Only the first raises if the file cannot be written: after that, the watch matters more."""
        if self._due is None:
            self._draw(observation)
        elif time.monotonic() < self._due or (self._writing and not self._writing.done()):
            self._unwritten = observation
            return
        else:
            self._writing = self._writer.submit(self._try_drawing, observation)
        self._due, self._unwritten = time.monotonic() + 1, None

    def close(self) -> None:
        self._writer.shutdown()
        if self._unwritten:
            self._try_drawing(self._unwritten)

    def _draw(self, seen: Observation) -> None:
        image = annotated(shrunk(seen.picture, _LONGEST_SIDE), seen.things, seen.line, seen.crop, seen.result)
        jpeg = jpeg_of(image, 90, comment=_MARK.encode())
        _write(jpeg, self._path, self._gallery, durable=False)  # a sync every second would wear an SD card

    def _try_drawing(self, observation: Observation) -> None:
        try:
            self._draw(observation)
        except (EdgeError, OSError) as error:
            self._failures(str(error))


class Unknowns:
    """An output that saves the best view of each unknown or rejected track, up to `most` files.

    The whole picture is one track however much it changes, so each unknown view of it that is new is saved.
    The folder is counted each time, so that the cap holds over restarts and emptying the folder lifts it.
    """

    def __init__(self, folder: str, most: int, feed: Feed, on_note: Note, gallery: str | None) -> None:
        os.makedirs(folder, exist_ok=True)
        if not os.access(folder, os.W_OK):
            raise EdgeError(f"Cannot write in {folder}: it is read-only.")
        self._folder, self._most, self._feed, self._on_note = folder, most, feed, on_note
        self._best, self._distinct = BestViews(self._take), Views()
        self._gallery, self._due, self._obstacle = gallery, 0.0, ""

    def __call__(self, observation: Observation) -> None:
        result, tracks = observation.result, observation.tracks
        if result.objects or not tracks:
            self._best(observation)
        elif (result.defects or not (result.known or tracks[0].known)) and time.monotonic() >= self._due:
            self._try_saving(observation, None)
            # On a live source, someone walking by would otherwise fill the folder in seconds.
            self._due = time.monotonic() + (_RETRY_SECONDS if self._obstacle else 0.5 * self._feed.live)

    def close(self) -> None:
        self._best.close()

    def _take(self, view: View) -> None:
        if not view.thing.known or (view.thing.defects and view.thing.label == "defect"):
            self._try_saving(view.observation, view.thing)

    def _try_saving(self, observation: Observation, thing: Thing | None) -> None:
        try:
            obstacle = self._save(observation, thing)
        except WriteError as error:
            obstacle = f"{error.reason}."
        except OSError as error:
            obstacle = f"{error.strerror}."
        if obstacle and obstacle != self._obstacle:
            self._on_note(f"Unknown frames are not being saved in {self._folder}: {obstacle}")
        self._obstacle = obstacle

    def _save(self, observation: Observation, thing: Thing | None) -> str:
        """Returns what stands in the way, if anything."""
        os.makedirs(self._folder, exist_ok=True)
        taken = set(os.listdir(self._folder))
        if len(taken) >= self._most:
            return f"it holds {self._most:,} files. Move some away, or raise --max-unknown."
        if shutil.disk_usage(self._folder).free < _RESERVE:
            return f"its disk has under {_RESERVE >> 20} MiB free."
        if thing or self._distinct.keep_if_new(observation.picture, observation.crop):
            name = frame_name(self._feed, Capture(observation.frame, observation.time, observation.picture))
            name = os.path.basename(name).removesuffix(".jpg").replace(":", "-")  # FAT and scp dislike colons
            if thing and len(observation.result.objects) > 1:
                name += "_at_{:.2f},{:.2f}".format(*thing.centre)
            # The comment tells `add` which part of the view this is, and which thing in it to teach.
            crop, point = observation.crop, thing and observation.point_on(thing)
            image = to_image(read_frame(observation.picture, _LONGEST_SIDE, crop).cropped(crop), _LONGEST_SIDE, "YCbCr")
            path = os.path.join(self._folder, free_name(f"{name}.jpg", taken))
            _write(jpeg_of(image, 90, comment=comment_of(crop, point)), path, self._gallery)
        return ""
