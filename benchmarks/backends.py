"""Each method from its msgpack file and from its ONNX graph, beside MobileNet on the same onnxruntime."""

import os
from collections.abc import Callable

from benchmarks.bench import SYSTEMS, Bench
from benchmarks.findings import Findings, Goal, duration, goals_table
from benchmarks.measure import program, race, run_process
from edge import Gallery
from export.tables import table


def run(bench: Bench) -> Findings:
    peer, stored = bench.peer("MobileNet")
    search = peer.search(stored)
    frames = bench.frames[::2]
    rows, goals, headline = [], [], {}
    for system in SYSTEMS:
        paths = {"msgpack": bench.saved(bench.gallery(system)), "onnx": str(bench.scratch / f"{system}.onnx")}
        run_process(program("export", "convert", *paths.values()))

        def every_frame(gallery: Gallery) -> Callable[[], object]:
            return lambda: [gallery.search(pixels) for pixels in frames]

        contenders = {ending: every_frame(Gallery.open(path)) for ending, path in paths.items()}
        contenders["MobileNet"] = lambda: [search(peer.describe(pixels)) for pixels in frames]
        rounds = bench.rounds(1 if system == "region 5.41" else 5)  # whose graph is slow
        seconds = {name: total / len(frames) for name, total in race(contenders, rounds).items()}
        sizes = {ending: os.path.getsize(path) for ending, path in paths.items()}
        times = [duration(seconds[name]) for name in contenders]
        rows.append([f"`{system}`", *times, *(f"{size / 1e3:,.0f} kB" for size in sizes.values())])
        headline[system] = seconds["msgpack"]
        if system == "signature":
            goals = [
                Goal(
                    "MobileNet's time over the `signature` graph's",
                    seconds["MobileNet"] / seconds["onnx"],
                    floor=2,
                    target=6,
                ),
                Goal(
                    "that graph's size over the msgpack file's",
                    sizes["onnx"] / sizes["msgpack"],
                    "{:.2f}×",
                    1.5,
                    at_most=True,
                ),
            ]
    first = f"640×480 RGB to the top 10 of {bench.sized(10_000):,}"
    headings = [first, "msgpack", "ONNX", "MobileNet", "msgpack file", "ONNX file"]
    return Findings([table(headings, rows), goals_table(goals)], {"method frame": headline})
