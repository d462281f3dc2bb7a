"""The angle and the descriptor of each blob. The reference for c/keypoints_describe.c.

A descriptor is as in SIFT: histograms of gradient directions, in 4×4 cells of a patch that is turned and scaled with
its point. A vocabulary then projects it to BITS values, whose signs are what a gallery stores.
"""

import functools
from typing import NamedTuple

import numpy as np

from edge.arrays import Array, Bytes
from edge.engine import backend
from edge.engine.backend import address
from edge.engine.keypoints_detect import LEVEL, LEVEL_STEPS, SCALE, Pyramid, X, Y, peak

FEATURES = 128
BITS = 48
ANGLE, VALUES = 3, 4
"""A point's columns are a blob's x, y and scale, its angle in 256ths of a turn, and then its BITS values."""

SCALE_OFFSET = LEVEL_STEPS // 2
"""What makes the finest scale 0."""

_WINDOW = 16
_SIDE = 13
_BINS = 32
_RADIUS = 4.5  # of the window that gives a point its angle, in pixels at scale 0
_SPACING = 1.1  # of a patch's samples, likewise

backend.declare("evq_keypoints_orient", "ipiipipp", "i")
backend.declare("evq_keypoints_describe", "ipiippippppp", "i")


class Vocabulary(NamedTuple):
    """weights: (BITS, FEATURES) int16. offsets: (BITS,) int16. Sums wrap at 16 bits."""

    weights: Array
    offsets: Array


@functools.cache
def _tables() -> tuple[Array, Array]:
    """For each scale within an octave: the window's radius in sixteenths, and each angle's step in 1024ths."""
    sizes, angles = 2 ** ((np.arange(17) - SCALE_OFFSET) / 16), np.arange(256) * np.pi / 128
    steps = 1024 * _SPACING * sizes[:, None, None] * np.stack([np.cos(angles), np.sin(angles)], 1)
    return np.rint(16 * _RADIUS * sizes).astype(np.int32), np.rint(steps).astype(np.int16)


def _placed(pyramid: Pyramid, blobs: Array) -> tuple[Array, ...]:
    """Each blob's plane (start, width, height), and its x, y and row of `_tables` there. All are (count, 1, 1)."""
    planes, start = [], 0
    for octave in pyramid.octaves():
        _, height, width = octave.shape
        planes += [(start, width, height), (start + width * height, width, height)]
        start += octave.size
    shift = blobs[:, LEVEL] // 2
    row = blobs[:, SCALE] - 16 * shift + SCALE_OFFSET
    columns = *np.array(planes)[blobs[:, LEVEL]].T, blobs[:, X] >> shift, blobs[:, Y] >> shift, row
    return tuple(column.astype(np.int32)[:, None, None] for column in columns)


