"""Learning a signature's projection from labels, with numpy alone. `add` and `build --learn-labels` both use it.

Ridge regression in its dual form gives each label a score. The scores join a projection that knows no labels,
which still tells one label's pictures apart and serves things that were never taught.
"""

import dataclasses
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from edge.arrays import Array, Bytes
from edge.engine.signature import DIMENSIONS, GREY_FEATURES, GROUPS
from edge.methods.signature import EVEN_RATIO, Description, Projection, Signature
from edge.methods.signature_index import FULL_COLOUR

S = TypeVar("S", bound=Signature)


def by_group(**values: float) -> Array:
    """A value for each feature, by the last word of its group's name. Other groups get 0."""
    return np.repeat(np.array([values.get(name.split()[-1], 0) for name in GROUPS], np.float32), list(GROUPS.values()))


TRUST = by_group(edges=1, patterns=2, balanced=0.6, colour=0.6, step=2, spot=1.5)
"""A ridge holds back a feature less the more it is scaled up."""

OBJECT_VIEWS = 4
"""A cut-out object is learned at each quarter turn."""

_ASYMMETRY = 0.3  # the trust in what tells a picture from its mirror image
_RIDGE = 0.2
_RIDGE_OF_OTHERS = 1.0  # for the cohort and for pictures with no label, which may resemble a label
_OTHERS_SCORE = 0.25  # they get a weak score of their own, as a background class
_WIDENING = 100  # in 1/256ths: what the even ratio would gain if new pictures got no score at all
_LEAST_CARRY = 0.6
_BLOCK = 24  # rows of features that fit a small board's cache
_MOST_ERRORS, _LEAST_VARIANCE = 0.25, 0.05  # that variance is half the copy gap between two pictures


class Linear(NamedTuple):
    """A projection before it is rounded. matrix: (features, outputs) float32. offsets: (outputs,)."""

    matrix: Array
    offsets: Array

    @classmethod
    def of(cls, projection: Projection) -> "Linear":
        return cls(projection.weights.T.astype(np.float32), projection.offsets.astype(np.float32))

    def __call__(self, features: Array) -> Array:
        return features @ self.matrix + self.offsets

    def rounded(self, middle: Array, textureless: Array) -> Projection:
        """In bytes, with zeros past the outputs. What rounding changes at the middle goes into the offsets.

        textureless: (64, 32) int8 weights of the features that keep flat colours apart, which are not learned.
        """
        scale, width = 127 / np.abs(self.matrix).max(), self.matrix.shape[1]
        weights = np.rint(self.matrix.T * scale)
        offsets = self(middle) * scale - weights @ middle
        weights[:, : GROUPS["textureless"]] = textureless[:width]
        spare = 0, DIMENSIONS - width
        weights, offsets = np.pad(weights, (spare, (0, 0))), np.pad(offsets, spare)
        return Projection(np.ascontiguousarray(weights, np.int8), np.rint(offsets).astype(np.int32))


class Learned(NamedTuple):
    projection: Linear
    even_ratio: int


def unit(rows: Array) -> Array:
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)


def has_several(labels: Sequence[str | None]) -> bool:
    return len(set(labels) - {None}) > 1


def balanced_sample(labels: Sequence[str | None], order: Sequence[int], most: int) -> list[int]:
    """At most this many positions, ascending. The labels take turns to draw from order, so rare ones stay whole."""
    seen: Counter[str | None] = Counter()
    turns = {}
    for position in order:
        seen[labels[position]] += 1
        turns[position] = seen[labels[position]]
    return sorted(sorted(order, key=turns.__getitem__)[:most])


def _mirrored(count: int) -> Array:
    """The order that turns this many features into those of the mirror image. Only edges and patterns move."""
    edges = np.arange(128).reshape(4, 4, 8)[:, ::-1, -np.arange(8)].ravel()
    bits = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], 1)
    patterns = np.packbits(bits[:, 2 - np.arange(8)], 1).ravel()
    order, start = np.arange(count), GROUPS["textureless"]
    for group in edges, edges, patterns, patterns, patterns:
        order[start : start + len(group)] = start + group.astype(int)
        start += len(group)
    return order


def weigh(rows: Array, trust: Array) -> Array:
    """Turn (n, features) rows, in place, into the metric of the regression."""
    rows *= trust
    luma = rows[:, :GREY_FEATURES]
    luma += (luma.take(_mirrored(GREY_FEATURES), 1) - luma) * np.float32((1 - _ASYMMETRY) / 2)
    return rows


def dots(left: Array, right: Array) -> Array:
    """`left @ right.T` in float32. A board may have only the reference BLAS, which takes seven times einsum's work."""
    left, right = (np.ascontiguousarray(side, np.float32) for side in (left, right))
    return np.hstack([np.einsum("ik,jk->ij", left, right[at : at + _BLOCK]) for at in range(0, len(right), _BLOCK)])


def gram_of(rows: Array) -> Array:
    """`rows @ rows.T`, of which only half is worked out."""
    gram = np.empty((len(rows), len(rows)), np.float32)
    for at in range(0, len(rows), _BLOCK):
        block = slice(at, at + _BLOCK)
        gram[at:, block] = dots(rows[at:], rows[block])
        gram[block, at:] = gram[at:, block].T
    return gram


class _Scores(NamedTuple):
    """A score for each label, and what leaving one picture out of the fit shows of them.

    fitted: the pictures' own scores. carry: the share of their size that a picture keeps when it is left out.
    errors: the share of pictures that then get a wrong label.
    """

    projection: Linear
    fitted: Array
    carry: float
    errors: float


