"""The confidence and the verdict, in the graph as in edge/engine/c/search/verdict.c."""

from collections.abc import Sequence

import numpy as np

from edge.arrays import Array
from edge.engine.structs import constant
from edge.engine.topk import NO_LIMIT
from edge.imaging.folders import label_of
from edge.recognition.confidence import Acceptance
from export.graphs.tensors import Tensor, concatenate, where

COHORT_NEAREST, MOST_RATIO, UNIT = (constant(f"EVQ_{name}") for name in ("COHORT_NEAREST", "MOST_RATIO", "UNIT"))


def label_numbers(names: Sequence[str]) -> Array:
    """A number for each entry's label, in the smallest type that holds them. No label is 0."""
    numbers: dict[str | None, int] = {None: 0}
    found = [numbers.setdefault(label_of(name), len(numbers)) for name in names]
    return np.array(found, np.min_scalar_type(len(numbers)))


def other_class_rank(numbers: Array) -> int:
    """The nearest other class is always among this many nearest entries."""
    largest = int(np.bincount(numbers.astype(np.intp))[1:].max(initial=0))
    return largest + 1 if largest < len(numbers) else 1


def other_class_distance(numbers: Array, distances: Tensor, first: Tensor) -> Tensor:
    """distances: to every entry, exact as far as `other_class_rank`. first: the first match's position."""
    labels = distances.graph.constant(numbers).astype(np.int32)
    own = labels.take(first)
    return where(~labels.equals(own) & (own > 0), distances, NO_LIMIT).min(0)


def even_gap(cohort_distances: Tensor, own: Tensor, even_ratio: int) -> Tensor:
    """An int64 scalar. own: the query's self-distortion."""
    total = (cohort_distances.smallest(COHORT_NEAREST)[0] - own).astype(np.int64).sum()
    return where(total > 0, total, 0) * even_ratio // (COHORT_NEAREST * UNIT)


def confidence(gap: Tensor, other_class: Tensor, even: Tensor, rival_ratio: int) -> Tensor:
    """In thousandths, as an int64 scalar."""
    gap, other_class = (one.maximum(0).astype(np.int64) for one in (gap, other_class))
    others = concatenate([(other_class * rival_ratio // UNIT).reshape(1), even.reshape(1)])
    ratios = UNIT * (gap + 1) // (others + 1)
    squares = where(ratios < MOST_RATIO, ratios * ratios, MOST_RATIO**2)
    return gap.like(1000 * UNIT**4) // ((squares * squares).sum() + UNIT**4)


def accepts(acceptance: Acceptance, gap: Tensor, thousandths: Tensor) -> Tensor:
    if acceptance.threshold is not None:
        return gap <= acceptance.threshold
    return thousandths >= next(least for least in range(1001) if acceptance.accepts(0, least / 1000))
