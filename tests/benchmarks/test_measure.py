import sys
import types

import numpy as np
import pytest

from benchmarks import kernels, measure
from edge.errors import EdgeError
from edge.imaging.images import read_frame
from export.trainers.histogram import Settings, train_on_blocks
from export.trainers.histogram_blocks import to_blocks
from tests.support import scene


def test_contenders_take_turns_and_the_first_round_does_not_count(monkeypatch):
    calls = []
    monkeypatch.setattr(measure, "time", types.SimpleNamespace(perf_counter=lambda: sum(calls)))
    slow = measure.over(calls.append, [64, 1, 1])
    assert measure.race({"slow": slow, "fast": lambda: calls.append(1 / 64)}, 2) == {"slow": 1, "fast": 1 / 64}
    assert calls == [64, 1 / 64, 1 / 64, *[1, 1 / 64, 1 / 64] * 2]


def test_a_process_is_charged_its_own_memory_and_not_its_parents():
    ballast = np.ones(100_000_000, np.uint8)
    small, large = (measure.run_process([sys.executable, "-c", f"b'x' * {size}"]) for size in (0, 50_000_000))
    assert small.peak_bytes < ballast.nbytes / 2
    assert large.peak_bytes - small.peak_bytes == pytest.approx(50e6, rel=0.1)


def test_a_process_that_fails_is_never_timed():
    with pytest.raises(EdgeError, match=r"failed: .*absent\.msgpack"):
        measure.run_process(measure.program("edge", "info", "absent.msgpack"))


def test_the_blas_encoder_does_the_work_of_the_exact_one():
    thumbnail = read_frame(scene(0), 384).thumbnail((384, 256))
    blocks = np.array([to_blocks(plane) for plane in thumbnail])
    method = train_on_blocks("mrvq", blocks, Settings(encoder="exact"), np.random.default_rng(0))
    differences = kernels._full_search(method.quantiser)(thumbnail) - method.encode(thumbnail)
    assert np.abs(differences).sum() <= 0.002 * 6 * blocks.shape[1]  # ours clips residuals to a byte
