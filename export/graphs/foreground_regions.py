"""A mask's largest object, in the graph as in edge/engine/foreground_regions.py."""

import numpy as np

from edge.engine.foreground_align import STEEP
from edge.engine.foreground_regions import FEWEST_CELLS, FRAGMENT, MOST_OBJECTS, MOST_PIECES, NEAR
from export.graphs.foreground import Comparison, Shape, around
from export.graphs.tensors import Tensor, bincount, where


def _components(mask: Tensor, shape: Shape) -> Tensor:
    """Flat. Each cell takes the lowest index beside it, and then the index that that cell has, until none changes."""
    size = shape[0] * shape[1]

    def step(_: Tensor, roots: Tensor) -> list[Tensor]:
        lowest = where(mask, around(Tensor.minimum, roots), size)
        return [where(mask, lowest.minimum(size - 1).through(lowest.reshape(-1)), size)]

    indices = mask.graph.constant(np.arange(shape[1]), np.int32) + shape[1] * np.arange(shape[0])[:, None]
    return mask.graph.loop(size, [where(mask, indices, size)], step, settles=True)[0].reshape(-1)


def _outline_steps(mask: Tensor, brightness: Tensor) -> Tensor:
    outside, beside = (~mask).astype(np.int32).padded(1), brightness.padded(1)
    sides = np.s_[:-2, 1:-1], np.s_[2:, 1:-1], np.s_[1:-1, :-2], np.s_[1:-1, 2:]
    up, down, left, right = (outside[side] * abs(brightness - beside[side]).minimum(STEEP) for side in sides)
    return up + down + left + right


def ends(counts: Tensor, length: int) -> tuple[Tensor, Tensor]:
    """The first place along the last axis that has a count, and the one after the last."""
    held = counts.minimum(1)
    return length - (held * np.arange(length, 0, -1)).max(-1), (held * np.arange(1, length + 1)).max(-1)


def _near(ranks: Tensor, coordinates: np.ndarray, length: int) -> Tensor:
    """(pieces, pieces): whether two pieces' boxes are near along one axis. ranks: each cell's piece."""
    counts = bincount((ranks * length + coordinates).reshape(-1), (MOST_PIECES + 1) * length)
    first, end = ends(counts.reshape(-1, length)[:MOST_PIECES], length)
    near = first.unsqueeze(1) - end <= NEAR
    return near & near.transpose(1, 0)


def largest_object(found: Comparison, shape: Shape) -> tuple[Tensor, Tensor]:
    """Its (rows, columns) mask, which may be empty, and whether the frame has too many objects to number."""
    (rows, columns), size = shape, shape[0] * shape[1]
    mask = found.mask & found.matches
    components = _components(mask, shape)
    outline = 4 * _outline_steps(mask, found.brightness) - _outline_steps(mask, found.empty)
    areas, novelty, presence = (
        bincount(components, size + 1, weights.astype(np.int32).reshape(-1))[:size]
        for weights in (mask, found.novel, outline)
    )
    counts = (novelty >= FEWEST_CELLS) & (5 * novelty >= areas) & (presence >= 0)
    negated, pieces = where(counts, 0 - areas, 0).smallest(MOST_PIECES)
    sizes, order = 0 - negated, areas.like(np.arange(MOST_PIECES))
    unranked = areas.like(MOST_PIECES).op("Expand", areas.graph.integers([size + 1]))
    ranks = components.through(unranked.put(pieces, where(sizes > 0, order, MOST_PIECES))).reshape(*shape)
    near = _near(ranks, np.arange(columns), columns) & _near(ranks, np.arange(rows)[:, None], rows)
    owners = where(near & (sizes > FRAGMENT * sizes.unsqueeze(1)), order, order.unsqueeze(1)).min(1)
    for _ in range(3):  # sizes grow eightfold from piece to owner, so no chain is longer than eight
        owners = owners.through(owners)
    totals = bincount(owners, MOST_PIECES, sizes)
    chosen = owners.equals(totals.argmax(0).astype(np.int32)).astype(np.int32)
    crowded = (counts.sum() > MOST_PIECES) | ((totals > 0).sum() > MOST_OBJECTS)
    return (ranks < MOST_PIECES) & (ranks.minimum(MOST_PIECES - 1).through(chosen) > 0), crowded
