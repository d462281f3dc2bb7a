import shutil

import pytest

from edge.errors import EdgeError
from firmware_sim.counting import OutOfMemory, count_marked, count_statements, takes_plugin
from firmware_sim.emulator import Emulator
from tests.firmware_sim.workloads import A53

# `subs r0, r0, 1; bne back; return`: two instructions a turn.
LOOPS = {A53: "000400f1e1ffff54c0035fd6", "pi-zero": "010050e2fdffff1a1eff2fe1"}
MACHINE_CODE = """
import ctypes, mmap
page = mmap.mmap(-1, 4096, mmap.MAP_PRIVATE, 7)
page.write(bytes.fromhex({!r}))
call = ctypes.CFUNCTYPE(None, ctypes.c_size_t)(ctypes.addressof(ctypes.c_char.from_buffer(page)))
"""

pytestmark = pytest.mark.usefixtures("emulation")


@pytest.mark.parametrize("board", LOOPS)
def test_a_loop_of_known_length_is_counted_to_the_instruction(board):
    statements = ["call(1_000)", "call(1_000)", "call(1_001_000)"]
    *_, short, long = count_statements(Emulator.of(board), MACHINE_CODE.format(LOOPS[board]), statements)
    assert long.instructions - short.instructions == pytest.approx(2_000_000, abs=100)  # malloc's path may differ


@pytest.mark.parametrize(
    ("board", "code"),
    [(A53, "0094804ec0035fd6"), ("pi-zero", "10f010e71eff2fe1")],
    ids=["sdot on the A53", "sdiv on ARMv6"],
)
def test_an_instruction_that_the_core_lacks_stops_the_program(board, code, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # qemu may leave a core dump
    with pytest.raises(EdgeError, match="Illegal instruction"):
        count_statements(Emulator.of(board), MACHINE_CODE.format(code), ["call(1)"])


def test_streaming_and_scattered_reads_are_told_apart():
    emulator = Emulator.of(A53)
    if not takes_plugin(emulator):
        pytest.skip("this qemu takes no plugin")
    setup = """
from random import Random
data = b"x" * (4 << 20)
anywhere, within_l2, within_l1 = (Random(0).choices(range(n), k=20_000) for n in (len(data), 128 << 10, 2 << 10))
"""
    statements = [
        "data.find(255)",
        *(f"for at in {where}: data[at]" for where in ("anywhere", "within_l2", "within_l1")),
    ]
    run, far, near, hit = (counts.traffic for counts in count_statements(emulator, setup, statements, caches=True))
    assert run.streamed_bytes == pytest.approx(4 << 20, rel=0.02)
    assert run.near_misses + run.far_misses < 1_000
    assert far.far_misses - hit.far_misses == pytest.approx(20_000, rel=0.2)
    assert near.near_misses - hit.near_misses == pytest.approx(20_000, rel=0.3)  # the L1 holds up to a quarter


def test_the_guests_memory_is_measured_without_qemus():
    def peak(megabytes):
        program = f"import time; held = b'x' * ({megabytes} << 20); time.sleep(0.3)"
        return count_marked(Emulator.of(A53), ["-c", program], caches=False).memory_bytes / 2**20

    bare = peak(0)
    assert 4 < bare < 12
    assert peak(50) - bare == pytest.approx(50, abs=3)


@pytest.mark.parametrize("board", [A53, "pi-zero"])
def test_a_boards_memory_is_a_cap(board):
    emulator = Emulator.of(board)
    assert emulator.run(["-c", "bytes(400 << 20)"]).returncode == 0
    with pytest.raises(OutOfMemory, match="512 MB"):
        count_statements(emulator, "", ["bytes(520 << 20)"])


def test_a_qemu_that_takes_no_plugin_is_refused_by_name(tmp_path, monkeypatch):
    refusing = tmp_path / "qemu-arm"
    refusing.write_text(f'#!/bin/sh\ncase "$*" in *" -plugin "*) exit 1;; esac\nexec {shutil.which("qemu-arm")} "$@"\n')
    refusing.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    with pytest.raises(EdgeError, match="qemu-arm does not take the counting plugin"):
        count_marked(Emulator.of("pi-zero2-32"), ["-c", "pass"])


def test_counted_code_that_makes_marks_of_its_own_is_refused():
    with pytest.raises(EdgeError, match="getppid"):
        count_statements(Emulator.of(A53), "import os", ["os.getppid()"])
