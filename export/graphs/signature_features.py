"""A thumbnail's features, in the graph as in edge/kernels/signature_features.py."""

import numpy as np

from edge.kernels.signature_features import FEATURES, SIDE
from export.graphs.tensors import Tensor, bincount, concatenate

_HALF = SIDE // 2


def _roots(codes: Tensor, bins: int, total: int) -> Tensor:
    table = np.minimum(127, np.cbrt(np.arange(total + 1) / total) * 180).astype(np.uint8)
    return bincount(codes.reshape(-1), bins).through(table)


def _patterns(luma: Tensor, reach: int, margin: int) -> Tensor:
    padded = luma.padded(reach, mode="edge")
    steps = [(y, x) for y in (0, reach, 2 * reach) for x in (0, reach, 2 * reach) if not y == x == reach]
    around = concatenate([padded[y : y + _HALF, x : x + _HALF] for y, x in steps]).reshape(8, -1)
    above = (around > (luma + margin).reshape(-1)).astype(np.uint8)
    return above.like([[1 << n for n in range(8)]]) @ above


def _level(values: Tensor, edges: list[int]) -> Tensor:
    return (values + 255).through(np.digitize(np.arange(-255, 256), edges).astype(np.int32))


def features(thumbnail: Tensor) -> tuple[Tensor, Tensor]:
    """(1, FEATURES) uint8 from 0 to 127, and whether the picture is grey."""
    pooling = thumbnail.graph.constant(np.eye(_HALF)[np.arange(2 * SIDE) % SIDE // 2], np.int8)
    half = (thumbnail.reshape(-1, 2 * SIDE) @ pooling.astype(np.uint8) // 4).reshape(3, _HALF, _HALF)
    luma, chroma = half.take(0), half[1:] - 128
    levels = _level(chroma, [-36, -20, -10, -3, 4, 11, 21, 37])
    rolled = concatenate([half[:, -2:], half[:, :-2]], 1), concatenate([half[:, :, -2:], half[:, :, :-2]], 2)
    steps = concatenate([half - other for other in rolled], 1)
    steps *= 1 - 2 * (steps[:1] < 0).astype(np.int32)
    tints = _level(steps[1:], [-16, -6, -2, 3, 7, 17])
    parts = [
        _roots(_patterns(luma, 1, 0), 256, _HALF**2),
        _roots(_patterns(luma, 2, 5), 256, _HALF**2),
        _roots(luma // 8, 32, _HALF**2),
        _roots((levels[:1] * 9 + levels[1:]) * 6 + luma // 43, 512, _HALF**2),
        _roots((_level(steps[:1], [7, 21, 51]) * 7 + tints[:1]) * 7 + tints[1:], 256, 2 * _HALF**2),
    ]
    return concatenate(parts).reshape(1, FEATURES), abs(chroma).reshape(-1).max(0) <= 1
