"""Fitting a detector to marked pictures: three ridge regressions, and limits from cross-validation."""

import dataclasses
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from edge.arrays import Array, Bytes
from edge.engine import detect
from edge.engine.detect import BATCH, FEATURES, HOT, INVARIANTS, LONGER_SIDE, REACH, ZERO
from edge.methods.detector import Detector, Limits, side_for
from edge.teaching import detector_views
from edge.teaching.detector_views import FOLDS, LABEL, Marked, View, X, Y, radii

SAMPLES, CENTRES = 7000, 192
"""The cells that each regression is fitted to, and the basis functions."""

SCREEN_LEAST = 0.15
"""The linear heat from which the network is asked."""

SCREEN_RIDGE, NETWORK_RIDGE = 0.03, 0.1

UPRIGHT_WEIGHT = 0.4
"""Of the features that change when a thing turns."""

KERNEL_WIDTH = 4.0
"""A basis function's reach, in mean distances between samples."""

PRIOR = -0.7
"""The heat far from all that was taught, so that what is strange counts for less than plain ground."""

STRANGE_HEAT, STRANGE_GROUND = 0.45, 0.2
"""A frame shows something else if its peaks pass the least heat by under the first share of what things did, and
its ground lies further from the centres than any taught one, by the second share of the distance between samples."""

_ON_THING = 0.3  # the heat from which a cell stands for its thing
_CELLS_ON_THING = 6.1  # so many have that heat
_NOISE = 20  # in a feature, so that one which hardly varies is not magnified
_COOLEST = 0.12  # of the peaks that cross-validation looks at

Screen = tuple[Array, int]


class Samples(NamedTuple):
    features: Array
    heat: Array
    labels: Array
    folds: Array

    @property
    def weights(self) -> Array:
        """A thing's centre counts five times as much as the ground. Their mean is 1."""
        weights = 1 + 4 * self.heat
        return weights / weights.mean()


def _some(at: Array, count: float, random: np.random.Generator) -> Array:
    return at[random.random(len(at)) * len(at) < count]


def _samples(
    views: Iterable[View], quota: float, thing_share: float, screen: Screen | None, random: np.random.Generator
) -> Samples:
    """A share of the cells on things, and up to a quota a view of others: given a screen, mostly those that pass it."""
    parts = []
    for view in views:
        things, ground = np.flatnonzero(view.heat > _ON_THING), np.flatnonzero(view.is_used & (view.heat <= _ON_THING))
        tried = _some(ground, 40 * quota, random)
        hard = tried[detect.screened(view.cells, tried, screen[0]) > screen[1] if screen else view.heat[tried] > 0.01]
        hard_share = 0.5 if screen else 0.15
        counts = (things, thing_share * len(things)), (hard, hard_share * quota), (tried, (0.6 - hard_share) * quota)
        at = np.unique(np.concatenate([_some(cells, count, random) for cells, count in counts]))
        parts.append((detect.features_at(view.cells, at), view.heat[at], view.labels[at], view.folds_at(at)))
    return Samples(*map(np.concatenate, zip(*parts, strict=True)))


def _ridge(gram: Array, moments: Array, penalty: float) -> Array:
    return np.linalg.solve(gram + penalty * np.eye(len(gram)), moments)


def _spreads(features: Array) -> Array:
    """What each feature is divided by."""
    return (features.std(0, np.float32) + _NOISE) / np.where(np.arange(FEATURES) < INVARIANTS, 1, UPRIGHT_WEIGHT)


def _screen(samples: Samples) -> Screen:
    """A regression on the linear features, as one filter over a window's bytes, and the sum that passes."""
    (is_linear, responses), weights = detect.linear_features(), samples.weights / len(samples.heat)
    features, spreads = samples.features[:, is_linear].astype(np.float32), _spreads(samples.features)[is_linear]
    means = weights @ features
    rows = (features - means) / spreads.astype(np.float32) * np.sqrt(weights)[:, None]
    slopes = _ridge(rows.T @ rows, rows.T @ (np.sqrt(weights) * samples.heat), SCREEN_RIDGE) / spreads
    taps = responses @ slopes
    scale = 127 / max(np.abs(taps).max(), 1e-6)
    screen = np.round(taps * scale).astype(np.int8, "C")
    least = (SCREEN_LEAST - weights @ samples.heat + means @ slopes) * scale + ZERO * int(screen.sum(dtype=int))
    return screen, round(float(least))


