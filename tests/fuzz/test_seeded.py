"""The fuzzers' targets on seeded random input, which needs no atheris."""

import numpy as np
import pytest

from tests.fuzz import galleries, pictures, streams

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def seeds(tmp_path_factory):
    folder = tmp_path_factory.mktemp("seeds")
    galleries.write_seeds(folder)
    return folder


@pytest.mark.filterwarnings("error")
def test_each_section_at_its_extremes_is_refused_or_answers_alike_on_every_backend(seeds):
    target, outcomes = galleries.Target(seeds), set()
    for header, sections in target.seeds:
        for name, array in sections.items():
            for value in (np.iinfo(array.dtype).min, np.iinfo(array.dtype).max) if array.size else ():
                print(header["method"], name, value)
                target.write(header, sections | {name: np.full_like(array, value)})
                outcomes.add(target.accepted(compare=True))
    assert outcomes == {False, True}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("module", "runs"), [(galleries, 600), (streams, 1000), (pictures, 1000)])
def test_damaged_input_is_refused_or_safe_to_use(module, runs, seeds):
    target, random, accepted = module.Target(seeds), np.random.default_rng(0), 0
    for _ in range(runs):
        data = random.bytes(random.integers(4, 20))
        try:
            accepted += target(data)
        except Exception as error:
            error.add_note(f"The input was {data!r}")
            raise
    assert runs / 20 < accepted < runs  # the damage reaches past the first checks, and some of it matters
