"""A thumbnail's 2×2 blocks in CIE-LUV. The reference for c/region_blocks.c."""

import functools
from typing import NamedTuple

import numpy as np

from edge.arrays import Array, Bytes
from edge.engine import backend

SIDE = 128
GRID = SIDE // 2
BLOCKS = GRID * GRID
FEATURES = 6
"""The means of L, U and V, then their spreads."""

LINEAR_LEVELS = 2**14
LUMINANCE_LEVELS = 2**12
LIGHTEST = 100
SPREAD_LEVELS = 2**15

TO_RGB = np.array([[16384, 0, 22970], [16384, -5638, -11700], [16384, 29032, 0]], np.int32)
"""Y, Cb − 128 and Cr − 128 to R, G and B, times 2¹⁴."""

FROM_LINEAR = np.array([[871, 2929, 296], [59, 183, 66], [192, -173, -19], [42, 224, -266]], np.int32)
"""Linear RGB to 4096 Y, 16 D, 208 D (u′ − u′ of white) and the same for v′, where D = X + 15 Y + 3 Z."""

CHROMA_ZERO = np.array([84, 136], np.int64)
"""The bytes for u* = 0 and v* = 0."""

backend.declare("evq_block_features", "ppppipi")


class Tables(NamedTuple):
    linear: Array
    """(256,) uint16 under LINEAR_LEVELS: an sRGB sample's light."""
    lightness: Bytes
    """(LUMINANCE_LEVELS,) up to LIGHTEST: a luminance's L*."""
    spread: Bytes
    """(SPREAD_LEVELS,): the feature for 16 times a block's variance."""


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


def to_luv(thumbnail: Bytes, tables: Tables) -> Array:
    """(3, pixels) int32 L*, u* and v*, each within a byte, of (3, ...) YCbCr planes."""
    centred = thumbnail.reshape(3, -1) - np.array([[0], [128], [128]], np.int32)
    rgb = np.clip(TO_RGB @ centred + 2**13, 0, 2**22 - 1) >> 14
    mixed = FROM_LINEAR @ tables.linear[rgb].astype(np.int32)
    lightness = tables.lightness[mixed[0] >> 14].astype(np.int32)
    gain = (lightness << 22) // (mixed[1] + 1)  # its product with at most 4.04 mixed[1] stays in int32
    chroma = np.clip(gain * mixed[2:] + (CHROMA_ZERO[:, None] << 22) + 2**21, 0, 2**30 - 1) >> 22
    return np.vstack([lightness, chroma.astype(np.int32)])


def block_features(thumbnail: Bytes, tables: Tables, side: int = 1) -> Bytes:
    """(FEATURES, BLOCKS) features of a (3, SIDE, SIDE) thumbnail, in the order of `region_layout(side)`."""
    thumbnail = np.ascontiguousarray(thumbnail, np.uint8).reshape(3, SIDE, SIDE)
    if backend.library is not None:
        features = np.empty((FEATURES, BLOCKS), np.uint8)
        inputs = map(backend.address, (thumbnail, *tables))
        backend.library.evq_block_features(*inputs, side, backend.address(features), backend.simd)
        return features
    luv = to_luv(thumbnail, tables).reshape(3, SIDE, SIDE)
    corners = [luv[:, row::2, column::2].reshape(3, BLOCKS) for row in (0, 1) for column in (0, 1)]
    total, squares = np.sum(corners, 0), np.sum(np.square(corners), 0)
    spread = tables.spread[np.minimum(4 * squares - total * total, SPREAD_LEVELS - 1)]
    return np.vstack([((total + 2) >> 2).astype(np.uint8), spread]).take(region_layout(side)[0], 1)
