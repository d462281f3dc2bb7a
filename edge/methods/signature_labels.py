"""Learning a signature's projection from labels, with numpy alone. `add` and `build --learn-labels` both use it.

Ridge regression gives each label a score, from groups of features that are weighted by their evidence. The scores join
a base projection that knows no labels, which still tells one label's pictures apart and serves untaught things.
"""

import dataclasses
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from edge.arrays import Array, Bytes
from edge.engine.product import product
from edge.engine.signature import DIMENSIONS, FEATURES, GROUPS, SHAPE_FEATURES
from edge.methods.signature import EVEN_RATIO, Projection, Signature
from edge.methods.signature_groups import Kernel, groups_of
from edge.methods.signature_ridge import Ridge, evidence_weights, targets_of

S = TypeVar("S", bound=Signature)

OBJECT_VIEWS = 4
"""A cut-out object is learned at each quarter turn."""

_FLAT = GROUPS["textureless"]
_WIDENING = 100  # in 1/256ths: what the even ratio would gain if new pictures got no score at all
_LEAST_CARRY, _MOST_ERRORS = 0.6, 0.2
_STRENGTH = 0.8  # of the base, beside the scores
_DISPLACED = 0.7  # the share of the base that is displaced by a group of full weight which it does not read
_LEAST_WEIGHT = 0.02  # a group with less is dropped, and so may not need computing


class Linear(NamedTuple):
    """A projection before it is rounded. matrix: (features, outputs) float32. offsets: (outputs,)."""

    matrix: Array
    offsets: Array

    @classmethod
    def of(cls, projection: Projection, first: int = 0) -> "Linear":
        return cls(projection.weights[:, first:].T.astype(np.float32, order="C"), projection.offsets.astype(np.float32))

    def __call__(self, features: Array) -> Array:
        return product(features, self.matrix) + self.offsets

    def rounded(self, middle: Array, textureless: Array, extra: int = 0) -> Projection:
        """In bytes, with zeros past the outputs. What rounding changes at the middle goes into the offsets.

        textureless: (64, 32) int8 weights of the features that keep flat colours apart, which are not learned.
        extra: how many features lie before those.
        """
        scale, width = 127 / np.abs(self.matrix).max(), self.matrix.shape[1]
        weights = np.rint(self.matrix * scale).T
        offsets = (middle @ self.matrix + self.offsets) * scale - weights @ middle
        weights[:, extra : extra + _FLAT] = textureless[:width]
        rounded = Projection(np.zeros((DIMENSIONS, len(middle)), np.int8), np.zeros(DIMENSIONS, np.int32))
        rounded.weights[:width], rounded.offsets[:width] = weights, np.rint(offsets)
        return rounded


class Study(NamedTuple):
    """What a projection is learned from.

    features: (pictures, width), which end with the signature's own. cohort: the same, of things not taught.
    numbers: each picture's label's, from 0, or -1 for none. folds: pictures that share one are left out together.
    known: a kernel of something that the distance compares by itself, so that the scores need not explain it.
    """

    features: Bytes
    numbers: Array
    folds: Array
    cohort: Bytes
    known: Kernel | None = None

    @classmethod
    def of(cls, features: Bytes, labels: Sequence[str | None], cohort: Bytes) -> "Study":
        numbers = {label: number for number, label in enumerate(sorted(set(filter(None, labels))))}
        return cls(
            features, np.array([numbers.get(label or "", -1) for label in labels]), np.arange(len(labels)), cohort
        )

    def kernels(self) -> list[Kernel]:
        """Half of the cohort follows the pictures, with no label, so that what is far from them all gets no score."""
        rows = np.concatenate([self.features, self.cohort[::2]])
        return [Kernel.of(group, rows, len(self.features)) for group in groups_of(rows.shape[1])]


class Learned(NamedTuple):
    """even_ratio: a guess, for where no left-out picture can show it. weights: by the groups' names.

    left_out, untaught: (pictures, 64) outputs, had each picture's fold not been learned, or not its whole label.
    """

    projection: Linear
    even_ratio: int
    weights: dict[str, float]
    left_out: Array
    untaught: Array


def unit(rows: Array) -> Array:
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)


def mean_length(rows: Array) -> float:
    return max(float(np.linalg.norm(rows, axis=1).mean()), 1e-6)


def balanced_sample(labels: Sequence[str | None], order: Sequence[int], most: int) -> list[int]:
    """At most this many positions, ascending. The labels take turns to draw from order, so rare ones stay whole."""
    seen: Counter[str | None] = Counter()
    turns = {}
    for position in order:
        seen[labels[position]] += 1
        turns[position] = seen[labels[position]]
    return sorted(sorted(order, key=turns.__getitem__)[:most])


