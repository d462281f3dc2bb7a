"""One stage of the histogram methods at a time, as a trainer needs it to reach the next stage's blocks."""

import numpy as np

from edge.arrays import Bytes
from edge.engine.histogram import PIXELS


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
