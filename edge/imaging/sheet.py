"""What `search --sheet` draws: queries beside their matches."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import BinaryIO

from PIL import Image, ImageDraw, PngImagePlugin

from edge.errors import PictureError, UsageError
from edge.imaging.drawing import annotated, colour_of, lettering
from edge.imaging.images import Picture, shrunk
from edge.results import Result

MOST_TILES = 2000
MARK = "edge-vq contact sheet"
"""A note in the file, by which an earlier sheet is told from somebody's photo."""

_TALLY_SIDE = 6  # tiles across a picture of zones or of many things, since each of those has a caption

Answers = Sequence[tuple[str, Result]]
"""Each query's path and result."""

_TILE, _CAPTION, GAP = 160, 30, 8
_ABREAST = 8  # queries in a row, if none has a match
_PAPER, _BLANK, INK = "#ffffff", "#eeeeee", "#222222"


def _tile(
    side: int, picture: Picture | None, title: str, note: str, colour: str, answer: Result | None = None
) -> Image.Image:
    tile = Image.new("RGB", (side, side + _CAPTION), _PAPER)
    draw, image = ImageDraw.Draw(tile), None
    if picture is not None:
        with suppress(PictureError):
            image = annotated(shrunk(picture, side), answer.objects if answer else (), whole=answer)
    draw.rectangle((0, 0, side - 1, side - 1), fill=_BLANK)
    if image is None:
        draw.text((GAP, side // 2 - 6), "no picture", INK)
    else:
        tile.paste(image, ((side - image.width) // 2, (side - image.height) // 2))
    for row, (text, ink) in enumerate(((title, INK), (note, colour))):
        text = lettering(text[-side // 2 :])
        while draw.textlength(text) > side:
            text = "..." + text[4:]
        draw.text((0, side + 2 + 13 * row), text, ink)
    return tile


def check_room(queries: int, matches: int, are_tallies: bool) -> None:
    """Refuse a sheet that would be too large."""
    if queries > (most := MOST_TILES // (_TALLY_SIDE**2 if are_tallies else 1 + matches)):
        remedy = "Give fewer images, or a lower -k." if matches else "Give fewer."
        raise UsageError(f"A sheet holds {MOST_TILES:,} small pictures, or {most:,} of these answers. {remedy}")


def draw_sheet(answers: Answers, pictures: Mapping[str, Picture | None], file: str | BinaryIO) -> None:
    """Write a PNG with a row for each query. pictures: the entries', by name."""
    columns = 1 + max(len(result.matches) for _, result in answers)
    side = _TILE * (_TALLY_SIDE if any(result.is_tally for _, result in answers) else 1)
    abreast = min(len(answers), _ABREAST * _TILE // side) if columns == 1 else 1
    across, down = side + GAP, side + _CAPTION + GAP
    size = columns * abreast * across + 3 * GAP, -(-len(answers) // abreast) * down + GAP
    sheet = Image.new("RGB", size, _PAPER)
    for number, (query, result) in enumerate(answers):
        top, anomaly = GAP + number // abreast * down, "" if result.anomaly is None else f" {result.anomaly:.2f}"
        title = f"query: {os.path.basename(query)}"
        tile = _tile(side, query, title, result.verdict + anomaly, colour_of(result), result)
        sheet.paste(tile, (GAP + number % abreast * across, top))
        for rank, match in enumerate(result.matches, 1):
            tile = _tile(side, pictures.get(match.name), match.name, f"{rank}: distance {match.distance:,}", INK)
            sheet.paste(tile, (3 * GAP + rank * across, top))
    save_sheet(sheet, file)


def save_sheet(sheet: Image.Image, file: str | BinaryIO) -> None:
    notes = PngImagePlugin.PngInfo()
    notes.add_text("Software", MARK)
    sheet.save(file, "PNG", pnginfo=notes, compress_level=1)
