"""`build` on up to 100,000 photos, on this machine's threads and through a Dask cluster on the same cores."""

import os
import resource
import shutil
from pathlib import Path
from typing import Any

import distributed

from benchmarks import ONE_THREAD
from benchmarks.bench import Bench, spread
from benchmarks.findings import Findings, Goal, duration, goals_table, megabytes
from benchmarks.measure import Usage, program, run_process
from edge.imaging.images import shrunk
from export.evaluation.tables import table

COUNTS = 4000, 20_000, 100_000
"""Each is past the size of the training sample, so the differences are in decoding and encoding alone."""

_SIDE, _DISTINCT = 160, 500


def _archive(folder: Path, originals: list[Path], count: int) -> Path:
    """Hard links, a thousand to a label."""
    for number in range(count):
        (label := folder / f"{number // 1000:03}").mkdir(parents=True, exist_ok=True)
        os.link(originals[number % len(originals)], label / f"{number:06}.jpg")
    return folder


def _build(folder: Path, *words: str) -> tuple[Usage, float]:
    """With the processor seconds of the client alone."""
    output, unlimited = folder.with_suffix(".msgpack"), [word for name in ONE_THREAD for word in ("-u", name)]
    output.unlink(missing_ok=True)
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    usage = run_process(["env", *unlimited, *program("export", "build", folder, "-o", output, *words)])
    return usage, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def run(bench: Bench) -> Findings:
    counts, cores = [count // 500 if bench.quick else count for count in COUNTS], os.cpu_count() or 1
    originals = []
    for number, photo in enumerate(spread(bench.photos("gallery"), _DISTINCT)):
        originals.append(bench.scratch / f"small{number}.jpg")
        shrunk(photo.picture, _SIDE).save(originals[-1], quality=85)
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    local_cluster: Any = distributed.LocalCluster
    spread_out, local, files = {}, {}, {}
    with local_cluster(n_workers=cores, threads_per_worker=1, **loopback) as cluster:
        for count in counts:
            folder = _archive(bench.scratch / f"archive{count}", originals, count)
            if count != counts[1]:
                local[count] = _build(folder)
            spread_out[count] = _build(folder, "--scheduler", cluster.scheduler_address)
            files[count] = folder.with_suffix(".msgpack").stat().st_size
            shutil.rmtree(folder)
    rows = [
        [
            where,
            f"{count:,}",
            duration(usage.seconds),
            duration(busy),
            megabytes(usage.peak_bytes),
            megabytes(files[count]),
        ]
        for where, runs in (("threads", local), (f"{cores} workers", spread_out))
        for count, (usage, busy) in runs.items()
    ]
    few, some, many = counts
    (small, small_busy), (middle, _), (large, large_busy) = spread_out.values()
    each, serial = (local[many][1] - local[few][1]) / (many - few), (large_busy - small_busy) / (many - few)
    goals = [
        Goal(
            f"time for {many // some} times the photos", large.seconds / middle.seconds, floor=many / some, at_most=True
        ),
        Goal(
            "the client's memory for them", large.peak_bytes / middle.peak_bytes, "{:.2f}×", many / some, at_most=True
        ),
        Goal("a small photo, on one core", each * 1e3, "{:.2f} ms"),
        Goal("of which the client of a cluster still spends", serial * 1e3, "{:.3f} ms"),
        Goal("what a cluster adds to a small build", small.seconds - local[few][0].seconds, "{:.1f} s"),
    ]
    heads = ["", "photos", "time", "client's processor time", "client's peak memory", "file"]
    return Findings([table(heads, rows), goals_table(goals)])
