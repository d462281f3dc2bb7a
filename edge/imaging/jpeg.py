"""A JPEG's header, and its samples as they are stored.

Pillow decodes them. Its plug-in is not asked for the header, since that would add about a twentieth to the search of a
VGA picture, and its imports as much to a cold one.
"""

import re
import struct
from typing import NamedTuple

import numpy as np
from PIL import Image

from edge.arrays import Bytes
from edge.imaging.frame import Size

START, _END = b"\xff\xd8\xff", b"\xff\xd9"
MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")
"""One that starts a segment. Within a scan, FF comes only before 00, a restart or FF."""

_SCAN, _COMMENT, _APP1, _APP2, _APP14 = 0xDA, 0xFE, 0xE1, 0xE2, 0xEE
_FRAMES = {*range(0xC0, 0xD0)} - {0xC4, 0xC8, 0xCC}
_SEQUENTIAL, _PROGRESSIVE = (0xC0, 0xC1, 0xC9), (0xC2, 0xCA)
_EXIF, _XMP, _PROFILE = b"Exif\0\0", b"http://ns.adobe.com/xap/1.0/\0", b"ICC_PROFILE\0"
# Bytes that decode as something, before and after each of the eight restart markers.
_JUNK = b"".join(bytes(range(1, 255)) + bytes([0xFF, restart]) for restart in [*range(0xD0, 0xD8)] * 2)


class Header(NamedTuple):
    """channels: a name, the sampling and a table's number for each. scan: where the first one's data starts.

    segments: the contents of each, by its marker.
    """

    size: Size
    channels: bytes
    is_progressive: bool
    scan: int
    segments: dict[int, list[bytes]]

    def _starting(self, marker: int, start: bytes) -> list[bytes]:
        return [segment[len(start) :] for segment in self.segments.get(marker, ()) if segment.startswith(start)]

    @property
    def holds_ycbcr(self) -> bool:
        """A few JPEGs store RGB, and say so by Adobe's marker or their channels' names."""
        adobe = self._starting(_APP14, b"Adobe")
        return len(self.channels) == 9 and self.channels[::3] != b"RGB" and not (adobe and adobe[-1][6:7] == b"\0")

    @property
    def metadata(self) -> dict[str, bytes]:
        """Its EXIF and XMP, as a Pillow image's `info` has them."""
        exif, xmp = self._starting(_APP1, _EXIF), self._starting(_APP1, _XMP)
        return ({"exif": _EXIF + b"".join(exif)} if exif else {}) | ({"xmp": xmp[-1]} if xmp else {})

    @property
    def profile(self) -> bytes:
        """Each piece of an ICC profile starts with its number and their count."""
        pieces = sorted(self._starting(_APP2, _PROFILE))
        return b"".join(piece[2:] for piece in pieces) if pieces and pieces[0][1:2] == bytes([len(pieces)]) else b""

    @property
    def comment(self) -> bytes:
        return self.segments.get(_COMMENT, [b""])[-1]

    @property
    def coefficient_bytes(self) -> int:
        """What a progressive JPEG holds in memory, however small it is decoded."""
        samples = [(sampling >> 4) * (sampling & 15) for sampling in self.channels[1::3] if self.is_progressive]
        return 2 * self.size[0] * self.size[1] * sum(samples) // max([*samples, 1])

    def size_at(self, reduction: int) -> Size:
        return -(-self.size[0] // reduction), -(-self.size[1] // reduction)


def header_of(data: bytes) -> Header:
    """It refuses whatever the decoder might read differently, since that trusts the size which it is given."""
    segments: dict[int, list[bytes]] = {}
    end = 2
    while _SCAN not in segments:
        if not (found := MARKER.search(data, end)):
            raise EOFError
        at, kind = found.end(), found[0][1]
        if kind < 0xC0 or kind in (0xD8, 0xD9):
            raise ValueError("it is damaged")
        if (end := at + max(int.from_bytes(data[at : at + 2]), 2)) > len(data):
            raise EOFError
        segments.setdefault(kind, []).append(data[at + 2 : end])
    frames = [(kind, frame) for kind in _FRAMES & segments.keys() for frame in segments[kind]]
    if len(frames) != 1 or len(frames[0][1]) not in (9, 15, 18):
        raise ValueError("it is damaged")
    ((kind, frame),) = frames
    bits, height, width = struct.unpack_from(">BHH", frame)
    if bits != 8 or kind not in (*_SEQUENTIAL, *_PROGRESSIVE):
        raise ValueError("it is a lossless or 12-bit JPEG")
    if not (width and height):
        raise ValueError("it has no pixels")
    return Header((width, height), frame[6:], kind in _PROGRESSIVE, end, segments)


def stored_samples(data: bytes, header: Header, reduction: int) -> Bytes:
    """(rows, columns, channels), decoded straight into an array. reduction: 1, 2, 4 or 8.

    Pillow's own way to an array copies the pixels twice, and the fresh pages for that cost half as much as decoding.
    Asked for a raw mode that JPEG lacks, its decoder converts nothing, and starts each row with the stored samples.
    """
    (width, height), count = header.size_at(reduction), len(header.channels) // 3
    rows = np.empty((height, 4 * width), np.uint8)
    image = Image.frombuffer("RGBA", (width, height), rows, "raw", "RGBA", 0, 1)
    image.readonly = 0  # or a write would go to a copy
    try:
        image.frombytes(data, "jpeg", "RGBA", "", reduction, 0)
    except ValueError as error:
        raise OSError("it is truncated" if "not enough" in str(error) else "it is damaged") from error
    return rows[:, : count * width].reshape(height, width, count)


def with_end_marker(data: bytes, header: Header) -> bytes | None:
    """The JPEG, ended after its one scan, as some phones' panoramas are not. None if it has several, or is cut short.

    A decoder pads a scan that is cut short without a word. But only a whole one gives the same pixels whatever
    bytes come after it. They are compared at an eighth of the size, which can miss a cut in the last two blocks.
    """
    if header.is_progressive or header.segments[_SCAN][0][:1] != bytes([len(header.channels) // 3]):
        return None
    marker = MARKER.search(data, header.scan)
    scan = data[: marker.start()] if marker else data.rstrip(b"\xff")
    ended, padded = (stored_samples(scan + more + _END, header, 8) for more in (b"", _JUNK))
    return scan + _END if np.array_equal(ended, padded) else None
