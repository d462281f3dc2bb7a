"""Drawn trays of pills that touch: two with marks to teach from, and one to count."""

from collections import Counter
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from export.demo.sensor import FINE, SIZE, canvas, photographed

PILLS = {"white": (232, 230, 222), "pink": (232, 150, 165)}
_RADIUS = 15


def _tray(count: int, random: np.random.Generator) -> tuple[Image.Image, list[tuple[int, complex]]]:
    """The picture, and each pill's class and centre. Two pills in three are laid against another."""
    centres = [complex(*SIZE) / 2]
    while len(centres) < count:
        at = centres[random.integers(len(centres))] + random.choice([2.01, 2.01, 4]) * _RADIUS * np.exp(
            7j * random.random()
        )
        is_inside = 25 < at.real < SIZE[0] - 25 and 25 < at.imag < SIZE[1] - 25
        if is_inside and abs(np.subtract(centres, at)).min() >= 2 * _RADIUS:
            centres.append(at)
    tray, pills = canvas((58, 96, 140)), [(int(random.integers(len(PILLS))), at) for at in centres]
    draw = ImageDraw.Draw(tray)
    for kind, at in pills:
        colour, middle = list(PILLS.values())[kind], at * FINE
        score = 0.7 * _RADIUS * FINE * np.exp(7j * random.random())
        darker = tuple(level * 4 // 5 for level in colour)
        draw.regular_polygon((middle.real, middle.imag, _RADIUS * FINE), 40, fill=darker)
        draw.regular_polygon((middle.real - 2, middle.imag - 2, _RADIUS * FINE - 6), 40, fill=colour)
        draw.line([(end.real, end.imag) for end in (middle - score, middle + score)], darker, 4)
    return photographed(tray, random), pills


def write_pills(folder: Path) -> tuple[Path, Path, Counter[str]]:
    """A folder of marked trays in YOLO's format, another tray, and how many of each pill lie on that."""
    random, marked, photo = np.random.default_rng(0), folder / "trays", folder / "tray.jpg"
    marked.mkdir(exist_ok=True)
    (marked / "classes.txt").write_text("".join(f"{name}\n" for name in PILLS))
    size = f"{2 * _RADIUS / SIZE[0]:.4f} {2 * _RADIUS / SIZE[1]:.4f}"
    for number in 1, 2:
        tray, pills = _tray(25, random)
        tray.save(marked / f"{number}.jpg", quality=90)
        lines = (f"{kind} {at.real / SIZE[0]:.4f} {at.imag / SIZE[1]:.4f} {size}\n" for kind, at in pills)
        (marked / f"{number}.txt").write_text("".join(lines))
    tray, pills = _tray(55, random)
    tray.save(photo, quality=90)
    return marked, photo, Counter(list(PILLS)[kind] for kind, _ in pills)
