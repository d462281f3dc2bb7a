"""The fuzzers' targets on seeded random input, which needs no atheris."""

import numpy as np
import pytest

from tests.fuzz import galleries, pictures, streams


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("module", "runs"), [(galleries, 600), (streams, 1000), (pictures, 1000)])
def test_damaged_input_is_refused_or_safe_to_use(module, runs, tmp_path):
    if module is galleries:
        galleries.write_seeds(tmp_path)
    target, random, accepted = module.Target(tmp_path), np.random.default_rng(0), 0
    for _ in range(runs):
        data = random.bytes(random.integers(4, 20))
        try:
            accepted += target(data)
        except Exception as error:
            error.add_note(f"The input was {data!r}")
            raise
    assert runs / 20 < accepted < runs  # the damage reaches past the first checks, and some of it matters
