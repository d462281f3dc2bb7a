"""What the page is shown of a frame, a photo or an entry."""

import io
from typing import Any

from PIL import Image

from edge.gallery import Gallery
from edge.imaging.frame import Crop, Frame
from edge.imaging.images import Picture, read_frame, to_image
from edge.objects import boxes
from edge.recognition.recogniser import frame_for
from edge.results import Box, Result, Thing
from edge.teaching.cropping import taught_box

NEAREST = 4
"""The entries that are shown behind an answer."""

TILE_SIDE = 192

_VIEW_SIDE = 640  # of the part in the crop, which is what a tap teaches
_LONGEST_SIDE = 1280
_MARGIN = 0.15  # of an object's size, around it in a tile


def jpeg_of(image: Image.Image) -> bytes:
    file = io.BytesIO()
    image.save(file, "JPEG", quality=88)
    return file.getvalue()


def view_image(picture: Picture, crop: Crop | None) -> Image.Image:
    """The whole picture in YCbCr, just large enough to teach from."""
    frame = read_frame(picture, _VIEW_SIDE // 2, crop)
    longest = min(_VIEW_SIDE * max(frame.size) // max(frame.cropped(crop).size), _LONGEST_SIDE)
    return to_image(frame, longest, "YCbCr")


def tile(frame: Frame, box: Box | None) -> bytes:
    """A small JPEG of a frame, or of a square around a box in it."""
    if box:
        (width, height), (x, y) = frame.size, boxes.middle(box)
        side = max((box[2] - box[0]) * width, (box[3] - box[1]) * height) * (1 + 2 * _MARGIN)
        across, down = min(side / width, 1), min(side / height, 1)
        left, top = min(max(x - across / 2, 0), 1 - across), min(max(y - down / 2, 0), 1 - down)
        frame = Frame(frame.planes, frame.space).cropped(Crop(left, top, min(left + across, 1), min(top + down, 1)))
    return jpeg_of(to_image(frame, TILE_SIDE))


def entry_tile(gallery: Gallery, name: str) -> bytes:
    """Of the object that an entry's picture teaches."""
    tables = gallery.tables
    frame = frame_for(tables, tables.data.pictures[name])
    return tile(frame, taught_box(tables, frame))


def verdict_json(answer: Thing | Result, gallery: Gallery) -> dict[str, Any]:
    pictures, matches = gallery.pictures(), answer.matches[:NEAREST]
    return {
        "label": (answer.label or matches[0].name) if answer.known else None,
        "confidence": answer.confidence,
        "matches": [match._asdict() | {"pictured": match.name in pictures} for match in matches],
    }


def thing_json(thing: Thing, gallery: Gallery) -> dict[str, Any]:
    place = {"box": thing.box, "centre": thing.centre, "corners": thing.corners, "track": thing.track}
    return place | verdict_json(thing, gallery)
