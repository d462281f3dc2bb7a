"""Instruction counts against their recorded budgets, against plain C and against MobileNet."""

import statistics

import pytest

from benchmarks.bench import Bench
from tests.firmware_sim.workloads import (
    A53,
    BOARDS,
    FRAME_GOALS,
    KERNELS,
    frame_counts,
    kernel_counts,
    mobilenet_counts,
    on_each,
    recorded_budgets,
)


@pytest.fixture(scope="module")
def counts(galleries):
    """By board and by whether the kernels are vectorised."""
    return on_each(lambda case: kernel_counts(galleries, *case), [(A53, False), *((board, True) for board in BOARDS)])


@pytest.mark.parametrize("board", BOARDS)
def test_no_kernel_passes_its_budget_by_five_percent(counts, board):
    budgets = recorded_budgets()[board]
    assert budgets.keys() == KERNELS.keys(), "run: make budgets"
    over = {name: (count, budgets[name]) for name, count in counts[board, True].items() if count > 1.05 * budgets[name]}
    assert not over, "counted and budgeted. If that is meant, run: make budgets"


@pytest.mark.parametrize("kernel", [name for name in KERNELS if name.startswith(("thumbnail", "projection", "scan"))])
def test_neon_takes_at_most_a_third_of_unvectorised_c(counts, kernel):
    assert 3 * counts[A53, True][kernel] <= counts[A53, False][kernel]


def test_a_frame_keeps_within_its_floors_and_a_fiftieth_of_mobilenet(emulation, shared, tmp_path):
    bench = Bench(shared / "data", shared / "models" / "mobilenetv3-small.onnx", tmp_path)
    bench.gallery("signature", 10_000)  # once, before the threads
    counts = on_each(lambda board: frame_counts(bench, board), FRAME_GOALS)
    for board, (floor, _) in FRAME_GOALS.items():
        assert statistics.median(counts[board]) <= floor, board
    assert 50 * max(counts[A53]) <= mobilenet_counts(bench.model, A53).instructions
