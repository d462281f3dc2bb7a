"""Synthetic re-shoots of a photo, which show training what may change while the subject stays the same."""

import numpy as np
from PIL import Image, ImageFilter

from edge.arrays import Array, Bytes
from edge.frame import Frame

SIDE = 128
SOURCE_SIDE = 2 * SIDE
"""Views are cut at twice their size and then averaged, so that they are as sharp as a real thumbnail."""

_MARGIN = SOURCE_SIDE // 4
_LEVELS = np.arange(256, dtype=np.float32) / 255


class Studio:
    """Takes new pictures of one photo. Each is a (3, SIDE, SIDE) YCbCr thumbnail."""

    def __init__(self, frame: Frame, random: np.random.Generator) -> None:
        self._random = random
        self._aspect = float(np.clip(frame.size[0] / frame.size[1], 0.5, 2))
        planes = frame.thumbnail((SOURCE_SIDE, SOURCE_SIDE))
        # A mirror image stands in for what lay just outside the frame.
        padded = np.pad(planes, ((0, 0), (_MARGIN, _MARGIN), (_MARGIN, _MARGIN)), "reflect")
        self._source = Image.merge("YCbCr", [Image.fromarray(plane) for plane in padded]).convert("RGB")

    def framed(self, motion: float, mirror: bool = False) -> Image.Image:
        """An RGB picture from another position. motion: 1 for a step aside, 2 for a walk round the subject."""
        zoom, stretch, turn, shear, right, down = self._random.uniform(-1, 1, 6) * motion
        cos, sin = np.cos(0.12 * turn), np.sin(0.12 * turn)
        matrix = np.array([[cos, -sin / self._aspect], [sin * self._aspect, cos]]) @ [[1, 0.08 * shear], [0, 1]]
        matrix *= np.exp(0.2 * zoom - 0.08 * motion + np.array([0.08, -0.08]) * stretch)
        if mirror:
            matrix[:, 0] *= -1
        centre = _MARGIN + SOURCE_SIDE * (0.5 + np.array([0.13 * right, 0.08 * down]))
        corner = centre - matrix.sum(1) * SOURCE_SIDE / 2
        affine = np.column_stack([matrix, corner]).ravel().tolist()
        size = SOURCE_SIDE, SOURCE_SIDE
        view = self._source.transform(size, Image.Transform.AFFINE, affine, fillcolor=(128, 128, 128))
        return view.reduce(2)

    def by_day(self, view: Image.Image, change: float = 1) -> Bytes:
        """A framed picture with another exposure, white balance, focus and shading."""
        gain, gamma, saturation, warmth, tint = self._random.uniform(-1, 1, 5) * change
        gains = np.exp(0.25 * gain + np.array([0.07 * warmth, 0.03 * tint, -0.07 * warmth]))
        curves = np.minimum(_LEVELS ** np.exp(0.2 * gamma) * gains[:, None], 1) * 255 + 0.5
        lit = self._blurred(view, 0.25).point(curves.astype(np.uint8).ravel().tolist()).convert("YCbCr")
        planes = np.array([np.asarray(plane) for plane in lit.split()], np.float32)
        planes[1:] -= 127.5  # Pillow's conversion rounds down
        planes[1:] *= np.exp(0.15 * saturation)
        planes *= self._shading(3, 0.1 * change)
        planes[1:] += 128
        return _bytes(planes)

    def in_grey(self, view: Image.Image, darkness: float) -> Bytes:
        """A framed picture without colour. darkness: 0 for a grey camera, 1 for infrared or lamps at night."""
        random = self._random
        mix = np.array([0.299, 0.587, 0.114]) + darkness * random.normal(0, 0.35, 3)
        mix += (1 - mix.sum()) / 3
        luma = np.asarray(self._blurred(view, 0.7 * darkness).convert("L", (*mix.tolist(), 0))) / np.float32(255)
        if random.random() < 0.6 * darkness:  # the sky and the windows, brightest by day, go dark
            knee = random.uniform(0.55, 0.9)
            luma = np.minimum(luma, knee * (1 - (luma - knee) / (1 - knee) * random.uniform(0.3, 1)))
        luma = luma ** np.float32(np.exp(0.4 * darkness * random.uniform(-1, 1)))
        luma *= self._shading(4, 0.5 * darkness) * self._shading(10, 0.25 * darkness)
        luma *= np.float32(255 * np.exp(random.uniform(-0.2 - 0.5 * darkness, 0.2)))
        luma += (random.random(luma.shape, np.float32) - 0.5) * np.float32(random.uniform(0, 12 * darkness))
        planes = np.full((3, SIDE, SIDE), 128, np.uint8)
        planes[0] = _bytes(luma)
        return planes

    def _blurred(self, view: Image.Image, chance: float) -> Image.Image:
        if self._random.random() >= chance:
            return view
        return view.filter(ImageFilter.BoxBlur(self._random.uniform(0.1, 0.8)))

    def _shading(self, knots: int, depth: float) -> Array:
        """A smooth (SIDE, SIDE) field of gains about 1."""
        coarse = np.exp(self._random.normal(0, depth, (knots, knots))).astype(np.float32)
        return np.asarray(Image.fromarray(coarse).resize((SIDE, SIDE), Image.Resampling.BILINEAR))


def _bytes(values: Array) -> Bytes:
    return np.clip(values + np.float32(0.5), 0, 255).astype(np.uint8)
