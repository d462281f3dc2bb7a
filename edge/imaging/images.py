"""Reading files, PIL images and arrays as frames, so that a picture gives one answer however it was saved."""

import io
import os
import stat
import struct
from contextlib import suppress
from typing import IO, Any

import numpy as np
from PIL import ExifTags, Image

from edge.arrays import Bytes
from edge.errors import EdgeError, PictureError, UsageError
from edge.imaging import formats, jpeg
from edge.imaging.colours import BAND_PIXELS, plain_pixels, to_srgb
from edge.imaging.formats import Unreadable
from edge.imaging.frame import Crop, Frame, Size, point_in_comment

Picture = str | os.PathLike[str] | bytes | bytearray | memoryview | IO[bytes] | Image.Image | Bytes | Frame
"""A path, a file's bytes, an open file, a PIL image, an RGB, RGBA or grey array, or a frame."""

DECODE_MEGABYTES = 300
"""The most that decoding one picture may take, unless EDGE_DECODE_MB says otherwise. A Pi Zero has it free."""

_MEGABYTE = 10**6
_SMALL = 4_000_000  # pixels up to which a picture that is decoded whole stays whole
_LARGEST = 16_000_000  # pixels over which a picture is reduced, however small the crop


def read_frame(picture: Picture, side: int, crop: Crop | None = None) -> Frame:
    """The whole upright picture. It may be reduced, while its part in crop keeps `side` pixels each way."""
    if isinstance(picture, Frame):
        return picture
    if picture is None or isinstance(picture, np.ndarray):
        return Frame.from_rgb(picture)
    name = _name(picture)
    try:
        if isinstance(picture, Image.Image):
            return _read_image(picture, side, crop)
        if not isinstance(picture, str | os.PathLike):
            return _read_file(io.BytesIO(_content(picture)), side, crop)
        # Without O_NONBLOCK, opening a named pipe waits for a writer.
        with io.FileIO(name, opener=lambda path, flags: os.open(path, flags | os.O_NONBLOCK)) as file:
            if not stat.S_ISREG((status := os.fstat(file.fileno())).st_mode):
                raise Unreadable("is a pipe or a device, not a file.")
            is_small = status.st_size <= _MEGABYTE
            with io.BytesIO(file.readall()) if is_small else io.BufferedReader(file) as stream:
                return _read_file(stream, side, crop)
    except Unreadable as error:
        raise PictureError(f"{name} {error}") from None
    except EdgeError:
        raise
    except Exception as error:  # on a damaged file, Pillow's plug-ins raise errors of nearly every type
        raise PictureError(f"{name} {_cause(error)}") from error


def rereadable(picture: Picture) -> Picture:
    """The picture, for a caller that reads it more than once: a stream gives its bytes only once."""
    return _content(picture) if isinstance(picture, io.IOBase) else picture


def _name(picture: Picture) -> str:
    if isinstance(picture, str | os.PathLike):
        return os.fsdecode(picture)
    name = getattr(picture, "filename", None) or getattr(picture, "name", None)
    return os.fsdecode(name) if isinstance(name, str | bytes | os.PathLike) else "The picture"


def _content(picture: Any) -> bytes:
    """All the bytes of a buffer or an open file. As with Pillow, a file that can seek is read from its start."""
    if isinstance(picture, bytes | bytearray | memoryview):
        return bytes(picture)
    if isinstance(picture, io.TextIOBase):
        raise PictureError(f"{getattr(picture, 'name', 'The picture')} is open as text. Open it with 'rb'.")
    if not hasattr(picture, "read"):
        raise PictureError(
            f"A picture is a path, bytes, an open file, a PIL image, an array or a Frame, not {type(picture).__name__}."
        )
    with suppress(AttributeError, OSError):
        picture.seek(0)
    return picture.read()


def to_image(frame: Frame, longest: int, mode: str = "RGB") -> Image.Image:
    """An image of a frame, in its own proportions, shrunk if a side is over `longest` pixels.

    mode: YCbCr, for a JPEG that is to be matched again. RGB would clip the dark, strong colours that a video holds.
    """
    planes = frame.thumbnail(frame.size_within(longest))
    return Image.merge("YCbCr", [Image.fromarray(plane) for plane in planes]).convert(mode)


