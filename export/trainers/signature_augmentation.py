"""Augmentation: synthetic views of a photo, which show training what may change while the object stays the same."""

import functools
import io
from typing import NamedTuple

import numpy as np
from PIL import Image

from edge.arrays import Array, Bytes
from edge.engine.signature import GREY_FEATURES, SIDE, Codebooks, features
from edge.imaging.frame import Frame
from edge.imaging.images import read_frame
from edge.methods.signature import GREY_STRAYS

SOURCE_SIDE = 2 * SIDE
"""Views are cut at twice their size and then averaged, so that they are as sharp as a real thumbnail."""

_MARGIN = SOURCE_SIDE // 4
_LEVELS = np.arange(256, dtype=np.float32) / 255


class Augmented(NamedTuple):
    """The features of one picture's views, or of many pictures' with an axis in front."""

    day: Bytes
    """(views, FEATURES). The first view is the picture itself, and the second a poor copy of it."""

    night: Bytes
    """(views, GREY_FEATURES)."""

    grey: Array
    """Whether the picture itself is grey."""


def augment(frame: Frame, day: int, night: int, codebooks: Codebooks, random: np.random.Generator) -> Augmented:
    """The features of `day` views in colour and `night` views in grey."""
    augmenter = Augmenter(frame, random)
    itself, strays = features(frame.thumbnail((SIDE, SIDE)), codebooks)
    grey = strays <= GREY_STRAYS
    by_day = [augmenter.copied(), *(augmenter.by_day(painted=grey) for _ in range(day - 2))]
    return Augmented(
        np.array([itself, *(features(view, codebooks)[0] for view in by_day)]),
        np.array([features(augmenter.by_night(), codebooks)[0][:GREY_FEATURES] for _ in range(night)]),
        np.array(grey),
    )


@functools.cache
def _tents(knots: int, side: int) -> Array:
    return np.maximum(0, 1 - abs(np.linspace(0, knots - 1, side)[:, None] - np.arange(knots))).astype(np.float32)


def spread(knots: Array, side: int = SIDE) -> Array:
    """A grid of values, stretched smoothly over (side, side)."""
    return _tents(knots.shape[0], side) @ knots.astype(np.float32) @ _tents(knots.shape[1], side).T


def to_bytes(values: Array) -> Bytes:
    """Rounds and clips float values, which it overwrites."""
    values += 0.5
    return np.clip(values, 0, 255, out=values).astype(np.uint8)


def _merged(planes: Bytes) -> Image.Image:
    return Image.merge("YCbCr", [Image.fromarray(plane) for plane in planes])


