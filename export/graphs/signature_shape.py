"""The features of shape, in the graph as in edge/engine/c/signature/signature_shape.c."""

import numpy as np

from edge.arrays import Bytes
from edge.engine.signature import POWER_STEPS, SHAPE_GROUPS
from export.graphs.signature_constants import BENDS, GAINS
from export.graphs.tensors import Tensor, concatenate

_CELLS, _REGIONS, _LEAST_DIVISOR = 14, 6, 24
_DIRECTIONS = (1, 0), (2, 1), (1, 1), (1, 2), (0, 1), (-1, 2), (-1, 1), (-2, 1)


def _summed(planes: Tensor, side: int) -> Tensor:
    """Sums of 2×2 pixels of (count, side, side) planes."""
    pairs = np.eye(side // 2).repeat(2, 0)
    return planes.like(pairs.T) @ planes @ planes.like(pairs)


def _pooled(cells: Tensor, shift: int, powers: Bytes) -> Tensor:
    """cells: (kinds, 14, 14) float32, whose weighted sums stay within 24 bits."""
    tents = np.maximum(16 - abs(6 * np.arange(_CELLS) + 1 - 16 * np.arange(_REGIONS)[:, None]), 0)
    sums = (cells.like(tents) @ cells @ cells.like(tents.T)).transpose(1, 2, 0).reshape(-1).astype(np.int64)
    scale = sums.like(2**24) // (sums.sum() // 2**shift + _LEAST_DIVISOR)
    return (sums * scale // 2**24).astype(np.int32).minimum(POWER_STEPS - 1).through(powers)


def shape(luma: Tensor, powers: Bytes) -> Tensor:
    """(SHAPE_FEATURES,) uint8, from the (1, 64, 64) float32 luma."""
    fine = (_summed(luma, 64) * 0.25 + 0.5).floor()
    coarse = (_summed(fine, 32) * 0.25 + 0.5).floor()

    def at(down: int, right: int) -> Tensor:
        return fine[:, 2 + down : 30 + down, 2 + right : 30 + right]

    slopes = concatenate([coarse[:, 1:15, 2:] - coarse[:, 1:15, :14], coarse[:, 2:, 1:15] - coarse[:, :14, 1:15]])
    bends = np.roll(np.eye(8), 1, 0) + np.roll(np.eye(8), -1, 0) - np.diag(BENDS)
    edges = luma.like(np.diag(GAINS) @ bends) @ abs(luma.like(np.array(_DIRECTIONS)) @ slopes.reshape(2, -1))
    around = concatenate([at(down, right) + at(-down, -right) for down, right in ((0, 2), (2, 2), (2, 0), (2, -2))])
    lines = _summed(abs(around - at(0, 0) * 2), 2 * _CELLS)
    padding = luma.graph.constant(np.zeros(SHAPE_GROUPS["padding"], np.uint8))
    return concatenate([_pooled(edges.reshape(8, _CELLS, _CELLS), 15, powers), _pooled(lines, 14, powers), padding])
