"""Cutting MJPEG, y4m and raw YUV420 byte streams into frames.

Each parser gives a frame as soon as its last byte is in, gives a PictureError in the place of a broken one and
carries on, and holds about one frame in memory whatever it is fed.
"""

import math
import re
from collections.abc import Iterator
from typing import Any, Protocol

import numpy as np

from edge.arrays import Bytes
from edge.errors import PictureError
from edge.imaging import jpeg
from edge.imaging.frame import Frame, Size, Space
from edge.sources.capture import MAX_SIDE, SourceError

MAX_JPEG = 16 << 20
Y4M_START = b"YUV4MPEG2 "

_CHUNK = 1 << 16
_LINE = 1024  # the longest y4m header
_Y4M_LINE = re.compile(rb"FRAME[ \n]|YUV4MPEG2 ")
_CHROMA_STEPS = {"420": (2, 2), "422": (2, 1), "411": (4, 1), "444": (1, 1), "mono": None}


class Stream(Protocol):
    """An unbuffered binary stream: a read gives what has arrived, and 0 bytes only at the end."""

    def readinto(self, buffer: Any, /) -> int | None: ...


class Reader:
    """A stream, with the bytes that were read from it but not yet used."""

    def __init__(self, stream: Stream, name: str) -> None:
        self.name = name
        self.ahead = bytearray()
        self.rate: float | None = None
        """Frames a second, once the stream has said."""
        self._stream, self._chunk = stream, memoryview(bytearray(_CHUNK))

    def more(self, most: int = _CHUNK) -> bool:
        """Read further ahead. False at the end."""
        count = self._stream.readinto(self._chunk[:most]) or 0
        self.ahead += self._chunk[:count]
        return count > 0

    def has(self, count: int) -> bool:
        """Read until this many bytes are ahead. False if the stream ends first."""
        while len(self.ahead) < count:
            if not self.more():
                return False
        return True

    def move_to(self, target: memoryview) -> int:
        """Fill target with the next bytes, straight from the stream where possible. Returns how many came."""
        done = min(len(self.ahead), len(target))
        target[:done] = self.ahead[:done]
        del self.ahead[:done]
        while done < len(target) and (count := self._stream.readinto(target[done:])):
            done += count
        return done


def space_of(matrix: str, limited: bool) -> Space:
    if matrix == "bt709":
        return "bt709-limited" if limited else "bt709"
    return "bt601-limited" if limited else "ycbcr"


def _jpeg_length(reader: Reader) -> tuple[int, bool]:
    """Walk the JPEG that starts the reader: its length and True, or where to look for the next one and False.

    Segments are stepped over by their lengths, since an Exif preview has start and end markers of its own.
    """
    data = reader.ahead
    at = resume = 2
    while at <= MAX_JPEG and reader.has(at + 2) and data[at] == 0xFF:
        kind = data[at + 1]
        if kind == 0xD9:
            return at + 2, True
        if kind == 0xD8:
            return at, False
        resume = at + 1
        if kind == 0xFF:
            at += 1
            continue
        if kind < 0xC0 or not reader.has(at + 4):
            break
        length = data[at + 2] << 8 | data[at + 3]
        if length < 2 or (kind == 0xDA and length > 14):  # a scan's header lists at most four components
            break
        at += 2 + length
        if kind == 0xDA:
            while not (marker := jpeg.MARKER.search(data, at)):
                at = max(at, len(data) - 1)
                if at > MAX_JPEG or not reader.more():
                    return min(at, len(data)), False
            at = marker.start()
    return resume, False


def mjpeg(reader: Reader) -> Iterator[bytes | PictureError]:
    """Each JPEG's bytes. Whatever lies between them, such as HTTP's part headers, is passed over."""
    data, reported = reader.ahead, False
    while True:
        start = data.find(jpeg.START)
        if not reported and data.find(b"\xff\xd9", 0, len(data) if start < 0 else start) >= 0:
            reported = True
            yield PictureError("a JPEG has lost its start")
        if start < 0:
            del data[:-2]
            if reader.more():
                continue
            return
        del data[:start]
        length, whole = _jpeg_length(reader)
        if whole:
            yield bytes(data[:length])
        elif length > MAX_JPEG:
            yield PictureError(f"a JPEG is over {MAX_JPEG >> 20} MiB")
        else:
            yield PictureError("a JPEG is cut short or damaged")
        reported = not whole
        del data[:length]


