"""From a thumbnail to the roots of its code histograms."""

import numpy as np

from edge.arrays import Array, Bytes

SIDE = 128
GREY_FEATURES = 544
FEATURES = 1312


def _roots(codes: Array, bins: int) -> Array:
    return np.minimum(127, np.cbrt(np.bincount(codes.ravel(), minlength=bins) / codes.size) * 180)


def _patterns(luma: Array, reach: int, margin: int) -> Array:
    side, padded = len(luma), np.pad(luma, reach, "edge")
    steps = [(y, x) for y in (0, reach, 2 * reach) for x in (0, reach, 2 * reach) if not y == x == reach]
    return np.sum([(padded[y : y + side, x : x + side] > luma + margin) << n for n, (y, x) in enumerate(steps)], 0)


def features(thumbnail: Bytes) -> tuple[Bytes, bool]:
    """The features, from 0 to 127, and whether the picture is grey."""
    half = thumbnail.astype(np.int16)
    half = half[:, ::2] + half[:, 1::2]
    half = (half[..., ::2] + half[..., 1::2]) // 4
    luma, chroma = half[0], half[1:] - 128
    levels = np.digitize(chroma, [-36, -20, -10, -3, 4, 11, 21, 37])
    steps = np.concatenate([half - np.roll(half, 2, axis) for axis in (1, 2)], 1)
    steps *= np.where(steps[0] < 0, -1, 1)
    blue, red = np.digitize(steps[1:], [-16, -6, -2, 3, 7, 17])
    parts = [
        _roots(_patterns(luma, 1, 0), 256),
        _roots(_patterns(luma, 2, 5), 256),
        _roots(luma // 8, 32),
        _roots((levels[0] * 9 + levels[1]) * 6 + luma // 43, 512),
        _roots((np.digitize(steps[0], [7, 21, 51]) * 7 + blue) * 7 + red, 256),
    ]
    return np.concatenate(parts).astype(np.uint8), bool(np.abs(chroma).max() <= 1)
