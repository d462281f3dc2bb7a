"""Each method from its msgpack file and from its ONNX graph, beside MobileNet on the same onnxruntime."""

import os
from collections.abc import Callable

from benchmarks.bench import SYSTEMS, Bench, spread
from benchmarks.findings import Findings, Goal, duration, goals_table
from benchmarks.measure import race
from edge import Gallery
from edge.arrays import Bytes
from export.convert import convert
from export.evaluation.tables import table


def _measure(bench: Bench, system: str) -> tuple[dict[str, float], dict[str, int]]:
    """Seconds a frame, and each file's bytes."""
    paths = {"msgpack": bench.saved(bench.gallery(system)), "onnx": str(bench.scratch / f"{system}.onnx")}
    convert(paths["msgpack"], paths["onnx"])
    count, rounds = (4, 1) if system == "region 5.41" else (8, 5)  # its graph takes seconds
    frames, (peer, stored) = spread(bench.frames, count), bench.peer("MobileNet")
    search = peer.search(stored)

    def every_frame(ask: Callable[[Bytes], object]) -> Callable[[], object]:
        return lambda: list(map(ask, frames))

    contenders = {ending: every_frame(Gallery.open(path).search) for ending, path in paths.items()}
    contenders["MobileNet"] = every_frame(lambda pixels: search(peer.describe(pixels)))
    seconds = {name: total / count for name, total in race(contenders, bench.rounds(rounds)).items()}
    return seconds, {ending: os.path.getsize(path) for ending, path in paths.items()}


def run(bench: Bench) -> Findings:
    measured = {system: _measure(bench, system) for system in SYSTEMS}
    rows = (
        [f"`{system}`", duration(seconds["msgpack"]), duration(seconds["onnx"])]
        for system, (seconds, _) in measured.items()
    )
    seconds, sizes = measured["signature"]
    goals = [
        Goal("MobileNet's time over the `signature` graph's", seconds["MobileNet"] / seconds["onnx"], "{:.1f}×", 2, 6),
        Goal("its size over the msgpack file's", sizes["onnx"] / sizes["msgpack"], "{:.2f}×", 1.5, at_most=True),
    ]
    first = f"640×480 RGB to the top 10 of {bench.sized(10_000):,}"
    headings = [first, "msgpack", "ONNX"]
    return Findings([table(headings, rows), goals_table(goals)])
