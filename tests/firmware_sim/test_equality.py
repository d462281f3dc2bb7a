"""The device code gives the host's bytes on ARMv6, ARMv7 and 64-bit ARM."""

import json
import re
from pathlib import Path

import pytest

from firmware_sim.emulator import Emulator
from tests.firmware_sim import answers
from tests.firmware_sim.workloads import BOARDS, GALLERIES, on_each

KERNEL_TESTS = Path(__file__).parents[1] / "edge" / "engine"


@pytest.fixture(scope="module")
def on_boards(galleries):
    return on_each(lambda board: Emulator.of(board).run([answers.__file__, galleries, *GALLERIES]), BOARDS)


@pytest.fixture(scope="module")
def kernel_tests(emulation):
    arguments = ["-P", "-m", "pytest", "-q", "-p", "no:cacheprovider", "--assert=plain", KERNEL_TESTS]
    # Teaching their galleries takes minutes under emulation, so whole searches are compared with the host's instead.
    arguments += ["--ignore", KERNEL_TESTS / "test_library.py"]
    return on_each(lambda board: Emulator.of(board).run(arguments), BOARDS)


@pytest.mark.parametrize(("board", "kernels"), list(zip(BOARDS, ["neon", "neon", "c"], strict=True)))
def test_a_gallery_built_on_the_host_gives_the_same_codes_and_distances(galleries, on_boards, board, kernels):
    assert on_boards[board].returncode == 0, on_boards[board].stderr
    assert json.loads(on_boards[board].stdout) == {"kernels": kernels, "answers": answers.answers(galleries, GALLERIES)}


@pytest.mark.parametrize("board", BOARDS)
def test_the_kernels_own_tests_pass(kernel_tests, board):
    """They hold NEON to plain C, and fail if it is missing. ARMv6 has none, and is held to the oracles and digests."""
    result = kernel_tests[board]
    assert result.returncode == 0, result.stdout + result.stderr
    assert re.search(r"\d+ passed in", result.stdout), "some were skipped:\n" + result.stdout
