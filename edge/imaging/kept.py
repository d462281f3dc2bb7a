"""The small JPEG that a gallery keeps of a taught picture, from which its entry can be encoded again."""

import io
from typing import Any

import numpy as np
from PIL import Image

from edge.imaging.frame import Crop, point_comment
from edge.imaging.images import Picture, read_frame, to_image
from edge.results import Point

KEPT_SIDE = 384


def jpeg_of(image: Image.Image, quality: int = 88, **options: Any) -> bytes:
    image.save(file := io.BytesIO(), "JPEG", quality=quality, **options)
    return file.getvalue()


def comment_of(part: Crop | None, point: Point | None) -> bytes:
    return b"\n".join([*([part.comment] if part else []), *([point_comment(point)] if point else [])])


def kept_picture(picture: Picture, crop: Crop | None, at: Point | None = None) -> bytes:
    """The picture's part in crop, as a JPEG of at most 384 pixels each way.

    Its comment says which part it is, and where in that the taught object lies, so that it can be cut out again.
    """
    whole = read_frame(picture, KEPT_SIDE, crop)
    frame = whole.cropped(crop)
    comment = comment_of(crop or whole.part, at or frame.at)
    # Learning encodes the entry again from this, and halved chroma would blur the colour steps that a signature counts.
    return jpeg_of(to_image(frame, KEPT_SIDE, "YCbCr"), 92, subsampling="4:4:4", comment=comment)


def cut_down(jpeg: bytes, crop: Crop) -> bytes:
    """A kept picture with only the pixels that a narrower crop touches. Raises PictureError if it lacks some.

    Its comment gives those pixels' own edges, so that it still lines up with the photo that it was made from.
    """
    frame = read_frame(jpeg, KEPT_SIDE)
    old, sides = np.array(frame.part or (0, 0, 1, 1)), np.tile(frame.size, 2)
    edges = np.round(np.array(crop.within(Crop(*old))) * sides, 6)
    pixels = np.concatenate([np.floor(edges[:2]), np.ceil(edges[2:])])
    if pixels.tolist() == [0, 0, *frame.size]:
        return jpeg
    part = np.tile(old[:2], 2) + pixels / sides * np.tile(old[2:] - old[:2], 2)
    part = part.clip([*old[:2], *crop[2:]], [*crop[:2], *old[2:]])  # between the two, whatever the rounding
    return kept_picture(jpeg, Crop(*part.tolist()))
