"""What each rule and constant of the tracker is worth, on the detections of real clips and of simulated scenes."""

import itertools
import json
import math
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np

import edge
from benchmarks import light
from benchmarks.bench import Bench
from benchmarks.counting import clips, taught
from benchmarks.findings import Findings, duration
from edge.objects.boxes import WHOLE, area, middle
from edge.results import Box, Thing
from edge.tracking import identity, motion, track, tracker
from edge.tracking.events import Clock, Event, Update
from edge.tracking.line import Crossing, Line
from export.evaluation.tables import table

Frames = list[tuple[float, Sequence[Thing] | None]]
"""Each one's time and detections, which are None if nothing could be seen."""

_MIDDLE = Line(0.5, 0, 0.5, 1)


class Scene(NamedTuple):
    """crossings: the true number in each direction, or of each label. things: how many should arrive, if known."""

    frames: Frames
    line: Line
    crossings: Counter[str | None]
    things: int | None
    by_label: bool = False


def events_of(frames: Frames, line: Line) -> list[Event]:
    clock, update = Clock(), Update([], [], [], [])
    following = tracker.Tracker(clock, itertools.count(1))
    for seconds, things in frames:
        clock.advance(seconds - frames[0][0] - clock.now)
        following.update(things, WHOLE, line, Update([], [], update.events, []))
    return update.events


def errors(scene: Scene) -> int:
    """Crossings too many or too few, and arrivals too many or too few."""
    events = events_of(scene.frames, scene.line)
    found = Counter(event.label if scene.by_label else event.direction for event in events if event.kind == "cross")
    arrivals = 0 if scene.things is None else abs(sum(event.kind == "arrive" for event in events) - scene.things)
    return ((found - scene.crossings) + (scene.crossings - found)).total() + arrivals


def disturbed(scene: Scene) -> list[Scene]:
    """As filmed; at half rate; with half of the frames skipped at random; and stalling for 0.5 s in every 2."""
    frames, random = scene.frames, np.random.default_rng(0)
    stalled = list(itertools.accumulate(frames, lambda last, new: new if new[0] % 2 < 1.5 else (new[0], last[1])))
    kinds = frames, frames[::2], [frame for frame in frames if random.random() < 0.5], stalled
    return [scene._replace(frames=each) for each in kinds]


def real_scenes(bench: Bench) -> Iterator[Scene]:
    for folder in clips(bench):
        truth = json.loads((folder / "truth.json").read_text())
        gallery, _ = taught(folder / "video.mp4", truth, bench.scratch / f"tracking-{folder.name}.msgpack")
        seen = edge.watch(gallery, folder / "video.mp4", k=1)
        frames: Frames = [(each.time, None if each.result.scene == "changed" else each.result.objects) for each in seen]
        things, by_label = {"cars": 4, "fruit": 4, "plugs": 5}.get(folder.name), isinstance(truth["crossings"], list)
        yield from disturbed(Scene(frames, Line.of(truth["line"]), Counter(truth["crossings"]), things, by_label))


def _thing(box: Box, label: str | None = None) -> list[Thing]:
    """As a list of one, cut by the picture's edge, or of none if it is out of view."""
    box = max(box[0], 0), max(box[1], 0), min(box[2], 1), min(box[3], 1)
    is_seen = box[2] - box[0] > 0.01 and box[3] - box[1] > 0.01
    return [Thing(box, middle(box), area(box), 0, bool(label), label, 0.9 if label else 0.05, [])] * is_seen


def _square(x: float, y: float, size: float, label: str | None = None) -> list[Thing]:
    return _thing((x - size / 2, y - size / 2, x + size / 2, y + size / 2), label)


