"""Fingerprints that propose pairs: the low frequencies of a picture's DCT, with and without its borders."""

from collections.abc import Iterator

import numpy as np
from PIL import Image

from edge.arrays import Array
from edge.duplicates.pictures import Box, Planes, resampled, trimmed

FREQUENCIES = 12
"""A fingerprint is (FREQUENCIES, FREQUENCIES) int16, with a length of UNIT."""
UNIT = 16_384

_SIDE = 32
_BLANK = 0.02  # the deviation, in grey levels, under which a view shows nothing
_SMALLEST = 8  # pixels each way in a view
_ORDERS = np.arange(FREQUENCIES)
_COSINES = np.cos(np.pi * np.outer(_ORDERS, np.arange(_SIDE) + 0.5) / _SIDE).astype(np.float32) / _SIDE
# A photo's amplitudes fall with frequency. Without these weights a few coefficients would decide everything.
_WEIGHTS = np.sqrt(np.hypot(_ORDERS, _ORDERS[:, None])).astype(np.float32)
_SIGNS = (-1) ** _ORDERS

# Each way to turn or mirror a picture: whether it swaps the axes, and then which of them it reverses.
_TURNS = {
    None: (False, False, False),
    Image.Transpose.FLIP_LEFT_RIGHT: (False, True, False),
    Image.Transpose.FLIP_TOP_BOTTOM: (False, False, True),
    Image.Transpose.ROTATE_180: (False, True, True),
    Image.Transpose.TRANSPOSE: (True, False, False),
    Image.Transpose.ROTATE_270: (True, True, False),
    Image.Transpose.ROTATE_90: (True, False, True),
    Image.Transpose.TRANSVERSE: (True, True, True),
}


def views(planes: Planes) -> Iterator[tuple[Array, Array]]:
    """The box, in fractions, and the fingerprint of the whole picture and of what lies in up to two borders."""
    boxes = [planes.whole, planes.content, trimmed(np.asarray(planes.luma), planes.content)]
    luma, last = planes.luma.convert("F"), None
    for box in boxes:
        if last and (box.apart(last) <= 1 or min(box.width, box.height) < _SMALLEST):
            continue
        small = np.asarray(resampled(luma, box, (_SIDE + 2, _SIDE + 2)))[1:-1, 1:-1]  # the rim may hold some border
        spectrum = _COSINES @ (small - small.mean()) @ _COSINES.T * _WEIGHTS
        if (length := np.linalg.norm(spectrum)) > _BLANK:
            yield np.divide(box, luma.size * 2, dtype=np.float32), np.rint(spectrum * (UNIT / length)).astype(np.int16)
        last = box


def invariants(fingerprints: Array) -> Array:
    """(n, FREQUENCIES²) int16 that no quarter turn or mirror changes, and no farther apart than the fingerprints.

    Mirroring changes only signs, and swapping the axes exchanges each coefficient with its opposite.
    """
    sizes = np.abs(fingerprints)
    for row in range(FREQUENCIES):
        across, down = sizes[:, row, :row], sizes[:, :row, row]
        across[:], down[:] = np.maximum(across, down), np.minimum(across, down)
    return sizes.reshape(len(sizes), FREQUENCIES**2)


def turns(fixed: Array, moving: Array) -> list[tuple[float, Image.Transpose | None]]:
    """The distance between two fingerprints, in UNITs, after each turn of the second. Nearest first."""
    found = []
    for turn, (swaps, across, down) in _TURNS.items():
        turned = (moving.T if swaps else moving) * (_SIGNS if across else 1) * (_SIGNS[:, None] if down else 1)
        found.append((float(np.linalg.norm(fixed.astype(np.float32) - turned)) / UNIT, turn))
    return sorted(found, key=lambda pair: pair[0])


def placed(fractions: Array, turn: Image.Transpose | None, planes: Planes) -> Box:
    """Where a view's box lies in planes that have had the turn."""
    left, top, right, bottom = fractions.tolist()
    swaps, across, down = _TURNS[turn]
    if swaps:
        left, top, right, bottom = top, left, bottom, right
    if across:
        left, right = 1 - right, 1 - left
    if down:
        top, bottom = 1 - bottom, 1 - top
    width, height = planes.luma.size
    return Box(left * width, top * height, right * width, bottom * height)
