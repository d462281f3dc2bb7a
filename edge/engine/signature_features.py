"""From a thumbnail to its power-normalised code histograms. The reference for c/signature_features.h."""

import itertools
from typing import NamedTuple

import numpy as np

from edge.arrays import Array, Bytes
from edge.engine import backend
from edge.errors import UsageError

SIDE = 128
INNER = 60
"""Codes are taken on the half-size planes, less a border of 2."""

PHASES = 64
ROW_PHASE = 23
"""Pixel (y, x) is compared with the boundaries in column 23·y mod 64 + x, which dithers them."""

POWER_STEPS = 2048
QUANTISERS = {"balanced": (10, 10, 2), "colour": (6, 6, 2, 2), "step": (10, 10, 2), "spot": (6, 6, 6)}
"""For each product quantiser, how many boundaries divide each of its axes."""

BOUNDARIES = sum(map(sum, QUANTISERS.values()))
GROUPS = {
    "textureless": 32,
    "fine edges": 128,
    "coarse edges": 128,
    "fine patterns": 256,
    "strong patterns": 256,
    "wide patterns": 256,
    "balanced": 363,
    "colour": 441,
    "step": 363,
    "spot": 343,
    "padding": 26,
}
"""The features in order, and how many there are of each kind."""

FEATURES = sum(GROUPS.values())
GREY_FEATURES = 1056
"""The leading features, up to the patterns, which a grey picture has too."""

OVERLAY = 8
"""The rows at the top and the bottom of the half-size planes, where a camera may write the time in colour."""

PURPLE_CAST, OTHER_CAST = 48, 5
"""A grey picture's most chroma for 128 of luma. Infrared makes a colour sensor purple; other casts are slight."""

MOST_STRAYS = 1024
"""Counting stops here."""

_RING = ((-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1))
DIRECTIONS = ((1, 0), (2, 1), (1, 1), (1, 2), (0, 1), (-1, 2), (-1, 1), (-2, 1))
BENDS = (4, 1, 3, 1, 4, 1, 3, 1)
"""A direction's two neighbours add up to this many times itself."""

GAINS = (4, 9, 6, 9, 4, 9, 6, 9)

backend.declare("evq_signature_features", "ppppi", "i")


class Codebooks(NamedTuple):
    boundaries: Array
    """(BOUNDARIES, 2 × PHASES) int8, axis after axis in the order of QUANTISERS."""

    powers: Bytes
    """(POWER_STEPS,) power normalisation: the feature, from 0 to 127, for each count."""


