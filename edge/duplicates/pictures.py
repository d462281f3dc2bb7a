"""A picture as it is compared: its planes, its transparency, and what lies inside its borders."""

import hashlib
import io
import math
import os
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps

from edge.arrays import Bytes
from edge.errors import PictureError, explained
from edge.imaging import formats
from edge.imaging.frame import Size
from edge.imaging.images import read_frame

File = str | os.PathLike[str] | bytes
"""A picture's path, or its file's bytes."""

_PLAIN = 14  # grey levels by which a border may vary, which covers most of JPEG's ringing
_GREY = 4  # the most chroma in a black-and-white picture
_LIGHT = 192  # the mean luma over which a drawing on transparency is laid on black
_SCREEN = 1.7  # the least height of a phone's screen over its width
_BARS = 0.12  # the share of a phone's screen, at the top and at the bottom, that status and tool bars may take


class Box(NamedTuple):
    """In pixels, whose edges are whole numbers."""

    left: float
    top: float
    right: float
    bottom: float

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def area(self) -> float:
        return self.width * self.height

    def beyond(self, other: "Box") -> float:
        """The farthest that this box reaches out of the other."""
        return max(other.left - self.left, other.top - self.top, self.right - other.right, self.bottom - other.bottom)

    def apart(self, other: "Box") -> float:
        """The largest distance between like edges."""
        return max(self.beyond(other), other.beyond(self))


@dataclass(frozen=True)
class Planes:
    """Planes of one size, in mode L.

    opacity: None for an opaque picture.
    size: that of the upright picture in its file, which may be larger than the planes.
    has_more: whether the file holds further pages or frames, which are not read.
    """

    luma: Image.Image
    chroma: tuple[Image.Image, ...]
    opacity: Image.Image | None
    size: Size
    has_more: bool

    @property
    def whole(self) -> Box:
        return Box(0, 0, *self.luma.size)

    @cached_property
    def in_colour(self) -> bool:
        return any(np.abs(np.asarray(plane.reduce(2), np.int16) - 128).max() > _GREY for plane in self.chroma)

    @cached_property
    def on_screen(self) -> Box | None:
        """In a phone's screenshot, the picture that fills its width, with a plain band between it and each bar."""
        width, height = self.luma.size
        if height < _SCREEN * width:
            return None
        bar = int(_BARS * height)
        between = np.asarray(self.luma)[bar : height - bar]
        above, below = _margins(between)
        fills = np.abs(between[:, [0, -1]].astype(np.int16) - between[0, 0]).max() > _PLAIN
        return Box(0, bar + above, width, height - bar - below) if above and below and fills else None

    @cached_property
    def content(self) -> Box:
        """What is left without a plain border, or without the rest of a phone's screen."""
        return self.on_screen or trimmed(np.asarray(self.luma), self.whole)

    def turned(self, turn: Image.Transpose | None) -> "Planes":
        if turn is None:
            return self
        luma, *chroma = (plane.transpose(turn) for plane in (self.luma, *self.chroma))
        return replace(self, luma=luma, chroma=tuple(chroma), opacity=self.opacity and self.opacity.transpose(turn))


def resampled(plane: Image.Image, box: Box, size: Size) -> Image.Image:
    """A box of a plane at another size. It is cut out first, or a border beside it would bleed in."""
    left, top, right, bottom = math.floor(box.left), math.floor(box.top), math.ceil(box.right), math.ceil(box.bottom)
    within = box.left - left, box.top - top, box.right - left, box.bottom - top
    return plane.crop((left, top, right, bottom)).resize(size, Image.Resampling.BICUBIC, within, reducing_gap=2)


def trimmed(luma: Bytes, box: Box) -> Box:
    """The box without the lines, at each side, that are plain and like its outermost. A plain box stays whole."""
    left, top, right, bottom = map(int, box)
    above, below = _margins(luma[top:bottom, left:right])
    before, after = _margins(luma[top + above : bottom - below, left:right].T)
    return Box(left + before, top + above, right - after, bottom - below)


def _margins(lines: Bytes) -> tuple[int, int]:
    low, high = lines.min(1).astype(np.int16), lines.max(1).astype(np.int16)

    def plain(step: int) -> int:
        ground = (low[::step][0] + high[::step][0]) // 2
        return int(np.argmax(np.maximum(high - ground, ground - low)[::step] > _PLAIN))

    first, last = plain(1), plain(-1)
    return (first, last) if first + last < len(lines) else (0, 0)


def read_planes(file: File, side: int) -> Planes:
    """A picture with at most the pixels of a square of this side."""
    frame = read_frame(file, side // 2)
    scale = min(1, side / math.sqrt(frame.size[0] * frame.size[1]))
    size = max(1, round(frame.size[0] * scale)), max(1, round(frame.size[1] * scale))
    luma, *chroma = frame.thumbnail(size)
    stored, opacity, has_more = _beside_the_frame(file, size)
    if opacity is not None:
        luma = _visible(luma, np.asarray(opacity))
    short, long = sorted(stored or frame.size)
    upright = (long, short) if frame.size[0] > frame.size[1] else (short, long)
    return Planes(Image.fromarray(luma), tuple(map(Image.fromarray, chroma)), opacity, upright, has_more)


def _beside_the_frame(file: File, size: Size) -> tuple[Size | None, Image.Image | None, bool]:
    """What a frame leaves out: the stored size, the opacity at the given size, and whether more pages follow."""
    try:
        with _opened(file) as stream, formats.quietly, Image.open(stream) as image:
            # The further pictures in a camera's JPEG are previews and depth maps.
            has_more = image.format != "MPO" and getattr(image, "is_animated", False)
            if image.mode not in ("RGBA", "LA", "PA") and "transparency" not in image.info:
                return image.size, None, has_more
            opacity = (image if "A" in image.getbands() else image.convert("RGBA")).getchannel("A")
            opacity = ImageOps.exif_transpose(opacity) or opacity
            is_opaque = opacity.getextrema() == (255, 255)
            return image.size, None if is_opaque else opacity.resize(size, Image.Resampling.BOX), has_more
    except (OSError, ValueError, Image.DecompressionBombError):  # `read_frame` reads more than Pillow opens
        return None, None, False


def _visible(on_white: Bytes, opacity: Bytes) -> Bytes:
    """The luma of a drawing, on black if it is too light to show on white."""
    on_black = np.maximum(on_white, 255 - opacity) - (255 - opacity)
    is_light = 255 * int(on_black.sum(dtype=np.int64)) > _LIGHT * int(opacity.sum(dtype=np.int64))
    return on_black if is_light else on_white


def digest_of(file: File) -> tuple[bytes, int]:
    """A hash of a file's bytes, and their count."""
    name = "A picture" if isinstance(file, bytes) else file
    with explained(PictureError, f"{name} cannot be read"), _opened(file) as stream:
        return hashlib.file_digest(stream, "sha256").digest(), stream.seek(0, os.SEEK_END)


def _opened(file: File) -> io.BytesIO | io.BufferedReader:
    return io.BytesIO(file) if isinstance(file, bytes) else open(file, "rb")
