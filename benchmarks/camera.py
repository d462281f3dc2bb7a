"""What `edge-query watch` adds to the cost of reading and searching raw 640×480 frames."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.bench import Bench, yuv420
from benchmarks.findings import Findings, Goal, duration, goals_table
from benchmarks.measure import race
from edge import EdgeError, Frame, Gallery
from edge.cli import main


@contextmanager
def _stdout_to(path: Path) -> Iterator[None]:
    with open(path, "wb") as file, open(os.dup(1), "wb") as before:
        os.dup2(file.fileno(), 1)
        try:
            yield
        finally:
            os.dup2(before.fileno(), 1)


def _bare(gallery_path: str, video: Path) -> None:
    """The least that a program could do: one buffer, read into again and again, and no output."""
    gallery, data = Gallery.open(gallery_path), np.empty(640 * 480 * 3 // 2, np.uint8)
    with open(video, "rb", buffering=0) as file:
        while file.readinto(data.data):
            gallery.search(Frame.from_yuv420(data, 640, 480))


def _watch(gallery_path: str, video: Path) -> None:
    with _stdout_to(video.with_suffix(".jsonl")):
        if main(["watch", gallery_path, "--source", str(video), "--size", "640x480", "--json"]):
            raise EdgeError("edge-query watch failed.")


def run(bench: Bench) -> Findings:
    video, repeats = bench.scratch / "camera.yuv", bench.rounds(50)
    with open(video, "wb") as file:
        for frame in map(yuv420, bench.frames):
            file.write(frame.tobytes() * repeats)
    count, goals = repeats * len(bench.frames), []
    for size in 10_000, 100:
        gallery = bench.saved(bench.gallery("signature", size))
        seconds = race({loop.__name__: partial(loop, gallery, video) for loop in (_watch, _bare)}, bench.rounds(11))
        each = " against ".join(duration(total / count) for total in seconds.values())
        what = f"`watch --json` against reading and `search`, {bench.sized(size):,} signatures ({each} a frame)"
        goals.append(Goal(what, seconds["_watch"] / seconds["_bare"], "{:.2f}×", floor=1.5, at_most=True))
    video.unlink()
    return Findings([goals_table(goals)])
