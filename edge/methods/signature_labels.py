"""Learning a signature's projection from labels, with numpy alone. `add` and `build --learn-labels` both use it.

The labels' scores join a base projection that knows no labels, which still tells one label's pictures apart and serves
untaught things.
"""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from edge.arrays import Array
from edge.engine.product import product
from edge.engine.signature import DIMENSIONS, FEATURES, SHAPE_FEATURES
from edge.methods.signature import Projection, Signature
from edge.methods.signature_groups import Kernel
from edge.methods.signature_scores import FLAT, Scores, Study, mean_length, scores_of, weighed_kernels

S = TypeVar("S", bound=Signature)

OBJECT_VIEWS = 4
"""A cut-out object is learned at each quarter turn."""

STRENGTH = 0.75  # of all else, beside the scores
_FLAT_LEAD = 2  # how many times a flat picture's colour outweighs the rest of it, which all flat pictures share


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
        weights[:, extra : extra + FLAT] = textureless[:width]
        rounded = Projection(np.zeros((DIMENSIONS, len(middle)), np.int8), np.zeros(DIMENSIONS, np.int32))
        rounded.weights[:width], rounded.offsets[:width] = weights, np.rint(offsets)
        return rounded


class Learned(NamedTuple):
    """weights: by the groups' names.

    left_out, untaught: (pictures, 64) outputs, had each picture's fold not been learned, or not its whole label.
    """

    projection: Linear
    weights: dict[str, float]
    left_out: Array
    untaught: Array


def _orthonormal(columns: Array, images: Array) -> Array:
    """By Cholesky QR, in the metric that maps the columns to these images. One that the others span comes out short."""
    gram = product(columns.T, images).astype(float)
    ridge = np.diag(1e-4 * gram.diagonal() + 1e-7 * gram.diagonal().max() + 1e-20)
    return product(columns, np.linalg.inv(np.linalg.cholesky(gram + ridge)).T)


def _components(gram: Array) -> Array:
    """(rows, 64): the mixtures of some rows that are about their directions' leading principal axes about the origin.

    This is kernel PCA, by a randomised range finder.
    """
    scales = 1 / np.sqrt(np.maximum(gram.diagonal(), 1e-12))[:, None]
    cosines = gram * scales * scales.T
    sketch = product(cosines, np.random.default_rng(0).random((len(gram), DIMENSIONS), np.float32) - 0.5)
    basis = _orthonormal(sketch, sketch)
    return _orthonormal(basis, product(cosines, basis)) * scales


def learn_labels(
    base: Projection, study: Study, kernels: Sequence[Kernel], scores: Scores, strength: float | None = None
) -> Learned:
    """The projection of 64 outputs that draws each label's pictures together.

    Beside the scores it keeps base, and each group that base does not read, which takes its weight's share from base.

    base: it reads the signature's own features, or those of luma. kernels: of the groups that may be used.
    strength: of all that, beside the scores.
    """
    extra, count, labels = study.features.shape[1] - FEATURES, len(study.features), len(scores.matrix)
    joining = [(weight, one) for weight, one in zip(scores.weights, kernels, strict=False) if weight * one.group.joins]
    strength, based = strength or STRENGTH, study.by(base)
    share = max(1 - sum(weight for weight, _ in joining), 0) if labels else 1
    scale = np.float32(strength * share / mean_length(based[:count]))
    outputs = np.hstack([scores.fitted, based * scale])
    gram, gains = product(outputs, outputs.T), []
    middle = np.zeros(len(gram), np.float32)  # the mixture of the rows that is half way to the cohort
    middle[count:] = 0.5 / len(middle[count:])
    for weight, one in joining:
        own = one.gram - (near := one.gram @ middle) - (near - near @ middle)[:, None]
        gains.append(np.float32(weight * (strength / np.sqrt(own.diagonal()[:count].clip(1e-12)).mean()) ** 2))
        gram += gains[-1] * own

    mixtures = _components(gram)
    mixing = product(outputs.T, mixtures)
    mixing[labels:] *= scale
    sources = np.zeros((labels + DIMENSIONS, width := extra + base.weights.shape[1]), np.float32)
    sources[:labels], sources[labels:, extra:] = scores.matrix[:, :width], base.weights
    matrix, offsets = product(mixing.T, sources), np.append(scores.offsets, base.offsets.astype(np.float32)) @ mixing
    shifted = (mixtures - np.outer(middle, mixtures.sum(0))).T
    for gain, (_, one) in zip(gains, joining, strict=True):
        offsets -= (axes := product(gain * shifted, one.rows)) @ (middle @ one.rows)
        matrix[:, one.group.columns] += (part := one.weights(axes))
        offsets -= part @ one.centre
    matrix[:, extra : extra + FLAT] = 0
    rest = product(gram[:count], mixtures) - product(scores.fitted[:count], mixing[:labels])
    named = filter(None, [*kernels, study.known])
    return Learned(
        Linear(matrix.T, offsets),
        {one.group.name: float(weight) for weight, one in zip(scores.weights, named, strict=False)},
        *(rest + product(part, mixing[:labels]) for part in (scores.left_out, scores.untaught)),
    )


