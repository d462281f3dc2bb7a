"""Telling apart stored pictures that share their inliers, as two printings of a card do.

Few of an entry's points lie on a line of small print, so the pixels decide: the query is compared with both pictures by
structural similarity (SSIM), in just the tiles where those two differ. benchmarks/reprints.py measures it.
"""

import itertools
import math
from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image, ImageFilter

from edge.arrays import Array
from edge.results import Corners

_TILE, _SHIFT = 12, 2  # in the query's pixels. A tile may shift, since no homography is exact.
_STRIDE = _TILE // 2
_SIDES = range(3 * _TILE, 800)  # of a picture that can be compared, as it is seen
_QUERY_BLUR, _BLUR = 0.6, 0.8  # in pixels. Both hide misalignment, and a camera has blurred the query already.
_PLAIN = 0.05  # of a picture's variance: with much less, a tile is plain
_DIFFERENT = 0.95  # the similarity under which two tiles differ
_MOST_TILES = 24
_CLEAR = 0.65  # of the way from the other picture's similarity to a perfect one


def _homography(source: Corners, target: Corners) -> Array:
    """(3, 3), which takes four points to four others."""
    rows = []
    for (x, y), (u, v) in zip(source, target, strict=True):
        rows += [[x, y, 1, 0, 0, 0, -u * x, -u * y], [0, 0, 0, x, y, 1, -v * x, -v * y]]
    return np.append(np.linalg.lstsq(np.array(rows), np.ravel(target), rcond=None)[0], 1).reshape(3, 3)


def _box(width: int, height: int) -> Corners:
    return (0, 0), (width, 0), (width, height), (0, height)


def _seen_size(corners: Corners) -> tuple[int, int]:
    return round(math.dist(corners[0], corners[1])), round(math.dist(corners[0], corners[3]))


def _warped(image: Image.Image, to_image: Array, size: tuple[int, int]) -> Array:
    """(height, width) with a mean of 0 and a variance of 1. It is NaN where the image does not reach."""
    terms, how = (to_image / to_image[2, 2]).ravel()[:8].tolist(), Image.Resampling.BILINEAR
    plane = np.asarray(image.convert("F").transform(size, Image.Transform.PERSPECTIVE, terms, how, fillcolor=math.nan))
    shown = plane[plane >= 0]
    return (plane - shown.mean()) / (shown.std() + 1) if shown.size else plane


def _similarity(ours: Array, theirs: Array) -> Array:
    """Of (..., pixels) tiles: 1 if they are the same, and about 0 if they differ in structure or in brightness."""
    our_mean, their_mean = ours.mean(-1), theirs.mean(-1)

    def covariance(first: Array, second: Array, means: Array) -> Array:
        return np.einsum("...i,...i->...", first, second) / _TILE**2 - means + _PLAIN / 2

    variances = covariance(ours, ours, our_mean**2) + covariance(theirs, theirs, their_mean**2)
    brightness = np.maximum(1 - (our_mean - their_mean) ** 4, 0)  # uneven light hardly counts
    return brightness * 2 * covariance(ours, theirs, our_mean * their_mean) / variances


def _at_best_shift(ours: Array, theirs: Array, rows: Array, columns: Array) -> Array:
    """The similarity of two planes in the tiles that start at these places."""
    shifts = np.arange(-_SHIFT, _SHIFT + 1)
    fixed = sliding_window_view(ours, (_TILE, _TILE))[rows, columns]
    shifted = rows[:, None, None] + shifts[:, None], columns[:, None, None] + shifts
    moved = sliding_window_view(theirs, (_TILE, _TILE))[shifted]
    return _similarity(fixed.reshape(-1, 1, _TILE**2), moved.reshape(-1, len(shifts) ** 2, _TILE**2)).max(1)


def _support(query: Array, first: Array, second: Array) -> list[float]:
    """For each picture, where the two differ: 1 if the query is the same, and 0 if it is only as alike as they are."""
    rows, columns = ((side - 2 * _SHIFT) // _STRIDE for side in query.shape)
    errors = np.square(first - second)[_SHIFT:, _SHIFT:][: rows * _STRIDE, : columns * _STRIDE]
    cells = errors.reshape(rows, _STRIDE, -1).sum(1).reshape(rows, columns, _STRIDE).sum(2)
    tiles = cells[1:, 1:] + cells[1:, :-1] + cells[:-1, 1:] + cells[:-1, :-1]
    worst = np.unravel_index(np.argsort(-tiles, None)[:_MOST_TILES], tiles.shape)
    places = worst[0] * _STRIDE + _SHIFT, worst[1] * _STRIDE + _SHIFT
    between = _at_best_shift(first, second, *places)
    found = np.array([_at_best_shift(query, picture, *places) for picture in (first, second)])
    if not (differ := (between < _DIFFERENT) & np.isfinite(found).all(0)).any():
        return [0, 0]
    return ((found - between)[:, differ].sum(1) / (1 - between[differ]).sum()).tolist()


def refuted(query: Image.Image, pictures: Sequence[tuple[Image.Image, Corners]]) -> set[int]:
    """The numbers of the pictures that lose: where one differs from another, the query clearly shows the other.

    pictures: each one's luma, and its corners in the query's.
    """
    sizes = [_seen_size(corners) for _, corners in pictures]
    if not all(side in _SIDES for size in sizes for side in size):
        return set()
    to_query, planes, losers = _homography(_box(*sizes[0]), pictures[0][1]), [], set[int]()
    for (image, corners), size in zip(pictures, sizes, strict=True):
        small = image.resize(size, Image.Resampling.BILINEAR).filter(ImageFilter.GaussianBlur(_BLUR))
        planes.append(_warped(small, _homography(corners, _box(*size)) @ to_query, sizes[0]))
    seen = _warped(query.filter(ImageFilter.GaussianBlur(_QUERY_BLUR)), to_query, sizes[0])
    for pair in itertools.combinations(range(len(planes)), 2):
        if not losers.issuperset(pair):
            (low, loser), (high, _) = sorted(zip(_support(seen, planes[pair[0]], planes[pair[1]]), pair, strict=True))
            if min(high, high - low) > _CLEAR:
                losers.add(loser)
    return losers if len(losers) < len(planes) else set()
