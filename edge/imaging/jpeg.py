"""Decoding a JPEG at reduced size, straight to YCbCr.

The markers are read here and the pixels by Pillow's decoder. Pillow's own plug-in would do both, but importing
it adds a tenth to the time of a cold search, and it does not tell which files need every coefficient in memory.
"""

import re
import struct
from typing import NamedTuple

import numpy as np
from PIL import Image

from edge.arrays import Bytes

MAGIC = b"\xff\xd8\xff"

_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd8\xff]")  # those with a length, and the end of the image
_FRAMES = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_SEQUENTIAL, _PROGRESSIVE = (0xC0, 0xC1, 0xC9), (0xC2, 0xCA)
_SCAN, _END, _EXIF, _PROFILE, _ADOBE = 0xDA, 0xD9, 0xE1, 0xE2, 0xEE


class Header(NamedTuple):
    """What the markers before the first scan say.

    mode: the Pillow mode that the samples are stored in.
    buffered: the bytes of coefficients that a file of several scans holds, however small it is decoded.
    """

    size: tuple[int, int]
    mode: str
    buffered: int
    exif: bytes
    profile: bytes


def read_header(data: bytes) -> Header:
    """Raises EOFError if the data ends early, and ValueError or struct.error if it makes no sense."""
    at, kind, frame, exif, untransformed = 2, 0, b"", b"", False
    profile: dict[bytes, bytes] = {}
    while True:
        found = _MARKER.search(data, at)
        if found is None:
            raise EOFError
        start, marker = found.end(), found[0][1]
        if marker == _END:
            raise ValueError("it holds no pixels")
        at = start + max(2, int.from_bytes(data[start : start + 2]))
        if at > len(data):
            raise EOFError
        body = data[start + 2 : at]
        if marker == _SCAN:
            break
        if marker in _FRAMES and not kind:
            kind, frame = marker, body
        elif marker == _EXIF and body.startswith(b"Exif\0") and not exif:
            exif = body[6:]
        elif marker == _PROFILE and body.startswith(b"ICC_PROFILE\0"):
            profile[body[12:13]] = body[14:]
        elif marker == _ADOBE and body.startswith(b"Adobe"):
            untransformed = body[11:12] == b"\0"

    bits, height, width, count = struct.unpack_from(">BHHB", frame)
    if kind not in _SEQUENTIAL + _PROGRESSIVE or bits != 8 or count not in (1, 3, 4):
        raise ValueError("only 8-bit sequential and progressive JPEG is supported")
    mode = {1: "L", 3: "RGB" if untransformed or frame[6::3] == b"RGB" else "YCbCr", 4: "CMYK"}[count]
    buffered = 0
    if kind in _PROGRESSIVE or body[0] < count:
        across, down = zip(*(divmod(sampling, 16) for sampling in frame[7::3]), strict=True)
        samples = sum(a * d for a, d in zip(across, down, strict=True))
        buffered = 2 * width * height * samples // (max(across) * max(down))
    return Header((width, height), mode, buffered, exif, b"".join(profile[part] for part in sorted(profile)))


def decode(data: bytes, size: tuple[int, int], mode: str, reduction: int) -> Image.Image:
    """The first picture in data, reduced by 1, 2, 4 or 8 to `size`. Raises EOFError if the data ends early."""
    image = Image.new(mode, size)
    _fill(image, data, "CMYK;I" if mode == "CMYK" else mode, "", reduction)  # writers store inks inverted
    return image


def decode_samples(data: bytes, size: tuple[int, int], mode: str, reduction: int) -> Bytes:
    """As `decode`, but the L or YCbCr samples as they are stored, straight into an array.

    An image's way to an array is two copies and the import of `logging`.
    """
    samples = np.empty((size[1], size[0], 1 if mode == "L" else 4), np.uint8)
    # Pillow maps no YCbCr image on to an array. Told that the file holds RGB, its decoder converts nothing.
    mapped, stored = ("L", "L") if mode == "L" else ("RGBX", "RGB")
    image = Image.frombuffer(mapped, size, samples, "raw", mapped, 0, 1)
    image.readonly = 0
    _fill(image, data, stored, stored, reduction)
    return samples[:, :, 0] if mode == "L" else samples[:, :, :3]


def _fill(image: Image.Image, data: bytes, layout: str, stored: str, reduction: int) -> None:
    try:
        image.frombytes(data, "jpeg", layout, stored, reduction, 0)
    except ValueError as error:
        if "not enough" in str(error):
            raise EOFError from error
        raise
