"""Each query point's nearest stored points, and the entries that they vote for. The reference for c/keypoints_vote.c.

A point's first signs are its visual word, and the next 32 its residual (Hamming embedding). A larger gallery takes more
signs for a word, so that each word's list stays short.
"""

import functools
from typing import NamedTuple

import numpy as np

from edge.arrays import Array, Bytes
from edge.engine import backend
from edge.engine.backend import address
from edge.engine.keypoints_describe import ANGLE, BITS, SCALE_OFFSET, VALUES
from edge.engine.keypoints_detect import SCALE, X, Y

ENTRY_POINTS = 224
STORED_BYTES = VALUES + BITS // 8
"""A stored point is x and y in pairs of pixels, its scale plus SCALE_OFFSET, its angle, and its values' signs."""

MOST_POINTS = 1024
"""Of a query. The C kernels have room for no more."""

DEVIATION = 1024
"""The standard deviation that a vocabulary gives each value."""

NEIGHBOURS = 4
_RESIDUAL = 32
MOST_WORD_BITS = BITS - _RESIDUAL

_SURE = DEVIATION * 5 // 8  # about half of all values lie this far from zero

_PROBED_BITS = 3  # a point probes each word that differs from its own in these many least certain signs
_FARTHEST = 18
_LONG_LIST = 64
_MOST_MATCHES, _MOST_SEEDS = 128, 24  # of one entry: they bound the time that a repeated pattern takes
_MOST_TURN, _MOST_ZOOM = 20, 8  # between two matches that agree
_NEAREST = 4  # pixels within which two matches are of one feature, so that their agreement shows nothing
_AGREEMENT = 2

backend.declare("evq_keypoints_invert", "ppiippp")
backend.declare("evq_keypoints_bits", "ipip", "i")
backend.declare("evq_keypoints_neighbours", "ippiiippppp")
backend.declare("evq_keypoints_seeds", "ipippppppp", "i")


class InvertedFile(NamedTuple):
    """Word w's points lie from starts[w] to starts[w + 1]. An id is an entry times ENTRY_POINTS plus a point.

    longest: how much of a list is read. A word that is commoner says little, as a stop word does, and would cost most.
    """

    word_bits: int
    longest: int
    starts: Array
    residuals: Array
    ids: Array


class Matches(NamedTuple):
    """(query points, NEIGHBOURS) ids of stored points, and their weights. A weight of 0 is no match."""

    ids: Array
    weights: Bytes


@functools.cache
def tables() -> Array:
    """(3, 256) int32 in 256ths: each angle's cosine and sine, and the factor of each signed difference in scale."""
    steps = np.arange(256)
    zooms = 2 ** (np.minimum(steps.astype(np.int8), 96) / 16)
    return np.rint(256 * np.stack([np.cos(steps * np.pi / 128), np.sin(steps * np.pi / 128), zooms])).astype(np.int32)


def similarity(turn: Array, zoom: Array) -> tuple[Array, Array]:
    """The cosine and sine of a match's turn, times its zoom, in 256ths."""
    cosines, sines, zooms = tables()
    return cosines[turn & 255] * zooms[zoom & 255] >> 8, sines[turn & 255] * zooms[zoom & 255] >> 8


def miss(cosine: Array, sine: Array, dx: Array, dy: Array, du: Array, dv: Array) -> Array:
    """How far a similarity misses, in pixels, when it takes (dx, dy) pairs of pixels to (du, dv) sixteenths."""
    return (abs(cosine * dx - sine * dy - 8 * du) + abs(sine * dx + cosine * dy - 8 * dv)) >> 7


