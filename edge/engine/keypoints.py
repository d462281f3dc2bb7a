"""The keypoint kernels (c/keypoints/): finding blobs, describing them, voting for entries, and verifying a vote."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from edge.arrays import Array, Bytes
from edge.engine import backend

LONGEST = 512
FEATURES, BITS = 128, 48
X, Y, SCALE, ANGLE, VALUES = range(5)
"""A point's columns: x and y in sixteenths of a pixel, its scale in sixteenths of an octave, its angle in 256ths of a
turn, and then its BITS values. A blob has the first three, and then its level in the pyramid."""

SCALE_OFFSET = 4
"""Adding this makes the finest scale 0."""

ENTRY_POINTS = 224
STORED_BYTES = VALUES + BITS // 8
"""A stored point is x and y in pairs of pixels, its scale plus SCALE_OFFSET, its angle, and its values' signs."""

MOST_POINTS = 1024
"""The C kernels have room for no more of a query's points."""

NEIGHBOURS = 4
FEWEST_WORD_BITS, MOST_WORD_BITS = 3, 16
FULL_WORTH = 64

_LONG_LIST = 64
_RADIUS = 4.5  # of the window that gives a point its angle, in pixels at scale 0
_SPACING = 1.1  # of a patch's samples, likewise

_detect = backend.kernel("evq_keypoints_detect", "iaiiiaaai", "i")
_orient = backend.kernel("evq_keypoints_orient", "iaiiaiaa", "i")
_describe = backend.kernel("evq_keypoints_describe", "iaiiaaiaaaaa", "i")
_invert = backend.kernel("evq_keypoints_invert", "aaiiaaa")
_bits = backend.kernel("evq_keypoints_bits", "iaia", "i")
_neighbours = backend.kernel("evq_keypoints_neighbours", "iaaiiiaaaaa")
_seeds = backend.kernel("evq_keypoints_seeds", "iaiaaaaaaa", "i")
_verify = backend.kernel("evq_keypoints_verify", "iaaiaiiiaaaa", "i")
_inside = backend.kernel("evq_keypoints_inside", "aiaa")


class Pyramid(NamedTuple):
    """samples: every plane in turn, as uint16 in sixteenths of a grey level."""

    samples: Array
    width: int
    height: int


class Vocabulary(NamedTuple):
    """weights: (BITS, FEATURES) int16. offsets: (BITS,) int16. Sums wrap at 16 bits."""

    weights: Array
    offsets: Array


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


@functools.cache
def _patch_tables() -> tuple[Array, Array]:
    """For each scale within an octave: the window's radius in sixteenths, and each angle's step in 1024ths."""
    sizes, angles = 2 ** ((np.arange(17) - SCALE_OFFSET) / 16), np.arange(256) * np.pi / 128
    steps = 1024 * _SPACING * sizes[:, None, None] * np.stack([np.cos(angles), np.sin(angles)], 1)
    return np.rint(16 * _RADIUS * sizes).astype(np.int32), np.rint(steps).astype(np.int16)


@functools.cache
def _similarity_tables() -> Array:
    """(3, 256) int32 in 256ths: each angle's cosine and sine, and the factor of each signed difference in scale."""
    steps = np.arange(256)
    zooms = 2 ** (np.minimum(steps.astype(np.int8), 96) / 16)
    return np.rint(256 * np.stack([np.cos(steps * np.pi / 128), np.sin(steps * np.pi / 128), zooms])).astype(np.int32)


def detect(luma: Bytes, room: int, coarseness: int) -> tuple[Pyramid, Array]:
    """The pyramid of a plane of at most LONGEST each way, and up to `room` of its strongest blobs as (count, 4) int32.

    coarseness: what each level adds to a blob's rank, from 0 to 8 eighths of an octave.
    """
    height, width = luma.shape
    if max(width, height) > LONGEST:
        raise ValueError(f"a plane of {width}×{height} is over {LONGEST} pixels long")
    samples = 4 * (width + 8) * (height + 8)
    # C's summits share the pyramid's allocation, because two such blocks would be paged in anew at every frame.
    memory, blobs = np.empty(samples + 6 * luma.size, np.uint16), np.empty((room, 4), np.int32)
    plane = np.ascontiguousarray(luma), width, height
    count = _detect(backend.simd, *plane, coarseness, memory, memory[samples:], blobs, room)
    return Pyramid(memory[:samples], width, height), blobs[:count]


