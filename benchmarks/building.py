"""`edge-export build` on every core: each method on Wang, and the default on ten times the photos."""

import os
from pathlib import Path

from benchmarks import ONE_THREAD
from benchmarks.bench import SYSTEMS, Bench, spread
from benchmarks.findings import Findings, Goal, duration, goals_table, megabytes
from benchmarks.measure import Usage, program, run_process
from edge.imaging.folders import Photo
from export.evaluation.tables import table


def _linked(folder: Path, photos: list[Photo]) -> Path:
    folder.mkdir()
    for number, photo in enumerate(photos):
        (folder / f"{number}.jpg").symlink_to(os.path.abspath(str(photo.picture)))
    return folder


def _build(folder: Path, system: str) -> Usage:
    candidate, unlimited = SYSTEMS[system], [word for name in ONE_THREAD for word in ("-u", name)]
    arguments = ["build", folder, "-o", folder.with_suffix(".msgpack"), "--method", candidate.method, *candidate.flags]
    return run_process(["env", *unlimited, *program("export", *arguments)])


def run(bench: Bench) -> Findings:
    wang = bench.photos("gallery", ["wang"]) + bench.photos("queries", ["wang"])
    folder = _linked(bench.scratch / "wang", wang)
    usage = {system: _build(folder, system) for system in SYSTEMS}
    many = spread(bench.photos("gallery") + bench.photos("queries"), 3000)
    few = many[::10]
    small, large = (_build(_linked(bench.scratch / f"mixed{len(some)}", some), "signature") for some in (few, many))
    rows = [
        *((f"`{system}`", f"Wang's {len(wang):,}", used) for system, used in usage.items()),
        ("`signature`", f"{len(few):,} of all sets", small),
        ("`signature`", f"{len(many):,} of all sets", large),
    ]
    cells = ([*titles, duration(used.seconds), megabytes(used.peak_bytes)] for *titles, used in rows)
    slowest = max(used.seconds for used in usage.values())
    goals = [
        Goal("`signature` on Wang", usage["signature"].seconds, "{:.1f} s", 60, 15, at_most=True),
        Goal("the slowest method on Wang", slowest, "{:.1f} s", 60, at_most=True),
        Goal("time for ten times the photos", large.seconds / small.seconds, floor=11, at_most=True),
        Goal("peak memory for ten times the photos", large.peak_bytes / small.peak_bytes, "{:.2f}×"),
    ]
    return Findings([table(["", "photos", "time", "peak memory"], cells, text_columns=2), goals_table(goals)])
