"""Counting on real footage: the labels that cross each clip's line, at its own frame rate, at half and at double."""

import contextlib
import io
import json
import subprocess
from collections import Counter
from pathlib import Path
from typing import Any

import edge
from benchmarks.bench import Bench
from benchmarks.findings import Findings
from edge.cli import main
from edge.imaging.images import Picture
from edge.results import UNKNOWN
from edge.sources.capture import Source
from edge.sources.feed import open_feed
from edge.tracking.events import Event
from export.evaluation.tables import table

RATES = {"half": 0.5, "its own": 1, "double": 2}
MOST_ERROR = 0.12
"""Of a clip: the crossings too many or too few in each direction, over the true total."""


def clips(bench: Bench) -> list[Path]:
    """The folders of those that have a line."""
    paths = [path for kind in ("rigs", "crossings") for path in sorted(bench.data.glob(f"{kind}/*/truth.json"))]
    found = [path.parent for path in paths if "crossings" in json.loads(path.read_text())]
    return found[1:2] if bench.quick else found


def taught(clip: Path, truth: dict[str, Any], path: Path) -> tuple[edge.Gallery, float]:
    """A clip's gallery and its frame rate. It has one empty frame and one view of each label, or else one marked
    frame, or else the empty scene as worked out from the clip."""
    to_teach = truth.get("teach", [])
    wanted, pictures = {truth.get("empty"), *(frame for _, frame, _, _ in to_teach)}, dict[int, Picture]()
    with open_feed(Source(clip), print) as feed:
        for last in feed:
            if last.frame in wanted:
                pictures[last.frame] = last.picture
    if "empty" not in truth:
        marks = clip.with_name("teach")
        with contextlib.redirect_stdout(io.StringIO()):
            main(
                [
                    "add",
                    str(path),
                    *([str(marks), "--method=detector"] if marks.is_dir() else ["--background", str(clip)]),
                ]
            )
        return edge.Gallery.open(path), last.frame / last.time
    gallery = edge.Gallery.create(path)
    gallery.add(pictures[truth["empty"]], background=True)
    for label, frame, x, y in to_teach:
        gallery.add(pictures[frame], label, at=(x, y))
    return gallery, last.frame / last.time


def resampled(clip: Path, fps: float, path: Path) -> Path:
    """Encoded again, with frames dropped or repeated."""
    options = ["-vf", f"fps={fps:.2f}", "-threads", "1", "-preset", "ultrafast", "-crf", "18"]
    subprocess.run(["ffmpeg", "-v", "error", "-y", "-i", clip, *options, path], check=True)
    return path


def _verdict(events: list[Event], truth: list[str | None] | dict[str, int]) -> str:
    crossed = [event for event in events if event.kind == "cross"]
    if isinstance(truth, list):
        labels = [event.label for event in crossed]
        verdict = "exact" if labels == truth else f"**floor missed**: {labels}"
        return f"{verdict}; {sum(event.kind == 'arrive' for event in events)} arrivals"
    found, wanted = Counter(event.direction or "" for event in crossed), Counter(truth)
    error = ((found - wanted) + (wanted - found)).total() / wanted.total()
    return _ways(found) + " **floor missed**" * (error > MOST_ERROR)


def _ways(counts: dict[str, int]) -> str:
    return ", ".join(f"{count} {direction}" for direction, count in sorted(counts.items()))


def run(bench: Bench) -> Findings:
    rows = []
    for folder in clips(bench):
        name, clip, truth = folder.name, folder / "video.mp4", json.loads((folder / "truth.json").read_text())
        gallery, fps = taught(clip, truth, bench.scratch / f"counting-{name}.msgpack")
        wanted = truth["crossings"]
        row = [f"`{name}`, {fps:.3g} frames a second"]
        row.append(", ".join(label or UNKNOWN for label in wanted) if isinstance(wanted, list) else _ways(wanted))
        for factor in RATES.values():
            video = clip if factor == 1 else resampled(clip, factor * fps, bench.scratch / "counting.mp4")
            seen = edge.watch(gallery, video, line=truth["line"])
            row.append(_verdict([event for each in seen for event in each.events], wanted))
        rows.append(row)
    return Findings([table(["Clip", "Crossings", *(f"At {rate} rate" for rate in RATES)], rows)])