class _Scores(NamedTuple):
    """A score for each label, of about unit length in all. The last two are as in `Learned`.

    carry: the share of its scores' length that a picture keeps when it is left out.
    """

    projection: Linear
    weights: Array
    carry: float
    left_out: Array
    untaught: Array


def _weights(kernels: Sequence[Kernel], numbers: Array, folds: Array) -> Array:
    """A fold counts as one row, and only labels with several show what may vary. Without two such, it guesses."""
    is_first = np.zeros(len(folds), bool)
    is_first[np.unique(folds, return_index=True)[1]] = True
    repeated = is_first & (np.bincount(numbers[is_first] + 1)[numbers + 1] > 1)
    if len(set(numbers[repeated].tolist()) - {-1}) > 1:
        grams, spreads = [kernel.gram for kernel in kernels], [kernel.usual_spread for kernel in kernels]
        weights = evidence_weights(grams, np.where(repeated, numbers, -1), spreads)
    else:
        weights = np.array([kernel.group.guess for kernel in kernels], np.float32)
    return np.where(weights < _LEAST_WEIGHT * weights.sum(), 0, weights / weights.sum())


def _scores(study: Study, kernels: Sequence[Kernel], width: int, given: Array | None) -> _Scores:
    """With fewer than two labels there are none."""
    count, labels = len(study.numbers), int(study.numbers.max()) + 1
    nothing, joining = np.zeros((count, 0), np.float32), np.array([one.group.joins for one in kernels])
    none = _Scores(Linear(np.zeros((width, 0), np.float32), nothing[0]), joining, 1, nothing, nothing)
    if labels < 2:
        return none
    padding = np.full(len(kernels[0].gram) - count, -1)
    numbers, folds = np.append(study.numbers, padding), np.append(study.folds, padding)
    known = [study.known._replace(gram=np.pad(study.known.gram, (0, len(padding))))] if study.known else []
    weights = _weights([*kernels, *known], numbers, folds) if given is None else given
    used = [(weight, kernel) for weight, kernel in zip(weights, kernels, strict=False) if weight]
    own, targets = sum((weight * one.gram for weight, one in used), 0 * kernels[0].gram), targets_of(numbers)
    targets /= mean_length(targets[numbers >= 0])
    ridge = Ridge.fitted(own + weights[-1] * known[0].gram if known else own, targets)
    matrix, offsets = np.zeros((width, labels), np.float32), ridge.duals.sum(0)
    fitted = product(own, ridge.duals) + offsets
    for weight, kernel in used:
        matrix[kernel.group.columns] = part = kernel.weights(weight * ridge.duals)
        offsets -= kernel.centre @ part

    left_out, untaught = (ridge.left_out(own, fitted, each)[:count] for each in (folds, numbers))
    labelled, is_other = study.numbers >= 0, targets[:count] <= 0
    errors = (left_out.argmax(1) != study.numbers)[labelled].mean()
    if errors > _MOST_ERRORS and max(one.gram.diagonal()[:count].mean() for one in kernels) < 0.5:
        return none  # no group varies more than noise does, and the scores would only follow that
    untaught = is_other * (untaught - (untaught * is_other).sum(1, keepdims=True) / (labels - 1))
    carry = min(max(mean_length(left_out[labelled]) / mean_length(fitted[:count][labelled]), _LEAST_CARRY), 1)
    return _Scores(Linear(matrix, offsets), weights, carry, left_out, untaught)


def _orthonormal(columns: Array) -> Array:
    """By Cholesky QR. A column that the others span comes out short, and does no harm."""
    gram = product(columns.T, columns).astype(float)
    return product(columns, np.linalg.inv(np.linalg.cholesky(gram + np.diag(1e-4 * gram.diagonal() + 1e-20))).T)


def _components(rows: Array) -> Array:
    """(width, 64): the rows' leading principal axes about the origin, by subspace iteration on their Gram matrix."""
    gram, axes = product(rows, rows.T), np.random.default_rng(0).random((len(rows), DIMENSIONS), np.float32) - 0.5
    for _ in range(2):
        axes = _orthonormal(product(gram, axes))
    squares, turn = np.linalg.eigh(product(axes.T, product(gram, axes)))
    return product(rows.T, product(axes, (turn / np.sqrt(np.maximum(squares, 1e-5 * squares[-1])))[:, ::-1]))


