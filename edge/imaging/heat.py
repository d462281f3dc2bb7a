"""Drawing an inspection's heat map and the boxes of its defects."""

import numpy as np
from PIL import Image, ImageDraw

from edge.engine.inspection import GRID, HEAT_LIMIT
from edge.results import Box, Result, Thing

_ANOMALIES = np.sqrt(np.arange(256) / HEAT_LIMIT)
_STOPS = 0.8, 1.0, 1.5
COLOURS = np.stack(
    [np.interp(_ANOMALIES, _STOPS, band) for band in ((255, 255, 230), (230, 140, 0), (0, 0, 0), (0, 90, 115))], 1
).astype(np.uint8)
"""RGBA by heat: clear where a part is ordinary, yellow near the limit, and red past it."""


def draw_inspection(image: Image.Image, answer: Result | Thing, stroke: int) -> None:
    """On a whole, upright RGB picture. An answer that was not inspected draws nothing."""

    def pixels(box: Box) -> list[int]:
        return [round(edge * side) for edge, side in zip(box, image.size * 2, strict=True)]

    if answer.heat is None:
        return
    left, top, right, bottom = pixels(answer.heat.box)
    cells, size = Image.frombytes("L", (GRID, GRID), answer.heat.cells), (max(right - left, 1), max(bottom - top, 1))
    layer = Image.fromarray(COLOURS[np.asarray(cells.resize(size, Image.Resampling.BILINEAR))])
    image.paste(layer, (left, top), layer)
    draw = ImageDraw.Draw(image)
    for left, top, right, bottom in map(pixels, answer.defects):
        box = left, top, max(right - 1, left), max(bottom - 1, top)
        draw.rectangle(box, outline="white", width=stroke + 1)
        draw.rectangle(box, outline="red", width=stroke)
