"""Procedural pictures with the statistics of photos: what training leans on where the photos are few.

They are "dead leaves", shapes of every size that hide one another, with patterns, shading and a palette each.
"""

import colorsys

import numpy as np
from PIL import Image, ImageDraw

from edge.arrays import Array
from edge.imaging.frame import Frame
from export.trainers.signature_augmentation import SOURCE_SIDE, spread, to_bytes

_SIDE = SOURCE_SIDE
_SIZE = _SIDE, _SIDE


def scene(random: np.random.Generator) -> Frame:
    """A cluttered view, or an object on a plainer ground."""
    palette = _palette(random)
    centred = random.random() < 0.4
    picture = _surface(random, palette, plain=0.5 if centred else 0.2)
    tilt = random.normal(0, 0.1) if random.random() < 0.6 else random.uniform(0, np.pi)
    for _ in range(random.integers(3, 8)):
        centre = random.normal(0.5, 0.12, 2) if centred else random.random(2)
        radii = random.uniform(0.15, 0.42, 2) if centred else np.exp(random.uniform(-2.3, -0.2, 2))
        mask = Image.new("L", _SIZE)
        ImageDraw.Draw(mask).polygon(_outlines(random, centre[None], radii[None], tilt)[0], fill=255)
        if random.random() < 0.5:  # its shadow
            picture.paste((0, 0, 0), tuple(random.integers(-5, 6, 2).tolist()), mask.point(bytes(255) + b"\x90"))
        picture.paste(_surface(random, palette, plain=0.15), mask=mask)
    return _photographed(random, picture)


def _photographed(random: np.random.Generator, picture: Image.Image) -> Frame:
    """Under uneven, tinted light, with the relief of real surfaces and a camera's coarser colour."""
    planes = Frame((np.asarray(picture),), "rgb").thumbnail(_SIZE).astype(np.float32)
    rough = np.maximum(_noise(random, 5) + random.uniform(-0.3, 1.3), 0.15)
    relief = sum(_noise(random, knots) * random.uniform(0, 0.2) for knots in (12, 32, 90))
    light = np.exp(_noise(random, 4) * 0.2 + relief * rough)
    luma = planes[0] * light
    chroma = (planes[1:] - 128) * np.sqrt(light)
    warmth, tint = random.normal((0.025, 0), (0.035, 0.012)).tolist()
    chroma[0] -= luma * (warmth + tint)
    chroma[1] += luma * (0.8 * warmth - tint)
    for plane in chroma:
        plane += _noise(random, 32) * rough * random.uniform(0.3, 2.5) + 128
    coarse = int(random.integers(48, 128))
    small = [Image.fromarray(plane).resize((coarse, coarse), Image.Resampling.BILINEAR) for plane in to_bytes(chroma)]
    return Frame((to_bytes(luma), *map(np.asarray, small)))


def _palette(random: np.random.Generator) -> Array:
    """(colours, 3) RGB. As in photos, most colours are dull and warm hues are the commonest."""
    count = random.integers(4, 12)
    hues = np.where(random.random(count) < 0.5, random.normal(0.1, 0.08, count), random.random(count)) % 1
    saturations = random.random(count) ** np.exp(random.uniform(-0.3, 1.8)) * random.uniform(0.5, 1)
    values = random.uniform(0.08, 0.95, count)
    return 255 * np.array([colorsys.hsv_to_rgb(*hsv) for hsv in zip(hues, saturations, values, strict=True)])


def _noise(random: np.random.Generator, columns: int, rows: int | None = None) -> Array:
    return spread(random.standard_normal((rows or columns, columns), np.float32), _SIDE)


def _outlines(random: np.random.Generator, centres: Array, radii: Array, tilt: float) -> list[list[float]]:
    """Polygons of one kind (boxes, ovals or shards), from (count, 2) centres and radii in picture widths."""
    count, corners = len(centres), random.choice([4, 4, 10, 10, 3, 7])
    angles = (np.arange(corners) + 0.5) * 2 * np.pi / corners
    points = radii[:, :1] * np.cos(angles) + 1j * radii[:, 1:] * np.sin(angles)
    if corners % 2:
        points *= random.uniform(0.6, 1.4, points.shape)
    points *= np.exp(1j * (tilt + random.normal(0, random.choice([0.02, 0.3, 3]), (count, 1))))
    points += centres[:, :1] + 1j * centres[:, 1:]
    return (points.view(np.float64) * _SIDE).tolist()


def _surface(random: np.random.Generator, palette: Array, plain: float) -> Image.Image:
    """A whole picture of one material: plain, grained, tiled or strewn with shapes."""
    colours = palette[random.integers(len(palette), size=random.integers(2, 6))]
    surface = Image.new("RGB", _SIZE, tuple(colours[0].astype(int).tolist()))
    if random.random() < plain:
        return surface
    kind = random.random()
    if kind < 0.25:
        columns, rows = np.exp(random.uniform(1.5, 4.8, 2)).astype(int).tolist()
        grain = to_bytes(128 + _noise(random, columns, rows) * random.uniform(40, 200))
        other = (colours[random.integers(2)] * random.uniform(0.2, 1)).astype(int)
        surface.paste(tuple(other.tolist()), mask=Image.fromarray(grain))
        return surface
    if kind < 0.45:
        across = random.integers(1, 18, 2).tolist()
        centres = (np.indices(across).reshape(2, -1).T + random.random(2)) / across
        radii = np.tile(random.uniform(0.15, 0.65, 2) / across, (len(centres), 1))
    else:
        size = np.exp(random.uniform(-4, -2.3))
        centres = random.random((int(min(250, random.uniform(0.2, 1) / size**2)), 2))
        radii = size * np.exp(random.normal(0, 0.5, (len(centres), 1)) + random.normal(0, 0.6, 2))
    shades = random.uniform(0.45, 1.35, (len(centres), 1))
    fills = np.minimum(colours[random.integers(len(colours), size=len(centres))] * shades, 255).astype(int).tolist()
    draw = ImageDraw.Draw(surface)
    for outline, fill in zip(_outlines(random, centres, radii, random.normal(0, 0.15)), fills, strict=True):
        draw.polygon(outline, fill=tuple(fill))
    return surface
