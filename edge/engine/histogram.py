"""The histogram methods' kernels (c/histogram/): 4×4 blocks to codeword counts, and ranking by L1 distance."""

from typing import NamedTuple

import numpy as np

from edge.arrays import Array, Bytes
from edge.engine import backend
from edge.engine.topk import NO_LIMIT, Ranking, scan

PIXELS = 16
"""The pixels in a block."""
BLOCK_SUMS = PIXELS * 255 + 1
CODES = 64
"""The codes that each look-up table but the last can give."""
MAX_COUNT = 6144
"""A thumbnail's blocks, so the most that a bin can hold."""

_index_blocks = backend.kernel("evq_index_blocks", "aiiiaaaaaaai")
_count_colors = backend.kernel("evq_count_colors", "aiaa")
_scan = backend.kernel("evq_histogram_scan", "aaiiiaiu", "i")


class Quantiser(NamedTuple):
    """One or two stages for each of Y, Cb and Cr. A second stage takes what the first leaves, plus 128."""

    sizes: Array
    """(3, stages) int32, each from 1 to 256."""
    codebooks: Bytes
    """(sum of sizes, PIXELS), in the order of sizes."""
    means: Bytes | None = None
    """(3, BLOCK_SUMS): the first stage's index for a block's sum, if that stage quantises the mean."""
    pairs: Bytes | None = None
    """(3, other stages, 256, 256): a code for [right pixel, left pixel]. None asks for a full search."""
    merges: Bytes | None = None
    """(3, other stages, 3, CODES, CODES): codes for [lower, upper] and [right, left], then the index for
    [lower, upper]."""

    def codebook(self, channel: int, stage: int) -> Bytes:
        start = int(self.sizes[:channel].sum() + self.sizes[channel, :stage].sum())
        return self.codebooks[start : start + int(self.sizes[channel, stage])]


def index_blocks(thumbnail: Bytes, quantiser: Quantiser) -> tuple[Bytes, Array]:
    """The (3, stages, rows, columns) indices of a thumbnail's blocks, and their uint16 counts, joined.

    thumbnail: (3, height, width), with sides that 4 divides and under 65,536 blocks a plane.
    """
    stages, rows, columns = quantiser.sizes.shape[1], thumbnail.shape[1] // 4, thumbnail.shape[2] // 4
    thumbnail = np.ascontiguousarray(thumbnail, np.uint8).reshape(3, 4 * rows, 4 * columns)
    indices, counts = np.empty((3, stages, rows, columns), np.uint8), np.empty(len(quantiser.codebooks), np.uint16)
    _index_blocks(thumbnail, rows, columns, stages, *quantiser, indices, counts, backend.simd)
    return indices, counts


def count_colors(thumbnail: Bytes, sizes: Array) -> Array:
    """The joined uint16 histograms of three planes, in (3, 1) int32 even bins, counted in blocks' worth of pixels."""
    planes = np.ascontiguousarray(thumbnail, np.uint8).reshape(3, -1)
    counts = np.empty(sum(sizes.reshape(3).tolist()), np.uint16)
    _count_colors(planes, planes.shape[1], sizes, counts)
    return counts


def scan_histograms(query: Array, histograms: Array, k: int, limit: int = NO_LIMIT) -> Ranking:
    """The k nearest of contiguous (count, bins) uint16 histograms to a (bins,) one. No bin is over MAX_COUNT."""
    count, bins = histograms.shape
    query = np.ascontiguousarray(query, np.uint16).reshape(bins)
    return scan(_scan, (query, histograms, bins, count, backend.simd), count, k, limit)
