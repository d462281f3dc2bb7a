"""Whole processes: a cold search with us and with each peer."""

import compileall
import os
import sys

import numpy as np

import edge
from benchmarks.bench import Bench
from benchmarks.findings import Findings, Goal, duration, goals_table, megabytes
from benchmarks.measure import program, race_processes
from benchmarks.peers import PEERS
from benchmarks.ranking import million
from export.evaluation.tables import table

_IMPORTS = "importing numpy, Pillow and msgpack"


def _peer_search(bench: Bench, name: str) -> list[str]:
    stored = bench.scratch / f"{name}.npz"
    np.savez(stored, allow_pickle=False, **bench.peer(name)[1])
    return [sys.executable, "-m", "benchmarks.peers", name, str(bench.model), str(stored), bench.jpeg]


def run(bench: Bench) -> Findings:
    # As pip does. A checkout under PYTHONDONTWRITEBYTECODE would compile its source at every start.
    compileall.compile_dir(os.path.dirname(edge.__file__), quiet=1)
    large = bench.saved(million(bench))
    few, many = map(bench.sized, (10_000, 1_000_000))
    ours = {
        _IMPORTS: [sys.executable, "-c", "import numpy, PIL.Image, msgpack"],
        "signature": program("edge", "search", bench.saved(bench.gallery()), bench.jpeg),
    }
    others = {name: _peer_search(bench, name) for name in PEERS}
    others[largest := f"signature, {many:,} images"] = program("edge", "search", large, bench.jpeg)
    usage = race_processes(ours, bench.rounds(30)) | race_processes(others, bench.rounds(5))
    cold, excess = usage["signature"], usage[largest].peak_bytes - os.path.getsize(large)
    times = {name: duration(used.seconds) for name, used in usage.items()}
    peaks = {name: megabytes(used.peak_bytes) for name, used in usage.items()}
    peaks["signature"] = Goal("", cold.peak_bytes / 1e6, "{:.1f} MB", 45, at_most=True).cell
    rows = ([name, times[name], peaks[name]] for name in usage)
    goals = [
        Goal("cold search over the bare imports", cold.seconds / usage[_IMPORTS].seconds, "{:.2f}×", 1.25, 1.1, True),
        Goal(f"with {many:,} images, peak memory less the file's size", excess / 1e6, "{:.1f} MB", 60, at_most=True),
    ]
    headings = [f"one VGA JPEG, {few:,} images", "start to exit", "peak memory"]
    return Findings([table(headings, rows), goals_table(goals)])
