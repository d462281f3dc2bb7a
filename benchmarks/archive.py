"""`build` on up to 100,000 photos, on this machine's threads and through a Dask cluster on the same cores.

The method is `region`, whose training is too slight to hide how time and memory grow.
"""

import os
import resource
import shutil
import time
from pathlib import Path
from typing import Any

import distributed
import numpy as np
from PIL import Image

from benchmarks.bench import Bench, spread
from benchmarks.findings import Findings, Goal, duration, goals_table, megabytes
from benchmarks.measure import Usage, on_every_core, program, run_process
from edge.imaging.images import read_frame, shrunk
from edge.recognition.tables import encoder_of
from edge.store.builtin import general
from export.evaluation.tables import table

COUNTS = 4000, 20_000, 100_000
"""Each is past the size of the training sample, so the differences are in decoding and encoding alone."""

_SIDE, _DISTINCT = 160, 500
_WORKERS = 32  # of the cluster for which the break-even size is estimated


def _archive(folder: Path, originals: list[Path], count: int) -> Path:
    """Hard links, a thousand to a label."""
    for number in range(count):
        (label := folder / f"{number // 1000:03}").mkdir(parents=True, exist_ok=True)
        os.link(originals[number % len(originals)], label / f"{number:06}.jpg")
    return folder


def _build(folder: Path, *words: str) -> tuple[Usage, float]:
    """With the processor seconds of the client alone."""
    output = folder.with_suffix(".msgpack")
    output.unlink(missing_ok=True)
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    usage = run_process(on_every_core(program("export", "build", folder, "-o", output, "--method", "region", *words)))
    return usage, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def _phone_photo_seconds(bench: Bench) -> float:
    """The processor time to decode a 12-megapixel JPEG and encode it by the default method."""
    path, encoder, rounds = bench.scratch / "phone.jpg", encoder_of(general()), bench.rounds(10)
    Image.fromarray(np.tile(bench.frames[0], (7, 7, 1))[:3000, :4000]).save(path, quality=90)
    start = time.process_time()
    for _ in range(rounds):
        encoder.entry(encoder.thumbnail(read_frame(path, encoder.side)))
    return (time.process_time() - start) / rounds


def run(bench: Bench) -> Findings:
    counts, cores = [count // 500 if bench.quick else count for count in COUNTS], os.cpu_count() or 1
    originals = []
    for number, photo in enumerate(spread(bench.photos("gallery"), _DISTINCT)):
        originals.append(bench.scratch / f"small{number}.jpg")
        shrunk(photo.picture, _SIDE).save(originals[-1], quality=85)
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    local_cluster: Any = distributed.LocalCluster
    folders = {count: _archive(bench.scratch / f"archive{count}", originals, count) for count in counts}
    local = {count: _build(folders[count]) for count in counts[::2]}
    with local_cluster(n_workers=cores, threads_per_worker=1, **loopback) as cluster:
        words = "--scheduler", cluster.scheduler_address
        turns = [{count: _build(folders[count], *words) for count in counts} for _ in range(bench.rounds(3))]
    spread_out = {count: sorted(turn[count] for turn in turns)[len(turns) // 2] for count in counts}  # the median
    files = {count: folder.with_suffix(".msgpack").stat().st_size for count, folder in folders.items()}
    for folder in folders.values():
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
    start_up, phone = small.seconds - local[few][0].seconds, _phone_photo_seconds(bench)
    saved = phone / cores - max(phone / _WORKERS, serial)  # on each photo
    times = many // some
    goals = [
        Goal(f"time for {times} times the photos", large.seconds / middle.seconds, floor=times, at_most=True),
        Goal("the client's memory for them", large.peak_bytes / middle.peak_bytes, "{:.2f}×", times, at_most=True),
        Goal("processor time for a small photo", each * 1e3, "{:.2f} ms"),
        Goal("for a 12-megapixel JPEG, by `signature`", phone * 1e3, "{:.0f} ms"),
        Goal("what the client of a cluster still spends on each", serial * 1e3, "{:.2f} ms"),
        Goal("what a cluster adds to a small build", start_up, "{:.1f} s"),
        Goal(f"estimated: such JPEGs for {_WORKERS} workers to save a minute", (start_up + 60) / saved, "{:,.0f}"),
    ]
    heads = ["", "photos", "time", "client's processor time", "client's peak memory", "file"]
    return Findings([table(heads, rows), goals_table(goals)])
