"""Learning how good parts look: a Gaussian for each cell, as PaDiM has, and a limit by cross-validation."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from edge.arrays import Array, Bytes
from edge.engine import inspection
from edge.engine.inspection import CELLS, FEATURES, GRID, REGIONS, Normal, Template

SHRINKAGE = 0.1
"""The share of a region's covariance that is the mean of all regions'."""

OVERLAP = 0.2
"""The weight of each neighbouring region's cells in a covariance, along each axis, where its own have 1."""

RIDGE, NOISE = 0.02, 2.0
"""Each variance grows by this share, and by the square of so many levels."""

DEVIATIONS = 1.6
"""The limit lies so many robust deviations above the median log distortion of good pictures that were left out."""

USUAL_SPREAD = 0.15
"""That deviation is shrunk halfway to this, since a few pictures measure it poorly and a burst has almost none."""

GAUSSIAN_LIMIT = 400
"""The least default limit: about what it comes to for cells that vary just as the model says. Less would mean that the
pictures are near-copies, such as views of one part, which say nothing of how the next part will differ."""

WHOLE_LIMIT = 3.5
"""The greatest Mahalanobis distance of a whole picture's averages. It is wider for few pictures. One from left-out
pictures was at times wide enough to pass a covered lens."""

COLOUR_NOISE, TEXTURE_NOISE, LAYOUT_NOISE, SIZE_NOISE = 2.0, 1.0, 5.0, 2.0
"""Of those averages, in levels. Light drifts more than a surface's texture. Each ring of a part has few cells, but its
size is measured from them all."""

OTHER_SIZE, MOST_PASSING = 1.25, 0.1
"""Of good parts that are made larger or smaller by this ratio, only this share may pass, beside any that must."""

PART_PLAY, BELT_PLAY, SURFACE_PLAY = (1 / 8, 0, 0.01), (1 / 8, 0, 0.03), (2, math.radians(7), 0.03)
"""What alignment leaves: a shift in cells, a turn, and a stretch or shear. A part is left within half a pixel, on a
belt it is also seen from changing sides, and a surface stays as it lies. Copies are moved at random by so much."""

COPIES = 240
"""So many moved copies in all must pass."""

MARGIN = 1.1
"""The ratio by which a taught picture is kept from the limit, since the same part never looks quite the same again."""

FOLDS = 5
_CHUNK, _MOST_RESIZED = 16, 24
_SHARES = 0.9 ** np.arange(1, 11)  # of the whole picture's limit. Below the last, the taught pictures alone decide it
_DEVIATION = 1.4826  # a standard deviation, in median absolute deviations
_LOWER = np.tril_indices(FEATURES)


class Sums(NamedTuple):
    """Of some descriptions, less a fixed one. cells: (REGIONS, REGIONS, FEATURES, 4). products: (…, FEATURES)."""

    pictures: int
    cells: Array
    products: Array


class Fit(NamedTuple):
    """left_out, poses: each good picture's distortion in a model of the others, and how it lies.

    descriptions: theirs and their copies'.
    """

    normal: Normal
    left_out: Array
    poses: Array
    descriptions: Bytes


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


def _ridged(covariances: Array, noise: float | Array) -> Array:
    """(…, FEATURES, FEATURES), changed in place."""
    variances = np.einsum("...ii->...i", covariances)
    variances += RIDGE * variances + noise**2
    return covariances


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


def _normal(sums: Sums, origin: Array, whole: Array, judged: Array) -> Normal:
    """Each cell has its own mean. The covariance about those is pooled over a region and, less, its neighbours."""
    means = sums.cells / sums.pictures
    scatter = (sums.products - sums.cells @ means.swapaxes(2, 3)).reshape(REGIONS, REGIONS, -1)
    pooling = np.eye(REGIONS) + OVERLAP * (np.eye(REGIONS, k=1) + np.eye(REGIONS, k=-1))
    pooling /= pooling.sum(1, keepdims=True)
    pooled = (pooling @ (pooling @ scatter).reshape(REGIONS, -1)).reshape(-1, FEATURES, FEATURES)
    freedom = 4 * (sums.pictures - 2)  # a picture and its copy count as one sample of the mean
    covariances = ((1 - SHRINKAGE) * pooled + SHRINKAGE * pooled.mean(0)) / freedom
    weights = _inverse_factors(_ridged(covariances, NOISE))[_LOWER].reshape(-1, REGIONS, REGIONS).swapaxes(0, 1)
    planes = (means + origin).reshape(REGIONS, REGIONS, FEATURES, 2, 2).transpose(2, 0, 3, 1, 4)
    return Normal(
        np.rint(planes).astype(np.uint8, order="C").reshape(FEATURES, GRID, GRID),
        np.rint(weights * judged[:, None] * inspection.WHITENER_UNIT).astype(np.int16, order="C"),
        whole,
    )