def shrunk(picture: Picture, side: int, crop: Crop | None = None, mode: str = "RGB") -> Image.Image:
    """The whole picture, shrunk until the longer side of its part in crop has `side` pixels at most."""
    frame = read_frame(picture, side, crop)
    return to_image(frame, side * max(frame.size) // max(frame.cropped(crop).size), mode)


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
    if not start.startswith(jpeg.START):
        open_image = formats.plug_in(start)
        _check_memory(length)  # some plug-ins read all of a file to open it
        with formats.quietly:
            return _decode(open_image(file), length, side, crop)
    _check_memory(length)
    header = jpeg.header_of(data := file.read())
    try:
        return _decode_jpeg(data, header, side, crop)
    except OSError:
        _check_memory(3 * length)
        if (ended := jpeg.with_end_marker(data, header)) is None:
            raise
    return _decode_jpeg(ended, header, side, crop)


def _read_image(image: Image.Image, side: int, crop: Crop | None) -> Frame:
    file = getattr(image, "fp", None)
    untouched = getattr(image, "tile", None) and not getattr(image, "decoderconfig", None) and image.tell() == 0
    if file is not None and untouched and image.format in ("JPEG", "MPO"):
        position = file.tell()  # decoding it small through Pillow would shrink the caller's image
        try:
            return _read_file(file, side, crop)
        finally:
            file.seek(position)
    if image.format == "TIFF":
        formats.silence_tiff()
    with formats.quietly:
        return _decode(image, None if file is None else 0, side, crop)


def _decode_jpeg(data: bytes, header: jpeg.Header, side: int, crop: Crop | None) -> Frame:
    """At reduced size and, unless a profile must be applied, straight to YCbCr."""
    orientation, profile, part = 1, header.profile, Crop.in_comment(header.comment)
    if metadata := header.metadata:
        (described := Image.Image()).info.update(metadata.items())
        with formats.quietly:
            orientation = _orientation(described)
    reduction = _reduction(header.size, orientation, side, crop.within(part) if crop and part else crop)
    (width, height), is_ycbcr = header.size_at(reduction), header.holds_ycbcr and not to_srgb(profile, "RGB")
    converting = 0 if is_ycbcr else _converting_bytes(width * height)
    _check_memory(len(data) + header.coefficient_bytes + 4 * width * height + converting)
    if is_ycbcr:
        pixels = jpeg.stored_samples(data, header, reduction), "YCbCr"
    else:
        with formats.quietly:
            image = formats.plug_in(data[:40])(io.BytesIO(data))
            image.draft(image.mode, (max(1, image.width // reduction), max(1, image.height // reduction)))
            pixels = plain_pixels(image, profile, 1)
    frame, at = _upright(*pixels, orientation), point_in_comment(header.comment)
    return Frame(frame.planes, frame.space, part, at) if part or at else frame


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
    orientation = 1 if image.format == "TIFF" else _orientation(image)  # Pillow turns a TIFF as it loads it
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
    if needed > int(limit) * _MEGABYTE:
        raise Unreadable(
            f"would take {-(-needed // _MEGABYTE):,} MB of memory to decode, and the limit is {limit} MB. "
            "Save it smaller or as a baseline JPEG, or raise EDGE_DECODE_MB."
        )


def _reduction(stored: Size, orientation: int, side: int, crop: Crop | None) -> int:
    """By how much to reduce a picture: 1, 2, 4 or 8, leaving the crop at least 1.5 times the thumbnail's side."""
    width, height = stored[::-1] if orientation > 4 else stored
    left, top, right, bottom = crop.box(width, height) if crop else (0, 0, width, height)
    shorter = min(right - left, bottom - top)
    for reduction in (1, 2, 4):
        # Averaging twice blurs, and the less so the more pixels the second average takes in.
        if shorter < 3 * side * reduction and width * height <= _LARGEST * reduction**2:
            return reduction
    return 8


def _orientation(image: Image.Image) -> int:
    """EXIF's orientation, from 1 to 8. As in a browser, one that cannot be read counts as 1."""
    try:
        value = image.getexif().get(ExifTags.Base.Orientation)
    except (SyntaxError, ValueError, struct.error):
        return 1
    return value if isinstance(value, int) and 1 <= value <= 8 else 1


def _upright(pixels: Bytes, mode: str, orientation: int) -> Frame:
    if orientation > 4:
        pixels = pixels.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    return Frame.of_sound((pixels,), "ycbcr") if mode == "YCbCr" else Frame.from_rgb(pixels)
