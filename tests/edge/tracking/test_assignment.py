import itertools

import numpy as np
import pytest

from edge.tracking.assignment import assign


@pytest.mark.parametrize("seed", range(5))
def test_no_other_assignment_costs_less(seed):
    random = np.random.default_rng(seed)
    for _ in range(40):
        costs = np.where(random.random((5, 4)) < 0.6, -random.integers(1, 9, (5, 4)), 0)
        owners = assign([[(cost, column) for column, cost in enumerate(row) if cost] for row in costs.tolist()])
        least = min(costs[rows, range(4)].sum() for rows in itertools.permutations(range(5), 4))
        assert len({row for row, _ in owners.values()}) == len(owners)
        assert sum(costs[row, column] for column, (row, _) in owners.items()) == least
