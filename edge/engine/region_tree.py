"""Growing and pruning tree-structured codebooks. The reference for c/region_tree.c."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from edge.arrays import Array, Bytes
from edge.engine import backend
from edge.engine.region_blocks import BLOCKS, FEATURES

MAX_LEAVES = 32
LLOYD_STEPS = 8
GROUP = 16
"""Blocks that the vector kernels take at once."""

backend.declare("evq_grow_trees", "ppiippppi")


class Trees(NamedTuple):
    """A tree a region, of one picture or of many along a leading axis.

    The codebook of size 1 is the root. Split t makes size t + 2: its first child replaces a codeword and its
    second is appended. Splits come in the reverse of the order in which pruning undoes them.
    """

    roots: Bytes
    """(..., regions, FEATURES)"""
    children: Bytes
    """(..., regions, leaves − 1, 2, FEATURES)"""
    slots: Bytes
    """(..., regions, leaves − 2): the codeword that each split replaces, but for the first, which replaces 0."""

    def codebooks(self, region: int, size: int) -> Bytes:
        """(count, size, FEATURES): one region of many pictures, pruned to a size."""
        books = np.empty((len(self.roots), size, FEATURES), np.uint8)
        books[:, 0] = self.roots[:, region]
        for split in range(size - 1):
            slot = self.slots[:, region, split - 1] if split else 0
            books[np.arange(len(books)), slot] = self.children[:, region, split, 0]
            books[:, split + 1] = self.children[:, region, split, 1]
        return books


def _centroid(blocks: Array) -> Array:
    return (blocks.sum(1) + blocks.shape[1] // 2) // blocks.shape[1]


def _errors(blocks: Array, codeword: Array) -> Array:
    return (blocks - codeword[:, None]) ** 2


def _split(blocks: Array) -> tuple[Array, Array]:
    """Two parts of (FEATURES, count) blocks: a cut across their widest feature, then Lloyd's iteration."""
    centre = _centroid(blocks)
    widest = blocks[np.argmax(_errors(blocks, centre).sum(1))]
    second = widest > widest.sum() // len(widest)
    if not second.any():
        return blocks, blocks  # all alike, so both children repeat their parent
    for _ in range(LLOYD_STEPS):
        first_error, second_error = (_errors(blocks, _centroid(blocks[:, s])).sum(0) for s in (~second, second))
        moved = second_error < first_error
        if np.array_equal(moved, second) or moved.all() or not moved.any():
            break
        second = moved
    return blocks[:, ~second], blocks[:, second]


def _grow(blocks: Array, leaves: int) -> tuple[list[Array], list[int], list[int]]:
    """Each node's codeword and distortion, and the node that split t divides into 2t + 1 and 2t + 2."""
    members: list[Array] = []
    codewords: list[Array] = []
    distortions: list[int] = []
    parents: list[int] = []
    parts: tuple[Array, ...] = (blocks,)
    while True:
        for part in parts:
            members.append(part)
            codewords.append(_centroid(part))
            distortions.append(int(_errors(part, codewords[-1]).sum()))
        if len(parents) == leaves - 1:
            return codewords, distortions, parents
        parents.append(max((n for n in range(len(members)) if n not in parents), key=distortions.__getitem__))
        parts = _split(members[parents[-1]])


def _prune(parents: list[int], gains: list[int]) -> list[int]:
    """The splits in the reverse of their merging: least added distortion first, ties to the later split."""
    standing, merged = list(reversed(range(len(parents)))), []
    while standing:
        blocked = {(parents[split] - 1) // 2 for split in standing}
        merged.append(min((split for split in standing if split not in blocked), key=gains.__getitem__))
        standing.remove(merged[-1])
    return merged[::-1]


def grow_trees(blocks: Bytes, starts: Array, leaves: int) -> tuple[Trees, Array]:
    """A picture's trees, and their (regions, leaves) uint32 training distortions at each size from 1.

    blocks: (FEATURES, BLOCKS). starts: (regions + 1,) rising int32, where each region's blocks begin.
    """
    blocks, regions = np.ascontiguousarray(blocks, np.uint8).reshape(FEATURES, BLOCKS), len(starts) - 1
    shapes = (FEATURES,), (leaves - 1, 2, FEATURES), (max(leaves - 2, 0),)
    trees = Trees(*(np.empty((regions, *shape), np.uint8) for shape in shapes))
    curves = np.empty((regions, leaves), np.uint32)
    if backend.library is not None:
        scratch = np.empty(GROUP + blocks.size, np.uint8)[GROUP:]  # the kernel reorders them, and reads before them
        scratch[:] = blocks.reshape(-1)
        outputs = *map(backend.address, trees), backend.address(curves), backend.simd
        backend.library.evq_grow_trees(backend.address(scratch), backend.address(starts), regions, leaves, *outputs)
        return trees, curves
    for region, (start, end) in enumerate(pairwise(starts)):
        codewords, distortions, parents = _grow(blocks[:, start:end].astype(np.int32), leaves)
        gains = [distortions[n] - distortions[2 * t + 1] - distortions[2 * t + 2] for t, n in enumerate(parents)]
        order, book = _prune(parents, gains), [0]
        trees.roots[region] = codewords[0]
        curves[region] = distortions[0] - np.cumsum([0] + [gains[split] for split in order])
        for at, split in enumerate(order):
            slot = book.index(parents[split])
            book[slot] = 2 * split + 1
            book.append(2 * split + 2)
            trees.children[region, at] = codewords[2 * split + 1 : 2 * split + 3]
            if at:
                trees.slots[region, at - 1] = slot
    return trees, curves
