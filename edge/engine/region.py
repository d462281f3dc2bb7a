"""The region method's kernels (c/region/): 2×2 blocks in CIE-LUV, tree-structured codebooks, and their distortion."""

import functools
from typing import NamedTuple

import numpy as np

from edge.arrays import Array, Bytes
from edge.engine import backend
from edge.engine.topk import NO_LIMIT, Ranking, scan

SIDE = 128
GRID = SIDE // 2
BLOCKS = GRID * GRID
FEATURES = 6
"""The means of L, U and V, then their spreads."""

LINEAR_LEVELS = 2**14
LUMINANCE_LEVELS = 2**12
LIGHTEST = 100
SPREAD_LEVELS = 2**15
MAX_LEAVES = 32
_GROUP = 16  # blocks that the vector kernels take at once

_block_features = backend.kernel("evq_block_features", "aaaaiai")
_grow_trees = backend.kernel("evq_grow_trees", "aaiiaaaai")
_scan = backend.kernel("evq_region_scan", "aaaiaaaiiaaaiaiu", "i")


class Tables(NamedTuple):
    linear: Array
    """(256,) uint16 under LINEAR_LEVELS: an sRGB sample's light."""
    lightness: Bytes
    """(LUMINANCE_LEVELS,) up to LIGHTEST: a luminance's L*."""
    spread: Bytes
    """(SPREAD_LEVELS,): the feature for 16 times a block's variance."""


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


@functools.cache
def spread_table(raw_variance: bool) -> Bytes:
    """The variance, or six times its root, rounded half up and clipped to a byte."""
    odd = 2 * np.arange(1, 256) - 1
    steps = 8 * odd if raw_variance else (odd * odd + 8) // 9
    return np.repeat(np.arange(256, dtype=np.uint8), np.diff(steps, prepend=0, append=SPREAD_LEVELS))


@functools.cache
def region_layout(side: int) -> tuple[Array, Array]:
    """For side × side regions: the blocks' raster positions, region by region, and where each region starts.

    The starts are (side² + 1,) int32 and end with BLOCKS.
    """
    edges = (np.arange(side + 1) * GRID + side // 2) // side
    band = np.repeat(np.arange(side, dtype=np.uint8), np.diff(edges))
    region = (band[:, None] * np.uint8(side) + band).reshape(-1)
    starts = np.concatenate([[0], np.cumsum(np.bincount(region))]).astype(np.int32)
    return np.argsort(region, kind="stable"), starts


def block_features(thumbnail: Bytes, tables: Tables, side: int = 1) -> Bytes:
    """(FEATURES, BLOCKS) features of a (3, SIDE, SIDE) thumbnail, in the order of `region_layout(side)`."""
    thumbnail = np.ascontiguousarray(thumbnail, np.uint8).reshape(3, SIDE, SIDE)
    features = np.empty((FEATURES, BLOCKS), np.uint8)
    _block_features(thumbnail, *tables, side, features, backend.simd)
    return features


def grow_trees(blocks: Bytes, starts: Array, leaves: int) -> tuple[Trees, Array]:
    """A picture's trees, and their (regions, leaves) uint32 training distortions at each size from 1.

    blocks: (FEATURES, BLOCKS). starts: (regions + 1,) rising int32, where each region's blocks begin.
    """
    regions, shapes = len(starts) - 1, [(FEATURES,), (leaves - 1, 2, FEATURES), (max(leaves - 2, 0),)]
    trees = Trees(*(np.empty((regions, *shape), np.uint8) for shape in shapes))
    curves = np.empty((regions, leaves), np.uint32)
    scratch = np.empty(_GROUP + FEATURES * BLOCKS, np.uint8)[_GROUP:]  # C reorders the blocks, and reads before them
    scratch[:] = blocks.reshape(-1)
    _grow_trees(scratch, starts, regions, leaves, *trees, curves, backend.simd)
    return trees, curves


def scan_trees(
    blocks: Bytes, starts: Array, sizes: Bytes, trees: Trees, k: int, limit: int = NO_LIMIT
) -> tuple[Ranking, int]:
    """The k pictures with the least distortion, of at most limit, and the multiplications spent on codewords.

    blocks: (FEATURES, BLOCKS). starts: (regions + 1,) int32. sizes: (regions,), from 1 to the leaves.
    trees: contiguous, with a leading axis.
    """
    count, regions, splits = trees.children.shape[:3]
    blocks = np.ascontiguousarray(blocks, np.uint8).reshape(FEATURES, BLOCKS)
    laid_out = np.empty(FEATURES * (BLOCKS + regions * _GROUP), np.int16)
    tails, work = np.empty((regions, 2, FEATURES, 256), np.uint32), np.zeros(1, np.uint64)
    arguments = blocks, starts, sizes, regions, *trees, splits + 1, count, laid_out, tails, work, backend.simd
    return scan(_scan, arguments, count, k, limit), int(work[0])
