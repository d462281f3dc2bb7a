"""The best view of each track, to save or to show."""

import math
from collections.abc import Callable
from typing import NamedTuple

from edge.objects import boxes
from edge.results import Thing
from edge.tracking.tracker import EDGE
from edge.watch.observation import Observation

_LINGER_SECONDS = 2  # with no better view, after which a thing that stays is not waited for
_BETTER = 0.01  # of the view, so that a resting box's jitter is no improvement


class View(NamedTuple):
    """thing: where it lies in the observation's picture, with the verdict of its whole track."""

    thing: Thing
    observation: Observation


class BestViews:
    """An output that gives one view of each track, the most central one in which it is whole.

    It comes when the thing leaves, when it lingers in full view, or at `close`. Only one frame is held for each track.
    """

    def __init__(self, on_view: Callable[[View], None]) -> None:
        self._on_view = on_view
        self._best: dict[int | None, View | None] = {}

    def __call__(self, observation: Observation) -> None:
        for thing in observation.tracks:
            seen = View(thing, observation)
            best = self._best.get(thing.track, seen)
            if best is None:
                continue
            if _merit(seen) > _merit(best) + _BETTER:
                best = seen
            verdict = best.thing._replace(known=thing.known, label=thing.label, confidence=thing.confidence)
            self._best[thing.track] = View(verdict, best.observation)
            if _is_whole(best) and abs(observation.time - best.observation.time) >= _LINGER_SECONDS:
                self._give(thing.track)
        for event in observation.events:
            if event.kind == "leave":
                self._give(event.track)
        if self._best:
            self._best = {track: view for track, view in self._best.items() if track in observation.followed}

    def close(self) -> None:
        for track in self._best:
            self._give(track)

    def _give(self, track: int | None) -> None:
        if view := self._best.get(track):
            self._best[track] = None
            self._on_view(view)


def _is_whole(view: View) -> bool:
    seen = view.observation
    return not seen.result.objects or boxes.inset(view.thing.box, seen.crop or boxes.WHOLE) > EDGE


def _merit(view: View) -> float:
    if view.thing.anomaly is not None:  # an inspected part is shown at its worst
        return 1 + view.thing.anomaly
    return _is_whole(view) - math.dist(view.thing.centre, boxes.middle(view.observation.crop or boxes.WHOLE))
