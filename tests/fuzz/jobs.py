"""Every exported job on tampered galleries. tests/install/test_sanitizers.py runs this under the sanitizers."""

import itertools

import numpy as np
import pytest

from edge import Gallery
from edge.errors import EdgeError
from edge.store.schema import write_gallery
from tests.edge.engine.test_library import BELTS, rig, taught
from tests.export.firmware.jobs import JOBS, job
from tests.fuzz.galleries import Target
from tests.support import same_on_every_backend

RANKING = {
    "whole": lambda: (taught("pairs"), BELTS),
    "objects": lambda: (rig("pairs"), BELTS),
    "objects by region": lambda: (rig("region"), BELTS),
}


class JobTarget(Target):
    def __init__(self, folder, frame):
        super().__init__(folder)
        self.frame = frame

    def accepted(self, compare):
        try:
            gallery = Gallery.open(self.path)
        except EdgeError:
            return False
        same_on_every_backend(lambda: gallery.search(self.frame, 3).as_json())
        return True


@pytest.mark.parametrize("name", [*RANKING, *JOBS])
def test_a_tampered_gallery_is_refused_or_answers_alike_on_every_backend(name, tmp_path):
    gallery, frames = RANKING[name]() if name in RANKING else job(name)
    write_gallery(gallery.stored.data, str(tmp_path / "seed.msgpack"))
    target, random, outcomes = JobTarget(tmp_path, frames[0]), np.random.default_rng(0), set()
    ((header, sections),) = target.seeds
    for (section, array), end in itertools.product(sections.items(), ("min", "max", "any")):
        limits = np.iinfo(array.dtype)
        values = getattr(limits, end, None)
        if values is None:
            values = random.integers(limits.min, limits.max, array.shape, array.dtype, endpoint=True)
        print(section, end, flush=True)
        target.write(header, sections | {section: np.full_like(array, values)})
        outcomes.add(target.accepted(True))
    for data in (random.bytes(random.integers(4, 20)) for _ in range(60)):
        print(data, flush=True)
        target(data)
    assert outcomes == {False, True}
