"""The picture that an inspection gallery keeps of a part.

It is the usual small JPEG, with the exact pixels that inspection compares in a segment of its own. Learning from the
JPEG's pixels would learn its artefacts, and storing them beside the model would leave them in a shared gallery.
"""

import zlib

import numpy as np

from edge.arrays import Bytes
from edge.engine.inspection import PART_BYTES
from edge.errors import GalleryError

_APP11, _MARK = b"\xff\xeb", b"edge-vq part\0"


def _second_segment(jpeg: bytes) -> int:
    """JFIF's own segment must stay the first."""
    return 4 + int.from_bytes(jpeg[4:6], "big")


def with_part(jpeg: bytes, part: Bytes) -> bytes:
    at, body = _second_segment(jpeg), _MARK + zlib.compress(part.data, 1)
    return jpeg[:at] + _APP11 + (len(body) + 2).to_bytes(2, "big") + body + jpeg[at:]


def part_in(jpeg: bytes, name: str) -> Bytes:
    """name: its entry's, for the error."""
    segment = jpeg[_second_segment(jpeg) :]
    try:
        pixels = zlib.decompressobj().decompress(segment[4 + len(_MARK) :], PART_BYTES)
    except zlib.error:
        pixels = b""
    if not segment.startswith(_MARK, 4) or len(pixels) != PART_BYTES:
        raise GalleryError(f"The picture of {name} holds no part. Remove that entry, and teach it again.")
    return np.frombuffer(pixels, np.uint8)
