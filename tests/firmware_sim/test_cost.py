import dataclasses

import pytest

from firmware_sim import cost
from firmware_sim.boards import find_board
from firmware_sim.cost import Range
from firmware_sim.counting import Counts, Traffic
from firmware_sim.table import span

BOARD = dataclasses.replace(
    find_board("pi4"), mips=1000, copy_mb_s=1000, near_miss_ns=10, far_miss_ns=100, idle_watts=1, busy_watts=5
)


def test_computing_streaming_and_misses_each_have_their_own_price():
    assert cost.milliseconds(Counts(910_000, Traffic(0, 0, 0)), BOARD) == pytest.approx((0.7, 1.3))
    assert cost.milliseconds(Counts(0, Traffic(2_000_000, 0, 0)), BOARD) == pytest.approx((1, 2))
    assert cost.milliseconds(Counts(0, Traffic(0, 100_000, 30_000)), BOARD) == pytest.approx((2, 4))


def test_at_best_streaming_hides_behind_computing_and_at_worst_nothing_overlaps():
    assert cost.milliseconds(Counts(910_000, Traffic(1_000_000, 0, 10_000)), BOARD) == pytest.approx((1.2, 3.3))


def test_unknown_traffic_widens_the_range():
    assert cost.milliseconds(Counts(910_000), BOARD) == pytest.approx((0.7, 2.6))


def test_a_correction_applies_to_its_own_stage_alone():
    board, counts = dataclasses.replace(BOARD, corrections={"ranking": [2, 3]}), Counts(0, Traffic(2_000_000, 0, 0))
    assert cost.milliseconds(counts, board, "ranking") == pytest.approx((2 * 2**0.5, 3 * 2**0.5))
    assert cost.milliseconds(counts, board, "encoding") == pytest.approx((1, 2))


def test_energy_is_the_whole_boards_and_power_stops_rising_when_the_core_is_always_busy():
    assert cost.millijoules(Range(10, 20), BOARD) == pytest.approx((20, 60))
    assert cost.watts(Range(10, 20), 10, BOARD) == pytest.approx((1.1, 1.4))
    assert cost.watts(Range(10, 20), 1000, BOARD) == pytest.approx((2, 3))


def test_estimates_are_shown_to_two_digits():
    assert [span(Range(0.06149, 0.996)), span(Range(41.5001, 2249))] == ["0.061–1.00", "42–2,200"]
