"""The features of luma: edge orientations and patterns. Planes are (1, side, side) float32."""

import numpy as np

from edge.engine.signature import SIDE
from export.graphs.signature_constants import BENDS, GAINS, INNER, RING, region_weights
from export.graphs.tensors import Tensor, concatenate

HALF = SIDE // 2


def at(planes: Tensor, down: int = 0, right: int = 0) -> Tensor:
    """The inner pixels of half-size planes, or their neighbours at an offset."""
    return planes[:, 2 + down : 2 + down + INNER, 2 + right : 2 + right + INNER]


def orientations(luma: Tensor, side: int) -> Tensor:
    """(4 × 4 × 8,) int32."""
    cells = side // 8
    bands = luma.reshape(cells, 8 * side)  # a cell's rows end to end, so that each neighbour is one slice

    def shifted(offset: int) -> Tensor:
        return bands[:, side + offset : 7 * side + offset]

    across, down = ((shifted(step) - shifted(-step)).reshape(cells, 6, side) for step in (1, side))
    rising, falling = down + across, down - across
    # The kernel's DIRECTIONS, one at a time, so that each stays in the cache.
    directions = across, rising + across, rising, rising + down, down, falling + down, falling, falling - across
    columns = concatenate([abs(direction).sum(1) for direction in directions])
    pooling = np.eye(cells, dtype=np.uint8).repeat(8, 0)
    pooling[[0, -1]] = 0  # the outer columns, whose neighbours here are from another row
    slopes = (columns @ luma.graph.constant(pooling).astype(np.float32)).reshape(8, -1)
    bends = np.roll(np.eye(8), 1, 0) + np.roll(np.eye(8), -1, 0) - np.diag(BENDS)
    contrast = luma.like(np.diag(GAINS) @ bends) @ slopes
    scales = luma.graph.constant(2**24, np.int32) // (contrast.sum(0) + 1152).astype(np.int32)
    shares = (contrast * (scales.astype(np.float32) * 2**-16)).floor()
    tents = luma.like(region_weights(cells))
    regions = (tents.reshape(4, 1, cells, 1) * tents.reshape(1, 4, 1, cells)).reshape(16, -1) * (2 / cells**2)
    return (regions @ shares.transpose(1, 0)).astype(np.int32).reshape(-1)


def _codes(around: list[Tensor], limits: Tensor) -> Tensor:
    brighter = concatenate([neighbour > limits for neighbour in around]).reshape(8, -1).astype(np.uint8)
    return brighter.like(128 >> np.arange(8)[None]) @ brighter


def patterns(full: Tensor, luma: Tensor) -> dict[str, Tensor]:
    """The (1, INNER²) int32 codes of each group."""
    # Even columns lie above odd ones, and even rows beside odd ones, so that no slice has a stride.
    parities = full.reshape(-1, 2).transpose(1, 0).reshape(1, SIDE, SIDE)

    def fine(down: int, right: int) -> Tensor:
        top, left = 2 + down // 2 + HALF * (right % 2), 2 + right // 2 + HALF * (down % 2)
        return parities[:, top : top + INNER, left : left + INNER]

    centre = at(luma)
    return {
        "fine patterns": _codes([fine(*step) for step in RING], fine(0, 0) + 6),
        "strong patterns": _codes([at(luma, *step) for step in RING], centre + 12),
        "wide patterns": _codes([at(luma, 2 * down, 2 * right) for down, right in RING], centre + 5),
    }