def _bell(pixels: Array, centre: Array, radius: Array) -> Array:
    left = np.maximum(radius**2 - (16 * pixels - centre) ** 2, 0) * ((255 << 16) // radius**2) >> 16
    return left * left >> 8


def _directions(pyramid: Pyramid, blobs: Array) -> Array:
    """(count, _BINS): the smoothed histogram of gradient directions around each blob."""
    start, width, height, x, y, row = _placed(pyramid, blobs)
    columns = np.clip(x // 16 - 7, 1, width - _WINDOW - 1) + np.arange(_WINDOW)
    rows = np.clip(y // 16 - 7, 1, height - _WINDOW - 1) + np.arange(_WINDOW)[:, None]
    at, samples, radius = start + rows * width + columns, pyramid.samples.view(np.int16), _tables()[0][row]
    gx, gy = samples[at + 1] - samples[at - 1], samples[at + width] - samples[at - width]
    big, small = np.maximum(abs(gx), abs(gy)).astype(np.int64), np.minimum(abs(gx), abs(gy))
    bins = (5 * small > big).astype(int) + (5 * small > 2 * big) + (3 * small > 2 * big)
    for mirrored, last in (abs(gy) > abs(gx), 7), (gx < 0, 15), (gy < 0, 31):
        bins = np.where(mirrored, last - bins, bins)
    sizes = (8 * big + 3 * small) * _bell(columns, x, radius) * _bell(rows, y, radius) >> 16
    bins += _BINS * np.arange(len(blobs))[:, None, None]
    counts = np.bincount(bins.ravel(), sizes.ravel(), _BINS * len(blobs)).astype(np.int64).reshape(-1, _BINS)
    return np.stack([np.roll(counts, shift, 1) for shift in range(-3, 4)], -1) @ (1, 3, 5, 6, 5, 3, 1) >> 4


def _source(pyramid: Pyramid, blobs: Array) -> tuple[int, ...]:
    return backend.simd, address(pyramid.samples), pyramid.width, pyramid.height, address(blobs)


def orient(pyramid: Pyramid, blobs: Array) -> Bytes:
    """The commonest direction of the gradient around each of (count, 4) contiguous blobs."""
    angles = np.empty(len(blobs), np.uint8)
    if backend.library is not None:
        backend.library.evq_keypoints_orient(
            *_source(pyramid, blobs), len(blobs), address(_tables()[0]), address(angles)
        )
    elif len(blobs):
        counts = _directions(pyramid, blobs)
        bins = (counts * _BINS + np.arange(_BINS)).argmax(1)
        before, at, after = (counts[np.arange(len(blobs)), (bins + step) % _BINS] for step in (-1, 0, 1))
        angles[:] = (8 * bins + 4 + peak(before, at, after, 8)) % 256
    return angles


def _patches(pyramid: Pyramid, blobs: Array, angles: Bytes) -> Array:
    """(count, _SIDE, _SIDE) interpolated samples, stretched to fill 0 to 511."""
    start, width, height, x, y, row = _placed(pyramid, blobs)
    cosine, sine = np.moveaxis(_tables()[1][row, angles[:, None, None]].astype(np.int32), -1, 0)
    across = np.arange(_SIDE, dtype=np.int32) - _SIDE // 2
    u = np.clip(x + ((across * cosine - across[:, None] * sine + 32) >> 6), 0, 16 * width - 17)
    v = np.clip(y + ((across * sine + across[:, None] * cosine + 32) >> 6), 0, 16 * height - 17)
    at, fx, fy = start + (v >> 4) * width + (u >> 4), u & 15, v & 15
    above, below = ((pyramid.samples[i] * (16 - fx) + pyramid.samples[i + 1] * fx) >> 4 for i in (at, at + width))
    patches = above * (16 - fy) + below * fy
    patches -= patches.min((1, 2), keepdims=True)
    return patches * ((511 << 16) // np.maximum(patches.max((1, 2), keepdims=True), 512)) >> 16


def features(pyramid: Pyramid, blobs: Array, angles: Bytes) -> Array:
    """(count, FEATURES) int16: the histograms, scaled to one total, with large bins compressed as by a root."""
    result = np.empty((len(blobs), FEATURES), np.int16)
    if backend.library is not None:
        arguments = address(angles), len(blobs), address(_tables()[1]), None, None, None, address(result)
        backend.library.evq_keypoints_describe(*_source(pyramid, blobs), *arguments)
    elif len(blobs):
        p = _patches(pyramid, blobs, angles)
        a, b = p[:, 1:, 1:] - p[:, :-1, :-1], p[:, 1:, :-1] - p[:, :-1, 1:]
        quarters = (a, b), (b, -a), (-a, -b), (-b, a)
        parts = np.stack([part for c, d in quarters for part in (c - abs(d), np.minimum(c, d))], -1).clip(0)
        tents = np.maximum(3 - abs(np.arange(_SIDE - 1) - np.arange(1, _SIDE, 3)[:, None]), 0).astype(np.int32)
        sums = (tents @ (tents @ parts).reshape(len(p), _SIDE - 1, -1)).reshape(-1, FEATURES).astype(np.int64)
        shares = sums * (2**28 // np.maximum(sums.sum(1, keepdims=True), 4097)) >> 16
        result[:] = np.minimum.reduce([shares, shares // 2 + 6, shares // 4 + 18, shares // 8 + 34])
    return result


def describe(pyramid: Pyramid, blobs: Array, angles: Bytes, vocabulary: Vocabulary) -> Array:
    """(count, VALUES + BITS) int16 points."""
    weights, offsets = vocabulary
    if backend.library is None:
        values = features(pyramid, blobs, angles) @ weights.T + offsets
        return np.column_stack([blobs[:, :ANGLE], angles, values]).astype(np.int16)
    points = np.empty((len(blobs), VALUES + BITS), np.int16)
    arguments = address(angles), len(blobs), address(_tables()[1]), address(weights), address(offsets), address(points)
    backend.library.evq_keypoints_describe(*_source(pyramid, blobs), *arguments, None)
    return points
