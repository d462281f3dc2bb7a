"""Reading files, PIL images and arrays as frames."""

import io
import os

import numpy as np
from PIL import Image, ImageOps

from edge.arrays import Bytes
from edge.errors import PictureError
from edge.frame import Crop, Frame

Picture = str | os.PathLike[str] | bytes | Image.Image | Bytes | Frame
"""A path, a file's bytes, a PIL image, an H×W×3 RGB array or a frame."""


def read_frame(picture: Picture, side: int, crop: Crop | None = None) -> Frame:
    """The whole upright picture. A file may be decoded small, while its part in crop keeps `side` pixels each way."""
    if isinstance(picture, Frame):
        return picture
    if isinstance(picture, np.ndarray):
        return Frame((picture,), "rgb")
    if isinstance(picture, Image.Image):
        return Frame((np.asarray(ImageOps.exif_transpose(picture).convert("RGB")),), "rgb")
    try:
        with Image.open(io.BytesIO(picture) if isinstance(picture, bytes) else picture) as image:
            return read_frame(image, side, crop)
    except OSError as error:
        raise PictureError(f"{picture!r} cannot be read: {error}") from error


def to_image(frame: Frame, longest: int) -> Image.Image:
    """An RGB image of a frame, in its own proportions, shrunk if a side is over `longest` pixels."""
    scale = min(1, longest / max(frame.size))
    size = max(1, round(frame.size[0] * scale)), max(1, round(frame.size[1] * scale))
    return Image.merge("YCbCr", [Image.fromarray(plane) for plane in frame.thumbnail(size)]).convert("RGB")
