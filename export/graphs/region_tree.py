"""A query's own trees, grown and pruned in the graph as in the engine's region_tree.c, all regions at once."""

from typing import NamedTuple

import numpy as np

from edge.arrays import Array
from edge.engine.region import BLOCKS, FEATURES
from edge.engine.topk import NO_LIMIT
from export.graphs.tensors import Tensor, concatenate, where

LLOYD_STEPS = 8


def lifted(blocks: Tensor) -> Tensor:
    """(FEATURES + 1, BLOCKS) float32: the features, then ones, so that a product can count blocks or add a constant."""
    return concatenate([blocks, blocks.like(np.ones((1, BLOCKS)))]).astype(np.float32)


def centroids_of(sums: Tensor) -> Tensor:
    """(..., FEATURES) float32 means of lifted blocks' sums, rounded half up. No blocks give zeros.

    A mean is a half, or is at least 2⁻¹³ from one, which is far more than the error of its division.
    """
    return (sums[:, :, :FEATURES].op("Div", sums[:, :, FEATURES:].maximum(1)) + 0.5).floor()


class Regions:
    """Some regions of a picture, with the smaller ones padded to the length of the largest."""

    def __init__(self, blocks: Tensor, starts: Array, chosen: Tensor) -> None:
        """blocks: (FEATURES, BLOCKS) uint8, region by region. chosen: the numbers of one or more regions."""
        constant, length = blocks.graph.constant, int(np.diff(starts).max())
        places = constant(starts[:-1, None, None]).take(chosen) + np.arange(length)
        self.real = places < constant(starts[1:, None, None]).take(chosen)
        """(regions, 1, length): false for padding."""
        rows = places.minimum(BLOCKS - 1) + BLOCKS * np.arange(FEATURES + 1)[:, None]
        self.blocks = rows.through(lifted(blocks).reshape(-1))
        """(regions, FEATURES + 1, length), lifted."""
        self._squares = (self.blocks * self.blocks)[:, :FEATURES].unsqueeze(1)

    def sums(self, members: Tensor) -> Tensor:
        """(regions, parts, FEATURES + 1) float32, for (regions, parts, length) masks. They are under 2²⁰."""
        return members.astype(np.float32) @ self.blocks.transpose(0, 2, 1)

    def errors(self, members: Tensor, sums: Tensor) -> Tensor:
        """(regions, parts, FEATURES) int32: each part's squared error about its centroid."""
        squares = (members.astype(np.float32).unsqueeze(2) * self._squares).astype(np.float64).sum(3)
        centroids, whole = centroids_of(sums).astype(np.int32), sums.astype(np.int32)
        terms = whole[:, :, FEATURES:] * centroids - 2 * whole[:, :, :FEATURES]
        return squares.astype(np.int32) + centroids * terms


class Forest(NamedTuple):
    """Node 0 of each tree is its root, and split t makes nodes 2t + 1 and 2t + 2."""

    codewords: Tensor
    """(regions, nodes, FEATURES) float32"""
    parents: Tensor
    """(regions, splits): the node that each split divides."""
    gains: Tensor
    """(regions, splits): the distortion that each takes away."""
    sizes: Tensor
    """(regions, splits): the least codebook size that has each."""


def forms(codewords: Tensor) -> Tensor:
    """(..., FEATURES + 1) float32, whose product with a lifted block is exact.

    That product is the squared distance less the block's own squared length, which no choice of codeword changes.
    """
    wide = codewords.astype(np.float32)
    return concatenate([-2 * wide, (wide * wide).sum(-1, keepdims=True)], -1)


def nearest(errors: Tensor) -> Tensor:
    """(count, 1, n) float64, in which any sum is exact: of (count, size, n) errors, each block's nearest codeword's."""
    return errors.take_along(errors.argmin(1), 1).astype(np.float64)


def halves(regions: Regions, members: Tensor) -> Tensor:
    """(regions, 2, length): which of the (regions, 1, length) members go to each child.

    Blocks that are all alike leave the second empty. Its codeword never matters: such splits are pruned first,
    so a codebook that has one has no distortion left.
    """
    whole, features = regions.sums(members), np.arange(FEATURES + 1)

    def above(plane: Tensor) -> Tensor:
        return members & (plane @ regions.blocks > 0)

    def lloyd(_: Tensor, second: Tensor, plane: Tensor) -> list[Tensor]:
        """second: the sums of the members above plane."""
        between = plane.like([[1, -1]]) @ forms(centroids_of(concatenate([whole - second, second], 1)))
        moved = regions.sums(above(between))
        divides = (moved * (whole - moved))[:, :, FEATURES:] > 0  # neither child is empty
        return [where(divides, moved, second), where(divides, between, plane)]

    widest = regions.errors(members, whole).argmax(2)
    mean = whole.take_along(widest, 2).op("Div", whole[:, :, FEATURES:].maximum(1)).floor()
    cut = widest.equals(features).astype(np.float32) - mean * (features == FEATURES)
    second = above(members.graph.loop(LLOYD_STEPS, [regions.sums(above(cut)), cut], lloyd, settles=True)[1])
    return concatenate([members & ~second, second], 1)


def _prune(parents: Tensor, gains: Tensor, splits: int) -> Tensor:
    """`Forest.sizes`. The split that costs least goes first, of those with none below them; ties go to the later."""
    above = ((parents + 1) // 2 - 1).unsqueeze(2).equals(np.arange(splits))

    def merge(trip: Tensor, sizes: Tensor) -> list[Tensor]:
        standing = sizes.equals(0)
        free = standing & ~(above & standing.unsqueeze(2)).any(1)
        chosen = where(free, gains, NO_LIMIT).argmin(1, last=True).equals(np.arange(splits))
        return [where(chosen, splits + 1 - trip.astype(np.int32), sizes)]

    return parents.graph.loop(splits, [parents * 0], merge)[0]


def grow(regions: Regions, leaves: int) -> Forest:
    graph, nodes, splits = regions.blocks.graph, np.arange(2 * leaves - 1), np.arange(leaves - 1)

    def divide(trip: Tensor, *state: Tensor) -> list[Tensor]:
        owners, distortions, codewords, parents, gains = state  # of leaves; other nodes' distortions are −1
        first, parent = 2 * trip.astype(np.int32) + 1, distortions.argmax(1).astype(np.int32)
        members = owners.equals(parent.unsqueeze(2))
        parts = halves(regions, members)
        sums = regions.sums(parts)
        centroids, errors = centroids_of(sums), regions.errors(parts, sums).sum(2)
        gain = distortions.take_along(parent, 1) - errors.sum(1, keepdims=True)
        later, child = first <= nodes, (nodes - first).clip(0, 1)
        return [
            where(members, first + parts[:, 1:].astype(np.int32), owners),
            where((first + 1 >= nodes) & ~parent.equals(nodes), where(later, errors.take(child, 1), distortions), -1),
            where(later.unsqueeze(1), centroids.take(child, 1), codewords),
            where(trip.equals(splits), parent, parents),
            where(trip.equals(splits), gain, gains),
        ]

    roots = regions.sums(regions.real)
    whole = regions.errors(regions.real, roots).sum(2)
    blank = whole * np.zeros(len(splits))
    start = [
        regions.real.astype(np.int32) - 1,
        where(graph.constant(nodes == 0), whole, -1),
        centroids_of(roots) + np.zeros((len(nodes), FEATURES)),
    ]
    _, _, codewords, parents, gains = graph.loop(len(splits), [*start, blank, blank], divide)
    return Forest(codewords, parents, gains, _prune(parents, gains, len(splits)))