def _whole(averages: Bytes, template: Template, share: float = 1) -> Array:
    """One more Gaussian, of whole pictures. averages: (1 + copies, n, FEATURES). share: of the usual limit.

    It is stretched towards any picture or copy that would not pass with a margin.
    """
    noise = np.full(FEATURES, TEXTURE_NOISE)
    if template.reach:
        noise[:], noise[inspection.SIZE] = LAYOUT_NOISE, SIZE_NOISE
    noise[: inspection.COLOURS] = COLOUR_NOISE
    mean, covariance = np.rint(averages[0].mean(0)), _ridged(np.cov(averages[0].T), noise)
    limit = share * WHOLE_LIMIT * math.sqrt(1 + FEATURES / averages.shape[1])
    offsets = (averages.reshape(-1, FEATURES) - mean) * MARGIN / limit
    while (squares := (offsets @ np.linalg.inv(covariance) * offsets).sum(1)).max() > 1:
        covariance += np.outer(offsets[squares.argmax()], offsets[squares.argmax()])
    weights = _inverse_factors(covariance[None])[_LOWER][:, 0] * inspection.WHITENER_UNIT / limit
    return np.rint(np.r_[mean, weights]).astype(np.int16)


def _copies(parts: Bytes, poses: Array, template: Template, isolated: bool) -> Iterator[Bytes]:
    """The descriptions of one moved copy of each picture, and then of others until there are COPIES."""
    shift, turn, strain = BELT_PLAY if isolated else PART_PLAY if template.reach else SURFACE_PLAY
    stretch, random = template.aspect / inspection.ASPECT_UNIT, np.random.default_rng(0)
    for _ in range(-(-COPIES // len(parts))):
        turning = random.uniform(-turn, turn, (len(parts), 1, 1)) * [[0, -1 / stretch, 0], [stretch, 0, 0]]
        change = turning + random.uniform(-1, 1, poses.shape) * [strain, strain, shift]
        moved = np.rint(poses + poses[:, :, :2] @ change).astype(np.int32)
        copies, at = (parts, moved) if template.reach else (inspection.mirrored(parts, moved), poses)
        yield inspection.describe(copies, at, template)


def _footprint(descriptions: Bytes) -> Array:
    """(REGIONS, REGIONS): where isolated parts are seldom painted over. Elsewhere a query shows only the belt."""
    planes = descriptions[:, : FEATURES * CELLS].reshape(-1, FEATURES, CELLS)
    luma = planes[:, 0].astype(np.int16)
    is_flat = ~planes[:, inspection.COLOURS : inspection.COLOURS + 4].any(1)
    painted = is_flat & (abs(luma - np.median(luma[:, :GRID], 1, keepdims=True)) <= 1)
    return painted.reshape(-1, REGIONS, 2, REGIONS, 2).mean((0, 2, 4)) < 0.2


def fit_normal(parts: Bytes, template: Template, isolated: bool = False) -> Fit:
    """The model of (n >= FOLDS, PART_BYTES) good pictures. isolated: they were cut out of an empty scene.

    Each is learned with one moved copy. A fold is a run of pictures, so that a burst is left out together.
    """
    poses = inspection.align(parts, template)[0]
    descriptions = np.array([inspection.describe(parts, poses, template), *_copies(parts, poses, template, isolated)])
    folds = [slice(len(parts) * i // FOLDS, len(parts) * (i + 1) // FOLDS) for i in range(FOLDS)]
    whole = _whole(descriptions[:, :, -FEATURES:], template)
    judged = _footprint(descriptions[0]) if isolated else np.ones((REGIONS, REGIONS))
    origin, left_out = _by_region(descriptions[0, :1])[:, :, :, 0], []
    sums = [_sums(np.concatenate(list(descriptions[:2, fold])), origin) for fold in folds]
    total = Sums(*(np.sum(values, 0) for values in zip(*sums, strict=True)))
    for fold, own in zip(folds, sums, strict=True):
        others = Sums(total.pictures - own.pictures, total.cells - own.cells, total.products - own.products)
        normal = _normal(others, origin, np.zeros_like(whole), judged)
        left_out.append(inspection.judge(descriptions[0, fold], poses[fold], normal)[0])
    every = descriptions.reshape(-1, descriptions.shape[2])
    return Fit(_normal(total, origin, whole, judged), np.concatenate(left_out), poses, every)


def choose_limit(left_out: Array, defects: Array) -> int:
    """The greatest distortion that is good, given the distortions of any bad examples.

    Those lower it to where the two shares of errors add up to least, taking good parts to be log-normal. They never
    raise it, since a gross flaw says nothing of slight ones.
    """
    logs = np.log(np.maximum(left_out, 1))
    median = float(np.median(logs))
    spread = (_DEVIATION * float(np.median(abs(logs - median))) + USUAL_SPREAD) / 2
    least, limit = (
        max(math.exp(median), inspection.LEAST_LIMIT),
        max(math.exp(median + DEVIATIONS * spread), GAUSSIAN_LIMIT),
    )

    def errors(candidate: int) -> float:
        rejected = math.erfc((math.log(candidate) - median) / spread / math.sqrt(2)) / 2
        return rejected + float((defects <= candidate).sum()) / max(len(defects), 1)

    candidates = [
        round(max(limit, least)),
        *(int(value / MARGIN) for value in defects if least < value / MARGIN < limit),
    ]
    return min(min(candidates, key=errors), inspection.MOST_LIMIT)


def widened(fit: Fit, limit: int) -> Normal:
    """The model, with each region made tolerant enough that every good picture and copy passes with a margin.

    So a false reject that is taught as good passes from then on, and the rest of the part is judged as strictly.
    """
    normal, unmoved = fit.normal, np.zeros((len(fit.descriptions), 2, 3), np.int32)
    unmoved[:, [0, 1], [0, 1]] = inspection.POSE_UNIT
    while True:  # a heat map ends at twice the limit
        heat = inspection.judge(fit.descriptions, unmoved, normal, limit)[1].max(0)
        near = np.lib.stride_tricks.sliding_window_view(np.pad(heat, 1), (4, 4))[::2, ::2].max((2, 3))
        excess = np.maximum(MARGIN * np.sqrt((near + 1.0) / inspection.HEAT_LIMIT), 1)
        normal = normal._replace(whiteners=np.rint(normal.whiteners / excess[:, None]).astype(np.int16))
        if heat.max() < 255:
            return normal


def guarded(fit: Fit, parts: Bytes, template: Template, limit: int) -> Normal:
    """The `widened` model, with the whole picture's limit drawn in until few parts would pass at another size.

    Good parts that vary much leave room between them for other kinds, and resized ones stand in for those.
    """
    normal = widened(fit, limit)
    if not template.reach:
        return normal  # a surface may well look the same at another size
    some = np.arange(0, len(parts), -(-len(parts) // _MOST_RESIZED)).repeat(2)  # each is made smaller, and larger
    poses, zooms = fit.poses[some], np.resize([OTHER_SIZE, 1 / OTHER_SIZE], (len(some), 1, 1))
    zoomed = np.dstack([np.rint(poses[..., :2] * zooms).astype(np.int32), poses[..., 2]])
    resized = inspection.describe(parts[some], zoomed, template)
    averages = fit.descriptions[:, -FEATURES:].reshape(-1, len(parts), FEATURES)

    def drawn_in(share: float) -> Normal:
        return normal._replace(whole=_whole(averages, template, share))

    def passing(model: Normal) -> float:
        return float((inspection.judge(resized, poses, model, limit)[0] <= limit).mean())

    if (usual := passing(normal)) <= MOST_PASSING:
        return normal
    most = MOST_PASSING + passing(drawn_in(_SHARES[-1]))  # a corner, for one, looks the same at any size
    return normal if usual <= most else next(one for one in map(drawn_in, _SHARES) if passing(one) <= most)
