"""Opening each format with Pillow, and what decoding each will cost."""

import ctypes
import importlib
import re
import warnings
from _thread import allocate_lock
from collections.abc import Callable
from functools import cache
from typing import IO

from PIL import Image

from edge.errors import install_line

# A file's first bytes choose the one plug-in that sees it. Its ending says nothing that can be trusted.
_PLUG_INS = {
    rb"\xff\xd8\xff": "PIL.JpegImagePlugin.JpegImageFile",
    rb"\x89PNG": "PIL.PngImagePlugin.PngImageFile",
    rb"GIF8[79]a": "PIL.GifImagePlugin.GifImageFile",
    rb"RIFF....WEBP": "PIL.WebPImagePlugin.WebPImageFile",
    rb"II[*+]\0|MM\0[*+]": "PIL.TiffImagePlugin.TiffImageFile",
    rb"BM....\0\0": "PIL.BmpImagePlugin.BmpImageFile",
    rb"P[1-6]\s": "PIL.PpmImagePlugin.PpmImageFile",
    rb"....ftyp(....){0,6}avi[fs]": "PIL.AvifImagePlugin.AvifImageFile",
    rb"....ftyp(he[iv][cxms]|m[is]f1)": "pillow_heif.HeifImageFile",
}
_JPEG_XL = (b"\xff\x0a", b"\0\0\0\x0cJXL ")

# Bytes a pixel at the peak, for the decoders that keep copies of their own. Measured, and rounded up.
_PEAK_BYTES = {"WEBP": 17, "AVIF": 14, "HEIF": 9}


class Unreadable(Exception):
    """Why a picture is refused. The text is a sentence without its subject; the reader adds the file's name."""


def plug_in(start: bytes) -> Callable[[IO[bytes]], Image.Image]:
    """What opens a file that starts with these bytes, of which 40 are enough, without decoding it."""
    path = next((path for magic, path in _PLUG_INS.items() if re.match(magic, start, re.DOTALL)), None)
    if start.startswith(_JPEG_XL):
        raise Unreadable("is JPEG XL, which is not supported. Convert it to JPEG, for instance with djxl.")
    if path is None:
        raise Unreadable("is not a picture in a known format." if start else "is empty.")
    module, _, name = path.rpartition(".")
    if name == "TiffImageFile":
        silence_tiff()
    if name in ("AvifImageFile", "HeifImageFile"):
        try:
            importlib.import_module("PIL._avif" if name == "AvifImageFile" else module)
        except ImportError:
            kind = "AVIF" if name == "AvifImageFile" else "HEIC"
            raise Unreadable(f"is {kind}, which needs the heif extra. {install_line('heif')}") from None
    return getattr(importlib.import_module(module), name)


def decoding_bytes(image: Image.Image, length: int) -> int:
    """The memory that decoding an opened image takes. length: the bytes of its file."""
    width, height = image.size
    depth = 1 if image.mode in ("1", "L", "P") else 2 if image.mode.startswith("I;16") else 4
    if image.format == "TIFF":
        return _tiff_bytes(image, depth, length)
    if image.format in _PEAK_BYTES:
        deep = 4 if image.info.get("bit_depth", 8) > 8 else 0
        return width * height * (_PEAK_BYTES[image.format] + deep) + 2 * length
    # Pillow keeps a pointer to each row, and a decoder two rows of up to 8 bytes a pixel.
    return width * height * depth + 8 * height + 16 * width


def _tiff_bytes(image: Image.Image, depth: int, length: int) -> int:
    tags = image.tag_v2  # type: ignore[attr-defined]
    width, height = tags[256], tags[257]
    copies = 1 if tags.get(274, 1) == 1 else 2  # Pillow turns the picture upright as it loads it
    strip = tags.get(322, width) * tags.get(323, min(tags.get(278, height), height))
    stored = max(depth, sum(tags.get(258, (1,))) // 8)
    return (width * depth + 8) * height * copies + (0 if tags.get(259, 1) == 1 else strip * stored + length)


@cache
def silence_tiff() -> None:
    """From the first TIFF on, keep its readers' logs off stderr: 20 bad bytes in a page print over 200 lines."""
    import logging  # a JPEG's search starts sooner without it

    logging.getLogger("PIL.TiffImagePlugin").addHandler(logging.NullHandler())
    library = ctypes.CDLL(importlib.import_module("PIL._imaging").__file__)
    if set_handler := getattr(library, "TIFFSetErrorHandler", None):
        set_handler(None)


class _Quiet:
    """Hides Pillow's warnings. The filters are the process's, so threads share one change."""

    def __init__(self) -> None:
        self._lock, self._readers = allocate_lock(), 0

    def __enter__(self) -> None:
        with self._lock:
            self._readers += 1
            if self._readers == 1:
                self._filters = warnings.catch_warnings()
                self._filters.__enter__()
                warnings.filterwarnings("ignore", module=r"PIL\.|pillow_heif\.")

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._readers -= 1
            if not self._readers:
                self._filters.__exit__(None, None, None)


quietly = _Quiet()
