"""Learning a signature's projection from labels, with numpy alone. `add` and `build --learn-labels` both use it.

Ridge regression gives each label a score, from groups of features that are weighted by their evidence. The scores join
a base projection that knows no labels, which still tells one label's pictures apart and serves untaught things.
"""

import dataclasses
import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from edge.arrays import Array, Bytes
from edge.engine import signature
from edge.engine.product import product
from edge.engine.signature import DIMENSIONS, FEATURES, GROUPS, SHAPE_FEATURES, SHAPE_GROUPS
from edge.methods.signature import Projection, Signature
from edge.methods.signature_groups import Kernel, groups_of
from edge.methods.signature_ridge import Ridge, evidence_weights, targets_of

S = TypeVar("S", bound=Signature)

OBJECT_VIEWS = 4
"""A cut-out object is learned at each quarter turn."""

GUESSED = 3  # how many pictures the guessed weights count as, since a few may agree by chance
STRENGTH = 0.75  # of all else, beside the scores
LEAST_WEIGHT = 0.08  # a group with less is dropped, and so may not need computing
SHAPE_MATTERS = 0.2  # the weight of shape from which its tangents are discounted
_MOST_ERRORS = 0.2
_FLAT_LEAD = 2  # how many times a flat picture's colour outweighs the rest of it, which all flat pictures share
_FLAT = GROUPS["textureless"]


class Linear(NamedTuple):
    """A projection before it is rounded. matrix: (features, outputs) float32. offsets: (outputs,)."""

    matrix: Array
    offsets: Array

    def __call__(self, features: Array) -> Array:
        return product(features, self.matrix) + self.offsets

    @property
    def full_scale(self) -> float:
        """The factor that makes the largest weight fill a byte."""
        return 127 / float(max(self.matrix.max(), -self.matrix.min()))

    def rounded(self, middle: Array, textureless: Array, extra: int = 0, scale: float | None = None) -> Projection:
        """In bytes, with zeros past the outputs. What rounding changes at the middle goes into the offsets.

        textureless: (64, 32) int8 weights of the features that keep flat colours apart, which are not learned.
        extra: how many features lie before those. scale: by default the full one.
        """
        scale, width = scale or self.full_scale, self.matrix.shape[1]
        np.rint(whole := self.matrix * np.float32(scale), out=whole)
        offsets, weights = (middle @ self.matrix + self.offsets) * scale - middle @ whole, whole.astype(np.int8).T
        weights[:, extra : extra + _FLAT] = textureless[:width]
        rounded = Projection(np.zeros((DIMENSIONS, len(middle)), np.int8), np.zeros(DIMENSIONS, np.int32))
        rounded.weights[:width], rounded.offsets[:width] = weights, np.rint(offsets)
        return rounded


class Study(NamedTuple):
    """What a projection is learned from.

    features: (pictures, width), which end with the signature's own. cohort: the same, of things not taught.
    numbers: each picture's label's, from 0, or -1 for none. folds: pictures that share one are left out together.
    known: a kernel of something that the distance compares by itself, so that the scores need not explain it.
    tangents: (count, SHAPE_FEATURES) changes that a slightly different pose would bring.
    """

    features: Bytes
    numbers: Array
    folds: Array
    cohort: Bytes
    known: Kernel | None = None
    tangents: Array | None = None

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

    def padded(self) -> tuple[Array, Array, list[Kernel]]:
        """The numbers, the folds and any known kernel, for all the kernels' rows."""
        padding = np.full(len(self.cohort[::2]), -1)
        known = [self.known._replace(gram=np.pad(self.known.gram, (0, len(padding))))] if self.known else []
        return np.append(self.numbers, padding), np.append(self.folds, padding), known

    def by(self, base: Projection) -> Array:
        """The outputs of a projection of the signature's own features, for the kernels' rows, with no flat colour."""
        first = self.features.shape[1] - FEATURES
        columns = slice(first + _FLAT, first + base.weights.shape[1])
        rows = np.concatenate([self.features[:, columns], self.cohort[::2, columns]])
        return signature.outputs(rows, base.weights[:, _FLAT:], base.offsets).astype(np.float32)


class Learned(NamedTuple):
    """weights: by the groups' names.

    left_out, untaught: (pictures, 64) outputs, had each picture's fold not been learned, or not its whole label.
    """

    projection: Linear
    weights: dict[str, float]
    left_out: Array
    untaught: Array


def _lengths(rows: Array) -> Array:
    return np.sqrt(np.einsum("ij,ij->i", rows, rows))


def unit(rows: Array) -> Array:
    return rows / np.maximum(_lengths(rows), 1e-12)[:, None]


