"""Draws the built-in cohort, the pictures that stand for all that was not taught: python -m export.trainers.cohort"""

import io
import itertools
from collections.abc import Iterator

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from edge.arrays import Array, Bytes
from edge.engine.signature import SIDE
from edge.imaging.frame import Frame
from edge.imaging.images import to_image
from edge.objects.background import background_of, segment
from edge.store.builtin import cohort_path
from export.trainers.signature_augmentation import spread, to_bytes
from export.trainers.signature_scenes import scene

SCENES, SHAPES = 78, 192
"""With the 22 blanks, the scenes add under 32 KiB to a compact `region` gallery or graph."""

_CANVAS = 256


def _thumbnail(pixels: Array) -> Bytes:
    return Frame((to_bytes(pixels),), "rgb").thumbnail((SIDE, SIDE))


def blanks(random: np.random.Generator) -> Iterator[Bytes]:
    """What a camera gives of nothing: grey and coloured walls, and noise from faint to harsh."""
    greys, hues = np.linspace([0] * 3, [255] * 3, 8), list(itertools.product((40, 200), repeat=3))[1:-1]
    for colour in *greys, *hues:
        wall = np.exp(spread(random.normal(0, 0.08, (3, 3)), _CANVAS))[..., None] * random.normal(1, 0.03, 3) * colour
        yield _thumbnail(wall + random.normal(0, 2, wall.shape))
    for level, deviation in (20, 4), (128, 10), (128, 25), (128, 70):
        for channels in 1, 3:
            yield _thumbnail(random.normal(level, deviation, (_CANVAS, _CANVAS, channels)) + np.zeros(3))


def _outline(random: np.random.Generator) -> Image.Image:
    """A mask of one or two polygons or ovals, regular or not, which may have holes."""
    mask = Image.new("L", (_CANVAS, _CANVAS))
    draw, turn = ImageDraw.Draw(mask), np.exp(2j * np.pi * random.random())

    def polygon(centre: complex, radius: float, fill: int) -> None:
        corners = random.choice([3, 4, 4, 5, 6, 8, 40, 40])
        points = np.exp(2j * np.pi * (np.arange(corners) + 0.5) / corners)
        if corners < 40 and random.random() < 0.25:
            points *= random.uniform(0.5, 1.1, corners)
        width = random.choice([1, random.uniform(0.2, 1)])
        points = (centre + radius * (points.real + 1j * width * points.imag)) * turn + (1 + 1j) * _CANVAS / 2
        draw.polygon(points.view(np.float64).tolist(), fill=fill)

    polygon(0, random.uniform(35, 65), 255)
    if random.random() < 0.3:
        polygon(complex(*random.uniform(-25, 25, 2)), random.uniform(25, 45), 255)
    for _ in range(random.choice([0, 0, 0, 1, 1, 3])):
        polygon(complex(*random.normal(0, 8, 2)), random.uniform(6, 22), 0)
    return mask.filter(ImageFilter.GaussianBlur(0.5))


def shape(random: np.random.Generator) -> Bytes:
    """A plain or patterned part, cut out of a plain belt as a taught one is."""
    ground, size = random.choice([30, 110, 170, 220]), (_CANVAS, _CANVAS)
    belt, kind = Image.new("RGB", size, (ground,) * 3), random.random()
    if kind < 0.6:
        level = (ground + random.uniform(70, 185)) % 255
        colour = np.clip(level + random.normal(0, 4 if kind < 0.35 else 60, 3), 0, 255)
        shading = np.exp(spread(random.normal(0, random.uniform(0, 0.2), (12, 12)), _CANVAS))
        material = Image.fromarray(to_bytes(shading[..., None] * colour))
    else:
        material = to_image(scene(random), _CANVAS).resize(size)
    empty = io.BytesIO()
    belt.save(empty, "JPEG")
    background = background_of([empty.getvalue()], None)
    belt.paste(material, mask=_outline(random))
    frame = Frame((to_bytes(np.asarray(belt) + random.normal(0, 1, (*size, 1))),), "rgb")
    return segment(background, frame.thumbnail(background.size)).thumbnails((SIDE, SIDE))[0]


def _save(thumbnails: list[Bytes], path: str) -> None:
    planes = [Image.fromarray(plane) for plane in np.concatenate(thumbnails, 1)]
    Image.merge("YCbCr", planes).save(path, quality=85, optimize=True)


if __name__ == "__main__":
    scenes = [scene(own).thumbnail((SIDE, SIDE)) for own in np.random.default_rng(1).spawn(SCENES)]
    _save([*blanks(np.random.default_rng(0)), *scenes], cohort_path("whole"))
    _save([shape(own) for own in np.random.default_rng(0).spawn(SHAPES)], cohort_path("objects"))
