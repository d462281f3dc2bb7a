"""Procedural pictures with the statistics of photos: what training leans on where the photos are few.

They are "dead leaves", shapes of every size that hide one another, with patterns, shading and a palette each.
"""

import colorsys

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from edge.arrays import Array
from edge.frame import Frame

_SIDE = 256


def scene(random: np.random.Generator) -> Frame:
    """A cluttered view, or an object on a plainer ground."""
    palette = _palette(random)
    picture = _surface(random, palette, plain=0.6)
    centred = random.random() < 0.5
    tilt = random.normal(0, 0.1) if random.random() < 0.6 else random.uniform(0, np.pi)
    for _ in range(random.integers(2, 7)):
        centre = random.normal(0.5, 0.1, 2) if centred else random.random(2)
        radii = random.uniform(0.1, 0.35, 2) if centred else np.exp(random.uniform(-2.3, -0.2, 2))
        mask = Image.new("L", picture.size)
        ImageDraw.Draw(mask).polygon(_outlines(random, centre[None], radii[None], tilt)[0], fill=255)
        picture.paste(_surface(random, palette, plain=0.2), mask=mask)
    pixels = np.asarray(picture.filter(ImageFilter.BoxBlur(random.uniform(0.2, 1))), np.float32)
    light = _noise(random, 4) * 0.15 + _noise(random, 24) * random.uniform(0, 0.07)
    light += _noise(random, 128) * random.uniform(0, 0.04)
    return Frame((np.clip(pixels * (1 + light)[..., None], 0, 255).astype(np.uint8),), "rgb")


def _palette(random: np.random.Generator) -> Array:
    """(colours, 3) RGB. As in photos, most colours are dull and warm hues are the commonest."""
    count = random.integers(3, 9)
    hues = np.where(random.random(count) < 0.4, random.normal(0.09, 0.06, count), random.random(count)) % 1
    saturations = random.random(count) ** random.uniform(0.7, 3)
    values = random.uniform(0.1, 1, count) ** 0.8
    return 255 * np.array([colorsys.hsv_to_rgb(*hsv) for hsv in zip(hues, saturations, values, strict=True)])


def _noise(random: np.random.Generator, columns: int, rows: int | None = None) -> Array:
    coarse = random.standard_normal((rows or columns, columns), np.float32)
    return np.asarray(Image.fromarray(coarse).resize((_SIDE, _SIDE), Image.Resampling.BILINEAR))


def _outlines(random: np.random.Generator, centres: Array, radii: Array, tilt: float) -> list[list[float]]:
    """Polygons of one kind (boxes, ovals or shards), from (count, 2) centres and radii in picture widths."""
    count, corners = len(centres), random.choice([4, 4, 14, 14, 3, 7])
    angles = (np.arange(corners) + 0.5) * 2 * np.pi / corners
    points = radii[:, :1] * np.cos(angles) + 1j * radii[:, 1:] * np.sin(angles)
    if corners % 2:
        points *= random.uniform(0.6, 1.4, points.shape)
    points *= np.exp(1j * (tilt + random.normal(0, random.choice([0.02, 0.3, 3]), (count, 1))))
    points += centres[:, :1] + 1j * centres[:, 1:]
    return (points.view(np.float64) * _SIDE).tolist()


def _surface(random: np.random.Generator, palette: Array, plain: float) -> Image.Image:
    """A whole picture of one material: plain, grained, tiled or strewn with shapes."""
    colours = palette[random.integers(len(palette), size=random.integers(2, 5))]
    surface = Image.new("RGB", (_SIDE, _SIDE), tuple(colours[0].astype(int).tolist()))
    if random.random() < plain:
        return surface
    kind = random.random()
    if kind < 0.25:
        columns, rows = np.exp(random.uniform(1, 4.8, 2)).astype(int).tolist()
        grain = np.clip(128 + _noise(random, columns, rows) * random.uniform(20, 150), 0, 255).astype(np.uint8)
        other = (colours[1] * random.uniform(0.5, 1)).astype(int)
        surface.paste(tuple(other.tolist()), mask=Image.fromarray(grain))
        return surface
    if kind < 0.45:
        across = random.integers(1, 18, 2).tolist()
        centres = (np.indices(across).reshape(2, -1).T + random.random(2)) / across
        radii = np.tile(random.uniform(0.15, 0.65, 2) / across, (len(centres), 1))
    else:
        size = np.exp(random.uniform(-4.2, -2.3))
        centres = random.random((int(min(250, random.uniform(0.1, 0.8) / size**2)), 2))
        radii = size * np.exp(random.normal(0, 0.5, (len(centres), 1)) + random.normal(0, 0.5, 2))
    fills = colours[random.integers(len(colours), size=len(centres))] * random.uniform(0.6, 1.2, (len(centres), 1))
    draw = ImageDraw.Draw(surface)
    outlines = _outlines(random, centres, radii, random.normal(0, 0.15))
    for outline, fill in zip(outlines, np.minimum(fills, 255).astype(int).tolist(), strict=True):
        draw.polygon(outline, fill=tuple(fill))
    return surface