def learn_labels(
    base: Linear, study: Study, kernels: Sequence[Kernel], strength: float = _STRENGTH, weights: Array | None = None
) -> Learned:
    """The projection of 64 outputs that draws each label's pictures together.

    base: it reads the signature's own features, or those of luma. kernels: of the groups that may be used.
    strength: of base, beside the scores. weights: the kernels', if they are not to be learned.
    """
    extra, count = study.features.shape[1] - FEATURES, len(study.features)
    width, flat = extra + len(base.matrix), slice(extra, extra + _FLAT)
    scores = _scores(study, kernels, width, weights)
    points = np.concatenate([study.features[:, :width], study.cohort[:, :width]], dtype=np.float32)
    points[:, flat] = 0

    # A new picture scores less than a taught one does, so the other parts are made as strong as those lesser scores.
    strength *= scores.carry
    joining = [
        (weight, one.group.columns) for weight, one in zip(scores.weights, kernels, strict=False) if one.group.joins
    ]
    displaced = _DISPLACED * sum(weight for weight, _ in joining) if scores.left_out.size else 0
    by_base = base(points[:, extra:])
    base_scale = np.float32(strength * (1 - displaced) / mean_length(by_base[:count]))
    middles, scales = (points[:count, :extra].mean(0) + points[count:, :extra].mean(0)) / 2, np.zeros(extra, np.float32)
    centred = points[:, :extra] - middles
    for weight, columns in joining:
        scales[columns] = strength * weight**0.5 / max(mean_length(centred[:count, columns]), 1)
    used = np.flatnonzero(scales)
    outputs = np.hstack([scores.projection(points), by_base * base_scale, centred[:, used] * scales[used]])

    del points, centred  # a small board needs their memory
    axes, labels = _components(unit(outputs)), scores.left_out.shape[1]
    of_scores, of_base, of_extra = np.split(axes, [labels, labels + by_base.shape[1]])
    matrix = product(scores.projection.matrix, of_scores)
    matrix[extra:] += product(base.matrix, of_base * base_scale)
    matrix[used] += (of_extra := of_extra * scales[used, None])
    matrix[flat] = 0
    offsets = scores.projection.offsets @ of_scores + base.offsets @ of_base * base_scale - middles[used] @ of_extra
    rest = product(outputs[:count, labels:], axes[labels:])
    return Learned(
        Linear(matrix, offsets),
        EVEN_RATIO + round(_WIDENING * (1 - scores.carry)),
        {
            one.group.name: float(weight)
            for weight, one in zip(scores.weights, [*kernels, study.known], strict=False)
            if one
        },
        *(rest + product(part, of_scores) for part in (scores.left_out, scores.untaught)),
    )


def _rounded(learned: Learned, study: Study, middle: Array, textureless: Array, unread: int) -> Projection:
    """Without the first `unread` features. A flat picture's colour then counts in the left-out outputs too."""
    (matrix, offsets), extra = learned.projection, study.features.shape[1] - FEATURES
    if (flat := study.features[:, extra : extra + _FLAT]).any():
        for outputs in learned.left_out, learned.untaught:
            outputs += product(flat, textureless.T) * (np.abs(matrix).max() / 127)
    return Linear(matrix[unread:], offsets).rounded(middle[unread : len(matrix)], textureless, extra - unread)


def with_labels(base: S, study: Study, in_colour: bool = False) -> tuple[S, list[Learned]]:
    """A paired signature with the labels learned by colour and, unless it serves objects, by luma.

    in_colour: no picture is grey. Luma then seldom counts, so it borrows the weights that colour has learned.
    It reads the features of shape only if they have some weight. Also returns what each projection's learning showed.
    """
    kernels, extra = study.kernels(), study.features.shape[1] - FEATURES
    found = [learn_labels(Linear.of(base.colour, base.extra), study, kernels)]
    if base.job == "whole":
        of_luma = [kernel for kernel in kernels if kernel.group.name != "colours"]
        *weights, patterns, colours = found[0].weights.values()
        borrowed = np.array([*weights, patterns + colours], np.float32) if in_colour else None
        found.append(learn_labels(Linear.of(base.grey, base.extra), study, of_luma, weights=borrowed))
    unread = extra * (extra == SHAPE_FEATURES and not any(one.projection.matrix[:extra].any() for one in found))
    middle = study.features.mean(0, np.float32)
    projections = [
        _rounded(one, study, middle, old.weights[:, base.extra : base.extra + _FLAT], unread)
        for one, old in zip(found, (base.colour, base.grey), strict=False)
    ]
    if len(projections) < 2:
        padded = np.pad(base.grey.weights, ((0, 0), (extra - unread - base.extra, 0)))
        projections.append(Projection(padded, base.grey.offsets))
    colour, grey = projections
    source, even_ratio = "labels" if study.numbers.max() > 0 else "photos", found[0].even_ratio
    return dataclasses.replace(base, colour=colour, grey=grey, even_ratio=even_ratio, learned_from=source), found
