"""Grows one match into a homography and its inliers. The reference for c/keypoints_verify.c.

Each stored point is paired with the query's most alike among those that the seed allows (guided matching). The
homography is then fitted again and again to the pairs that it suits, each time more strictly. Sums are of integers, and
the floating-point steps are taken in one order, so that C gives the same bits.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from edge.arrays import Array, Bytes
from edge.engine import backend
from edge.engine.backend import address
from edge.engine.keypoints_describe import ANGLE, SCALE_OFFSET, VALUES
from edge.engine.keypoints_detect import SCALE, X, Y
from edge.engine.keypoints_vote import ENTRY_POINTS, as_integers, miss, similarity, tables, weighed

FULL_WORTH = 64

_MOST_TURN, _MOST_ZOOM = 24, 9  # between a pair and the seed
_FARTHEST = 28
_ALIKE = 6  # a point whose distance is within this of the best is a look-alike, and lowers the match's worth
_SLACK = 6  # pixels
_REACH = 200  # in the entry's pixels: a look-alike farther off may be on another copy of the thing and is ignored
_SLOPES = 0.09, 0.027, 0.008, 0.0025, 0.0007, 0  # for each fit: the square of the miss allowed per pixel from the seed
_STIFFNESS = np.array([50, 50, 0.01, 50, 50, 0.01, 2e9, 2e9])  # holds a fit to a few pairs near the seed's similarity

backend.declare("evq_keypoints_verify", "ippipiiipppp", "i")
backend.declare("evq_keypoints_inside", "pipp")


class Fit(NamedTuple):
    """homography: its first eight terms. It takes pairs of pixels from the seed's stored point to sixteenths from the
    seed's query point.
    inliers: (count, 2) int32: a stored point and its query point.
    moments: (2, 6) int64 sums of 1, x, y, x², xy and y²: over the inliers, each times its worth, and over all the
    stored points. An inlier has FULL_WORTH if its two points are much alike, and no other near there is as alike.
    """

    homography: Array
    inliers: Array
    moments: Array


def _fits(h: Array, pairs: Array, slope: float) -> Array:
    x, y, u, v, tolerance = pairs.T
    w = h[6] * x + h[7] * y + 1
    across, down = h[0] * x + h[1] * y + h[2] - u * w, h[3] * x + h[4] * y + h[5] - v * w
    return (w > 0) & (across * across + down * down < (tolerance * tolerance + slope * (u * u + v * v)) * (w * w))


def _turns_and_grows(h: Array, pairs: Array, source: Array, target: Array) -> Array:
    """Whether each pair's two points differ in angle and in scale as h says that they should at their place."""
    (x, y, u, v, _), (cosines, sines, zooms) = pairs.T, tables()
    a, b, c, d = h[0] - u * h[6], h[1] - u * h[7], h[3] - v * h[6], h[4] - v * h[7]
    cosine, sine = cosines[target[:, ANGLE] & 255], sines[target[:, ANGLE] & 255]
    back_x, back_y = a * cosine + c * sine, b * cosine + d * sine  # a gradient goes back by the Jacobian's transpose
    cosine, sine = cosines[source[:, ANGLE]], sines[source[:, ANGLE]]
    turns = abs(3 * (back_x * sine - back_y * cosine)) < back_x * cosine + back_y * sine
    zoom = (h[6] * x + h[7] * y + 1) * zooms[(target[:, SCALE] + SCALE_OFFSET - source[:, SCALE]) & 255] / 8
    area = a * d - b * c
    return turns & (area < 1.6 * (zoom * zoom)) & (zoom * zoom < 1.6 * area)


def _homography(pairs: Array, prior: Array) -> Array:
    """By ridge regression towards the prior, and Gauss-Jordan elimination."""
    x, y, u, v, _ = pairs.T
    one, zero = np.ones_like(x), np.zeros_like(x)
    rows = np.hstack(
        [[x, y, one, zero, zero, zero, -u * x, -u * y, u], [zero, zero, zero, x, y, one, -v * x, -v * y, v]]
    )
    m = rows[:8] @ rows.T + np.column_stack([np.diag(_STIFFNESS), _STIFFNESS * prior])
    for i in range(8):
        factors = m[:, i] / m[i, i]
        factors[i] = 0
        m -= factors[:, None] * m[i]
    return m[:, 8] / m.diagonal()


