"""From a thumbnail's 4×4 blocks to codeword indices and their histograms. The reference for c/histogram_encode.c."""

from typing import NamedTuple

import numpy as np

from edge.arrays import Array, Bytes
from edge.engine import backend

PIXELS = 16
"""In a block."""
BLOCK_SUMS = PIXELS * 255 + 1
CODES = 64
"""Of each look-up table but the last."""

backend.declare("evq_index_blocks", "piiipppppppi")
backend.declare("evq_count_colors", "pipp")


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


def to_blocks(plane: Bytes) -> Bytes:
    """(blocks, PIXELS) of a (height, width) plane, both in raster order."""
    return plane.reshape(len(plane) // 4, 4, -1, 4).swapaxes(1, 2).reshape(-1, PIXELS)


def nearest_codewords(blocks: Bytes, codebook: Bytes) -> Bytes:
    """Each block's index by full search, ties going to the lower."""
    codewords = codebook.astype(np.int32)
    scores = (codewords * codewords).sum(1, np.int32) - 2 * np.einsum("bp,cp->bc", blocks.astype(np.int32), codewords)
    return scores.argmin(1).astype(np.uint8)


def look_up(blocks: Bytes, pairs: Bytes, merges: Bytes) -> Bytes:
    """Each block's index by tables: pixels pair up to 1×2, then to 2×2, 2×4 and 4×4."""
    pixels = blocks.reshape(-1, 4, 4)
    codes = pairs[pixels[:, :, 1::2], pixels[:, :, ::2]]
    codes = merges[0][codes[:, 1::2], codes[:, ::2]]
    codes = merges[1][codes[:, :, 1], codes[:, :, 0]]
    return merges[2][codes[:, 1], codes[:, 0]]


def residuals(blocks: Bytes, codewords: Bytes) -> Bytes:
    """What codewords leave of their blocks, plus 128, clipped to a byte."""
    return np.clip(blocks.astype(np.int16) - codewords + 128, 0, 255).astype(np.uint8)


def index_blocks(thumbnail: Bytes, quantiser: Quantiser) -> tuple[Bytes, Array]:
    """The (3, stages, rows, columns) indices of a thumbnail's blocks, and their uint16 counts, joined.

    thumbnail: (3, height, width), with sides that 4 divides and under 65,536 blocks a plane.
    """
    sizes, _, means, pairs, merges = quantiser
    stages, rows, columns = sizes.shape[1], thumbnail.shape[1] // 4, thumbnail.shape[2] // 4
    thumbnail = np.ascontiguousarray(thumbnail, np.uint8).reshape(3, 4 * rows, 4 * columns)
    indices = np.empty((3, stages, rows, columns), np.uint8)
    if backend.library is not None:
        counts = np.empty(len(quantiser.codebooks), np.uint16)
        arrays = (None if array is None else backend.address(array) for array in (*quantiser, indices, counts))
        backend.library.evq_index_blocks(backend.address(thumbnail), rows, columns, stages, *arrays, backend.simd)
        return indices, counts
    histograms = []
    for channel, plane in enumerate(thumbnail):
        blocks = to_blocks(plane)
        for stage in range(stages):
            codebook, searched = quantiser.codebook(channel, stage), stage - (means is not None)
            if means is not None and stage == 0:
                found = means[channel][blocks.sum(1)]
            elif pairs is not None and merges is not None:
                found = look_up(blocks, pairs[channel, searched], merges[channel, searched])
            else:
                found = nearest_codewords(blocks, codebook)
            indices[channel, stage] = found.reshape(rows, columns)
            histograms.append(np.bincount(found, minlength=len(codebook)))
            if stage + 1 < stages:
                blocks = residuals(blocks, codebook[found])
    return indices, np.concatenate(histograms).astype(np.uint16)


def count_colors(thumbnail: Bytes, sizes: Array) -> Array:
    """The joined uint16 histograms of three planes, in (3, 1) int32 even bins, counted in blocks' worth of pixels."""
    planes = np.ascontiguousarray(thumbnail, np.uint8).reshape(3, -1)
    if backend.library is not None:
        counts = np.empty(sum(sizes.reshape(3).tolist()), np.uint16)
        backend.library.evq_count_colors(
            backend.address(planes), planes.shape[1], *map(backend.address, (sizes, counts))
        )
        return counts
    binned = planes.astype(np.int32) * sizes >> 8
    pixels = np.concatenate([np.bincount(binned[channel], minlength=sizes[channel, 0]) for channel in range(3)])
    return ((pixels + PIXELS // 2) // PIXELS).astype(np.uint16)
