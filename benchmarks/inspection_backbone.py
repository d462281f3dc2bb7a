"""Whether a network's cells are worth joining to inspection's own, cell by cell, under the same model in floats."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from benchmarks.padim import cell_network
from edge.arrays import Array, Bytes
from edge.engine import inspection as engine
from edge.engine.inspection import FEATURES, GRID, REGIONS
from edge.teaching.inspection_fit import NOISE, OVERLAP, RIDGE, SHRINKAGE

_SIDE = 8 * GRID  # the network's finer cells have a stride of 8


def _aligned(picture: Bytes, pose: Array) -> Array:
    """(1, 3, _SIDE, _SIDE): the network's input. Its edges repeat, as the C library's do."""
    padded = np.pad(
        np.asarray(Image.fromarray(picture).resize((_SIDE, _SIDE))), ((_SIDE,) * 2,) * 2 + ((0, 0),), "edge"
    )
    turn, shift = pose[:, :2] / engine.POSE_UNIT, pose[:, 2] / engine.POSE_UNIT * _SIDE / GRID
    affine = np.c_[turn, shift + 1.5 * _SIDE - turn.sum(1) * _SIDE / 2].ravel().tolist()
    moved = Image.fromarray(padded).transform((_SIDE,) * 2, Image.Transform.AFFINE, affine, Image.Resampling.BILINEAR)
    return np.asarray(moved, np.float32).transpose(2, 0, 1)[None] / 255


def _band(side: int, weight: float) -> Array:
    return (np.eye(side) + weight * (np.eye(side, k=1) + np.eye(side, k=-1))).astype(np.float32) / (1 + 2 * weight)


def _anomalies(cells: Array, noise: Array, shots: int) -> Array:
    """Of the pictures after the first `shots`, which are taught. cells: (n, features, GRID, GRID)."""
    count, features = cells.shape[:2]
    offsets = (cells - cells[:shots].mean(0)).reshape(count, features, REGIONS, 2, REGIONS, 2)
    regions = offsets.transpose(2, 4, 1, 0, 3, 5).reshape(REGIONS, REGIONS, features, -1)
    taught, asked, pooling = regions[..., : 4 * shots], regions[..., 4 * shots :], _band(REGIONS, OVERLAP)
    pooling /= pooling.sum(1, keepdims=True)
    pooled = np.einsum("ay,bx,yxij->abij", pooling, pooling, taught @ taught.swapaxes(2, 3), optimize=True)
    covariances = ((1 - SHRINKAGE) * pooled + SHRINKAGE * pooled.mean((0, 1))) / (4 * (shots - 1))
    covariances += np.eye(features, dtype=np.float32) * (RIDGE * covariances + noise**2)
    squares = (np.linalg.solve(covariances, asked) * asked).sum(2).reshape(REGIONS, REGIONS, -1, 2, 2)
    heat = _band(GRID, 0.5) @ squares.transpose(2, 0, 3, 1, 4).reshape(-1, GRID, GRID) @ _band(GRID, 0.5)
    return heat.max((1, 2))


def anomalies(
    pictures: Sequence[Bytes], small: Bytes, template: engine.Template, shots: int, model: str
) -> list[Array]:
    """Of the pictures after the taught ones: by our cells, by the network's, and by both. small: as they are cut."""
    network, poses = cell_network(model, _SIDE, _SIDE), engine.align(small, template)[0]
    own = engine.describe(small, poses, template)[:, :-FEATURES].reshape(-1, FEATURES, GRID, GRID)
    outputs = (network.run(None, {"rgb": _aligned(*pair)}) for pair in zip(pictures, poses, strict=True))
    theirs = np.array([np.concatenate([fine[0], coarse[0].repeat(2, 1).repeat(2, 2)]) for fine, coarse in outputs])
    cells = np.concatenate([own, _band(GRID, 1) @ theirs @ _band(GRID, 1)], 1, dtype=np.float32)
    noise = np.where(np.arange(cells.shape[1]) < FEATURES, NOISE, 0.01).astype(np.float32)
    return [_anomalies(cells[:, part], noise[part], shots) for part in np.s_[:FEATURES, FEATURES:, :]]
