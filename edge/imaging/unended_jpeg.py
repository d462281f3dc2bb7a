"""JPEGs that hold all their pixels but no end marker, as some phones write panoramas."""

import io
import re

from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile

_END = b"\xff\xd9"
_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")  # within a scan, FF comes only before 00, a restart or FF
# Bytes that decode as something, before and after each of the eight restart markers.
_JUNK = b"".join(bytes(range(1, 255)) + bytes([0xFF, restart]) for restart in [*range(0xD0, 0xD8)] * 2)


def _small(data: bytes) -> bytes:
    image: Image.Image = JpegImageFile(io.BytesIO(data))
    image.draft(None, (1, 1))
    return image.tobytes()


def with_end_marker(data: bytes) -> bytes | None:
    """The JPEG, ended after its one scan. None if it has several scans, or if it is cut short.

    A decoder pads a scan that is cut short without a word. But only a whole one gives the same pixels whatever
    bytes come after it. They are compared at an eighth of the size, which can miss a cut in the last two blocks.
    """
    file = io.BytesIO(data)
    header, start = JpegImageFile(file), file.tell()
    scans_every_channel = data.endswith(b"\xff\xda", 0, start - 6 - 2 * len(header.layer))
    if header.info.get("progressive") or not scans_every_channel:
        return None
    marker = _MARKER.search(data, start)
    scan = data[: marker.start()] if marker else data.rstrip(b"\xff")
    return scan + _END if _small(scan + _END) == _small(scan + _JUNK + _END) else None
