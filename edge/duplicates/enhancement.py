"""Giving one copy the contrast and saturation of the other.

An editor stretches red, green and blue, and each clips by itself, which no curve on one of Y, Cb and Cr can explain.
"""

from dataclasses import replace

import numpy as np
from PIL import Image

from edge.duplicates.alignment import INNER, Overlap, sampled
from edge.duplicates.pictures import Planes

_SIDE = 64
_MOST_GAIN = 1.6  # a comparison allows some more by itself
_SLIGHT = 1.05  # a gain under which next to nothing clips
_TO_RGB = np.array([[1, 0, 1.402], [1, -0.344136, -0.714136], [1, 1.772, 0]])
_NEUTRAL = np.array([0, 128, 128])


def equally_enhanced(first: Planes, second: Planes, overlap: Overlap) -> tuple[Planes, Planes]:
    """Two pictures in colour, with the duller one stretched by a gain for luma and another for chroma."""
    size, pairs = overlap.size(_SIDE), ((first, overlap.first), (second, overlap.second))
    samples = np.array([[sampled(p, box, size)[INNER].ravel() for p in (of.luma, *of.chroma)] for of, box in pairs])
    samples -= _NEUTRAL[:, None]
    unclipped = (np.abs(_TO_RGB @ samples - 127.5) < 120).all((0, 1))
    if np.count_nonzero(unclipped) < _SIDE:
        return first, second
    samples = samples[..., unclipped]
    contrast, colour = samples[:, 0].std(1) + 1, np.sqrt(np.square(samples[:, 1:]).mean((1, 2))) + 1
    dull, vivid = np.argsort(contrast * colour)
    gains = np.array([spread[vivid] / spread[dull] for spread in (contrast, colour, colour)]).clip(1, _MOST_GAIN)
    if gains.max() < _SLIGHT:
        return first, second
    # The pivot is the grey level that the stretch leaves in its place.
    pivot = np.clip((gains[0] * samples[dull, 0].mean() - samples[vivid, 0].mean()) / max(gains[0] - 1, 1e-3), 0, 255)
    offsets = _TO_RGB @ ([pivot * (1 - gains[0]), 0, 0] - gains * _NEUTRAL)
    planes = [first, second]
    packed = Image.merge("RGB", [planes[dull].luma, *planes[dull].chroma])
    rgb = packed.convert("RGB", tuple(np.column_stack([_TO_RGB * gains, offsets]).ravel()))
    luma, *chroma = rgb.convert("RGB", tuple(np.column_stack([np.linalg.inv(_TO_RGB), _NEUTRAL]).ravel())).split()
    planes[dull] = replace(planes[dull], luma=luma, chroma=tuple(chroma))
    return planes[0], planes[1]