def _errors(inverse: Array, members: Array) -> float:
    """The leave-one-out error, from the kernel's inverse and (pictures, labels) truth.

    It is that of the fit with an intercept, since the centre would give a left-out picture's label away.
    """
    known = members.any(1)
    sums = inverse[:, known].sum(1)
    duals = dots(inverse, members.T)
    duals -= np.outer(sums, duals[known].sum(0)) / sums[known].sum()
    left_out = members - duals / (inverse.diagonal() - sums**2 / sums[known].sum())[:, None]
    testable = members[:, members.sum(0) > 1].any(1)  # a label's only picture cannot be left out
    return float((left_out.argmax(1) != members.argmax(1))[testable].sum() / max(testable.sum(), 1))


def _label_scores(rows: Array, labels: Sequence[str | None], trust: Array) -> _Scores:
    """rows: (pictures, features) float32, which are overwritten."""
    numbers = {label: number for number, label in enumerate(sorted(set(labels) - {None}, key=str))}
    members = np.array([numbers.get(label, -1) for label in labels])[:, None] == np.arange(len(numbers))
    known = members.any(1)
    targets = np.column_stack([(members - members[known].mean(0)) * known[:, None], ~known * _OTHERS_SCORE])
    centre = rows[known].mean(0)
    rows -= centre
    lengths = np.sqrt(np.einsum("ij,ij->i", weigh(rows, trust), rows))[:, None]
    rows /= np.maximum(lengths, 1e-6)
    kernel, ridges = gram_of(rows), np.where(known, _RIDGE, _RIDGE_OF_OTHERS)[:, None]
    kernel[np.diag_indices_from(kernel)] += ridges[:, 0]
    inverse = np.linalg.inv(kernel)
    duals = dots(inverse, targets.T)
    fitted, left_out = targets - ridges * duals, targets - duals / inverse.diagonal()[:, None]
    matrix = weigh(np.einsum("ij,ik->jk", duals, rows), trust).T
    carry = mean_length(left_out[known]) / mean_length(fitted[known])
    return _Scores(Linear(matrix, -centre @ matrix), fitted * lengths, carry, _errors(inverse, members))


def mean_length(rows: Array) -> float:
    return max(float(np.linalg.norm(rows, axis=1).mean()), 1e-6)


def learn_labels(
    base: Linear,
    features: Bytes,
    labels: Sequence[str | None],
    cohort: Bytes,
    trust: Array = TRUST,
    strength: float = 1,
) -> Learned:
    """The projection of 64 outputs that draws each label's pictures together. It needs two labels or more.

    features: (pictures, width), with a label or None for each. cohort: (others, width), of things not taught.
    Only the features that base reads count. Any past the signature's own need rows in base, and a trust.
    strength: of base, beside the scores.
    """
    width, count = len(base.matrix), len(features)
    points = np.concatenate([features, cohort])[:, :width].astype(np.float32)
    points[:, : GROUPS["textureless"]] = 0
    by_base = dots(points, base.matrix.T) + base.offsets
    scores, by_scores, carry, errors = _label_scores(points, [*labels, *[None] * len(cohort)], trust[:width])
    outputs = by_scores, by_base
    if errors > _MOST_ERRORS and unit(by_base[:count]).var(0).sum() < _LEAST_VARIANCE:
        return Learned(base, EVEN_RATIO)  # the pictures are near-copies, and scores would only follow their noise
    # A new picture scores less than a taught one does. The base is made as strong as those lesser scores,
    # and the even ratio allows for the distance that the shortfall adds.
    carry = min(max(carry, _LEAST_CARRY), 1)
    strengths = 1 / mean_length(by_scores[:count]), strength * carry / mean_length(by_base[:count])
    scales = np.repeat(np.array(strengths, np.float32), [part.shape[1] for part in outputs])
    joined = unit(np.hstack(outputs) * scales)
    components = scales[:, None] * np.linalg.eigh(gram_of(joined.T))[1][:, ::-1][:, :DIMENSIONS]
    matrix = np.einsum("ij,ik->jk", components, np.vstack([scores.matrix.T, base.matrix.T])).T
    matrix[: GROUPS["textureless"]] = 0
    projection = Linear(matrix, np.hstack([scores.offsets, base.offsets]) @ components)
    return Learned(projection, EVEN_RATIO + round(_WIDENING * (1 - carry)))


def with_labels(
    base: S,
    described: Sequence[Description],
    labels: Sequence[str | None],
    cohort: Sequence[Description],
    trust: Array = TRUST,
) -> S:
    """A paired signature, with the labels learned by colour and by luma."""
    features, others = (np.array([one.features for one in group]) for group in (described, cohort))
    projections, ratios = [], []
    for projection in base.colour, base.grey:
        learned, even_ratio = learn_labels(Linear.of(projection), features, labels, others, trust)
        middle, textureless = features[:, : len(learned.matrix)].mean(0), projection.weights[:, : GROUPS["textureless"]]
        projections.append(learned.rounded(middle, textureless))
        ratios.append(even_ratio)
    in_colour = np.mean([one.colourfulness for one in described]) / FULL_COLOUR
    even_ratio = round(in_colour * ratios[0] + (1 - in_colour) * ratios[1])
    colour, grey = projections
    return dataclasses.replace(base, colour=colour, grey=grey, even_ratio=even_ratio, learned_from="labels")