def mean_length(rows: Array) -> float:
    return max(float(_lengths(rows).mean()), 1e-6)


def balanced_sample(labels: Sequence[str | None], order: Sequence[int], most: int) -> list[int]:
    """At most this many positions, ascending. The labels take turns to draw from order, so rare ones stay whole."""
    drawn = defaultdict[str | None, Iterator[int]](itertools.count)
    turns = np.array([next(drawn[labels[position]]) for position in order])
    return sorted(order[at] for at in np.argsort(turns, kind="stable")[:most].tolist())


class _Scores(NamedTuple):
    """A score for each label, of about unit length in all. duals, fitted: for the kernels' rows."""

    weights: Array
    duals: Array
    fitted: Array
    left_out: Array
    untaught: Array


def _weights(study: Study, kernels: Sequence[Kernel]) -> Array:
    """A fold counts as one row, and only labels with several show what may vary. The guess is their prior."""
    numbers, folds, known = study.padded()
    kernels, is_first = [*kernels, *known], np.zeros(len(folds), bool)
    is_first[np.unique(folds, return_index=True)[1]] = True
    repeated = is_first & (np.bincount(numbers[is_first] + 1)[numbers + 1] > 1)
    weights = np.array([kernel.group.guess for kernel in kernels], np.float32)
    if len(set(numbers[repeated].tolist()) - {-1}) > 1:
        grams, spreads = [kernel.gram for kernel in kernels], [kernel.usual_spread for kernel in kernels]
        shown = evidence_weights(grams, np.where(repeated, numbers, -1), spreads)
        weights = shown * np.float32(repeated.sum()) + weights * (GUESSED / weights.sum())
    return np.where(weights < LEAST_WEIGHT * weights.sum(), 0, weights / weights.sum())


def _scores(study: Study, kernels: Sequence[Kernel], given: Array | None) -> _Scores:
    """With fewer than two labels there are none."""
    count, nothing = len(study.numbers), np.zeros((len(kernels[0].gram), 0), np.float32)
    none = _Scores(np.array([one.group.joins for one in kernels]), nothing, nothing, nothing[:count], nothing[:count])
    if study.numbers.max() < 1:
        return none
    numbers, folds, known = study.padded()
    weights = _weights(study, kernels) if given is None else given
    own = sum((weight * one.gram for weight, one in zip(weights, kernels, strict=False)), 0 * kernels[0].gram)
    targets = targets_of(numbers)
    targets /= mean_length(targets[numbers >= 0])
    ridge = Ridge.fitted(own, targets, weights[-1] * known[0].gram if known else None)
    fitted = product(own + 1, ridge.duals)
    left_out, untaught = (ridge.left_out(fitted, each)[:count] for each in (folds, numbers))
    errors = (left_out.argmax(1) != study.numbers)[study.numbers >= 0].mean()
    if errors > _MOST_ERRORS and max(one.gram.diagonal()[:count].mean() for one in kernels) < 0.5:
        return none  # no group varies more than noise does, and the scores would only follow that
    return _Scores(weights, ridge.duals, fitted, left_out, untaught)


def _orthonormal(columns: Array) -> Array:
    """By Cholesky QR. A column that the others span comes out short, and does no harm."""
    gram = product(columns.T, columns).astype(float)
    return product(columns, np.linalg.inv(np.linalg.cholesky(gram + np.diag(1e-4 * gram.diagonal() + 1e-20))).T)


def _components(rows: Array) -> Array:
    """(width, 64): about the rows' leading principal axes about the origin, by a randomised range finder."""
    axes = np.random.default_rng(0).random((len(rows), DIMENSIONS), np.float32) - 0.5
    return _orthonormal(product(rows.T, _orthonormal(product(product(rows, rows.T), axes))))