def as_integers(packed: Bytes) -> Array:
    """(..., BITS // 8) bytes as int64, the first highest."""
    return packed @ (256 ** np.arange(BITS // 8, dtype=np.int64)[::-1])


def weighed(differ: Array, sure: Array) -> Array:
    """The asymmetric Hamming distance: each sign that differs counts 1, or 3 where the query is sure of it."""

    def ones(bits: Array) -> Array:
        bits = bits - (bits >> 1 & 0x5555555555555555)
        bits = (bits & 0x3333333333333333) + (bits >> 2 & 0x3333333333333333)
        return ((bits + (bits >> 4)) & 0x0F0F0F0F0F0F0F0F) % 255

    return ones(differ) + 2 * ones(differ & sure)


def invert(stored: Bytes, counts: Bytes) -> InvertedFile:
    """File the first `counts` points of each of (entries, ENTRY_POINTS, STORED_BYTES) contiguous rows by word."""
    total = int(counts.sum(dtype=np.int64))
    word_bits = min(max(total.bit_length() - 4, _PROBED_BITS), MOST_WORD_BITS)
    starts = np.zeros(2**word_bits + 2, np.uint32)
    residuals, ids = np.zeros((2, total + 8), np.uint32)  # C reads 8 at a time
    if backend.library is not None:
        arguments = len(counts), word_bits, address(starts), address(residuals), address(ids)
        backend.library.evq_keypoints_invert(address(stored), address(counts), *arguments)
    else:
        used = np.flatnonzero(np.arange(ENTRY_POINTS) < counts[:, None])
        signs = as_integers(stored.reshape(-1, STORED_BYTES)[used, VALUES:]) >> (BITS - _RESIDUAL - word_bits)
        order = np.argsort((signs >> _RESIDUAL).astype(np.uint16), kind="stable")
        starts[1:] = np.cumsum(np.bincount((signs >> _RESIDUAL).astype(np.intp), minlength=2**word_bits + 1))
        residuals[:total], ids[:total] = signs[order] & (2**_RESIDUAL - 1), used[order]
    return InvertedFile(word_bits, max(4 * total >> word_bits, _LONG_LIST), starts, residuals, ids)


def bits_of(points: Array) -> Array:
    """(count, 2) int64: the signs of each point's values, and which of them are far from zero."""
    bits = np.empty((len(points), 2), np.int64)
    if backend.library is not None:
        backend.library.evq_keypoints_bits(backend.simd, address(points), len(points), address(bits))
    else:
        values = points[:, VALUES:].astype(np.int32)
        bits[:] = as_integers(np.packbits(np.stack([values > 0, abs(values) >= _SURE], 1), axis=2))
    return bits


def neighbours(file: InvertedFile, points: Array, bits: Array) -> Matches:
    """Each point's nearest stored points. One weighs more the nearer it is than the first that was left out."""
    count, (word_bits, longest, starts, residuals, ids) = len(points), file
    found, weights = np.zeros((count, NEIGHBOURS), np.uint32), np.zeros((count, NEIGHBOURS), np.uint8)
    if backend.library is not None:
        lists = word_bits, longest, address(starts), address(residuals), address(ids)
        backend.library.evq_keypoints_neighbours(
            backend.simd, address(points), address(bits), count, *lists, address(found), address(weights)
        )
        return Matches(found, weights)
    weakest = np.argsort(abs(points[:, VALUES : VALUES + word_bits].astype(np.int32)), kind="stable")[:, :_PROBED_BITS]
    flips = np.arange(2**_PROBED_BITS)[:, None] >> np.arange(_PROBED_BITS) & 1
    words = bits[:, :1] >> (BITS - word_bits) ^ (1 << (word_bits - 1 - weakest)) @ flips.T
    firsts, ends = starts[words].astype(np.intp), starts[words + 1].astype(np.intp)
    ends = np.minimum(ends, firsts + longest)
    signs, sure = (bits >> (BITS - _RESIDUAL - word_bits) & (2**_RESIDUAL - 1)).T
    for point in range(count):
        places = np.concatenate(list(map(np.arange, firsts[point], ends[point])))
        distances = weighed(residuals[places].astype(np.int64) ^ signs[point], sure[point])
        distances += np.repeat(flips.sum(1), ends[point] - firsts[point])
        near = np.argsort(distances, kind="stable")[: NEIGHBOURS + 1]
        near = near[distances[near] < _FARTHEST]
        kept, next_best = near[:NEIGHBOURS], distances[near[-1]] if len(near) > NEIGHBOURS else _FARTHEST
        found[point, : len(kept)], weights[point, : len(kept)] = ids[places[kept]], next_best - distances[kept] + 1
    return Matches(found, weights)


def seeds(stored: Bytes, points: Array, matches: Matches, taken: Array) -> tuple[Array, Array]:
    """Each entry's votes and its seed: the match, by its flat index, with which most weight agrees, and that weight.

    One match fixes a turn, a zoom and a shift. Another agrees if it has about the same (weak geometric consistency).
    taken: (count,) bool, the points that do not vote.
    """
    votes, best = np.zeros((2, len(stored)), np.int32)
    if backend.library is not None:
        arguments = address(points), len(points), address(matches.ids), address(matches.weights), address(taken)
        backend.library.evq_keypoints_seeds(
            backend.simd, *arguments, address(stored), address(tables()), address(votes), address(best)
        )
        return votes, best
    ids, weights = matches.ids.ravel().astype(np.intp), (matches.weights * ~taken[:, None]).ravel().astype(np.int32)
    order = np.lexsort((-weights, ids // ENTRY_POINTS))
    order = order[weights[order] > 0]
    entries, firsts = np.unique(ids[order] // ENTRY_POINTS, return_index=True)
    for entry, group in zip(entries, np.split(order, firsts[1:]), strict=False):
        group = group[:_MOST_MATCHES]
        source = stored.reshape(-1, STORED_BYTES)[ids[group], :VALUES].astype(np.int32)
        target = points[group // NEIGHBOURS, :VALUES].astype(np.int32)
        turn, zoom = target[:, ANGLE] - source[:, ANGLE], target[:, SCALE] + SCALE_OFFSET - source[:, SCALE]
        columns = np.stack([source[:, X], source[:, Y], target[:, X], target[:, Y], turn, zoom])
        dx, dy, du, dv, turns, zooms = columns[:, None] - columns[:, :_MOST_SEEDS, None]
        apart = (abs(du) + abs(dv)) >> 4
        missed = miss(*similarity(turn[:_MOST_SEEDS, None], zoom[:_MOST_SEEDS, None]), dx, dy, du, dv)
        agree = ((turns + _MOST_TURN) & 255 <= 2 * _MOST_TURN) & (abs(zooms) <= _MOST_ZOOM)
        agree &= (apart >= _NEAREST) & (3 * missed < apart)
        sums = weights[group[:_MOST_SEEDS]] + agree @ (weights[group] + _AGREEMENT)
        votes[entry], best[entry] = sums.max(), group[sums.argmax()]
    return votes, best