def _rounded(learned: Learned, study: Study, middle: Array, textureless: Array, unread: int) -> Projection:
    """Without the first `unread` features. A flat picture's colour then counts in the left-out outputs too.

    If one was taught, the learned weights are scaled down until its colour leads, or black would pass for white.
    """
    (matrix, offsets), extra = learned.projection, study.features.shape[1] - FEATURES
    scale, flat = learned.projection.full_scale, study.features[:, extra : extra + FLAT]
    if (are_flat := flat.any(1)).any():
        colours, rest = product(flat, textureless.T), learned.projection(study.features[are_flat, : len(matrix)])
        scale = min(scale, mean_length(colours[are_flat]) / mean_length(rest) / _FLAT_LEAD)
        for outputs in learned.left_out, learned.untaught:
            outputs += colours / scale
    return Linear(matrix[unread:], offsets).rounded(middle[unread : len(matrix)], textureless, extra - unread, scale)


def with_labels(base: S, study: Study, in_colour: bool = False) -> tuple[S, list[Learned]]:
    """A paired signature with the labels learned by colour and, unless it serves objects, by luma.

    in_colour: no picture is grey, so luma seldom counts, and it borrows the weights.
    If colours have no weight, the two share their scores.
    It reads the features of shape only if they have some weight. Also returns what each projection's learning showed.
    """
    (kernels, weights), extra = weighed_kernels(study), study.features.shape[1] - FEATURES
    of_colour, of_luma = (one._replace(weights=one.weights[:, base.extra :]) for one in (base.colour, base.grey))
    found = [learn_labels(of_colour, study, kernels, scores := scores_of(study, kernels, weights))]
    if base.job == "whole":
        if weights is not None and weights[-1]:
            borrowed = np.append(weights[:-2], weights[-2:].sum()) if in_colour else None
            scores = scores_of(study, kernels[:-1], borrowed)
        found.append(learn_labels(of_luma, study, kernels[:-1], scores))
    unread = extra * (extra == SHAPE_FEATURES and not any(one.projection.matrix[:extra].any() for one in found))
    middle = study.features.mean(0, np.float32)
    projections = [
        _rounded(one, study, middle, old.weights[:, base.extra : base.extra + FLAT], unread)
        for one, old in zip(found, (base.colour, base.grey), strict=False)
    ]
    if len(projections) < 2:
        padded = np.pad(base.grey.weights, ((0, 0), (extra - unread - base.extra, 0)))
        projections.append(Projection(padded, base.grey.offsets))
    colour, grey = projections
    source = "labels" if study.numbers.max() > 0 else "photos"
    return dataclasses.replace(base, colour=colour, grey=grey, learned_from=source), found
