"""Kernel ridge regression on to labels, with a weight for each kernel and closed-form cross-validation."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from edge.arrays import Array
from edge.engine.product import inverse_of, product

RIDGE = 0.1
"""Beside kernels whose diagonal is about 1. Adding 1 to a kernel gives the regression an intercept."""

RIDGE_OF_OTHERS = 1.0  # for rows with no label, which may resemble one
_MOST_STEPS, _SETTLED = 8, 0.015
_MOST_WEIGHED, _FEWEST_A_LABEL = 240, 4  # rows: a few weights need no more


def targets_of(numbers: Array) -> Array:
    """(rows, labels) float32, from each row's label's number. A row numbered -1 has no label, and gets zeros."""
    count = int(numbers.max()) + 1
    return np.asarray(((numbers[:, None] == np.arange(count)) - 1 / count) * (numbers[:, None] >= 0), np.float32)


def _weighed_rows(numbers: Array) -> Array:
    """Some rows of each label or, where labels are many, of the first few."""
    order = np.argsort(numbers, kind="stable")
    order = order[numbers[order] >= 0]
    turns = np.arange(len(order)) - np.searchsorted(numbers[order], numbers[order])
    return order[turns < max(_MOST_WEIGHED // len(set(numbers[order].tolist())), _FEWEST_A_LABEL)][:_MOST_WEIGHED]


def evidence_weights(kernels: Sequence[Array], numbers: Array, spreads: Sequence[float]) -> Array:
    """Weights that add up to 1, and maximise the labels' marginal likelihood under a Gaussian process.

    Each step compares what a kernel explains with what it would explain by chance (MacKay's evidence procedure).
    Squaring that ratio halves the steps.

    spreads: for each kernel, the least variance within a label. What the rows lack of it is added as noise, or pictures
    that were all taken in one pose would give the weight to whatever kernel is most sensitive to pose.
    """
    rows = _weighed_rows(numbers)
    targets, eye = targets_of(np.unique(numbers[rows], return_inverse=True)[1]), np.eye(len(rows), dtype=np.float32)
    same = (numbers[rows, None] == numbers[rows]).astype(np.float32)
    within = (eye - same / same.sum(1)).ravel() / max(len(rows) - targets.shape[1], 1)
    flat = np.array([kernel[rows][:, rows].ravel() for kernel in kernels])
    lacking = np.maximum(np.array(spreads, np.float32) - flat @ within, 0)[:, None]
    flat = (flat + lacking * eye.ravel()) / (1 + lacking)
    weights = np.full(len(kernels), 1 / len(kernels), np.float32)
    for _ in range(_MOST_STEPS):
        inverse = inverse_of((weights @ flat).reshape(len(rows), -1) + 1, RIDGE)
        duals = product(inverse, targets)
        explained, chance = (flat @ one.ravel() for one in (product(duals, duals.T), inverse))
        grown = weights * (explained / np.maximum(chance, 1e-9)) ** 2 + np.float32(1e-9)
        before, weights = weights, grown / grown.sum()
        if abs(weights - before).max() < _SETTLED:
            break
    return weights


class Ridge(NamedTuple):
    """A fit in its dual form. inverse: (rows, rows). targets, duals: (rows, labels).

    known: a kernel that explains some of the targets, but has no part in the scores.
    """

    inverse: Array
    targets: Array
    duals: Array
    known: Array | None

    @classmethod
    def fitted(cls, kernel: Array, targets: Array, known: Array | None = None) -> "Ridge":
        """A row's target and its error grow with its distance from the centre, so that outliers do not bend the fit."""
        kernel = kernel if known is None else kernel + known
        lengths = np.sqrt(kernel.diagonal() + RIDGE)[:, None]
        labelled = targets.any(1, keepdims=True)
        lengths /= lengths[labelled].mean()
        inverse = inverse_of(kernel + 1, np.where(labelled, RIDGE, RIDGE_OF_OTHERS).astype(np.float32) * lengths**2)
        return cls(inverse, targets := targets * lengths, product(inverse, targets), known)

    def left_out(self, scores: Array, folds: Array) -> Array:
        """Each row's scores from a fit to the rows of the other folds. Fold -1 keeps those of the whole fit."""
        order, result, sizes = np.argsort(folds, kind="stable"), scores.copy(), np.bincount(folds + 1)
        starts, sizes = np.cumsum(sizes)[:-1], sizes[1:]
        for size in set(sizes.tolist()) - {0}:
            rows = order[starts[sizes == size][:, None] + np.arange(size)]  # (folds of this size, size)
            errors = np.linalg.solve(self.inverse[rows[:, :, None], rows[:, None]], self.duals[rows])
            result[rows] = self.targets[rows] - errors
            if self.known is not None:
                known = self.known[rows]
                result[rows] -= known @ self.duals - np.einsum("fik,fjk->fij", known, self.inverse[rows]) @ errors
        return result
