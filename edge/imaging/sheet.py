"""A contact sheet of queries beside their matches, drawn with Pillow alone."""

import os
from collections.abc import Mapping, Sequence
from typing import BinaryIO

from PIL import Image, ImageDraw, ImageFont, PngImagePlugin

from edge.errors import PictureError
from edge.imaging.drawing import annotated, colour_of, lettering
from edge.imaging.images import Picture, shrunk
from edge.results import Result

MOST_TILES = 2000
_MARK = "edge-vq contact sheet"
_ZONES_TILE = 960
"""Zones are small, and each has a caption. Such a picture counts as 36 of MOST_TILES."""

_TILE, _CAPTION, _GAP = 160, 30, 8
_ABREAST = 8  # queries in a row, if none has a match
_PAPER, _BLANK, _INK = "#ffffff", "#eeeeee", "#222222"


def is_sheet(path: str) -> bool:
    """Whether a file is an earlier sheet, which may be written over, and not somebody's photo."""
    try:
        with Image.open(path, formats=["PNG"]) as image:
            return image.info.get("Software") == _MARK
    except (OSError, Image.DecompressionBombError):
        return False


def _tile(
    side: int, picture: Picture | None, title: str, note: str, colour: str, answer: Result | None = None
) -> Image.Image:
    tile = Image.new("RGB", (side, side + _CAPTION), _PAPER)
    draw, font = ImageDraw.Draw(tile), ImageFont.load_default()
    try:
        image = (
            None
            if picture is None
            else annotated(shrunk(picture, side), answer.objects if answer else (), whole=answer)
        )
    except PictureError:
        image = None
    draw.rectangle((0, 0, side - 1, side - 1), fill=_BLANK)
    if image is None:
        draw.text((_GAP, side // 2 - 6), "no picture", _INK, font)
    else:
        tile.paste(image, ((side - image.width) // 2, (side - image.height) // 2))
    for row, (text, ink) in enumerate(((title, _INK), (note, colour))):
        text = lettering(text[-80:])
        while draw.textlength(text, font) > side:
            text = "..." + text[4:]
        draw.text((0, side + 2 + 13 * row), text, ink, font)
    return tile


def draw_sheet(answers: Sequence[tuple[str, Result]], pictures: Mapping[str, Picture], file: str | BinaryIO) -> None:
    """Write a PNG with a row for each query's path and result. pictures: the entries', by name."""
    columns = 1 + max(len(result.matches) for _, result in answers)
    side = (
        _ZONES_TILE
        if any(
            result.zones or (result.objects and not result.matches and result.anomaly is None) for _, result in answers
        )
        else _TILE
    )
    abreast = min(len(answers), _ABREAST * _TILE // side) if columns == 1 else 1
    across, down = side + _GAP, side + _CAPTION + _GAP
    size = columns * abreast * across + 3 * _GAP, -(-len(answers) // abreast) * down + _GAP
    sheet = Image.new("RGB", size, _PAPER)
    for number, (query, result) in enumerate(answers):
        top, anomaly = _GAP + number // abreast * down, "" if result.anomaly is None else f" {result.anomaly:.2f}"
        tile = _tile(
            side, query, f"query: {os.path.basename(query)}", result.verdict + anomaly, colour_of(result), result
        )
        sheet.paste(tile, (_GAP + number % abreast * across, top))
        for rank, match in enumerate(result.matches, 1):
            tile = _tile(side, pictures.get(match.name), match.name, f"{rank}: distance {match.distance:,}", _INK)
            sheet.paste(tile, (3 * _GAP + rank * across, top))
    save_sheet(sheet, file)


def save_sheet(sheet: Image.Image, file: str | BinaryIO) -> None:
    """With the note by which `is_sheet` knows it."""
    notes = PngImagePlugin.PngInfo()
    notes.add_text("Software", _MARK)
    sheet.save(file, "PNG", pnginfo=notes, compress_level=1)
