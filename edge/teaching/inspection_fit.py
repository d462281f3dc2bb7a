"""Learning how good parts look: a Gaussian for each cell, as PaDiM has, and a limit by cross-validation."""

import math
from typing import NamedTuple

import numpy as np

from edge.arrays import Array, Bytes
from edge.engine import inspection
from edge.engine.inspection import CELLS, FEATURES, GRID, REGIONS, Normal, Template

SHRINKAGE = 0.1
"""The share of a region's covariance that is the mean of all regions'."""

OVERLAP = 0.2
"""The weight of each neighbouring region's cells in a covariance, along each axis, where its own have 1."""

RIDGE, NOISE = 0.02, 1.0
"""Each variance grows by this share, and by the square of so many levels."""

DEVIATIONS = 2.0
"""The limit lies so many robust deviations above the median log distortion of good pictures that were left out."""

LEAST_SPREAD = 0.04
"""The least such deviation. Pictures from one burst agree more than parts do."""

RANGE_DEVIATIONS, LEAST_RANGE = 4, 16
"""How far an average over a whole picture may stray: so many deviations, and then half an octave or 16 levels."""

FOLDS = 5
_CHUNK = 16
_LOWER = np.tril_indices(FEATURES)
_JITTER = np.array([[0, 0], [1, 1], [0, -1], [-1, 0]]) * (inspection.POSE_UNIT // 8)


class Sums(NamedTuple):
    """Of some descriptions, less a fixed one. cells: (REGIONS, REGIONS, FEATURES, 4). products: (…, FEATURES)."""

    pictures: int
    cells: Array
    products: Array


class Fit(NamedTuple):
    """left_out: each good picture's distortion in a model of the others. taught: the same in this model."""

    normal: Normal
    left_out: Array
    taught: Array


def _by_region(descriptions: Array) -> Array:
    """(REGIONS, REGIONS, FEATURES, n, 4) float32."""
    cells = (
        descriptions[:, : FEATURES * CELLS].reshape(-1, FEATURES, REGIONS, 2, REGIONS, 2).transpose(2, 4, 1, 0, 3, 5)
    )
    return cells.astype(np.float32, order="C").reshape(REGIONS, REGIONS, FEATURES, -1, 4)


def _sums(descriptions: Bytes, origin: Array) -> Sums:
    cells, products = np.zeros(origin.shape), np.zeros((REGIONS, REGIONS, FEATURES, FEATURES))
    for first in range(0, len(descriptions), _CHUNK):  # whole numbers this small add up exactly in float32
        chunk = _by_region(descriptions[first : first + _CHUNK]) - origin[:, :, :, None]
        flat = chunk.reshape(REGIONS, REGIONS, FEATURES, -1)
        cells += np.einsum("abfnc->abfc", chunk)
        products += flat @ flat.swapaxes(2, 3)
    return Sums(len(descriptions), cells, products)


def _inverse_factors(covariances: Array) -> Array:
    """The inverses of (n, FEATURES, FEATURES) matrices' Cholesky factors, as (FEATURES, FEATURES, n).

    Forward substitution on all at once is several times faster than numpy's general inverse.
    """
    factors = np.linalg.cholesky(covariances).transpose(1, 2, 0).astype(np.float32, order="C")
    inverses = np.zeros_like(factors)
    for i in range(FEATURES):
        inverses[i, i] = 1 / factors[i, i]
        inverses[i, :i] = -np.einsum("kn,kjn->jn", factors[i, :i], inverses[:i, :i]) * inverses[i, i]
    return inverses


def _normal(sums: Sums, origin: Array, ranges: Bytes) -> Normal:
    """Each cell has its own mean. The covariance about those is pooled over a region and, less, its neighbours."""
    means = sums.cells / sums.pictures
    scatter = (sums.products - sums.cells @ means.swapaxes(2, 3)).reshape(REGIONS, REGIONS, -1)
    pooling = np.eye(REGIONS) + OVERLAP * (np.eye(REGIONS, k=1) + np.eye(REGIONS, k=-1))
    pooling /= pooling.sum(1, keepdims=True)
    pooled = (pooling @ (pooling @ scatter).reshape(REGIONS, -1)).reshape(-1, FEATURES, FEATURES)
    covariances = ((1 - SHRINKAGE) * pooled + SHRINKAGE * pooled.mean(0)) / (4 * (sums.pictures - 1))
    variances = np.einsum("nii->ni", covariances)
    variances += RIDGE * variances + NOISE**2
    weights = _inverse_factors(covariances)[_LOWER].reshape(-1, REGIONS, REGIONS).swapaxes(0, 1)
    planes = (means + origin).reshape(REGIONS, REGIONS, FEATURES, 2, 2).transpose(2, 0, 3, 1, 4)
    return Normal(
        np.rint(planes).astype(np.uint8, order="C").reshape(FEATURES, GRID, GRID),
        np.rint(weights * inspection.WHITENER_UNIT).astype(np.int16, order="C"),
        ranges,
    )


def _ranges(averages: Bytes) -> Bytes:
    usual = np.rint(averages.mean(0))
    reach = np.maximum(RANGE_DEVIATIONS * averages.std(0), abs(averages - usual).max(0)) + LEAST_RANGE
    return np.stack([usual, reach.clip(0, 255)]).astype(np.uint8)


def fit_normal(parts: Bytes, template: Template) -> Fit:
    """The model of (n >= FOLDS, PART_BYTES) good pictures.

    A fold is a run of pictures, so that near-copies from one burst are left out together. Aligned pictures are
    learned up to half a pixel off their poses, since resampling a query blurs it by as much.
    """
    poses = inspection.align(parts, template)[0]
    jittered = poses.copy()
    if template.reach:
        jittered[:, :, 2] += np.resize(_JITTER, (len(parts), 2)).astype(np.int32)
    descriptions = inspection.describe(parts, jittered)
    origin, ranges = _by_region(descriptions[:1])[:, :, :, 0], _ranges(descriptions[:, -FEATURES:])
    folds = [slice(len(parts) * i // FOLDS, len(parts) * (i + 1) // FOLDS) for i in range(FOLDS)]
    sums = [_sums(descriptions[fold], origin) for fold in folds]
    total = Sums(len(parts), np.sum([own.cells for own in sums], 0), np.sum([own.products for own in sums], 0))
    descriptions, left_out = inspection.describe(parts, poses) if template.reach else descriptions, []
    for fold, own in zip(folds, sums, strict=True):
        others = Sums(total.pictures - own.pictures, total.cells - own.cells, total.products - own.products)
        left_out.append(inspection.distortions(descriptions[fold], poses[fold], _normal(others, origin, ranges)))
    normal = _normal(total, origin, ranges)
    return Fit(normal, np.concatenate(left_out), inspection.distortions(descriptions, poses, normal))


def choose_limit(fit: Fit, defects: Array) -> int:
    """The greatest distortion that is good, given the distortions of any bad examples.

    Those lower it to where the two shares of errors add up to least, taking good parts to be log-normal. They never
    raise it, since a gross flaw says nothing of slight ones. Every picture that was taught as good passes.
    """
    logs = np.log(np.maximum(fit.left_out, 1))
    median = float(np.median(logs))
    spread = max(1.4826 * float(np.median(abs(logs - median))), LEAST_SPREAD)
    least, limit = max(int(fit.taught.max()), inspection.LEAST_LIMIT), round(math.exp(median + DEVIATIONS * spread))

    def errors(candidate: int) -> float:
        rejected = math.erfc((math.log(candidate) - median) / spread / math.sqrt(2)) / 2
        return rejected + float((defects <= candidate).sum()) / max(len(defects), 1)

    candidates = [max(limit, least), *(int(value) - 1 for value in defects if least < value <= limit)]
    return min(min(candidates, key=errors), inspection.MOST_LIMIT)
