"""What `edge-query watch` costs on raw 640×480 frames: beside bare reading and searching, and while nothing moves."""

import math
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.bench import Bench, yuv420
from benchmarks.findings import Findings, Goal, duration, goals_table
from benchmarks.measure import race
from edge import EdgeError, Frame, Gallery
from edge.arrays import Bytes
from edge.cli import main
from edge.sources.capture import Source
from edge.sources.feed import open_feed

_NOISE = 2  # levels, as from a small sensor in fair light
_LOOP = 120  # frames that are made, and then repeated
_START = 60  # frames


@contextmanager
def _stdout_to(path: Path) -> Iterator[None]:
    with open(path, "wb") as file, open(os.dup(1), "wb") as before:
        os.dup2(file.fileno(), 1)
        try:
            yield
        finally:
            os.dup2(before.fileno(), 1)


def _frames(video: Path) -> Iterator[Frame]:
    """The least that a program could do: one buffer, read into again and again."""
    data = np.empty(640 * 480 * 3 // 2, np.uint8)
    with open(video, "rb", buffering=0) as file:
        while file.readinto(data.data):
            yield Frame.from_yuv420(data, 640, 480)


def _read_and_search(gallery_path: str, video: Path) -> None:
    gallery = Gallery.open(gallery_path)
    for frame in _frames(video):
        gallery.search(frame)


def _watch(gallery: str, video: Path, *options: str) -> None:
    with _stdout_to(video.with_suffix(".out")):
        if main(["watch", gallery, "--source", str(video), "--size", "640x480", "--range", "full", *options]):
            raise EdgeError("edge-query watch failed.")


def _record(path: Path, pictures: Iterable[Bytes], repeats: int) -> Path:
    random = np.random.default_rng(0)
    noisy = [
        (yuv420(each) + random.normal(0, _NOISE, each.size // 2)).clip(0, 255).astype(np.uint8) for each in pictures
    ]
    with open(path, "wb") as file:
        for frame in noisy * repeats:
            file.write(frame.data)
    return path


def _belt(parts: Iterable[Bytes], shift: int) -> Bytes:
    """Up to three photos on a grey belt that wraps round."""
    image = Image.new("RGB", (640, 480), (150, 150, 145))
    for place, part in enumerate(parts):
        image.paste(Image.fromarray(part).resize((120, 90)), (40 + 213 * place, 80 + 110 * place))
    return np.roll(np.asarray(image), shift, 1)


def _read(video: Path) -> None:
    with open_feed(Source(video, size=(640, 480), range="full"), print) as feed:
        deque(feed, 0)


def _cost_beyond_reading(watch: Callable[..., None], read: Callable[[], None], count: int, rounds: int) -> float:
    """Seconds a frame, once the watch has started and its first things have arrived."""
    seconds = race({"all": watch, "start": partial(watch, "--frames", str(_START)), "read": read}, rounds)
    cost = (seconds["all"] - seconds["start"]) / (count - _START) - seconds["read"] / count
    return cost if cost > 0 else math.nan  # lost in the noise, which meets no floor


def run(bench: Bench) -> Findings:
    repeats, parts, rounds = bench.rounds(8), bench.frames[:3], bench.rounds(7)
    shifts, count = [640 * step // _LOOP for step in range(_LOOP)], repeats * _LOOP
    moving = _record(bench.scratch / "moving.yuv", (_belt(parts, shift) for shift in shifts), repeats)
    still = _record(bench.scratch / "still.yuv", [_belt(parts, 0)] * _LOOP, repeats)
    galleries = {f"{bench.sized(n):,} signatures": bench.saved(bench.gallery("signature", n)) for n in (10_000, 100)}
    goals = []
    for name, gallery in galleries.items():
        ours, least = partial(_watch, gallery, moving, "--json"), partial(_read_and_search, gallery, moving)
        seconds = race({"ours": ours, "least": least}, rounds)
        each = " against ".join(duration(total / count) for total in seconds.values())
        what = f"`watch --json` against reading and `search`, {name} ({each} a frame)"
        goals.append(Goal(what, seconds["ours"] / seconds["least"], "{:.2f}×", floor=1.8, target=1.3, at_most=True))

    fixed = Gallery.create(bench.scratch / "fixed.msgpack")
    fixed.add(_belt([], 0), background=True)
    for label, part in enumerate(parts):
        fixed.add(_belt([part], 0), str(label))
    read = partial(_read, still)
    for name, gallery in {**galleries, "three objects": str(fixed.path)}.items():
        costs = [
            _cost_beyond_reading(partial(_watch, gallery, video, "--events"), read, count, rounds)
            for video in (still, moving)
        ]
        what = f"a still scene against a moving one, less reading, {name} ({' against '.join(map(duration, costs))})"
        goals.append(Goal(what, costs[0] / costs[1], "{:.2f}", floor=1 / 3, target=0.1, at_most=True))
    moving.unlink()
    still.unlink()
    return Findings([goals_table(goals)])
