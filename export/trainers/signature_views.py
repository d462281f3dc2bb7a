"""Synthetic re-shoots of a photo, which show training what may change while the subject stays the same."""

from typing import NamedTuple

import numpy as np
from PIL import Image, ImageFilter

from edge.arrays import Array, Bytes
from edge.frame import Frame
from edge.kernels.signature_features import GREY_FEATURES, SIDE, Codebooks, features

SOURCE_SIDE = 2 * SIDE
"""Views are cut at twice their size and then averaged, so that they are as sharp as a real thumbnail."""

_MARGIN = SOURCE_SIDE // 4
_LEVELS = np.arange(256, dtype=np.float32) / 255


class Shots(NamedTuple):
    """The features of one picture's views, or of many pictures' with an axis in front."""

    day: Bytes
    """(views, FEATURES). The first view is the picture itself."""

    night: Bytes
    """(views, GREY_FEATURES)."""


def shoot(frame: Frame, day: int, night: int, codebooks: Codebooks, random: np.random.Generator) -> Shots:
    """The features of `day` views in colour and `night` views in grey."""
    studio = Studio(frame, random)
    itself, grey = features(frame.thumbnail((SIDE, SIDE)), codebooks)
    by_day = (studio.by_day(studio.framed(1 + n % 2)) for n in range(day - 1))
    if grey:
        by_day = (studio.painted(view) for view in by_day)
    by_night = (studio.in_grey(studio.framed(1), 1) for _ in range(night))
    return Shots(
        np.array([itself, *(features(view, codebooks)[0] for view in by_day)]),
        np.array([features(view, codebooks)[0][:GREY_FEATURES] for view in by_night]),
    )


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

    def painted(self, view: Bytes) -> Bytes:
        """A grey view with made-up colours, so that whatever colours the real thing has are ignored."""
        random = self._random
        tones = [np.interp(_LEVELS, np.linspace(0, 1, 6), random.normal(0, 8, 6)) for _ in range(2)]
        chroma = [tone[view[0]] * self._shading(4, 0.5) + 60 * (self._shading(5, 0.1) - 1) for tone in tones]
        return np.concatenate([view[:1], _bytes(np.array(chroma) * random.uniform(0.2, 1.5) + 128)])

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
