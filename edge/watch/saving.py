"""The pictures that a watch writes: a snapshot for aiming the camera, and unknown frames to teach later."""

import io
import os
import shutil
import time

from PIL import Image, ImageDraw

from edge.errors import EdgeError, UsageError, WriteError
from edge.imaging.folders import free_name
from edge.imaging.frame import Crop
from edge.imaging.images import Picture, shrunk
from edge.sources.capture import Capture
from edge.sources.feed import Feed, Note
from edge.sources.selection import Views, frame_name
from edge.store.atomic import atomic_write
from edge.watch.log import RateLimitedLog
from edge.watch.loop import Observation

_LONGEST_SIDE = 1280
_MARK = "edge-vq snapshot"
_RESERVE = 64 << 20  # bytes of the disk left for the gallery and the system
_RETRY_SECONDS = 5


def _write(image: Image.Image, path: str, comment: str = "") -> None:
    jpeg = io.BytesIO()
    image.save(jpeg, "JPEG", quality=90, comment=comment)
    with atomic_write(path) as file:
        file.write(jpeg.getbuffer())


class Snapshot:
    """A JPEG of what the camera sees, with the crop drawn on it, replaced once a second."""

    def __init__(self, path: str, on_note: Note) -> None:
        if not path.lower().endswith((".jpg", ".jpeg")):
            raise UsageError(f"The snapshot's name must end in .jpg, and {path} does not.")
        if os.path.exists(path):
            with open(path, "rb") as file:
                if _MARK.encode() not in file.read(1024):
                    raise EdgeError(f"{path} exists and is not a snapshot, so it was left alone.")
        self._path, self._failures = path, RateLimitedLog(on_note)
        self._due: float | None = None

    def __call__(self, picture: Picture, crop: Crop | None) -> None:
        """Only the first raises if the file cannot be written: after that, the watch matters more."""
        first = self._due is None
        if self._due is not None and time.monotonic() < self._due:
            return
        image = shrunk(picture, _LONGEST_SIDE)
        if crop:
            box = crop.box(*image.size)
            inside, image = image.crop(box), image.point(lambda value: value // 2)
            ImageDraw.Draw(image).rectangle((box[0] - 3, box[1] - 3, box[2] + 2, box[3] + 2), fill="yellow")
            image.paste(inside, box)
        self._due = time.monotonic() + 1
        try:
            _write(image, self._path, _MARK)
        except (EdgeError, OSError) as error:
            if first:
                raise
            self._failures(str(error))


class UnknownFrames:
    """Picks the frames that show an unknown thing.

    Once the empty scene has been seen, things come and go before a fixed camera, and even a taught one is unknown
    while it is half in view. Then a visit gives one frame from near its middle, if it ends with nothing named.
    """

    _LINGERING = 16  # times `steady` frames, after which a thing is not just passing

    def __init__(self, steady: int) -> None:
        self._steady, self._fixed, self._named = steady, False, False
        self._in_a_row = self._in_visit = 0
        self._held: list[Observation] = []

    def see(self, observation: Observation) -> Observation | None:
        """Take the next frame. Returns it, or an earlier one, if that is worth saving."""
        if observation.result.empty:
            held = None if self._named or not self._held else self._held[0]
            self._fixed, self._named, self._in_a_row, self._in_visit, self._held = True, False, 0, 0, []
            return held
        if observation.result.known:
            self._named, self._in_a_row = self._named or observation.event is not None, 0
            return None
        self._in_a_row, self._in_visit = self._in_a_row + 1, self._in_visit + 1
        if self._in_a_row >= self._steady * (self._LINGERING if self._fixed else 1):
            return observation
        # Holding every frame would take too much memory. The last but one of these is 44 to 67% of the way through.
        if self._fixed and self._in_visit in (round(self._steady * 1.5**step) for step in range(7)):
            self._held = [*self._held[-1:], observation]
        return None


class Unknowns:
    """Saves frames of unknown things that differ from those it saved before, while the folder has under `most` files.

    The folder is counted each time, so that the cap holds over restarts and emptying the folder lifts it.
    """

    def __init__(self, folder: str, most: int, steady: int, feed: Feed, on_note: Note) -> None:
        os.makedirs(folder, exist_ok=True)
        if not os.access(folder, os.W_OK):
            raise EdgeError(f"Cannot write in {folder}: it is read-only.")
        self._folder, self._most, self._feed = folder, most, feed
        self._frames, self._views, self._on_note = UnknownFrames(steady), Views(), on_note
        self._due, self._obstacle = 0.0, ""

    def __call__(self, observation: Observation, crop: Crop | None) -> None:
        chosen = self._frames.see(observation)
        if chosen and time.monotonic() >= self._due:
            self._try_saving(chosen, crop)

    def _try_saving(self, observation: Observation, crop: Crop | None) -> None:
        try:
            obstacle = self._save(observation, crop)
        except WriteError as error:
            obstacle = f"{error.reason}."
        except OSError as error:
            obstacle = f"{error.strerror}."
        if obstacle and obstacle != self._obstacle:
            self._on_note(f"Unknown frames are not being saved in {self._folder}: {obstacle}")
        self._obstacle = obstacle
        # On a live source, someone walking by would otherwise fill the folder in seconds.
        self._due = time.monotonic() + (_RETRY_SECONDS if obstacle else 0.5 * self._feed.live)

    def _save(self, observation: Observation, crop: Crop | None) -> str:
        """Returns what stands in the way, if anything."""
        os.makedirs(self._folder, exist_ok=True)
        taken = set(os.listdir(self._folder))
        if len(taken) >= self._most:
            return f"it holds {self._most:,} files. Move some away, or raise --max-unknown."
        if shutil.disk_usage(self._folder).free < _RESERVE:
            return f"its disk has under {_RESERVE >> 20} MiB free."
        if self._views.keep_if_new(observation.picture, crop):
            name = frame_name(self._feed, Capture(observation.frame, observation.time, observation.picture))
            name = os.path.basename(name).removesuffix(".jpg").replace(":", "-")  # FAT and scp dislike colons
            image = shrunk(observation.picture, _LONGEST_SIDE)
            _write(image, os.path.join(self._folder, free_name(f"{name}.jpg", taken)))
        return ""