def learn_labels(
    base: Projection,
    study: Study,
    kernels: Sequence[Kernel],
    strength: float | None = None,
    weights: Array | None = None,
) -> Learned:
    """The projection of 64 outputs that draws each label's pictures together.

    Beside the scores it keeps base, and each group that base does not read, which takes its weight's share from base.

    base: it reads the signature's own features, or those of luma. kernels: of the groups that may be used.
    strength: of all that, beside the scores. weights: the kernels', if they are not to be learned.
    """
    extra, count, scores = study.features.shape[1] - FEATURES, len(study.features), _scores(study, kernels, weights)
    used = [(weight, one) for weight, one in zip(scores.weights, kernels, strict=False) if weight]
    joining, labels = [(weight, one) for weight, one in used if one.group.joins], scores.duals.shape[1]
    middles = [one.rows[count:].mean(0) / 2 for _, one in joining]  # half way to the cohort
    parts = [study.by(base), *(one.rows - middle for (_, one), middle in zip(joining, middles, strict=True))]
    shares = [max(1 - sum(weight for weight, _ in joining), 0) if labels else 1, *(w**0.5 for w, _ in joining)]
    scales = [
        np.float32((strength or STRENGTH) * share / mean_length(part[:count]))
        for share, part in zip(shares, parts, strict=True)
    ]
    outputs = np.hstack([scores.fitted, *map(np.multiply, parts, scales)])

    axes = _components(unit(outputs))
    of_scores, *of_parts = np.split(axes, np.cumsum([labels, *(part.shape[1] for part in parts[:-1])]))
    of_base, *of_joining = map(np.multiply, of_parts, scales)
    # A row for each label's score and then for each of base's outputs, which the axes mix.
    sources = np.zeros((labels + DIMENSIONS, extra + base.weights.shape[1]), np.float32)
    sources[labels:, extra:], offsets = base.weights, np.append(scores.duals.sum(0), base.offsets.astype(np.float32))
    for weight, one in used if labels else ():
        sources[:labels, one.group.columns] = part = one.weights(product(weight * scores.duals.T, one.rows))
        offsets[:labels] -= part @ one.centre
    matrix, offsets = product((mixing := np.concatenate([of_scores, of_base])).T, sources), offsets @ mixing
    for (_, one), middle, own in zip(joining, middles, of_joining, strict=True):
        matrix[:, one.group.columns] += (part := one.weights(own.T.copy()))
        offsets -= part @ one.centre + middle @ own
    matrix[:, extra : extra + _FLAT] = 0
    rest, named = product(outputs[:count, labels:], axes[labels:]), filter(None, [*kernels, study.known])
    return Learned(
        Linear(matrix.T, offsets),
        {one.group.name: float(weight) for weight, one in zip(scores.weights, named, strict=False)},
        *(rest + product(part, of_scores) for part in (scores.left_out, scores.untaught)),
    )


def _rounded(learned: Learned, study: Study, middle: Array, textureless: Array, unread: int) -> Projection:
    """Without the first `unread` features. A flat picture's colour then counts in the left-out outputs too.

    If one was taught, the learned weights are scaled down until its colour leads, or black would pass for white.
    """
    (matrix, offsets), extra = learned.projection, study.features.shape[1] - FEATURES
    scale, flat = learned.projection.full_scale, study.features[:, extra : extra + _FLAT]
    if (are_flat := flat.any(1)).any():
        colours, rest = product(flat, textureless.T), learned.projection(study.features[are_flat, : len(matrix)])
        scale = min(scale, mean_length(colours[are_flat]) / mean_length(rest) / _FLAT_LEAD)
        for outputs in learned.left_out, learned.untaught:
            outputs += colours / scale
    return Linear(matrix[unread:], offsets).rounded(middle[unread : len(matrix)], textureless, extra - unread, scale)


def _weighed_kernels(study: Study) -> tuple[list[Kernel], Array | None]:
    """The kernels and their weights. Those of shape discount the tangents, unless the labels make little of shape."""
    kernels, has_scores = study.kernels(), study.numbers.max() > 0
    weights = _weights(study, kernels) if has_scores else None
    shape = [at for at, one in enumerate(kernels) if one.group.name in SHAPE_GROUPS]
    if study.tangents is None or (weights is not None and weights[shape].sum() < SHAPE_MATTERS):
        return kernels, weights
    for at, tangents in zip(shape, np.split(study.tangents, np.cumsum([*SHAPE_GROUPS.values()]), 1), strict=False):
        kernels[at] = kernels[at].discounted(tangents, len(study.features))
    return kernels, _weights(study, kernels) if has_scores else None


def with_labels(base: S, study: Study, in_colour: bool = False) -> tuple[S, list[Learned]]:
    """A paired signature with the labels learned by colour and, unless it serves objects, by luma.

    in_colour: no picture is grey, so luma seldom counts. Then, or if colours have no weight, it borrows the weights.
    It reads the features of shape only if they have some weight. Also returns what each projection's learning showed.
    """
    (kernels, weights), extra = _weighed_kernels(study), study.features.shape[1] - FEATURES
    of_colour, of_luma = (one._replace(weights=one.weights[:, base.extra :]) for one in (base.colour, base.grey))
    found = [learn_labels(of_colour, study, kernels, weights=weights)]
    if base.job == "whole":
        if weights is not None:
            weights = np.append(weights[:-2], weights[-2:].sum()) if in_colour or not weights[-1] else None
        found.append(learn_labels(of_luma, study, kernels[:-1], weights=weights))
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
    source = "labels" if study.numbers.max() > 0 else "photos"
    return dataclasses.replace(base, colour=colour, grey=grey, learned_from=source), found
