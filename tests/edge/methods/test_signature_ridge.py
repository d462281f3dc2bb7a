import numpy as np
import pytest

from edge.methods.signature_ridge import Ridge, evidence_weights, targets_of


def gram(rows):
    rows = (rows - rows.mean(0)).astype(np.float32)
    return rows @ rows.T / (rows * rows).sum(1).mean()


@pytest.mark.parametrize("telling", [0, 1, 2])
def test_the_kernel_that_explains_the_labels_gets_the_weight(telling):
    random, numbers = np.random.default_rng(telling), np.arange(30) % 5
    groups = random.normal(size=(3, 30, 40))
    groups[telling] += random.normal(size=(5, 40))[numbers]
    weights = evidence_weights([gram(group) for group in groups], numbers, [0] * 3)
    assert weights[telling] > 0.9 and weights.sum() == pytest.approx(1)


def test_a_kernel_earns_nothing_from_pictures_that_vary_less_than_new_ones_will():
    random, numbers = np.random.default_rng(0), np.arange(30) % 5
    kernels = [gram(random.normal(size=(5, 40))[numbers] + random.normal(0, noise, (30, 40))) for noise in (0.05, 0.4)]
    assert evidence_weights(kernels, numbers, [0, 0])[0] > 0.9 > 0.1 > evidence_weights(kernels, numbers, [0.8, 0])[0]


def test_left_out_scores_are_those_of_a_fit_without_the_fold():
    random, folds = np.random.default_rng(0), np.array([0, 0, 0, 3, 4, 4, 6, 7, 8, 8, 10, 11])
    own, known = gram(random.normal(size=(12, 20))), gram(random.normal(size=(12, 3)))
    ridge = Ridge.fitted(own, targets_of(np.arange(12) % 3), known)
    system = np.linalg.inv(ridge.inverse.astype(float))
    targets, found = system @ ridge.duals, ridge.left_out((own + 1) @ ridge.duals, folds)
    for fold in folds:
        kept = folds != fold
        expected = (own + 1)[~kept][:, kept] @ np.linalg.solve(system[kept][:, kept], targets[kept])
        np.testing.assert_allclose(found[~kept], expected, atol=1e-3)
