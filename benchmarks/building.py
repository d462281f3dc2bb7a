"""`edge-export build` on every core: each method on Wang, and the default on ten times the photos."""

import os
from pathlib import Path

from benchmarks.bench import SYSTEMS, Bench, spread
from benchmarks.findings import Findings, Goal, goals_table
from benchmarks.measure import Usage, on_every_core, program, run_process
from edge.imaging.folders import Photo


def _linked(folder: Path, photos: list[Photo]) -> Path:
    folder.mkdir()
    for number, photo in enumerate(photos):
        (folder / f"{number}.jpg").symlink_to(os.path.abspath(str(photo.picture)))
    return folder


def _build(folder: Path, system: str) -> Usage:
    candidate = SYSTEMS[system]
    arguments = ["build", folder, "-o", folder.with_suffix(".msgpack"), "--method", candidate.method, *candidate.flags]
    return run_process(on_every_core(program("export", *arguments)))


def run(bench: Bench) -> Findings:
    wang = bench.photos("gallery", ["wang"]) + bench.photos("queries", ["wang"])
    folder = _linked(bench.scratch / "wang", wang)
    usage = {system: _build(folder, system) for system in SYSTEMS}
    many = spread(bench.photos("gallery") + bench.photos("queries"), 3000)
    few = many[::10]
    small, large = (_build(_linked(bench.scratch / f"mixed{len(some)}", some), "signature") for some in (few, many))
    default = usage.pop("signature")
    goals = [
        Goal(f"`signature` on Wang's {len(wang):,}", default.seconds, "{:.1f} s", 60, 15, at_most=True),
        Goal("its peak memory", default.peak_bytes / 1e6, "{:.0f} MB"),
        Goal("the slowest other method", max(used.seconds for used in usage.values()), "{:.1f} s", 60, at_most=True),
        Goal(f"time for {len(many):,} photos over {len(few):,}", large.seconds / small.seconds, floor=11, at_most=True),
        Goal("peak memory for those", large.peak_bytes / small.peak_bytes, "{:.2f}×"),
    ]
    return Findings([goals_table(goals)])
