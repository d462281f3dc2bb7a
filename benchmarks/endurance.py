"""The resident memory of `edge-query watch` over 100,000 live frames, with hooks running, and then over reloads."""

import os
import subprocess
import time

from benchmarks.bench import Bench, yuv420
from benchmarks.findings import Findings, Goal, goals_table
from benchmarks.measure import program, resident_megabytes
from edge import EdgeError


def _answer(watch: "subprocess.Popen[bytes]", frame: bytes) -> None:
    """Each frame waits for the answer to the last, so that none is passed over as old."""
    assert watch.stdin and watch.stdout and watch.stderr
    watch.stdin.write(frame)
    watch.stdin.flush()
    if not watch.stdout.readline():
        raise EdgeError(f"edge-query watch failed: {watch.stderr.read().decode()}")


def run(bench: Bench) -> Findings:
    data, count, reloads = bench.gallery("signature", 10_000), bench.sized(100_000), bench.rounds(20)
    gallery, frames = bench.saved(data), [yuv420(frame).tobytes() for frame in bench.frames]
    options = "--source", "-", "--size", "640x480", "--json", "--threshold", 2**31 - 1, "--hook", "true"
    pipe, form, goals = subprocess.PIPE, "{:.1f} MB", []
    with subprocess.Popen(program("edge", "watch", gallery, *options), stdin=pipe, stdout=pipe, stderr=pipe) as watch:
        for number in range(1, count + 1):
            _answer(watch, frames[number // 100 % len(frames)])
            if number in (count // 100, count):
                goals.append(Goal(f"resident after {number:,} frames", resident_megabytes(watch.pid, "VmRSS"), form))
        growth = goals[-1].value - goals[0].value
        goals.append(Goal(f"growth after the first {count // 100:,}", growth, form, floor=1, at_most=True))
        for number in range(1, 2 * reloads + 1):
            os.utime(gallery)
            time.sleep(0.3)  # until the watch next looks at its file
            _answer(watch, frames[0])
            if number % reloads == 0:
                goals.append(Goal(f"resident after {number} reloads", resident_megabytes(watch.pid, "VmRSS"), form))
        what = f"peak, with {len(data.names):,} signatures"
        goals.append(Goal(what, resident_megabytes(watch.pid, "VmHWM"), form, floor=50, target=40, at_most=True))
        watch.communicate()
    return Findings([goals_table(goals)])
