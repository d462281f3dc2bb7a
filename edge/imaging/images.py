"""Reading files, PIL images and arrays as frames, so that a picture gives one answer however it was saved."""

import io
import os
import stat
import struct
from typing import IO

import numpy as np
from PIL import Image

from edge.arrays import Bytes
from edge.errors import EdgeError, PictureError, UsageError
from edge.imaging import formats, jpeg
from edge.imaging.colours import BAND_PIXELS, plain_pixels, to_srgb
from edge.imaging.formats import Unreadable
from edge.imaging.frame import Crop, Frame, Size

Picture = str | os.PathLike[str] | bytes | Image.Image | Bytes | Frame
"""A path, a file's bytes, a PIL image, an H×W×3 RGB array or a frame."""

DECODE_MEGABYTES = 300
"""The most that decoding one picture may take, unless EDGE_DECODE_MB says otherwise. A Pi Zero has it free."""

_SMALL = 4_000_000  # pixels up to which a picture that is decoded whole stays whole
_LARGEST = 16_000_000  # pixels over which a picture is reduced, however small the crop
_NO_CHROMA = np.full((1, 1), 128, np.uint8)


def read_frame(picture: Picture, side: int, crop: Crop | None = None) -> Frame:
    """The whole upright picture. It may be reduced, while its part in crop keeps `side` pixels each way."""
    if isinstance(picture, Frame):
        return picture
    if isinstance(picture, np.ndarray):
        return Frame((picture,), "rgb")
    name = "The picture"
    if isinstance(picture, Image.Image):
        name = os.fsdecode(getattr(picture, "filename", None) or name)
    elif not isinstance(picture, bytes):
        name = os.fspath(picture)
    try:
        if isinstance(picture, Image.Image):
            return _read_image(picture, side, crop)
        if isinstance(picture, bytes):
            return _read_file(io.BytesIO(picture), side, crop)
        # Without O_NONBLOCK, opening a named pipe waits for a writer.
        with open(name, "rb", opener=lambda path, flags: os.open(path, flags | os.O_NONBLOCK)) as file:
            if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
                raise Unreadable("is a pipe or a device, not a file.")
            return _read_file(file, side, crop)
    except Unreadable as error:
        raise PictureError(f"{name} {error}") from None
    except EdgeError:
        raise
    except Exception as error:  # on a damaged file, Pillow's plug-ins raise errors of nearly every type
        raise PictureError(f"{name} {_cause(error)}") from error


def to_image(frame: Frame, longest: int) -> Image.Image:
    """An RGB image of a frame, in its own proportions, shrunk if a side is over `longest` pixels."""
    scale = min(1, longest / max(frame.size))
    size = max(1, round(frame.size[0] * scale)), max(1, round(frame.size[1] * scale))
    return Image.merge("YCbCr", [Image.fromarray(plane) for plane in frame.thumbnail(size)]).convert("RGB")


