"""A VGA frame against 1,000 and 10,000 entries of the keypoints method, beside OpenCV's ORB and MobileNet."""

import itertools
from collections.abc import Iterator

import numpy as np
from PIL import Image, ImageOps

from benchmarks.bench import Bench, spread, yuv420
from benchmarks.covers import VGA, pixels, taught
from benchmarks.findings import Findings, Goal, duration, goals_table
from benchmarks.measure import over, program, race, run_process
from benchmarks.orb import Orb
from edge import Frame, Gallery
from edge.arrays import Bytes
from export.evaluation.tables import table


def _pictures(bench: Bench) -> Iterator[Bytes]:
    """The covers, then other photos, then those mirrored and as negatives, which share no points with them."""
    yield from map(pixels, bench.photos("gallery", ["covers"]))
    others = bench.photos("gallery") + bench.photos("queries", ["wang"])
    for step, negative in itertools.product((1, -1), (0, 255)):
        for position in np.random.default_rng(0).permutation(len(others)):
            yield np.ascontiguousarray(pixels(others[position])[:, ::step] ^ np.uint8(negative))


def run(bench: Bench) -> Findings:
    few, many = bench.sized(1000), bench.sized(10_000)
    data = taught((f"{number}/0.jpg", picture) for number, picture in zip(range(many), _pictures(bench), strict=False))
    large_path = bench.saved(data)
    small, large = Gallery.open(bench.saved(data.without(set(data.names[few:])))), Gallery.open(large_path)
    photos = [Image.fromarray(pixels(photo)) for photo in spread(bench.photos("queries", ["covers"]), 16)]
    frames = [np.asarray(ImageOps.fit(p if p.width > p.height else p.rotate(90, expand=True), VGA)) for p in photos]
    orb, (network, stored) = Orb(itertools.islice(_pictures(bench), few)), bench.peer("MobileNet")
    search = network.search({**stored, "rows": stored["rows"][:few]})
    contenders = {
        "keypoints": over(small.search, frames),
        "from YUV420": over(lambda data: small.search(Frame.from_yuv420(data, *VGA)), map(yuv420, frames)),
        f"{many:,} entries": over(large.search, frames),
        "ORB": over(orb.search, frames),
        "MobileNet": over(lambda frame: search(network.describe(frame)), frames),
    }
    seconds = race(contenders, bench.rounds(30))
    ours, peak = seconds["keypoints"], run_process(program("edge", "search", large_path, bench.jpeg)).peak_bytes
    goals = [
        Goal("ORB's time over ours", seconds["ORB"] / ours, floor=3, target=10),
        Goal("our time over MobileNet's", ours / seconds["MobileNet"], "{:.2f}×", 1.5, 0.5, at_most=True),
        Goal(f"{many:,} entries over {few:,}", seconds[f"{many:,} entries"] / ours, floor=4, target=2, at_most=True),
        Goal(f"peak memory of `search` with {many:,}", peak / 1e6, "{:.0f} MB", 120, 80, at_most=True),
    ]
    times = table([f"{few:,} entries", *seconds], [["a VGA RGB frame", *map(duration, seconds.values())]])
    return Findings([times, goals_table(goals)])
