"""Any Pillow image as opaque 8-bit samples: depth, transparency and colour profiles."""

import io
from collections.abc import Callable, Iterator
from functools import lru_cache

import numpy as np
from PIL import Image

from edge.arrays import Bytes

BAND_PIXELS = 1 << 18
"""An image is converted about this many pixels at a time, so that only the decoder holds the whole of it."""

_WHITES = (2**8 - 1, 2**10 - 1, 2**12 - 1, 2**16 - 1, 2**31 - 1)
_GREYS = ("1", "L", "LA", "La")


@lru_cache(maxsize=8)
def to_srgb(profile: bytes, mode: str) -> Callable[[Image.Image], Image.Image | None] | None:
    """What converts images of an ICC profile. None if it is sRGB, damaged, or not made for this mode."""
    if not profile:
        return None
    from PIL import ImageCms

    try:
        transform = ImageCms.buildTransform(io.BytesIO(profile), ImageCms.createProfile("sRGB"), mode, "RGB")
    except ImageCms.PyCMSError:
        return None
    levels = np.indices((6,) * len(mode), np.uint8).reshape(len(mode), -1).T * np.uint8(51)
    probe = Image.frombytes(mode, (len(levels), 1), levels.tobytes())
    change = np.asarray(transform.apply(probe), np.int16) - np.asarray(probe.convert("RGB"))
    return transform.apply if np.abs(change).max() > 2 else None


def _bands(image: Image.Image, multiple: int) -> Iterator[Image.Image]:
    rows = max(1, BAND_PIXELS // (image.width * multiple)) * multiple
    if rows >= image.height:
        yield image
        return
    for top in range(0, image.height, rows):
        yield image.crop((0, top, image.width, min(top + rows, image.height)))


def _white(image: Image.Image) -> int:
    """The value of white in deep grey. Cameras put 10 or 12 bits in 16, and no header says so."""
    brightest = max(np.nan_to_num(np.asarray(band), posinf=0).max() for band in _bands(image, 1))
    if image.mode == "F" and brightest < 2:
        return 1
    return next((white for white in _WHITES if brightest <= white), _WHITES[-1])


def _eight_bits(band: Image.Image, white: int) -> Image.Image:
    samples = np.asarray(band)
    grey = np.nan_to_num(samples.astype(np.float32)).clip(0, white) * np.float32(255 / white)
    if "transparency" in band.info:
        grey[samples == band.info["transparency"]] = 255
    return Image.fromarray(np.rint(grey).astype(np.uint8))


def _opaque(band: Image.Image) -> Image.Image:
    """A band of 8-bit samples as L, RGB, YCbCr or CMYK, laid on white."""
    plain = "L" if band.mode in _GREYS else "RGB"
    key = band.info.get("transparency")
    if band.mode == "RGB" and isinstance(key, tuple) and max(key) > 255:
        band = band.copy()  # of a 16-bit file, whose samples Pillow has cut to 8 bits, but not its key
        band.info["transparency"] = tuple(sample >> 8 for sample in key)
    if band.mode in ("La", "RGBa"):
        band = band.convert(band.mode.upper())
    if band.mode in ("LA", "RGBA", "P", "PA") or (key is not None and band.mode in ("1", "L", "RGB")):
        clear, band = band.convert("RGBA"), Image.new("RGB", band.size, "white")
        band.paste(clear, mask=clear)
    return band if band.mode in (plain, "YCbCr", "CMYK") else band.convert(plain)


def plain_pixels(image: Image.Image, profile: bytes, reduction: int) -> tuple[Bytes, str]:
    """An image's samples and their mode: (rows, columns) of L, or (rows, columns, 3) of RGB or YCbCr.

    reduction: each square of this many pixels a side is averaged into one.
    """
    white = _white(image) if image.mode[0] in "IF" else None
    pixels, top = None, 0
    for band in _bands(image, reduction):
        band = _opaque(_eight_bits(band, white) if white else band)
        if reduction > 1:
            band = band.reduce(reduction)
        mode = "RGB" if band.mode == "YCbCr" else band.mode
        if convert := to_srgb(profile, mode):
            band = convert(band.convert(mode)) or band
        elif mode == "CMYK":
            band = band.convert("RGB")
        samples, rows = np.asarray(band), -(-image.height // reduction)
        if len(samples) == rows:
            return samples, band.mode
        if pixels is None:
            pixels = np.empty((rows, *samples.shape[1:]), np.uint8)
        pixels[top : top + len(samples)] = samples
        top += len(samples)
    assert pixels is not None
    return pixels, band.mode
