"""Drawn parts for inspection: a bracket with two holes and a notch, never twice quite alike."""

import numpy as np
from PIL import Image, ImageDraw

from edge.errors import stop
from edge.gallery import Gallery
from edge.imaging.folders import Photo
from edge.teaching import inspection
from edge.teaching.changes import Lesson

SIZE = 320, 240
FLAW = 0.2, 0.12
"""Where a flaw lies: from the part's centre, in its own lengths."""


def bracket(length, flaw=0, colour=(200, 190, 160), random=None):
    """An RGBA square of 1.5 lengths. flaw: how much darker a spot at FLAW is."""
    side = 3 * round(1.5 * length)
    image, wobble = Image.new("RGBA", (side, side), (*colour, 0)), random.normal(0, 0.003, 2)
    draw = ImageDraw.Draw(image)

    def box(x, y, half_width, half_height):
        return [
            side / 2 + 3 * length * value
            for value in (x - half_width, y - half_height, x + half_width, y + half_height)
        ]

    draw.rectangle(box(0, 0, 0.5, 0.3), (*colour, 255))
    draw.rectangle(box(0.42, -0.24, 0.09, 0.08), (*colour, 0))
    for x, y in (-0.3, -0.12), (-0.3, 0.14):
        draw.ellipse(box(x + wobble[0], y + wobble[1], 0.07, 0.07), (90, 80, 70, 255))
    if flaw:
        draw.ellipse(box(*FLAW, 0.03, 0.03), (*(value - flaw for value in colour), 255))
    return image


def scene(seed, *parts):
    """An RGB array of a plain ground. A part is a dict of any of x, y, length, angle, flaw and colour."""
    random, image = np.random.default_rng(seed), Image.new("RGB", SIZE, (50, 60, 70))
    for part in parts:
        x, y, length, angle = (part.get(*pair) for pair in (("x", 0.5), ("y", 0.5), ("length", 170), ("angle", 0)))
        looks = {key: part[key] for key in ("flaw", "colour") if key in part}
        drawn = bracket(length, random=random, **looks).rotate(angle, Image.Resampling.BILINEAR).reduce(3)
        image.paste(drawn, (round(x * SIZE[0] - drawn.width / 2), round(y * SIZE[1] - drawn.height / 2)), drawn)
    noise = random.normal(0, 2, (*SIZE[::-1], 1))
    return (np.asarray(image) * random.uniform(0.97, 1.03) + noise).clip(0, 255).astype(np.uint8)


def part(seed, **changes):
    """One that fills the view."""
    return scene(seed, changes)


def on_belt(seed, **changes):
    """One small part anywhere, at any angle."""
    random = np.random.default_rng(seed)
    return scene(seed, {"x": random.uniform(0.25, 0.75), "length": 80, "angle": random.uniform(0, 360), **changes})


def inspector(pictures, empty=None):
    """A gallery with no file, taught these good parts."""
    data = inspection.started("inspect", None)
    if empty is not None:
        data = inspection.with_photos(data, "", [Photo("empty", empty)], stop, Lesson(background=True))[0]
    photos = (Photo(f"{number}.png", picture) for number, picture in enumerate(pictures))
    return Gallery.of(inspection.with_photos(data, "", photos, stop, Lesson())[0])


def saved(folder, pictures):
    """The paths of the pictures, as PNG files in a new folder."""
    folder.mkdir(parents=True)
    paths = [folder / f"{number:02}.png" for number in range(len(pictures))]
    for path, picture in zip(paths, pictures, strict=True):
        Image.fromarray(picture).save(path, compress_level=1)
    return paths