class Augmenter:
    """Takes new pictures of one photo. Each is a (3, SIDE, SIDE) YCbCr thumbnail."""

    def __init__(self, frame: Frame, random: np.random.Generator) -> None:
        self._frame, self._random = frame, random
        self._aspect = float(np.clip(frame.size[0] / frame.size[1], 0.5, 2))
        # A mirror image stands in for what lay just outside the frame.
        margins = (0, 0), (_MARGIN, _MARGIN), (_MARGIN, _MARGIN)
        planes = np.pad(frame.thumbnail((SOURCE_SIDE, SOURCE_SIDE)), margins, "reflect")
        self._source = _merged(planes)

    def copied(self) -> Bytes:
        """The same picture as a small JPEG, which loses fine colour most of all."""
        side, quality = self._random.uniform((110, 35), (200, 70))
        size = round(side * self._aspect**0.5), round(side / self._aspect**0.5)
        planes = self._frame.thumbnail(size)
        file = io.BytesIO()
        _merged(planes).save(file, "JPEG", quality=int(quality))
        return read_frame(file.getvalue(), SIDE).thumbnail((SIDE, SIDE))

    def by_day(self, painted: bool) -> Bytes:
        """From another position, with another exposure, white balance, focus and shading.

        painted: with made-up colours, so that a grey photo's object is found whatever colours it really has.
        """
        random = self._random
        view = self._framed(random.uniform(0.7, 3), 0.5 if random.random() < 0.25 else 0.12, random.random() < 0.15)
        taken = Frame((view,)).thumbnail((SIDE, SIDE))
        gain, gamma, saturation, warmth, tint = random.uniform(-1, 1, 5).tolist()
        planes = taken.astype(np.float32)
        planes[1:] -= 128
        if painted:
            for plane in planes[1:]:
                tones = np.interp(_LEVELS, np.linspace(0, 1, 6), random.normal(0, 7, 6))
                plane += tones[taken[0]] * self._shading(4, 0.5) + spread(random.normal(0, 5, (5, 5)))
        planes[1:] *= 1.16**saturation
        planes[1] -= planes[0] * (0.046 * warmth + 0.01 * tint)
        planes[2] += planes[0] * (0.041 * warmth - 0.013 * tint)
        tone = np.maximum(_LEVELS, 0.03) ** (1.22**gamma - 1) * 1.28**gain
        planes *= tone.take(taken[0]) * self._shading(3, 0.1)
        planes[1:] += 128
        return to_bytes(self._blurred(planes, 0.2))

    def by_night(self) -> Bytes:
        """Without colour, by infrared or under lamps."""
        random = self._random
        view = self._framed(1, 0.12, False).astype(np.float32)
        mix = np.array([1, *random.normal(0, 0.8, 2)], np.float32) / 255  # other wavelengths: a green leaf may be white
        luma = np.maximum(self._blurred(view @ mix - 128 * mix[1:].sum(), 0.7), 0)
        if random.random() < 0.6:  # the sky and the windows, brightest by day, go dark
            knee, fall = random.uniform((0.55, 0.3), (0.9, 1)).tolist()
            luma = np.maximum(np.minimum(luma, knee - (luma - knee) * (knee * fall / (1 - knee))), 0)
        luma **= 1.5 ** random.uniform(-1, 1)
        luma *= self._shading(4, 0.5) * self._shading(10, 0.25) * (255 * 2 ** random.uniform(-1, 0.3))
        luma += (random.random(luma.shape, np.float32) - 0.5) * random.uniform(0, 12)
        planes = np.full((3, SIDE, SIDE), 128, np.uint8)
        planes[0] = to_bytes(luma)
        return planes

    def _framed(self, motion: float, roll: float, mirrored: bool) -> Bytes:
        """motion: 1 for a step aside, 3 for a walk round the object. roll: the most radians for each unit of it."""
        zoom, stretch, turn, shear, right, down = self._random.uniform(-1, 1, 6) * motion
        cos, sin = np.cos(roll * turn), np.sin(roll * turn)
        matrix = np.array([[cos, -sin / self._aspect], [sin * self._aspect, cos]]) @ [[1, 0.08 * shear], [0, 1]]
        matrix *= np.exp(0.2 * zoom - 0.08 * motion + np.array([0.08, -0.08]) * stretch)
        if mirrored:
            matrix[:, 0] *= -1
        centre = _MARGIN + SOURCE_SIDE * (0.5 + np.array([0.13 * right, 0.08 * down]))
        affine = np.column_stack([matrix, centre - matrix.sum(1) * SIDE]).ravel().tolist()
        view = self._source.transform((SOURCE_SIDE,) * 2, Image.Transform.AFFINE, affine, fillcolor=(128, 128, 128))
        return np.asarray(view.reduce(2))

    def _blurred(self, planes: Array, chance: float) -> Array:
        if self._random.random() < chance:
            leak = self._random.uniform(0.08, 0.3)
            for lines in planes, planes.swapaxes(-1, -2):
                flow = (lines[..., 1:, :] - lines[..., :-1, :]) * leak
                lines[..., :-1, :] += flow
                lines[..., 1:, :] -= flow
        return planes

    def _shading(self, knots: int, depth: float) -> Array:
        """A smooth (SIDE, SIDE) field of gains about 1."""
        return spread(np.exp(self._random.normal(0, depth, (knots, knots))))
