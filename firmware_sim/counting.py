"""Exact counts of what a guest executes between its marks. A mark is a call of `os.getppid`."""

import itertools
import operator
import os
import re
import signal
import subprocess
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from edge.errors import EdgeError
from firmware_sim.boards import Board
from firmware_sim.compiler import plugin_options
from firmware_sim.emulator import Emulator
from firmware_sim.memory import peak_resident_bytes


class Traffic(NamedTuple):
    """What got past the L1 of the model caches in counter.c."""

    streamed_bytes: int  # read from memory in rising order
    near_misses: int  # scattered reads that the L2 served
    far_misses: int  # scattered reads that memory served


class Counts(NamedTuple):
    instructions: int
    traffic: Traffic | None = None

    @classmethod
    def total(cls, parts: Sequence["Counts"]) -> "Counts":
        known = [part.traffic for part in parts if part.traffic is not None]
        traffic = Traffic(*map(sum, zip(*known, strict=True))) if len(known) == len(parts) else None
        return cls(sum(part.instructions for part in parts), traffic)


class Counted(NamedTuple):
    steps: list[Counts]
    memory_bytes: int  # the guest's peak resident memory


class OutOfMemory(EdgeError):
    """The guest needed more memory than its board has."""


def takes_plugin(emulator: Emulator) -> bool:
    """Whether qemu loads our plugin. Some builds take none, and later ones want another interface."""
    probe = emulator.command(["-V"], _plugin_options(emulator, os.devnull, caches=False))
    return subprocess.run(probe, env=emulator.environment, capture_output=True).returncode == 0


def _plugin_options(emulator: Emulator, output: str, caches: bool) -> list[str]:
    board = emulator.board
    l1, l2 = (board.l1_kib << 10, board.l2_kib << 10) if caches else (0, 0)
    return plugin_options(output, f"call={board.target.getppid}", board.line_bytes, l1, l2)


def check_exit(board: Board, status: int, messages: str) -> None:
    """Raise the last thing that a failed guest said."""
    if status and re.search("MemoryError|bad_alloc|Failed to allocate", messages):  # the last two are onnxruntime's
        raise OutOfMemory(f"The program ran out of memory on {board.name}, which has {board.memory_mb:,} MB.")
    if status < 0:
        raise EdgeError(f"The program was stopped on {board.name}: {signal.strsignal(-status)}.")
    if status:
        raise EdgeError(messages.splitlines()[-1] if messages.strip() else f"The program exited with status {status}.")


def count_marked(emulator: Emulator, arguments: Sequence[str | Path], caches: bool = True) -> Counted:
    """Run `python ARGUMENTS`, and count from its start to its first mark and from each mark to the next.

    caches: also model the board's caches, which takes longer.
    """
    if not takes_plugin(emulator):
        raise EdgeError(f"{emulator.qemu} does not take the counting plugin. Install Debian 12's qemu-user.")
    reading, writing = os.pipe()
    options = _plugin_options(emulator, f"/dev/fd/{writing}", caches)
    with (
        tempfile.TemporaryFile("w+", errors="replace") as messages,
        open(reading, "rb") as log,
        ThreadPoolExecutor(1) as sampler,
    ):
        guest = subprocess.Popen(
            emulator.command(arguments, options),
            env=emulator.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=messages,
            pass_fds=[writing],
        )
        try:
            os.close(writing)
            memory = sampler.submit(peak_resident_bytes, guest)
            totals = [[int(word) for word in line.split()] for line in log]
            guest.wait()
        finally:
            guest.kill()
        messages.seek(0)
        check_exit(emulator.board, guest.returncode, messages.read())
    steps = [list(map(operator.sub, now, before)) for before, now in itertools.pairwise([[0] * 4, *totals])]
    counts = [Counts(count, Traffic(*traffic) if caches else None) for count, *traffic in steps]
    return Counted(counts, memory.result())


_COUNTING_PROGRAM = """
import gc, os, sys
setup, *statements = sys.argv[1:]
sys.path.append(os.getcwd())
names = {}
exec(setup, names)
gc.disable()
for statement in statements:
    code = compile(statement, "<statement>", "exec")
    exec(code, names)
    os.getppid()
    exec(code, names)
    os.getppid()
"""


def count_statements(emulator: Emulator, setup: str, statements: Sequence[str], caches: bool = False) -> list[Counts]:
    """Counts for each Python statement. As with `timeit`, `setup` runs first and the garbage collector is off.

    Each statement runs twice and its second run is counted, so lazy imports and tables are left out.
    """
    counts = count_marked(emulator, ["-P", "-c", _COUNTING_PROGRAM, setup, *statements], caches).steps
    if len(counts) != 2 * len(statements):
        raise EdgeError(
            "Counted code must run to its end, and must not call os.getppid, which marks where counts start."
        )
    return counts[1::2]
