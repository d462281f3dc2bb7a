"""Drawing what was found on the picture that it was found in."""

import unicodedata
from collections.abc import Iterable, Sequence

from PIL import Image, ImageDraw, ImageFont

from edge.imaging.frame import Crop
from edge.imaging.heat import draw_inspection
from edge.results import Result, Thing

KNOWN, UNKNOWN = "#17753a", "#b3261e"
_CROP, _LINE, _HALO = "yellow", "#00b7ff", "white"
_PIXELS_A_STEP = 480  # strokes and letters grow by a step for each of these in the longer side


def lettering(text: str) -> str:
    """Text that Pillow's own font can draw, which has little but ASCII."""
    letters = (c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    return "".join(c if " " <= c <= "~" else "?" for c in letters)


def colour_of(answer: Result | Thing) -> str:
    return KNOWN if answer.known and (answer.anomaly is None or answer.label == "good") else UNKNOWN


def _caption(thing: Thing) -> str:
    name = f"{thing.label or thing.matches[0].name} {thing.confidence:.0%}" if thing.known else thing.label or "unknown"
    if thing.anomaly is not None:  # a track's verdict may be from other frames
        is_own = (thing.anomaly > 1) == (thing.label == "defect")
        name = f"{thing.label} {thing.anomaly:.2f}" if is_own else f"{thing.label}"
    return lettering(name[-40:] if thing.track is None else f"#{thing.track} {name[-40:]}")


def _tag(text: str, colour: str, scale: int) -> Image.Image:
    font = ImageFont.load_default()
    tag = Image.new("RGB", (int(font.getlength(text)) + 4, 13), colour)
    ImageDraw.Draw(tag).text((2, 0), text, _HALO, font)
    return tag.resize((tag.width * scale, tag.height * scale), Image.Resampling.BICUBIC)


def annotated(
    image: Image.Image,
    things: Iterable[Thing] = (),
    line: Sequence[float] | None = None,
    crop: Crop | None = None,
    whole: Result | None = None,
) -> Image.Image:
    """A copy of a whole, upright RGB picture, with each thing's box or corners and its name.

    line: x1, y1, x2, y2, in fractions. crop: the picture is dimmed outside it.
    whole: the picture's own answer, whose zones are drawn, and its heat map if it has no objects.
    """
    (width, height), scale = image.size, max(1, round(max(image.size) / _PIXELS_A_STEP))
    result = image.point(lambda value: value // 2) if crop else image.copy()
    draw = ImageDraw.Draw(result)
    if crop:
        box = crop.box(width, height)
        draw.rectangle((box[0] - 3, box[1] - 3, box[2] + 2, box[3] + 2), fill=_CROP)
        result.paste(image.crop(box), box)
    if line:
        draw.line((line[0] * width, line[1] * height, line[2] * width, line[3] * height), _LINE, 2 * scale)
    if whole and not whole.objects:
        draw_inspection(result, whole, scale)
    things, tags = list(things), []
    for name, zone in whole.zones.items() if whole else ():
        label = f"{name}: {zone.label or 'unknown'}"
        things.append(Thing((0, 0, 1, 1), (0, 0), 0, 0, zone.known, label, zone.confidence, [], zone.corners))
    for thing in things:
        draw_inspection(result, thing, scale)
        left, top, right, bottom = thing.box
        corners = thing.corners or ((left, top), (right, top), (right, bottom), (left, bottom))
        points = [(x * (width - 1), y * (height - 1)) for x, y in corners]
        colour = colour_of(thing)
        for ink, stroke in (_HALO, 2 * scale + 3), (colour, 2 * scale + 1):  # the halo shows on a dark belt
            draw.line([*points, *points[:2]], ink, stroke, "curve")
        tag = _tag(_caption(thing), colour, scale)
        x, y = min(points, key=lambda point: point[::-1])  # the highest corner
        place = max(min(round(x), width - tag.width), 0), max(round(y) - tag.height, 0)
        tags.append((tag, place))
    for tag, place in reversed(tags):  # the largest thing's goes on top
        result.paste(tag, place)
    return result
