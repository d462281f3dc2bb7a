"""What the page is shown of a frame, a photo or an entry."""

import base64
from typing import Any

from PIL import Image

from edge.gallery import Gallery
from edge.imaging.frame import Crop, Frame
from edge.imaging.images import Picture, read_frame, to_image
from edge.imaging.kept import jpeg_of
from edge.objects import boxes
from edge.recognition.recogniser import frame_for
from edge.results import Box, Result, Thing
from edge.store.pictures import Pictures
from edge.teaching.cropping import taught_box
from edge.watch.observation import Observation

NEAREST = 4
"""The entries that are shown behind an answer."""

TILE_SIDE = 192

_VIEW_SIDE = 640  # of the part in the crop, which is what a tap teaches
_LONGEST_SIDE = 1280
_AT_EDGE = 0.001
_MARGIN = 0.15  # of an object's size, around it in a tile


def view_image(picture: Picture, crop: Crop | None) -> Image.Image:
    """The whole picture in YCbCr, just large enough to teach from. Around a part that was kept, it is black."""
    frame = read_frame(picture, _VIEW_SIDE // 2, crop)
    if part := frame.part:
        image = to_image(frame, _VIEW_SIDE, "YCbCr")
        width, height = image.width / (part.right - part.left), image.height / (part.bottom - part.top)
        scale = min(_LONGEST_SIDE / max(width, height), 1)
        whole = Image.new("YCbCr", (round(width * scale), round(height * scale)), (0, 128, 128))
        left, top, right, bottom = part.box(*whole.size)
        whole.paste(image.resize((right - left, bottom - top)), (left, top))
        return whole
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


def entry_tile(gallery: Gallery, jpeg: bytes) -> bytes:
    """Of the object that an entry's picture teaches."""
    if gallery.recogniser.job != "objects":
        return tile(read_frame(jpeg, TILE_SIDE), None)
    frame = frame_for(gallery.tables, jpeg)
    return tile(frame, taught_box(gallery.tables, frame))


def entry_json(name: str, gallery: Gallery) -> dict[str, Any]:
    """`picture` tells apart two that have had the same name. It is None if the entry keeps none."""
    found = Pictures.of(gallery.pictures()).only([name]).checksums.tolist()
    return {"name": name, "pictured": bool(found), "picture": f"{found[0]:x}" if found else None}


def verdict_json(answer: Thing | Result, gallery: Gallery) -> dict[str, Any]:
    matches = answer.matches[:NEAREST]
    return {
        "label": (answer.label or (matches[0].name if matches else None)) if answer.known else None,
        "confidence": answer.confidence,
        "matches": [match._asdict() | entry_json(match.name, gallery) for match in matches],
    }


def _heat_json(answer: Thing | Result) -> dict[str, Any]:
    return {"heat": {"box": heat.box, "cells": base64.b64encode(heat.cells).decode()}} if (heat := answer.heat) else {}


def thing_json(thing: Thing, gallery: Gallery, crop: Crop | None) -> dict[str, Any]:
    """`partial`: it touches the edge of the view, so some of it may be cut off."""
    partial = boxes.inset(thing.box, crop or boxes.WHOLE) <= _AT_EDGE
    return thing.as_json() | verdict_json(thing, gallery) | _heat_json(thing) | {"partial": partial}


def result_json(result: Result, gallery: Gallery, crop: Crop | None) -> dict[str, Any]:
    """The keys of `search --json`, but with `things` for its objects and `whole` for its verdict."""
    things = [thing_json(thing, gallery, crop) for thing in result.objects]
    others = result._replace(matches=[], objects=()).as_json() | _heat_json(result)
    return {**others, "tally": result.tally, "things": things, "whole": verdict_json(result, gallery)}


def frame_json(seen: Observation, gallery: Gallery) -> dict[str, Any]:
    """The same with the keys of `watch --json`, and with the tracks' verdicts, which do not flicker."""
    own = result_json(seen.result._replace(objects=seen.things), gallery, seen.crop)
    whole = verdict_json(seen.tracks[0], gallery) if seen.tracks and not seen.result.objects else own["whole"]
    others = seen._replace(result=seen.result._replace(matches=[], objects=())).as_json()
    return own | others | {"tally": own["tally"], "whole": whole}
