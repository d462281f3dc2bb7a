"""Ranking a gallery by the distortion with which its trees encode a query. The reference for c/region_scan.c."""

from itertools import pairwise

import numpy as np

from edge.arrays import Array, Bytes
from edge.engine import backend, topk
from edge.engine.region_blocks import BLOCKS, FEATURES
from edge.engine.region_tree import GROUP, Trees
from edge.engine.topk import NO_LIMIT, Ranking

_BATCH = 256  # pictures whose products numpy holds at once

backend.declare("evq_region_scan", "pppipppiipppipiu", "i")


def _region_distortions(blocks: Bytes, books: Bytes) -> Array:
    """(count,) sums, over (FEATURES, n) blocks, of the squared distance to the nearest of (count, size, FEATURES)."""
    x, codewords = blocks.astype(np.int32), books.astype(np.int32)
    first, others = codewords[:, :1], codewords[:, 1:]
    # Every block on the first codeword, from the blocks' sums. Then what the others save, a dot product each.
    total = (x * x).sum() + (first[:, 0] * (x.shape[1] * first[:, 0] - 2 * x.sum(1, np.int64))).sum(1)
    if others.size:
        weights, bias = 2 * (others - first), (first * first - others * others).sum(2, np.int32, keepdims=True)
        for at in range(0, len(books), _BATCH):
            savings = np.einsum("csf,fn->csn", weights[at : at + _BATCH], x) + bias[at : at + _BATCH]
            total[at : at + _BATCH] -= savings.max(1, initial=0).sum(1)
    return total


def distortions(blocks: Bytes, starts: Array, sizes: Bytes, trees: Trees) -> Array:
    """(count,) distances from a query to every picture: the definition that `scan_trees` abbreviates."""
    total = np.zeros(len(trees.roots), np.int64)
    for region, (start, end) in enumerate(pairwise(starts)):
        total += _region_distortions(blocks[:, start:end], trees.codebooks(region, int(sizes[region])))
    return total


def scan_trees(
    blocks: Bytes, starts: Array, sizes: Bytes, trees: Trees, k: int, limit: int = NO_LIMIT
) -> tuple[Ranking, int]:
    """The k pictures with the least distortion, of at most limit, and the multiplications spent on codewords.

    blocks: (FEATURES, BLOCKS). starts: (regions + 1,) int32. sizes: (regions,), from 1 to the leaves.
    trees: contiguous, with a leading axis.
    """
    count, regions, splits = trees.children.shape[:3]
    if backend.library is None:
        products = int((np.diff(starts) + 3) @ (sizes.astype(np.int32) - 1)) + 2 * regions
        return topk.smallest(distortions(blocks, starts, sizes, trees), k, limit), count * FEATURES * products
    blocks = np.ascontiguousarray(blocks, np.uint8).reshape(FEATURES, BLOCKS)
    laid_out = np.empty(FEATURES * (BLOCKS + regions * GROUP), np.int16)
    tails, work = np.empty((regions, 2, FEATURES, 256), np.uint32), np.zeros(1, np.uint64)
    query, stored = map(backend.address, (blocks, starts, sizes)), map(backend.address, trees)
    arguments = (*query, regions, *stored, splits + 1, count, *map(backend.address, (laid_out, tails, work)))
    return topk.scan(backend.library.evq_region_scan, (*arguments, backend.simd), count, k, limit), int(work[0])