def simulated_scenes(seed: int) -> Iterator[Scene]:
    random = np.random.default_rng(seed)

    def scene(at: Callable[[float], list[Thing]], seconds: float, fps: float, right: int, left: int = 0) -> Scene:
        frames: Frames = [(n / fps, at(n / fps)) for n in range(round(seconds * fps))]
        return Scene(frames, _MIDDLE, Counter({"right": right, "left": left}), right + left)

    def rain(now: float) -> list[Thing]:
        drops = random.uniform((0, 0, 0.01, 0.06), (0.9, 0.9, 0.03, 0.1), (5, 4)).tolist()
        streaks = [thing for x, y, width, height in drops for thing in _thing((x, y, x + width, y + height))]
        return streaks + _square(now / 5 - 1, 0.8, 0.1, "cone")

    starts = np.cumsum([0.3, 1.25, *random.uniform(0.28, 0.4, 10)]).tolist()

    def belt(travel: float) -> list[Thing]:
        return [thing for start in starts for thing in _square(travel - start, 0.5, 0.1)]

    def crowd(now: float) -> list[Thing]:
        places = ((0.3 * now + 0.4 - column / 20, (row + 0.5) / 25) for column in range(6) for row in range(25))
        return [thing for x, y in places for thing in _square(x + random.normal(0, 0.002), y, 0.04)]

    def meeting(now: float) -> list[Thing]:
        if abs((a := now / 8 + 0.25) - (b := 0.75 - now / 8)) < 0.1:
            return _thing((min(a, b) - 0.05, 0.45, max(a, b) + 0.05, 0.55))
        return _square(a, 0.5, 0.1) + _square(b, 0.5, 0.1)

    def breaking(now: float) -> list[Thing]:
        if 0.4 < (x := now / 2 - 0.2) < 0.6:
            return _thing((x - 0.1, 0.4, x + 0.02, 0.6)) + _thing((x + 0.04, 0.4, x + 0.1, 0.6))
        return _square(x, 0.5, 0.2, "nut")

    yield (wet := scene(rain, 15, 10, 1))
    yield wet._replace(frames=[(now + later, things) for now, things in wet.frames for later in (0, 0.05)])
    yield scene(lambda now: belt(3 * now), 3, 15, 12)  # a fifth of the picture a frame
    yield scene(lambda now: belt(now), 8, 4, 12)
    yield scene(lambda now: belt(0.3 * min(now, now // 4 * 4 + 3)), 25, 15, 12)  # the stream stalls
    yield scene(lambda now: belt(0.3 * (now // 4 * 3 + min(now % 4, 3))), 30, 15, 12)  # the belt stops
    yield scene(lambda now: _square(0.2 + max(now - 2, 0), 0.5 + random.normal(0, 1e-4), 0.06), 3, 30, 1)
    yield scene(lambda now: [] if 1.25 < now < 1.55 else _square(now / 2 - 0.2, 0.5, 0.2), 4, 30, 1)
    yield scene(lambda now: rain(now) if now > 3 else [], 15, 10, 1)  # a shower starts
    yield scene(crowd, 1.6, 25, 150)
    yield scene(meeting, 4, 30, 1, 1)
    yield scene(breaking, 4, 30, 1)


def _returning(owner: type, method: str, value: object) -> AbstractContextManager[Any]:
    return patch.object(owner, method, lambda *_: value)


CHANGES: dict[str, Callable[[], AbstractContextManager[Any]]] = {
    "Nothing": nullcontext,
    "No confirming score": lambda: patch.object(track, "CONFIRMING_SCORE", 0),
    "No estimate of clutter": lambda: _returning(tracker.Tracker, "_count_clutter", None),
    "New tracks start at rest": lambda: _returning(tracker.Tracker, "_velocity_near", (0, 0)),
    "Twice the first step": lambda: patch.object(motion, "FIRST_STEP", motion.FIRST_STEP * 2),
    "Areas are not compared": lambda: patch.object(motion, "AREA_WEIGHT", 0),
    "No swerves": lambda: patch.object(motion, "SWERVE", math.inf),
    "No limit on doubt": lambda: patch.object(tracker, "LONGEST_DOUBT", math.inf),
    "Repeated frames are new": lambda: _returning(tracker.Tracker, "_is_repeated", False),
    "No pauses": lambda: _returning(tracker.Tracker, "_pause", 0),
    "Pieces are things": lambda: _returning(track.Track, "covers", False),
    "Pieces come from nowhere": lambda: _returning(Crossing, "touches", False),
    "Nothing is hidden": lambda: _returning(tracker.Tracker, "_covering", set()),
    "Partial views vote in full": lambda: patch.object(tracker, "EDGE", -1),
    "Sure frames vote as others": lambda: patch.object(identity, "MOST_ODDS", 1),
    "Half the jitter": lambda: patch.object(motion, "JITTER", motion.JITTER / 2),
    "Twice the jitter": lambda: patch.object(motion, "JITTER", motion.JITTER * 2),
    "Half the agility": lambda: patch.object(motion, "AGILITY", motion.AGILITY / 2),
    "Twice the agility": lambda: patch.object(motion, "AGILITY", motion.AGILITY * 2),
    "No turning": lambda: patch.object(motion, "TURNING", 0),
    "Twice the turning": lambda: patch.object(motion, "TURNING", motion.TURNING * 2),
}


def _crowd(count: int) -> str:
    """The time for a frame of things that touch."""
    side = math.isqrt(count)
    places = [((column + 0.5) / side, (row + 0.5) / side) for column in range(side) for row in range(side)]
    frames: Frames = [
        (n / 30, [thing for x, y in places for thing in _square((x + n / 200) % 1, y, 1 / side, "egg")])
        for n in range(60)
    ]
    start = time.process_time()
    events_of(frames, _MIDDLE)
    return f"{duration((time.process_time() - start) / len(frames))} for {count}"


def run(bench: Bench) -> Findings:
    kinds = list(real_scenes(bench)), [scene for seed in range(bench.rounds(3)) for scene in simulated_scenes(seed)]
    rows = []
    for name, change in itertools.islice(CHANGES.items(), bench.rounds(len(CHANGES))):
        with change():
            rows.append([name, *(str(sum(map(errors, scenes))) for scenes in kinds)])
    real, simulated = (sum(scene.crossings.total() for scene in scenes) for scenes in kinds)
    heads = ["Changed", f"Errors, in {real} real crossings", f"In {simulated} simulated"]
    times = f"Tracking a frame takes {', '.join(map(_crowd, (4, 100, 400)))} things."
    return Findings([table(heads, rows), times, *light.findings(bench)])
