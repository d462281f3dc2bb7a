import numpy as np
import pytest

from edge.engine.signature import squared_distances
from tests.support import same_on_every_backend


@pytest.mark.parametrize("count", [0, 1, 37])
def test_every_distance_is_exact_on_every_backend(count):
    rows = np.random.default_rng(count).choice(np.int8([-128, -3, 0, 127]), (count + 1, 64))
    found = same_on_every_backend(squared_distances, rows[1:, :16].copy(), rows[1:, 16:].copy(), rows[0])
    assert found.tolist() == ((rows[1:].astype(int) - rows[0]) ** 2).sum(1).tolist()
