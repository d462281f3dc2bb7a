"""A drawn car park from above: one picture to teach its bays from, and a later one."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from export.demo.sensor import FINE, SIZE, canvas, photographed

_BOXES = {
    f"bay{4 * row + at + 1}": (30 + 105 * at, 20 + 185 * row, 135 + 105 * at, 155 + 185 * row)
    for row in (0, 1)
    for at in range(4)
}
BAYS = {name: tuple(np.round(np.divide(box, SIZE * 2), 3).tolist()) for name, box in _BOXES.items()}
TAKEN_AT_FIRST = ("bay1", "bay4", "bay6", "bay7")
TAKEN_LATER = ("bay2", "bay3", "bay4", "bay5", "bay8")
_PAINTS = (180, 40, 40), (225, 225, 228), (40, 70, 150), (165, 170, 176)


def _park(taken: tuple[str, ...], random: np.random.Generator) -> Image.Image:
    park = canvas((84, 86, 90))
    draw = ImageDraw.Draw(park)
    for name, box in _BOXES.items():
        left, top, right, bottom = (FINE * side for side in box)
        for x in left, right:
            draw.line((x, top, x, bottom), (228, 228, 220), 3 * FINE)
        if name in taken:
            x, y = (np.array([left + right, top + bottom]) / 2 + random.uniform(-15, 15, 2)).tolist()
            paint = _PAINTS[taken.index(name) % len(_PAINTS)]
            draw.rounded_rectangle((x - 82, y - 160, x + 100, y + 178), 50, (48, 49, 52))
            draw.rounded_rectangle((x - 90, y - 170, x + 90, y + 170), 50, paint)
            draw.rounded_rectangle((x - 74, y - 85, x + 74, y + 125), 30, (28, 36, 46))
            draw.rounded_rectangle((x - 66, y - 30, x + 66, y + 85), 16, paint)
    return photographed(park, random)


def write_bays(folder: Path) -> tuple[Path, Path]:
    random, first, later = np.random.default_rng(0), folder / "park.jpg", folder / "park-later.jpg"
    _park(TAKEN_AT_FIRST, random).save(first, quality=90)
    _park(TAKEN_LATER, random).save(later, quality=90)
    return first, later
