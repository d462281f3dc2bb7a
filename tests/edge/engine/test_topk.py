import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from edge.engine.topk import NO_LIMIT, smallest
from tests.support import same_on_every_backend

distance = st.integers(0, 5) | st.integers(0, NO_LIMIT) | st.just(NO_LIMIT)


@given(st.lists(distance, max_size=70), st.integers(1, 80), distance)
def test_the_k_lowest_within_the_limit_come_in_order_with_ties_to_the_lower_position(values, k, limit):
    positions, distances = same_on_every_backend(smallest, np.array(values, np.uint32), k, limit)
    expected = sorted((value, at) for at, value in enumerate(values) if value <= limit)[:k]
    assert list(zip(distances.tolist(), positions.tolist(), strict=True)) == expected
