"""A query's own trees, grown and pruned in the graph as in edge/kernels/region_tree.py, all regions at once."""

from typing import NamedTuple

import numpy as np

from edge.arrays import Array
from edge.kernels.region_blocks import FEATURES
from edge.kernels.region_tree import LLOYD_STEPS
from edge.kernels.topk import NO_LIMIT
from export.graphs.tensors import Operand, Tensor, concatenate, where


class Regions:
    """A picture's blocks, with the smaller regions padded to the length of the largest."""

    def __init__(self, blocks: Tensor, starts: Array) -> None:
        """blocks: (FEATURES, BLOCKS) uint8, region by region."""
        places = starts[:-1, None] + np.arange(np.diff(starts).max())
        self.count = len(places)
        self.real = blocks.graph.constant((places < starts[1:, None])[:, None], np.uint8)
        """(regions, 1, length): 0 for padding."""
        self.blocks = blocks.transpose(1, 0).take(np.minimum(places, starts[-1] - 1)).transpose(0, 2, 1)
        """(regions, FEATURES, length) uint8."""

    def sums(self, members: Tensor) -> tuple[Tensor, Tensor]:
        """For (regions, parts, length) masks of bytes: each part's sum of each feature, and its blocks, at least 1."""
        return members @ self.blocks.transpose(0, 2, 1), members.astype(np.int32).sum(2, keepdims=True).maximum(1)

    def centroids(self, members: Tensor) -> Tensor:
        sums, counts = self.sums(members)
        return (sums + counts // 2) // counts

    def errors(self, members: Tensor) -> Tensor:
        """(regions, parts, FEATURES): each part's squared error about its centroid."""
        wide, centroids, (sums, counts) = self.blocks.astype(np.int32), self.centroids(members), self.sums(members)
        squares = (members.astype(np.int32).unsqueeze(2) * (wide * wide).unsqueeze(1)).sum(3)
        return squares + centroids * (counts * centroids - 2 * sums)


class Forest(NamedTuple):
    """Node 0 of each tree is its root, and split t makes nodes 2t + 1 and 2t + 2."""

    codewords: Tensor
    """(regions, nodes, FEATURES)"""
    parents: Tensor
    """(regions, splits): the node that each split divides."""
    gains: Tensor
    """(regions, splits): the distortion that each takes away."""
    sizes: Tensor
    """(regions, splits): the least codebook size that has each."""


def excess(codewords: Tensor, blocks: Tensor) -> Tensor:
    """(..., size, n) squared distances, less the block's own squared length, which no choice of codeword changes.

    codewords: (..., size, FEATURES). blocks: (..., FEATURES, n) uint8.
    """
    wide, products = codewords.astype(np.int32), codewords.astype(np.uint8) @ blocks
    return (wide * wide).sum(-1, keepdims=True) - products - products


def _halves(members: Tensor, second: Tensor) -> Tensor:
    return concatenate([members & ~second, second], 1).astype(np.uint8)


def _split(regions: Regions, members: Tensor) -> Tensor:
    """The (regions, 1, length) members that go to the second child.

    Blocks that are all alike leave that child empty. Its codeword never matters: such splits are pruned first,
    so a codebook that has one has no distortion left.
    """
    mask = members.astype(np.uint8)
    widest, (sums, counts) = regions.errors(mask).argmax(2), regions.sums(mask)
    values = regions.blocks.op("GatherND", widest, batch_dims=1).astype(np.int32)

    def lloyd(_: Tensor, second: Tensor) -> list[Tensor]:
        errors = excess(regions.centroids(_halves(members, second)), regions.blocks)
        moved = members & (errors[:, 1:] < errors[:, :1])
        number = moved.sum(2, keepdims=True)
        divides = (number > 0) & (number < counts)
        return [(divides & moved) | (~divides & second)]

    cut = members & (values > sums.take_along(widest, 2) // counts)
    return mask.graph.loop(LLOYD_STEPS, [cut], lloyd, settles=True)[0]


def _prune(parents: Tensor, gains: Tensor, regions: int, splits: int) -> Tensor:
    """`Forest.sizes`. The split that costs least goes first, of those with none below them; ties go to the later."""
    above = ((parents + 1) // 2 - 1).unsqueeze(2).equals(np.arange(splits))

    def merge(trip: Tensor, sizes: Tensor) -> list[Tensor]:
        standing = sizes.equals(0)
        free = standing & ~(above & standing.unsqueeze(2)).any(1)
        chosen = where(free, gains, NO_LIMIT).argmin(1, last=True).equals(np.arange(splits))
        return [where(chosen, splits + 1 - trip.astype(np.int32), sizes)]

    return parents.graph.loop(splits, [parents.like(np.zeros((regions, splits)))], merge)[0]


def grow(regions: Regions, leaves: int, trips: Operand) -> Forest:
    """trips: leaves − 1 for whole trees, or 0 if only their roots are wanted."""
    graph, nodes, splits = regions.blocks.graph, np.arange(2 * leaves - 1), np.arange(leaves - 1)

    def divide(trip: Tensor, *state: Tensor) -> list[Tensor]:
        owners, distortions, codewords, parents, gains = state  # of leaves; other nodes' distortions are −1
        first, parent = 2 * trip.astype(np.int32) + 1, distortions.argmax(1).astype(np.int32)
        members = owners.equals(parent.unsqueeze(2))
        second = _split(regions, members)
        halves = _halves(members, second)
        centroids, errors = regions.centroids(halves), regions.errors(halves).sum(2)
        gain = distortions.take_along(parent, 1) - errors.sum(1, keepdims=True)
        later, child = first <= nodes, (nodes - first).clip(0, 1)
        return [
            where(members, first + second.astype(np.int32), owners),
            where((first + 1 >= nodes) & ~parent.equals(nodes), where(later, errors.take(child, 1), distortions), -1),
            where(later.unsqueeze(1), centroids.take(child, 1), codewords),
            where(trip.equals(splits), parent, parents),
            where(trip.equals(splits), gain, gains),
        ]

    blank = graph.constant(np.zeros((regions.count, len(splits)), np.int32))
    start = [
        regions.real.astype(np.int32) - 1,
        where(graph.constant(nodes == 0), regions.errors(regions.real).sum(2), -1),
        regions.centroids(regions.real) + np.zeros((len(nodes), FEATURES)),
    ]
    _, _, codewords, parents, gains = graph.loop(trips, [*start, blank, blank], divide)
    return Forest(codewords, parents, gains, _prune(parents, gains, regions.count, len(splits)))
