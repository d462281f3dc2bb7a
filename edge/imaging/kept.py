"""The small JPEG that a gallery keeps of a taught picture, from which its entry can be encoded again."""

import io

from edge.imaging.frame import Crop, point_comment
from edge.imaging.images import Picture, read_frame, to_image
from edge.results import Point

KEPT_SIDE = 384


def kept_picture(picture: Picture, crop: Crop | None, at: Point | None = None) -> bytes:
    """The picture's part in crop, as a JPEG of at most 384 pixels each way.

    Its comment says which part it is, and where in that the taught object lies, so that it can be cut out again.
    """
    whole, jpeg = read_frame(picture, KEPT_SIDE, crop), io.BytesIO()
    part, frame = crop or whole.part, whole.cropped(crop)
    point = at or frame.at
    comment = b"\n".join([*([part.comment] if part else []), *([point_comment(point)] if point else [])])
    # Learning encodes the entry again from this, and halved chroma would blur the colour steps that a signature counts.
    to_image(frame, KEPT_SIDE).save(jpeg, "JPEG", quality=92, subsampling="4:4:4", comment=comment)
    return jpeg.getvalue()


def version_1_picture(picture: Picture) -> bytes:
    """The JPEG that format version 1 kept, by which a picture that was taught then is recognised."""
    jpeg = io.BytesIO()
    to_image(read_frame(picture, KEPT_SIDE), KEPT_SIDE).save(jpeg, "JPEG", quality=90)
    return jpeg.getvalue()
