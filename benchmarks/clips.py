"""The boxes of the objects in real fixed-camera clips, against OpenCV's MOG2 background subtractor."""

import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from benchmarks.bench import Bench
from benchmarks.findings import Findings, Goal
from edge import Frame, Gallery
from edge.arrays import Array, Bytes
from edge.objects.adaptive import AdaptiveBackground
from edge.objects.boxes import overlap
from edge.objects.empty_scene import Footage
from edge.results import Box
from export.evaluation.tables import table

Finder = Callable[[Bytes], list[Box]]
"""From each BGR frame in turn to its boxes."""


def mog2(learning_rate: float = 0.001) -> Finder:
    """As it is usually scripted: without its shadows, opened, closed, and the components of 0.05% of the frame."""
    cv2.setNumThreads(1)
    model, rates = cv2.createBackgroundSubtractorMOG2(), iter([1.0])

    def find(frame: Bytes) -> list[Box]:
        mask: Array = (model.apply(frame, learningRate=next(rates, learning_rate)) == 255).view(np.uint8)
        for step, side in (cv2.MORPH_OPEN, 3), (cv2.MORPH_CLOSE, 9):
            mask = cv2.morphologyEx(mask, step, np.ones((side, side), np.uint8))
        (height, width), found = mask.shape, cv2.connectedComponentsWithStats(mask)[2][1:].tolist()
        large = (part[:4] for part in found if part[4] >= mask.size * 0.0005)
        return [(x / width, y / height, (x + w) / width, (y + h) / height) for x, y, w, h in large]

    return find


def _ours(path: Path, empty: Frame, seconds: float) -> Finder:
    """seconds: between frames, or 0 for a background that does not adapt."""
    gallery, adaptive = Gallery.create(path), AdaptiveBackground()
    gallery.add(empty, background=True)

    def find(frame: Bytes) -> list[Box]:
        adaptive.advance(seconds)
        return [thing.box for thing in gallery.search(Frame.from_bgr(frame), adaptive=adaptive).objects]

    return find


def f1(found: Sequence[list[Box]], truth: Mapping[str, list[list[float]]], least_overlap: float = 0.4) -> float:
    """Boxes match one to one. A true box whose last number is 0 counts neither way."""
    matched = wrong = 0.0
    for frame, wanted in truth.items():
        unmatched = list(found[int(frame)])
        for left, top, right, bottom, needed in sorted(wanted, key=lambda box: -box[4]):
            overlaps = [overlap((left, top, right, bottom), box) for box in unmatched]
            if max(overlaps, default=0) >= (least_overlap if needed else 0.05):
                del unmatched[overlaps.index(max(overlaps))]
                matched += needed
            else:
                wrong += needed
        wrong += len(unmatched)
    return 2 * matched / (2 * matched + wrong)


def _scores(bench: Bench, clip: Path, truth: Mapping[str, Any]) -> dict[str, float]:
    video, frames, footage = cv2.VideoCapture(str(clip / "video.mp4")), list[Bytes](), Footage(None)
    while (frame := video.read()[1]) is not None:
        frames.append(frame)
        footage.add(Frame.from_bgr(frame))
    empty, seconds = Frame.from_bgr(frames[truth["empty"]]), 1 / video.get(cv2.CAP_PROP_FPS)
    paths = (bench.scratch / f"{clip.name}-{number}.msgpack" for number in range(3))
    finders = {
        "`watch`": _ours(next(paths), empty, seconds),
        "`watch`, empty scene worked out": _ours(next(paths), footage.picture(footage.empty_scene()), seconds),
        "`search`, which does not adapt": _ours(next(paths), empty, 0),
        "MOG2": mog2(),
    }
    return {name: f1(list(map(find, frames)), truth["boxes"]) for name, find in finders.items()}


def run(bench: Bench) -> Findings:
    truths = {path.parent: json.loads(path.read_text()) for path in sorted((bench.data / "rigs").glob("*/truth.json"))}
    boxed = [clip for clip, truth in truths.items() if "boxes" in truth and not (bench.quick and clip.name != "dice")]
    scores = [_scores(bench, clip, truths[clip]) for clip in boxed]
    by_system = {name: [clip[name] for clip in scores] for name in scores[0]}
    means = {name: f"{np.mean(each):.2f}" for name, each in by_system.items()}
    means["`watch`"] = Goal("", float(np.mean(by_system["`watch`"])), "{:.2f}", floor=0.92).cell
    rows = ([name, *(f"{score:.2f}" for score in each), means[name]] for name, each in by_system.items())
    return Findings([table(["F1 of boxes", *(clip.name for clip in boxed), "mean"], rows)])
