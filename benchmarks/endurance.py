"""The resident memory of `edge-query watch` over 100,000 live frames, with hooks running and the gallery changing."""

import os
import re
import subprocess
from pathlib import Path

from benchmarks.bench import Bench, yuv420
from benchmarks.findings import Findings, Goal, goals_table
from benchmarks.measure import program
from edge import EdgeError


def _megabytes(pid: int, field: str) -> float:
    return int(re.findall(rf"{field}:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text())[0]) * 1024 / 1e6


def run(bench: Bench) -> Findings:
    contents, count = bench.gallery("signature", 10_000), bench.sized(100_000)
    gallery, frames = bench.saved(contents), [yuv420(frame).tobytes() for frame in bench.frames]
    options = "--source", "-", "--size", "640x480", "--json", "--threshold", 2**31 - 1, "--hook", "true"
    pipe, resident = subprocess.PIPE, []
    with subprocess.Popen(program("edge", "watch", gallery, *options), stdin=pipe, stdout=pipe, stderr=pipe) as watch:
        assert watch.stdin and watch.stdout and watch.stderr
        for number in range(1, count + 1):
            # Each frame waits for the answer to the last, so that none is passed over as old.
            watch.stdin.write(frames[number // 100 % len(frames)])
            watch.stdin.flush()
            if not watch.stdout.readline():
                raise EdgeError(f"edge-query watch failed: {watch.stderr.read().decode()}")
            if number % (count // 100) == 0:
                resident.append(_megabytes(watch.pid, "VmRSS"))
            if number % (count // 10) == count // 20:
                os.utime(gallery)
        peak = _megabytes(watch.pid, "VmHWM")
        watch.communicate()
    form = "{:.1f} MB"
    goals = [
        Goal(f"resident after {count // 100:,} frames", resident[0], form),
        Goal(f"resident after {count:,} frames", resident[-1], form),
        Goal(f"peak, with {len(contents.names):,} signatures", peak, form, floor=50, target=40, at_most=True),
    ]
    return Findings([goals_table(goals)])
