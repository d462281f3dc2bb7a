"""Drawn circuit boards: good ones to teach from, and two more to check, of which one lacks a part."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from export.demo.sensor import FINE, canvas, photographed

_GOOD = 20
_GOLD, _SOLDER = (205, 172, 90), (190, 194, 200)


def _board(random: np.random.Generator, lacks: int | None = None) -> Image.Image:
    """Each lies a little otherwise, and so does each of its six capacitors. lacks: the one that is missing."""
    image = canvas((70, 70, 76))
    draw = ImageDraw.Draw(image)
    draw.rounded_rectangle((180, 150, 1260, 930), 40, (24, 104, 66))
    for x, y in (240, 210), (1200, 210), (240, 870), (1200, 870):
        draw.ellipse((x - 30, y - 30, x + 30, y + 30), (70, 70, 76), _GOLD, 12)
    for x in range(350, 720, 50):
        draw.line((x, 220, x, 860), (44, 134, 86), 12)
        draw.line((x, 370, x, 710), _SOLDER, 22)
    draw.rectangle((320, 410, 730, 670), (30, 30, 34))
    for number in range(6):
        x, y = 900 + 200 * (number % 2), 340 + 200 * (number // 2)
        for pad in x - 65, x + 25:
            draw.rectangle((pad, y - 35, pad + 40, y + 35), _SOLDER)
        x, y = (random.uniform(-3, 3, 2) + np.array([x, y])).tolist()
        if number != lacks:
            draw.rectangle((x - 42, y - 30, x + 42, y + 30), (186, 128, 62))
    turn, shift = random.uniform(-1.5, 1.5), (FINE * random.uniform(-5, 5, 2)).tolist()
    return photographed(image.rotate(turn, translate=(shift[0], shift[1]), fillcolor=(70, 70, 76)), random)


def write_boards(folder: Path) -> tuple[Path, Path, Path]:
    """A folder of good boards, one more that is good, and a faulty one."""
    random, good = np.random.default_rng(0), folder / "boards"
    good.mkdir(exist_ok=True)
    for number in range(1, _GOOD + 1):
        _board(random).save(good / f"{number}.jpg", quality=90)
    sound, faulty = folder / "board-a.jpg", folder / "board-b.jpg"
    _board(random).save(sound, quality=90)
    _board(random, lacks=3).save(faulty, quality=90)
    return good, sound, faulty
