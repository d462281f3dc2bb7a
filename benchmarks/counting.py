"""Counting on real footage: the labels that cross each clip's line, at its own frame rate, at half and at double."""

import json
import subprocess
from pathlib import Path
from typing import Any

import edge
from benchmarks.bench import Bench
from benchmarks.findings import Findings
from edge.imaging.images import Picture
from edge.sources.capture import Source
from edge.sources.feed import open_feed
from edge.watch.observation import UNKNOWN
from export.evaluation.tables import table

RATES = {"half": 0.5, "its own": 1, "double": 2}


def taught(clip: Path, truth: dict[str, Any], path: Path) -> tuple[edge.Gallery, float]:
    """A gallery of one empty frame and one view of each label, and the clip's frame rate."""
    to_teach = truth.get("teach", [])
    wanted, pictures = {truth["empty"], *(frame for _, frame, _, _ in to_teach)}, dict[int, Picture]()
    with open_feed(Source(clip), print) as feed:
        for last in feed:
            if last.frame in wanted:
                pictures[last.frame] = last.picture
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


def run(bench: Bench) -> Findings:
    rows = []
    for path in sorted(bench.data.glob("rigs/*/truth.json")):
        name, clip, truth = path.parent.name, path.with_name("video.mp4"), json.loads(path.read_text())
        if "crossings" not in truth:
            continue
        gallery, fps = taught(clip, truth, bench.scratch / f"counting-{name}.msgpack")
        row = [f"`{name}`, {fps:.3g} frames a second", ", ".join(label or UNKNOWN for label in truth["crossings"])]
        for factor in RATES.values():
            video = clip if factor == 1 else resampled(clip, factor * fps, bench.scratch / "counting.mp4")
            events = [event for seen in edge.watch(gallery, video, line=truth["line"]) for event in seen.events]
            crossed = [event.label for event in events if event.kind == "cross"]
            verdict = "exact" if crossed == truth["crossings"] else f"**floor missed**: {crossed}"
            row.append(f"{verdict}; {sum(event.kind == 'arrive' for event in events)} arrivals")
        rows.append(row)
    return Findings([table(["Clip", "Crossings, in order", *(f"At {rate} rate" for rate in RATES)], rows)])