def shrunk(picture: Picture, side: int, crop: Crop | None = None) -> Image.Image:
    """The whole picture in RGB, shrunk until the longer side of its part in crop has `side` pixels at most."""
    frame = read_frame(picture, side, crop)
    return to_image(frame, side * max(frame.size) // max(frame.cropped(crop).size))


def _cause(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"cannot be read: {error.strerror}."
    if isinstance(error, MemoryError):
        return "needs more memory to decode than is free."
    text = " ".join(str(error).split()).rstrip(".")
    if isinstance(error, EOFError) or "truncated" in text.lower():
        return "is cut short. Copy it again."
    told = text and isinstance(error, OSError | ValueError | SyntaxError | Image.DecompressionBombError)
    return f"cannot be decoded: {text if told else 'it is damaged'}."


def _read_file(file: IO[bytes], side: int, crop: Crop | None) -> Frame:
    length = file.seek(0, os.SEEK_END)
    file.seek(0)
    start = file.read(40)
    file.seek(0)
    if start.startswith(jpeg.MAGIC):
        _check_memory(length)
        return _read_jpeg(file.read(), side, crop)
    open_image = formats.plug_in(start)
    _check_memory(length)  # some plug-ins read all of a file to open it
    with formats.quietly():
        return _decode(open_image(file), length, side, crop)


def _read_image(image: Image.Image, side: int, crop: Crop | None) -> Frame:
    file = getattr(image, "fp", None)
    untouched = getattr(image, "tile", None) and not getattr(image, "decoderconfig", None) and image.tell() == 0
    if file is not None and untouched and image.format in ("JPEG", "MPO"):
        position = file.tell()  # decoding it small through Pillow would shrink the caller's image
        try:
            return _read_file(file, side, crop)
        finally:
            file.seek(position)
    with formats.quietly():
        return _decode(image, None if file is None else 0, side, crop)


def _read_jpeg(data: bytes, side: int, crop: Crop | None) -> Frame:
    header = jpeg.read_header(data)
    orientation = _orientation(header.exif)
    reduction = _reduction(header.size, orientation, side, crop)
    width, height = _reduced(header.size, reduction)
    _check_memory(len(data) + header.buffered + 4 * width * height + _converting_bytes(width * height))
    mode = "RGB" if header.mode == "YCbCr" else header.mode
    if header.mode in ("L", "YCbCr") and not to_srgb(header.profile, mode):
        return _upright(jpeg.decode_samples(data, (width, height), header.mode, reduction), header.mode, orientation)
    image = jpeg.decode(data, (width, height), mode, reduction)
    return _upright(*plain_pixels(image, header.profile, 1), orientation)


def _decode(image: Image.Image, length: int | None, side: int, crop: Crop | None) -> Frame:
    """length: the bytes of its file that may be held in memory, or None for an image already decoded."""

    def reduction_for(orientation: int) -> int:
        return 1 if image.width * image.height <= _SMALL else _reduction(image.size, orientation, side, crop)

    if not image.width or not image.height:
        raise Unreadable("has no pixels.")
    if length is not None:
        least = min(reduction_for(1), reduction_for(8))  # a PNG's orientation may come after its pixels
        _check_memory(formats.decoding_bytes(image, length) + _converting_bytes(image.width * image.height, least))
    image.load()
    orientation = 1 if image.format == "TIFF" else _orientation(_exif(image))  # Pillow turns a TIFF as it loads it
    profile = image.info.get("icc_profile")
    pixels, mode = plain_pixels(image, profile if isinstance(profile, bytes) else b"", reduction_for(orientation))
    return _upright(pixels, mode, orientation)


def _converting_bytes(pixels: int, reduction: int = 1) -> int:
    """The memory of a frame, and of the copies of one band on the way to it."""
    return 3 * pixels // reduction**2 + 32 * min(pixels, BAND_PIXELS)


def _check_memory(needed: int) -> None:
    limit = os.environ.get("EDGE_DECODE_MB") or str(DECODE_MEGABYTES)
    if not limit.isdecimal():
        raise UsageError(f"EDGE_DECODE_MB is a whole number of megabytes, not {limit!r}.")
    if needed > int(limit) * 10**6:
        raise Unreadable(
            f"would take {-(-needed // 10**6):,} MB of memory to decode, and the limit is {limit} MB. "
            "Save it smaller or as a baseline JPEG, or raise EDGE_DECODE_MB."
        )


def _reduced(size: Size, reduction: int) -> Size:
    return -(-size[0] // reduction), -(-size[1] // reduction)


def _reduction(stored: Size, orientation: int, side: int, crop: Crop | None) -> int:
    """By how much to reduce a picture: 1, 2, 4 or 8, as docs/thumbnail.md defines it."""
    width, height = stored[::-1] if orientation > 4 else stored
    left, top, right, bottom = crop.box(width, height) if crop else (0, 0, width, height)
    shorter = min(right - left, bottom - top)
    for reduction in (1, 2, 4):
        # Averaging twice blurs, and the less so the more pixels the second average takes in.
        if shorter < 3 * side * reduction and width * height <= _LARGEST * reduction**2:
            return reduction
    return 8


def _exif(image: Image.Image) -> bytes:
    text = image.info.get("Raw profile type exif", "")  # ImageMagick's way in a PNG: three lines, then hexadecimal
    return image.info.get("exif") or bytes.fromhex("".join(text.split("\n")[3:]))


def _orientation(exif: bytes) -> int:
    """EXIF's orientation, from 1 to 8. As in a browser, one that cannot be read counts as 1."""
    exif = exif.removeprefix(b"Exif\0\0")
    order = "<" if exif.startswith(b"II") else ">"
    try:
        (start,) = struct.unpack_from(order + "I", exif, 4)
        (count,) = struct.unpack_from(order + "H", exif, start)
        for at in range(start + 2, start + 2 + 12 * count, 12):
            tag, kind = struct.unpack_from(order + "HH", exif, at)
            if tag == 0x0112:
                (value,) = struct.unpack_from(order + ("I" if kind in (4, 9) else "H"), exif, at + 8)
                return value if 1 <= value <= 8 else 1
    except struct.error:
        pass
    return 1


def _upright(pixels: Bytes, mode: str, orientation: int) -> Frame:
    if orientation > 4:
        pixels = pixels.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    if mode == "L":
        return Frame((pixels, _NO_CHROMA, _NO_CHROMA))
    return Frame((pixels,), "rgb" if mode == "RGB" else "ycbcr")