def _terms(x: Array, y: Array) -> Array:
    return np.stack([np.ones_like(x), x, y, x * x, x * y, y * y])


def verify(points: Array, bits: Array, stored: Bytes, query_seed: int, stored_seed: int) -> Fit:
    """points: a query's, in order of angle, with their `bits_of`. stored: (count, STORED_BYTES), one entry's."""
    if backend.library is not None:
        h, inliers, moments = np.empty(8), np.empty((ENTRY_POINTS, 2), np.int32), np.zeros((2, 6), np.int64)
        results = address(h), address(inliers), address(moments)
        query, entry = (address(points), address(bits), len(points)), (address(stored), len(stored))
        count = backend.library.evq_keypoints_verify(
            backend.simd,
            *query,
            *entry,
            query_seed,
            stored_seed,
            address(tables()),
            *results,
        )
        return Fit(h, inliers[:count], moments)
    target, source = points[:, :VALUES].astype(np.int64), stored[:, :VALUES].astype(np.int64)
    seed = target[query_seed] - source[stored_seed]
    cosine, sine = similarity(seed[ANGLE], seed[SCALE] + SCALE_OFFSET)
    sizes = tables()[2, target[:, SCALE] & 255]
    (u, v, scales, angles), (x, y, from_scales, from_angles) = (
        (target - target[query_seed]).T,
        (source - source[stored_seed]).T,
    )
    s, q = np.nonzero((angles - from_angles[:, None] + _MOST_TURN) & 255 <= 2 * _MOST_TURN)
    distances = weighed(bits[q, 0] ^ as_integers(stored[:, VALUES:])[s], bits[q, 1])
    missed = miss(cosine, sine, x[s], y[s], u[q], v[q])
    near = missed <= _REACH * tables()[2, (seed[SCALE] + SCALE_OFFSET) & 255] >> 8
    allowed = near & (distances < _FARTHEST) & (abs(scales[q] - from_scales[s]) <= _MOST_ZOOM)
    allowed &= missed <= (abs(u[q]) + abs(v[q])) // 32 + _SLACK
    order = np.flatnonzero(allowed)[np.argsort(distances[allowed], kind="stable")]
    paired, firsts = np.unique(s[order], return_index=True)
    partners, best = q[order[firsts]], np.zeros(len(stored), np.int64)
    best[paired] = distances[order[firsts]]
    similar = np.bincount(s[near & (distances <= best[s] + _ALIKE)], minlength=len(stored))[paired]
    worth = (similar[:, None] <= [1, 2, 4, 8]).sum(1) * np.minimum(_FARTHEST - best[paired], FULL_WORTH // 4)
    pairs = np.column_stack([x[paired], y[paired], u[partners], v[partners], 32 + sizes[partners] // 20])
    h = prior = np.array([cosine, -sine, 0, sine, cosine, 0, 0, 0]) / 8
    for slope in _SLOPES:
        h = _homography(pairs[_fits(h, pairs, slope)], prior)
    kept = _fits(h, pairs, 0) & _turns_and_grows(h, pairs, source[paired], target[partners])
    terms = _terms(*source[:, :SCALE].T)
    moments = np.stack([terms[:, paired[kept]] @ worth[kept], terms.sum(1)])
    return Fit(h, np.column_stack([paired, partners])[kept].astype(np.int32), moments)


def inside(points: Array, corners: Sequence[tuple[float, float]]) -> Array:
    """(count,) bool: which points lie within four clockwise corners, which are in the points' own units."""
    sides = zip(corners, [*corners[1:], corners[0]], strict=True)
    lines = np.array([(y0 - y1, x1 - x0, x0 * y1 - x1 * y0) for (x0, y0), (x1, y1) in sides], np.float64)
    if backend.library is None:
        return (lines[:, 0] * points[:, X, None] + lines[:, 1] * points[:, Y, None] + lines[:, 2]).min(1) >= 0
    result = np.empty(len(points), bool)
    backend.library.evq_keypoints_inside(address(points), len(points), address(lines), address(result))
    return result
