"""What every source is asked for, and what it gives."""

import math
import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from edge.errors import EdgeError, PictureError, UsageError
from edge.imaging.frame import Size
from edge.imaging.images import Picture

FORMATS = ("mjpeg", "y4m", "yuv420")
RANGES = ("full", "limited")
MATRICES = ("bt601", "bt709")
MAINS_HZ = (50, 60)
MAX_SIDE = 8192
MAX_SECONDS = 86_400

Pictures = Iterator[Picture | PictureError]
"""A source's pictures, with an error in the place of each broken one."""


_VIDEO_ENDINGS = (
    *(".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".wmv", ".flv", ".3gp", ".ogv"),
    *(".mpg", ".mpeg", ".ts", ".mts", ".m2ts", ".h264", ".h265", ".mjpeg", ".mjpg", ".y4m"),
)


def is_video(path: str | os.PathLike[str]) -> bool:
    """Whether a file that is given among pictures is a video."""
    return os.fspath(path).lower().endswith(_VIDEO_ENDINGS) and os.path.isfile(path)


class SourceError(EdgeError):
    """A camera, video or stream cannot be opened, or gives no more frames though it should."""


class Stalled(SourceError):
    def __init__(self, name: str, timeout: float) -> None:
        super().__init__(f"{name} gave no frame for {timeout:g} s. Check it, or allow longer with --timeout.")


class Capture(NamedTuple):
    """One frame. A JPEG is decoded only if someone wants it."""

    frame: int
    """Its position in the source, from 0."""
    time: float
    """Seconds into a recording, or Unix time for a live source."""
    picture: Picture


class Exposure(NamedTuple):
    """Settings that hold a Raspberry Pi camera's brightness and colour still."""

    microseconds: float
    gain: float
    red: float
    blue: float


class CameraSettings(NamedTuple):
    """What a Raspberry Pi camera holds still. Whatever is None, it finds by itself.

    focus: the lens's position in dioptres, which is 1 over the distance in metres.
    flicker: the mains frequency in Hz, whose bands automatic exposure avoids.
    """

    exposure: Exposure | None = None
    focus: float | None = None
    flicker: int | None = None


@dataclass(frozen=True)
class Source:
    """Where frames come from and how to read them. Each field is the option of `edge-query watch` so named."""

    where: str | os.PathLike[str]
    format: str | None = None
    size: Size | None = None
    row_bytes: int | None = None
    range: str | None = None
    matrix: str = "bt601"
    every_frame: bool = False
    fps: float | None = None
    timeout: float = 10
    lock_exposure: bool = False
    exposure: Exposure | None = None
    focus: float | None = None
    flicker: int | None = None
    auto_exposure: bool = False

    @property
    def camera_settings(self) -> CameraSettings:
        return CameraSettings(self.exposure and Exposure(*self.exposure), self.focus, self.flicker)

    def __post_init__(self) -> None:
        for option, choices in ("format", FORMATS), ("range", RANGES), ("matrix", MATRICES):
            if (value := getattr(self, option)) not in (None, *choices):
                raise UsageError(f"--{option} is one of {', '.join(choices)}, not {value!r}.")
        if self.size and not all(2 <= side <= MAX_SIDE for side in self.size):
            raise UsageError(f"Each side of --size is from 2 to {MAX_SIDE}, not {self.size[0]}x{self.size[1]}.")
        if (self.format == "yuv420" or self.row_bytes is not None) and not self.size:
            raise UsageError("Raw YUV420 does not say how large its frames are. Add --size, such as 640x480.")
        if self.size and self.row_bytes is not None and not self.size[0] <= self.row_bytes <= MAX_SIDE:
            raise UsageError(f"--row-bytes is from the width, {self.size[0]}, to {MAX_SIDE}, not {self.row_bytes}.")
        if not 0 < self.timeout <= MAX_SECONDS:
            raise UsageError(f"--timeout is above 0 and at most {MAX_SECONDS:,} seconds, not {self.timeout:g}.")
        if self.fps is not None and not 0.001 <= self.fps <= 1000:
            raise UsageError(f"--fps is from 0.001 to 1000, not {self.fps:g}.")
        if self.fps and self.every_frame:
            raise UsageError("--fps leaves frames out and --every-frame does not. Choose one.")
        if self.exposure and not all(0 < value < math.inf for value in self.exposure):
            raise UsageError("Each number in --exposure is above 0.")
        if bool(self.exposure) + self.lock_exposure + self.auto_exposure > 1:
            raise UsageError("--lock-exposure, --exposure and --auto-exposure each decide the exposure. Choose one.")
        if self.focus is not None and not 0 <= self.focus < math.inf:
            raise UsageError(f"--focus is in dioptres: 0 for far away, 4 for a quarter of a metre, not {self.focus:g}.")
        if self.flicker not in (None, *MAINS_HZ):
            raise UsageError(f"--flicker is the mains frequency, 50 or 60, not {self.flicker!r}.")