def _scaling(features: Array, random: np.random.Generator) -> Array:
    spreads = _spreads(features)
    apart = (np.abs(features - random.permutation(features)).mean(0) / spreads).sum()
    gains = 256 * REACH / KERNEL_WIDTH / max(apart, 1) / spreads
    return np.round([features.mean(0), gains.clip(0, 32767)]).astype(np.int16)


def _centres(samples: Samples, random: np.random.Generator) -> Array:
    """Their places among the samples. Half are drawn from the middles of things, with a share for each label."""
    middles = samples.heat**2 * (samples.heat > _ON_THING)
    middles /= np.sqrt(np.bincount(samples.labels, middles) + 1e-9)[samples.labels]
    odds = middles / max(middles.sum(), 1e-9) + 1 / len(middles)
    count = min(CENTRES, len(odds))
    return np.resize(random.choice(len(odds), count, False, odds / odds.sum()), -(-count // BATCH) * BATCH)


def _regression(values: Array, targets: Array, weights: Array, folds: Array) -> tuple[Array, Array]:
    """The Gram matrix and moments of weighted least squares, for each fold, so that any fold can be left out."""
    grams, moments = [], []
    for fold in range(FOLDS):
        roots = np.sqrt(weights[folds == fold, None])
        rows = values[folds == fold] * roots
        grams.append(rows.T @ rows)
        moments.append(rows.T @ (targets[folds == fold] * roots))
    return np.array(grams, float), np.array(moments, float)


def _networks(
    samples: Samples, scaled: Bytes, label_count: int, random: np.random.Generator
) -> list[tuple[Bytes, Array]]:
    """The centres and weights with each fold left out, and last with none."""
    chosen, on_thing = _centres(samples, random), samples.heat > _ON_THING
    values, names = detect.basis_values(scaled, scaled[chosen]), np.eye(label_count, dtype=np.float32)[samples.labels]
    regressions = (
        _regression(values, samples.heat[:, None] - PRIOR, samples.weights, samples.folds),
        _regression(values[on_thing], names[on_thing], samples.heat[on_thing] ** 2, samples.folds[on_thing]),
    )
    networks = []
    for fold in *range(FOLDS), None:
        kept = np.flatnonzero(samples.folds[chosen] != fold)
        kept = kept[: len(kept) // BATCH * BATCH]
        others = np.arange(FOLDS) != fold
        sums = ((grams[others].sum(0), moments[others].sum(0)) for grams, moments in regressions)
        weights = np.vstack([_ridge(gram[np.ix_(kept, kept)], right[kept], NETWORK_RIDGE).T for gram, right in sums])
        networks.append((scaled[chosen[kept]], np.round(weights * HOT).clip(-32767, 32767).astype(np.int16, "C")))
    return networks


def matched(centres: Array, marks: Array) -> Array:
    """For each found (x, y) in turn, the nearest free mark within whose radius it lies, or -1."""
    result, reach = np.full(len(centres), -1), radii(marks)
    is_free = np.ones(len(marks), bool)
    for at, (x, y) in enumerate(centres.tolist() if len(marks) else ()):
        apart = np.where(is_free, np.hypot(marks[:, X] - x, marks[:, Y] - y) / reach, np.inf)
        if apart[nearest := apart.argmin()] <= 1:
            result[at], is_free[nearest] = nearest, False
    return result


def _left_out_peaks(pictures: Sequence[Marked], models: Sequence[Detector]) -> tuple[Array, Array, int]:
    """The peaks that each fold's model finds there, the label of each one's mark or -1, and the furthest ground."""
    found, truth, furthest = [], [], 0
    for picture in pictures:
        frame = picture.read(side_for(models[0].finest))
        for fold in range(FOLDS) if picture.fold is None else [picture.fold]:
            peaks, ground = detect.peaks_of(frame.planes, frame.space, models[fold].fields())
            furthest = max(furthest, ground)
            centres = np.column_stack([peaks["x"], peaks["y"]]) / LONGER_SIDE
            order = np.argsort(-peaks["heat"], kind="stable")
            peaks, centres = peaks[order], centres[order]
            marks = matched(centres, picture.marks)
            own = np.vstack([picture.marks, np.full(picture.marks.shape[1], -1)])[marks]
            folds = picture.fold_at(*np.where(marks[:, None] < 0, centres, own[:, X : Y + 1]).T)
            found.append(peaks[folds == fold])
            truth.append(own[folds == fold, LABEL])
    return np.concatenate(found), np.concatenate(truth), furthest


def _logistic(log_odds: Array) -> Array:
    return (1 + np.tanh(log_odds / 2)) / 2


def _slope(margins: Array, is_right: Array) -> int:
    """Platt's scaling through the origin, with his softened targets. With no evidence it is moderate."""
    right, wrong = int(is_right.sum()), int((~is_right).sum())
    targets, slopes = np.where(is_right, (right + 1) / (right + 2), 1 / (wrong + 2)), np.arange(2, 41)
    log_odds = slopes[:, None] * margins
    loss = (np.logaddexp(0, log_odds) - targets * log_odds).sum(1) + np.log(slopes / 10) ** 2
    return int(slopes[loss.argmin()])


def _calibrated(limits: Limits, peaks: Array, truth: Array, ground: int, mark_count: int) -> Limits:
    """The least heat is that of the best smoothed F1, but at least half of a usual thing's."""
    heat, is_thing, tried = peaks["heat"] / HOT, truth >= 0, np.arange(_COOLEST, 0.7, 0.01)
    counted, usual = _logistic((heat - tried[:, None]) / 0.05), np.median(heat[is_thing]) if is_thing.any() else 0.6
    least = max(tried[(counted @ is_thing / (counted.sum(1) + mark_count)).argmax()], usual / 2)
    things = peaks[is_thing]
    return limits._replace(
        heat_least=round(least * HOT),
        heat_slope=_slope(heat - least, is_thing),
        label_slope=_slope(things["lead"] / HOT, things["label"] == truth[is_thing]),
        strange_heat=round((least + STRANGE_HEAT * (usual - least)) * HOT),
        strange_ground=round(ground + STRANGE_GROUND * REACH / KERNEL_WIDTH),
    )


def fitted(pictures: Sequence[Marked], labels: Sequence[str], random: np.random.Generator) -> Detector:
    """Each label has a mark."""
    pictures = detector_views.in_folds(pictures)
    levels = detector_views.levels_for(pictures, len(labels))
    mark_count = sum(len(picture.marks) for picture in pictures)
    side, each = side_for(int(levels[:, 0].max())), detector_views.views_each(pictures)
    marks_seen = 1.4 * each * mark_count  # with those that are pasted in
    thing_share = 0.4 * SAMPLES / (marks_seen * _CELLS_ON_THING)

    def samples(screen: Screen | None) -> Samples:
        views = detector_views.views_of(pictures, levels, side, random)
        return _samples(views, SAMPLES / (len(pictures) * each * len(levels)), thing_share, screen, random)

    screen, screen_least = _screen(samples(None))
    hard = samples((screen, screen_least))
    scaling, limits = _scaling(hard.features, random), Limits(screen_least, round(PRIOR * HOT), round(_COOLEST * HOT))
    networks = _networks(hard, detect.scaled(hard.features, scaling), len(labels), random)
    *folded, model = (Detector(tuple(labels), screen, scaling, *network, levels, limits) for network in networks)
    return dataclasses.replace(model, limits=_calibrated(limits, *_left_out_peaks(pictures, folded), mark_count))