def features(thumbnail: Bytes, codebooks: Codebooks) -> tuple[Bytes, int]:
    """A (3, 128, 128) thumbnail's features, from 0 to 127, and how many of its chroma samples stray from grey."""
    if thumbnail.shape != (3, SIDE, SIDE) or thumbnail.dtype.char != "B":
        raise UsageError(f"The thumbnail is {thumbnail.dtype} {thumbnail.shape}, expected uint8 (3, {SIDE}, {SIDE}).")
    if backend.library is not None:
        thumbnail, values, address = np.ascontiguousarray(thumbnail), np.empty(FEATURES, np.uint8), backend.address
        tables = address(codebooks.boundaries), address(codebooks.powers)
        strays = backend.library.evq_signature_features(address(thumbnail), *tables, address(values), backend.simd)
        return values, min(strays, MOST_STRAYS)
    full = thumbnail.astype(np.int16)
    half = full[:, ::2] + full[:, 1::2]
    half = (half[..., ::2] + half[..., 1::2] + 2) >> 2
    luma = half[0]
    edges = np.minimum(abs(_at(luma, 0, 1) - _at(luma, 0, -1)) + abs(_at(luma, 1, 0) - _at(luma, -1, 0)), 127)
    flatness = max(0, 36 - int(edges.sum()) // 200)
    totals = half.sum((1, 2), dtype=np.int32)
    counts = [
        _orientations(full[0]),
        _orientations(luma),
        _counts(_local_binary_patterns(full[0], 1, 6)[3:123:2, 3:123:2], 256, centred=False),
        _counts(_local_binary_patterns(luma, 1, 12)[1:-1, 1:-1], 256),
        _counts(_local_binary_patterns(luma, 2, 5), 256),
        *_colour_counts(half, edges, codebooks.boundaries),
        np.zeros(GROUPS["padding"], np.int32),
    ]
    values = np.concatenate(
        [_textureless(totals, flatness), codebooks.powers[np.minimum(np.concatenate(counts), POWER_STEPS - 1)]]
    )
    return values, min(_strays(half, flatness), MOST_STRAYS)


def _at(planes: Array, down: int = 0, right: int = 0) -> Array:
    """The inner pixels of half-size planes, or their neighbours at an offset."""
    return planes[..., 2 + down : 2 + down + INNER, 2 + right : 2 + right + INNER]


def _textureless(totals: Array, flatness: int) -> Bytes:
    """A textureless picture's mean Y, Cb and Cr, each shared between the nearest two of ten knots. Others get zeros."""
    shares = np.maximum(0, 28 - abs((totals[:, None] >> 12) - 28 * np.arange(10)))
    return np.append(shares * flatness >> 3, [0, 0]).astype(np.uint8)


def _strays(half: Array, flatness: int) -> int:
    """How many samples of chroma are neither neutral nor a cast in step with luma."""
    middle = half[:, OVERLAY:-OVERLAY]
    luma, chroma = middle[0], middle[1:] - 128
    light, excess = int(luma.sum(dtype=np.int32)), chroma.sum((1, 2), dtype=np.int32)
    steepest = 0 if flatness else PURPLE_CAST if excess.min() > 0 else OTHER_CAST
    slopes = np.minimum((abs(excess) * 128 + light // 2) // (light + 1), steepest)[:, None, None]
    signed = np.where(excess[:, None, None] < 0, -chroma, chroma)
    # A JPEG blurs chroma but not luma, and a highlight burns out to white, so a steep cast is followed only loosely.
    return int(np.count_nonzero(abs(signed - (luma * slopes >> 7)) > 2 + (3 * slopes >> 2)))


def _orientations(luma: Array) -> Array:
    """(4 × 4 × 8,) the share of eight edge orientations in overlapping regions, whatever the local contrast."""
    cells = len(luma) // 8
    across, down = np.zeros((2, *luma.shape), np.int16)
    across[1:-1, 1:-1], down[1:-1, 1:-1] = luma[1:-1, 2:] - luma[1:-1, :-2], luma[2:, 1:-1] - luma[:-2, 1:-1]
    across, down = (plane.reshape(cells, 8, -1)[:, 1:7] for plane in (across, down))  # a cell's six inner rows
    slopes = np.array([abs(x * across + y * down).sum(1, dtype=np.int32) for x, y in DIRECTIONS])
    slopes = slopes.reshape(8, cells, cells, 8).sum(3, dtype=np.int32).transpose(1, 2, 0)
    # |slope| is linear in the direction except where it passes zero, along the edge. So this second difference
    # is never negative, and shares each pixel's contrast between the two orientations nearest to its own.
    contrast = (np.roll(slopes, 1, 2) + np.roll(slopes, -1, 2) - slopes * BENDS) * GAINS
    shares = contrast * (2**24 // (contrast.sum(2, keepdims=True) + 1152)) >> 16
    tents = region_weights(cells)
    return (tents @ (tents @ shares).reshape(cells, -1)).ravel() // (cells * cells // 2)


def region_weights(cells: int) -> Array:
    """(4, cells) how much of each cell, in eighths, goes to each region along one side."""
    centres = np.clip((2 * np.arange(cells) + 1) * (16 // cells), 4, 28)
    return np.maximum(0, 8 - abs(centres - np.arange(4, 32, 8)[:, None]))


def _local_binary_patterns(luma: Array, reach: int, margin: int) -> Array:
    """A bit for each of eight neighbours that is brighter by more than margin. A border of `reach` is lost."""
    side = len(luma) - 2 * reach
    limit, codes = luma[reach:-reach, reach:-reach] + margin, np.zeros((side, side), np.uint8)
    for down, right in _RING:
        codes += codes + (luma[reach + down * reach :, reach + right * reach :][:side, :side] > limit)
    return codes


def centre_weights() -> Array:
    """(INNER, INNER) from 0 in the corners to 15 in the middle, about 4 on average."""
    tent = np.minimum(np.arange(INNER), np.arange(INNER)[::-1]) + 2
    return (np.outer(tent, tent) + 32) >> 6


def _counts(codes: Array, bins: int, centred: bool = True) -> Array:
    """The histogram of one or two maps of codes, scaled to add up to about INNER²."""
    if not centred:
        return np.bincount(codes.ravel(), minlength=bins)
    maps = codes.size // INNER**2
    weights = np.tile(centre_weights().ravel(), maps)
    return (np.bincount(codes.ravel(), weights, bins).astype(np.int32) + 2 * maps) // (4 * maps)


def _colour_counts(half: Array, edges: Array, boundaries: Array) -> list[Array]:
    """The histograms of the four product quantisers."""
    gain = np.maximum(44 - (half[0] >> 2), 24 - (half[0] >> 4))  # near 1 / luma, so that shade changes chroma less
    chroma = np.clip(((half[1:] - 128) * gain + 8) >> 4, -127, 127)
    planes = np.concatenate([chroma, half[:1]])
    cast = (chroma.sum((1, 2), dtype=np.int32) + 4096) >> 13  # half the mean: part is the light's, part the object's
    steps = np.stack([_at(planes, 0, 2) - _at(planes, 0, -1), _at(planes, 2, 0) - _at(planes, -1, 0)], 1)
    around = (_at(planes, 2, 0) + _at(planes, -2, 0) + _at(planes, 0, 2) + _at(planes, 0, -2) + 2) >> 2
    axes = {
        "balanced": [*(_at(chroma) - cast[:, None, None]), edges],
        "colour": [*_at(chroma), edges, _at(half[0]) - 128],
        "step": list(np.where(steps[2] < 0, -steps, steps)),  # from the darker pixel to the lighter
        "spot": list(_at(planes) - around),
    }
    rows = iter(boundaries[:, np.arange(INNER)[:, None] * ROW_PHASE % PHASES + np.arange(INNER)])
    histograms = []
    for name, sizes in QUANTISERS.items():
        codes = np.zeros(axes[name][0].shape, np.int16)
        for axis, size in zip(axes[name], sizes, strict=True):
            values = np.clip(axis, -128, 127).astype(np.int8)
            codes *= size + 1
            for boundary in itertools.islice(rows, size):
                codes += values > boundary
        histograms.append(_counts(codes, GROUPS[name], centred=name != "colour"))
    return histograms
