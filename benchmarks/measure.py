"""Timing calls and whole processes in turns, so that a change in the machine's speed falls on all alike."""

import itertools
import json
import os
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

from benchmarks import ONE_THREAD
from edge.errors import EdgeError

T = TypeVar("T")
Name = TypeVar("Name")

_TURN = 0.03  # seconds: long enough for a contender to work from its own warm caches

# Linux counts a parent's peak memory into its child's, so a small process in between does the measuring.
_LAUNCHER = """
import os, sys, time
start = time.perf_counter()
output = [(os.POSIX_SPAWN_OPEN, 1, sys.argv[1], os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)]
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ, file_actions=output), 0)
print([time.perf_counter() - start, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)])
sys.exit(status != 0)
"""


def over(work: Callable[[T], object], inputs: Iterable[T]) -> Callable[[], object]:
    """A contender that takes the inputs in rotation, so that no one input is timed alone."""
    rotation = itertools.cycle(inputs)
    return lambda: work(next(rotation))


def race(contenders: Mapping[Name, Callable[[], object]], rounds: int) -> dict[Name, float]:
    """Seconds a call: each contender's median over rounds of turns, after one round to warm up."""
    turns: dict[Name, list[float]] = {name: [] for name in contenders}
    for _ in range(rounds + 1):
        for name, call in contenders.items():
            calls, start = 0, time.perf_counter()
            while (elapsed := time.perf_counter() - start) < _TURN or not calls:
                call()
                calls += 1
            turns[name].append(elapsed / calls)
    return {name: statistics.median(seconds[1:]) for name, seconds in turns.items()}


class Usage(NamedTuple):
    seconds: float
    peak_bytes: float


def program(package: str, *arguments: object) -> list[str]:
    """The command line of `edge-query` (package `edge`) or `edge-export` (`export`), as its script runs it."""
    return [sys.executable, "-c", f"import sys; from {package}.cli import main; sys.exit(main())", *map(str, arguments)]


def on_every_core(command: Sequence[str]) -> list[str]:
    """A command line that is free of the benchmarks' limit of one thread."""
    return ["env", *(word for name in ONE_THREAD for word in ("-u", name)), *command]


def run_process(command: Sequence[str], output: str = os.devnull) -> Usage:
    """Wall time and peak resident memory of one run, which must succeed. output: the file for its stdout."""
    result = subprocess.run([sys.executable, "-S", "-c", _LAUNCHER, output, *command], capture_output=True, text=True)
    if result.returncode:
        raise EdgeError(f"{' '.join(command)} failed: {result.stderr.strip()}")
    return Usage(*json.loads(result.stdout))


def race_processes(commands: Mapping[str, Sequence[str]], rounds: int) -> dict[str, Usage]:
    """Each command's medians, after one round that fills the page cache and compiles the bytecode."""
    runs = [{name: run_process(command) for name, command in commands.items()} for _ in range(rounds + 1)][1:]
    return {name: Usage(*map(statistics.median, zip(*(run[name] for run in runs), strict=True))) for name in commands}


def resident_megabytes(pid: int, field: str) -> float:
    """Of a running process. field: VmRSS for now, or VmHWM for its peak."""
    return int(re.findall(rf"{field}:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text())[0]) * 1024 / 1e6