def orient(pyramid: Pyramid, blobs: Array) -> Bytes:
    """The commonest direction of the gradient around each of (count, 4) contiguous blobs."""
    angles = np.empty(len(blobs), np.uint8)
    _orient(backend.simd, *pyramid, blobs, len(blobs), _patch_tables()[0], angles)
    return angles


def features(pyramid: Pyramid, blobs: Array, angles: Bytes) -> Array:
    """(count, FEATURES) int16: the descriptors before their projection, on which a vocabulary is trained."""
    result = np.empty((len(blobs), FEATURES), np.int16)
    _describe(backend.simd, *pyramid, blobs, angles, len(blobs), _patch_tables()[1], None, None, None, result)
    return result


def describe(pyramid: Pyramid, blobs: Array, angles: Bytes, vocabulary: Vocabulary) -> Array:
    """(count, VALUES + BITS) int16 points."""
    points = np.empty((len(blobs), VALUES + BITS), np.int16)
    _describe(backend.simd, *pyramid, blobs, angles, len(blobs), _patch_tables()[1], *vocabulary, points, None)
    return points


def invert(stored: Bytes, counts: Bytes) -> InvertedFile:
    """File the first `counts` points of each of (entries, ENTRY_POINTS, STORED_BYTES) contiguous rows by word.

    A larger gallery takes more signs for a word, so that each word's list stays short.
    """
    total = int(counts.sum(dtype=np.int64))
    word_bits = min(max(total.bit_length() - 4, FEWEST_WORD_BITS), MOST_WORD_BITS)
    starts = np.zeros(2**word_bits + 2, np.uint32)
    residuals, ids = np.zeros((2, total + 8), np.uint32)  # C reads 8 at a time
    _invert(stored, counts, len(counts), word_bits, starts, residuals, ids)
    return InvertedFile(word_bits, max(4 * total >> word_bits, _LONG_LIST), starts, residuals, ids)


def bits_of(points: Array) -> Array:
    """(count, 2) int64: the signs of each point's values, and which of them are far from zero."""
    bits = np.empty((len(points), 2), np.int64)
    _bits(backend.simd, points, len(points), bits)
    return bits


def neighbours(file: InvertedFile, points: Array, bits: Array) -> Matches:
    """Each point's nearest stored points. One weighs more the nearer it is than the first that was left out."""
    matches = Matches(np.zeros((len(points), NEIGHBOURS), np.uint32), np.zeros((len(points), NEIGHBOURS), np.uint8))
    _neighbours(backend.simd, points, bits, len(points), *file, *matches)
    return matches


def seeds(stored: Bytes, points: Array, matches: Matches, taken: Array) -> tuple[Array, Array]:
    """Each entry's votes and its seed: the most weight that agrees with one match, and that match's flat index.

    taken: (count,) bool, the points that do not vote.
    """
    votes, best = np.zeros((2, len(stored)), np.int32)
    _seeds(backend.simd, points, len(points), *matches, taken, stored, _similarity_tables(), votes, best)
    return votes, best


def verify(points: Array, bits: Array, stored: Bytes, query_seed: int, stored_seed: int) -> Fit:
    """points: a query's, in order of angle, with their `bits_of`. stored: (count, STORED_BYTES), one entry's."""
    homography, inliers, moments = np.empty(8), np.empty((ENTRY_POINTS, 2), np.int32), np.zeros((2, 6), np.int64)
    pair = points, bits, len(points), stored, len(stored), query_seed, stored_seed
    count = _verify(backend.simd, *pair, _similarity_tables(), homography, inliers, moments)
    return Fit(homography, inliers[:count], moments)


def inside(points: Array, corners: Sequence[tuple[float, float]]) -> Array:
    """(count,) bool: which points lie within four clockwise corners, which are in the points' own units."""
    sides = zip(corners, [*corners[1:], corners[0]], strict=True)
    lines = np.array([(y0 - y1, x1 - x0, x0 * y1 - x1 * y0) for (x0, y0), (x1, y1) in sides], np.float64)
    result = np.empty(len(points), bool)
    _inside(points, len(points), lines, result)
    return result