def _y4m_header(reader: Reader, line: str, range_: str | None, matrix: str) -> tuple[Size, Size, Space]:
    """The rows and columns of luma and of chroma, of which a grey frame has none, and their space."""
    words = line.split()[1:]
    tags = {word[0]: word[1:] for word in words}
    width, height = (int(text) if text.isdecimal() else 0 for text in (tags.get("W", ""), tags.get("H", "")))
    if not (0 < width <= MAX_SIDE and 0 < height <= MAX_SIDE):
        raise SourceError(f"{reader.name} has no width and height from 1 to {MAX_SIDE} in its y4m header.")
    sampling = re.sub("(jpeg|mpeg2|paldv)$", "", tags.get("C", "420"))
    if sampling not in _CHROMA_STEPS:
        raise SourceError(f"{reader.name} holds {sampling[:20]} pixels. Write it with ffmpeg's -pix_fmt yuv420p.")
    if rate := re.fullmatch(r"([1-9]\d{0,9}):([1-9]\d{0,9})", tags.get("F", "")):
        reader.rate = int(rate[1]) / int(rate[2])
    steps = _CHROMA_STEPS[sampling]
    chroma = (-(-height // steps[1]), -(-width // steps[0])) if steps else (0, 0)
    limited = range_ == "limited" if range_ else "XCOLORRANGE=FULL" not in words
    return (height, width), chroma, space_of(matrix, limited)


def y4m(
    reader: Reader, range_: str | None = None, matrix: str = "bt601", intact: bool = False
) -> Iterator[Frame | PictureError]:
    """Each frame of 8-bit y4m, which is limited range unless its header or range_ says otherwise.

    intact: no bytes can have been lost on the way, so the pixels need not be searched for the next frame's start.
    """
    data, layout, lost = reader.ahead, None, False
    if reader.has(len(Y4M_START)) and not data.startswith(Y4M_START):
        raise SourceError(f"{reader.name} does not start as y4m does. Check --format.")
    while True:
        found = _Y4M_LINE.search(data)
        junk = found.start() if found else max(0, len(data) - len(Y4M_START))
        del data[:junk]
        end = data.find(b"\n", 0, _LINE) if found else -1
        lost = lost or junk > 0
        if end < 0:
            if len(data) >= _LINE:
                del data[:1]
                lost = True
            elif not reader.more(_CHUNK if lost else _LINE):
                break
            continue
        if lost:
            lost = False
            yield PictureError("a y4m frame has lost its start")
        line = data[:end].decode("ascii", "replace")
        del data[: end + 1]
        if layout is None or not line.startswith("FRAME"):
            layout = _y4m_header(reader, line, range_, matrix)
            continue
        luma, chroma, space = layout
        pixels = bytearray(math.prod(luma) + 2 * math.prod(chroma))
        count = reader.move_to(memoryview(pixels))
        # A frame that has lost bytes runs into the next. Looking past its end instead would delay every frame.
        following = -1 if intact else pixels.find(b"FRAME\n", 0, count)
        if following >= 0:
            data[:0] = pixels[following:count]
        if following >= 0 or count < len(pixels):
            yield PictureError("a y4m frame is cut short")
            continue
        y = np.ndarray(luma, np.uint8, pixels)
        uv = np.ndarray((2, *chroma), np.uint8, pixels, y.size) if any(chroma) else np.full((2, 1, 1), 128, np.uint8)
        yield Frame((y, uv[0], uv[1]), space)
    if lost or data:
        yield PictureError("a y4m frame is cut short")


def _check_pitch(name: str, data: Bytes, width: int, height: int) -> None:
    """Refuse a frame whose rows line up far better with rpicam-vid's padding than without."""

    def roughness(pitch: int) -> float:
        rows = data[: min(height, data.size // pitch) * pitch].reshape(-1, pitch)[:, :width:4]
        return float(np.abs(np.diff(rows.astype(np.int16), axis=0)).mean())

    pitches = [padded for step in (32, 64, 128) if (padded := -(-width // step) * step) != width]
    if pitches and min(width, height) >= 64:
        best = min(pitches, key=roughness)
        if 2 * roughness(best) < roughness(width):
            raise SourceError(f"The rows of {name} seem to be padded to {best} bytes. Add --row-bytes {best}.")


def yuv420(
    reader: Reader, size: Size, row_bytes: int | None = None, space: Space = "ycbcr"
) -> Iterator[Frame | PictureError]:
    """Each frame of headerless planar YUV420."""
    width, height = size
    pitch = row_bytes or width
    length = pitch * height + 2 * ((pitch + 1) // 2) * ((height + 1) // 2)
    unsure = row_bytes is None
    while count := reader.move_to((data := np.empty(length, np.uint8)).data):
        if count < length:
            yield PictureError(f"the last has {count:,} of {length:,} bytes; check --size and --row-bytes")
            return
        if unsure:
            unsure = False
            _check_pitch(reader.name, data, width, height)
        yield Frame.from_yuv420(data, width, height, pitch, space)
