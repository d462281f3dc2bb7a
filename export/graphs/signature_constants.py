"""The fixed numbers of edge/engine/c/signature/signature_features.h, which explains them, for its graph."""

import numpy as np

from edge.arrays import Array

INNER = 60
"""Codes are taken on the half-size planes, less a border of 2."""

ROW_PHASE = 23
"""Pixel (y, x) is compared with the boundaries in column 23·y mod 64 + x, which dithers them."""

OVERLAY = 8
"""The rows at the top and the bottom of the half-size planes, where a camera may write the time in colour."""

PURPLE_CAST, OTHER_CAST = 48, 5
"""A grey picture's most chroma for 128 of luma. Infrared makes a colour sensor purple; other casts are slight."""

RING = ((-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1))
BENDS = (4, 1, 3, 1, 4, 1, 3, 1)
"""A direction's two neighbours add up to this many times itself."""

GAINS = (4, 9, 6, 9, 4, 9, 6, 9)


def region_weights(cells: int) -> Array:
    """(4, cells) how much of each cell, in eighths, goes to each region along one side."""
    centres = np.clip((2 * np.arange(cells) + 1) * (16 // cells), 4, 28)
    return np.maximum(0, 8 - abs(centres - np.arange(4, 32, 8)[:, None]))


def centre_weights() -> Array:
    """(INNER, INNER) from 0 in the corners to 15 in the middle, about 4 on average."""
    tent = np.minimum(np.arange(INNER), np.arange(INNER)[::-1]) + 2
    return (np.outer(tent, tent) + 32) >> 6
