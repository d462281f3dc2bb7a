import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from edge.engine.product import inverse_of, product
from tests.support import same_on_every_backend

sizes = st.integers(0, 40)


@given(sizes, sizes, sizes, st.booleans(), st.booleans())
def test_a_product_is_numpys_for_any_size_and_order(rows, depth, columns, turn_left, turn_right):
    random = np.random.default_rng(0)
    left, right = (random.integers(-9, 9, shape).astype(np.float32) for shape in ((rows, depth), (depth, 2 * columns)))
    left, right = np.asfortranarray(left) if turn_left else left, np.asfortranarray(right) if turn_right else right
    assert np.array_equal(same_on_every_backend(product, left, right[:, ::-2]), left @ right[:, ::-2])
    assert np.array_equal(same_on_every_backend(product, left, left.T), left @ left.T)


@given(st.integers(1, 40), sizes)
def test_the_inverse_of_a_gram_matrix_with_a_ridge_is_numpys(count, depth):
    rows = np.random.default_rng(0).normal(size=(count, depth))
    expected = np.linalg.inv(rows @ rows.T + 0.5 * np.eye(count))
    np.testing.assert_allclose(same_on_every_backend(inverse_of, rows @ rows.T, 0.5), expected, atol=1e-3)
