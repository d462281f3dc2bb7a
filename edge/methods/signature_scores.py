"""What a signature is learned from, and each label's score: ridge regression on groups weighted by their evidence."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from edge.arrays import Array, Bytes
from edge.engine import signature
from edge.engine.product import product
from edge.engine.signature import FEATURES, GROUPS, SHAPE_GROUPS
from edge.methods.signature import Projection
from edge.methods.signature_groups import Kernel, groups_of
from edge.methods.signature_ridge import Ridge, evidence_weights, targets_of

GUESSED = 3  # how many pictures the guessed weights count as, since a few may agree by chance
LEAST_WEIGHT = 0.08  # a group with less is dropped, and so may not need computing
SHAPE_MATTERS = 0.2  # the weight of shape from which its tangents are discounted
_MOST_ERRORS = 0.2
FLAT = GROUPS["textureless"]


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
        columns = slice(first + FLAT, first + base.weights.shape[1])
        rows = np.concatenate([self.features[:, columns], self.cohort[::2, columns]])
        return signature.outputs(rows, base.weights[:, FLAT:], base.offsets).astype(np.float32)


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


class Scores(NamedTuple):
    """A score for each label, of about unit length in all.

    weights: the kernels'. matrix: (labels, features). The rest are the scores of the kernels' rows, as in `Learned`.
    """

    weights: Array
    matrix: Array
    offsets: Array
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


def scores_of(study: Study, kernels: Sequence[Kernel], given: Array | None = None) -> Scores:
    """With fewer than two labels there are none. given: the kernels' weights, if they are not to be learned."""
    count, nothing = len(study.numbers), np.zeros((len(kernels[0].gram), 0), np.float32)
    matrix = np.zeros((study.numbers.max() + 1, study.features.shape[1]), np.float32)
    joins = np.array([one.group.joins for one in kernels])
    none = Scores(joins, matrix[:0], matrix[:0, 0], nothing, nothing[:count], nothing[:count])
    if len(matrix) < 2:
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
    offsets = ridge.duals.sum(0)
    for weight, one in zip(weights, kernels, strict=False):
        if weight:
            matrix[:, one.group.columns] = part = one.weights(product(weight * ridge.duals.T, one.rows))
            offsets -= part @ one.centre
    return Scores(weights, matrix, offsets, fitted, left_out, untaught)


def weighed_kernels(study: Study) -> tuple[list[Kernel], Array | None]:
    """The kernels and their weights. Those of shape discount the tangents, unless the labels make little of shape."""
    kernels, has_scores = study.kernels(), study.numbers.max() > 0
    weights = _weights(study, kernels) if has_scores else None
    shape = [at for at, one in enumerate(kernels) if one.group.name in SHAPE_GROUPS]
    if study.tangents is None or (weights is not None and weights[shape].sum() < SHAPE_MATTERS):
        return kernels, weights
    for at, tangents in zip(shape, np.split(study.tangents, np.cumsum([*SHAPE_GROUPS.values()]), 1), strict=False):
        kernels[at] = kernels[at].discounted(tangents, len(study.features))
    return kernels, _weights(study, kernels) if has_scores else None
