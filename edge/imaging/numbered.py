"""What `count --sheet` draws: pictures with a number on each thing, to check a count."""

import math
from collections.abc import Sequence
from typing import BinaryIO

from PIL import Image, ImageDraw

from edge.imaging import drawing
from edge.imaging.drawing import lettering
from edge.imaging.images import read_frame, to_image
from edge.imaging.sheet import GAP, INK, Answers, save_sheet
from edge.results import UNKNOWN, Box, Result

MOST_PICTURES = 50
_MOST_PIXELS = 24_000_000
_SIDE, _MOST_SIDE, _THING = 800, 4096, 36  # pixels: a picture's longer side, which grows until a thing has the last
_LINE = 18
_COLOURS = "#0b5cad", "#17753a", "#7a2fb0", "#9a5200", "#00707a", "#b0186e", "#555555", "#5f6b00"


def _places(result: Result) -> list[tuple[str, Box]]:
    """Each thing's or zone's label and box, in reading order."""
    named = [((one.label or one.matches[0].name) if one.known else UNKNOWN, one.box) for one in result.objects]
    for zone in result.zones.values():
        xs, ys = zip(*zone.corners, strict=True)
        named.append((zone.label or UNKNOWN, (min(xs), min(ys), max(xs), max(ys))))
    band = 1.5 * sum(box[3] - box[1] for _, box in named) / max(len(named), 1) or 1
    return sorted(named, key=lambda place: ((place[1][1] + place[1][3]) / 2 // band, place[1][0] + place[1][2]))


def _tag(draw: ImageDraw.ImageDraw, left: float, top: float, text: str, colour: str) -> None:
    draw.rectangle((round(left), round(top), round(left + draw.textlength(text)) + 4, round(top) + 12), colour)
    draw.text((round(left) + 2, round(top)), text, "white")


def _page(path: str, result: Result, colours: dict[str, str], most_side: int) -> Image.Image:
    """A picture under its name and its tally."""
    places = _places(result)
    sizes = sorted(max(right - left, bottom - top) for _, (left, top, right, bottom) in places)
    side = min(max(_SIDE, round(_THING / max(sizes[len(sizes) // 2], 1e-3)) if sizes else 0), most_side)
    image = to_image(read_frame(path, side // 2), side)
    image = image.resize((side * image.width // max(image.size), side * image.height // max(image.size)))
    draw = ImageDraw.Draw(image)
    boxes = [[edge * length for edge, length in zip(box, image.size * 2, strict=True)] for _, box in places]
    for (label, _), (left, top, right, bottom) in zip(places, boxes, strict=True):
        draw.ellipse((left - 1, top - 1, right + 1, bottom + 1), None, "white", 4)
        draw.ellipse((left, top, right, bottom), None, colours[label], 2)
    for number, ((label, _), (left, top, right, bottom)) in enumerate(zip(places, boxes, strict=True), 1):
        start = (left + right - draw.textlength(str(number))) / 2 - 2
        _tag(draw, start, (top + bottom) / 2 - 6, str(number), colours[label])

    keys, x, y = [], 0.0, _LINE
    for label, count in sorted(result.tally.items()):
        text = lettering(f"{count:,} {label[-40:]}")
        x, y = (0, y + _LINE) if x and x + draw.textlength(text) > image.width else (x, y)
        keys.append((x, y, text, colours[label]))
        x += draw.textlength(text) + 2 * GAP
    page = Image.new("RGB", (max(image.width, _SIDE // 2), y + _LINE + image.height), "white")
    page.paste(image, (0, y + _LINE))
    draw = ImageDraw.Draw(page)
    draw.text((0, 2), lettering(f"{len(places):,} in {path[-100:]}"), INK)
    for key in keys:
        _tag(draw, *key)
    return page


def draw_numbered(answers: Answers, labels: Sequence[str], file: str | BinaryIO) -> None:
    """Write a PNG with each query's picture below the last. labels: all that the results have."""
    colours = {label: _COLOURS[at % len(_COLOURS)] for at, label in enumerate(labels)} | {UNKNOWN: drawing.UNKNOWN}
    most_side = min(math.isqrt(_MOST_PIXELS // len(answers)), _MOST_SIDE)
    pages = [_page(path, result, colours, most_side) for path, result in answers]
    size = max(page.width for page in pages) + 2 * GAP, sum(page.height + GAP for page in pages) + GAP
    sheet, top = Image.new("RGB", size, "white"), GAP
    for page in pages:
        sheet.paste(page, (GAP, top))
        top += page.height + GAP
    save_sheet(sheet, file)
