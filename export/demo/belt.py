"""A drawn conveyor belt, with parts to teach and a clip of them passing."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

TAUGHT = ("nut", "bolt", "washer")
PASSING = ("nut", "bolt", "washer", "bracket", "nut", "washer", "bolt", "nut")
"""In the order in which they cross. The bracket is never taught."""

_SIZE = 480, 360
_SPEED, _SPACING = 4, 150  # pixels a frame, and between parts
_SPRITE = 440  # parts are drawn four times as large, for smooth edges
_COLOURS = {"nut": (212, 170, 80), "bolt": (190, 196, 205), "washer": (190, 196, 205), "bracket": (205, 120, 85)}


def _part(kind: str, angle: float) -> Image.Image:
    """As RGBA."""
    colour, clear, middle = _COLOURS[kind], (0, 0, 0, 0), _SPRITE // 2
    dark = tuple(level * 2 // 3 for level in colour)
    sprite = Image.new("RGBA", (_SPRITE, _SPRITE))
    draw = ImageDraw.Draw(sprite)
    if kind == "bolt":
        draw.rectangle((40, 180, 330, 260), colour)
        for thread in range(52, 240, 22):
            draw.line((thread, 180, thread + 10, 260), dark, 7)
        draw.rectangle((325, 140, 395, 300), colour, dark, 6)
    elif kind == "bracket":
        draw.polygon([(90, 90), (180, 90), (180, 260), (350, 260), (350, 350), (90, 350)], colour, dark, 6)
    else:
        sides, radius, hole = (6, 135, 58) if kind == "nut" else (60, 150, 72)
        draw.regular_polygon((middle, middle, radius), sides, fill=colour)
        draw.regular_polygon((middle, middle, hole + 14), 60, fill=dark)
        draw.regular_polygon((middle, middle, hole), 60, fill=clear)
    return sprite.rotate(angle, Image.Resampling.BILINEAR).reduce(4)


def _frame(parts: list[tuple[Image.Image, int, int]], random: np.random.Generator) -> Image.Image:
    """The belt with parts centred at these places, each with its shadow, through a noisy sensor."""
    frame = Image.new("RGB", _SIZE, (52, 84, 72))
    for top in 0, _SIZE[1] - 22:
        frame.paste((120, 124, 128), (0, top, _SIZE[0], top + 22))
    for part, x, y in parts:
        left, top = x - part.width // 2, y - part.height // 2
        shadow = part.getchannel("A").filter(ImageFilter.GaussianBlur(3)).point(lambda level: level // 4)
        frame.paste("black", (left + 4, top + 5), shadow)
        frame.paste(part, (left, top), part)
    noise = 2 * random.standard_normal((*_SIZE[::-1], 1), np.float32)
    return Image.fromarray((np.asarray(frame) + noise).clip(0, 255).astype(np.uint8))


def write_belt(folder: Path) -> tuple[Path, Path, Path]:
    """The empty belt, a folder of five photos of each taught part, and the clip."""
    random = np.random.default_rng(0)
    empty, parts, clip = folder / "empty.jpg", folder / "parts", folder / "belt.mjpeg"
    for kind in TAUGHT:
        (parts / kind).mkdir(parents=True, exist_ok=True)
        for number in range(1, 6):
            x, y = random.integers((100, 100), (380, 260)).tolist()
            photo = _frame([(_part(kind, random.uniform(0, 360)), x, y)], random)
            photo.save(parts / kind / f"{number}.jpg", quality=90)
    _frame([], random).save(empty, quality=90)
    riding = [(_part(kind, random.uniform(0, 360)), int(random.integers(90, 270))) for kind in PASSING]
    with open(clip, "wb") as file:
        for moved in range(-_SPACING // 2, _SIZE[0] + _SPACING * len(PASSING), _SPEED):
            placed = [(part, moved - _SPACING * at, y) for at, (part, y) in enumerate(riding)]
            _frame(placed, random).save(file, "JPEG", quality=90)
    return empty, parts, clip
