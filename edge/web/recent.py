"""The things that were lately unknown or barely known, kept for a person to name."""

import itertools
import secrets
import threading
import time
from typing import Any, NamedTuple

from edge.imaging.folders import OTHER
from edge.imaging.frame import Frame
from edge.imaging.images import read_frame
from edge.imaging.kept import KEPT_SIDE
from edge.objects import boxes
from edge.recognition.confidence import MIN_CONFIDENCE
from edge.recognition.recogniser import Ranker
from edge.results import Result, Thing
from edge.sources.selection import Views
from edge.watch.observation import Observation
from edge.watch.views import BestViews, View
from edge.web.jobs import job_named
from edge.web.library import Library
from edge.web.pictures import NEAREST, thing_json, tile, verdict_json

MOST_RECENT = 20

SURE = 1 / 3
"""An answer is unsure until its confidence has come this far from the least confidence to certainty."""

_WHOLE_EVERY = 1.0  # seconds between looks at a whole picture, which is one track however much it changes


class Unsure(NamedTuple):
    """frame: the part in the crop, shrunk and not encoded. thing: None for a whole picture.
    revision: of the library that gave the answer.
    """

    time: float
    frame: Frame
    thing: Thing | None
    answer: Thing | Result
    revision: int

    def tile(self) -> bytes:
        box, part = self.thing and self.thing.box, self.frame.part
        return tile(self.frame, part.inner(box[:2]) + part.inner(box[2:]) if box and part else box)


class Recent:
    """An output that keeps the best view of each such thing, while it is among the newest few.

    revision: it changes whenever they do.
    """

    def __init__(self, library: Library) -> None:
        self._library, self._lock = library, threading.Lock()
        self._numbers = itertools.count(secrets.randbits(48))  # so that no id from before a restart is used again
        self._kept: dict[int, Unsure] = {}
        self._best, self._distinct, self._last, self._due = BestViews(self._take), Views(), Views(1), 0.0
        self.revision = 0

    def __call__(self, observation: Observation) -> None:
        """A job that ranks entries is reviewed, and so is any other that says which of its answers to keep."""
        result, recogniser = observation.result, self._library.gallery.recogniser
        if not (isinstance(recogniser, Ranker) or job_named(self._library.job).reviews):
            return
        if recogniser.has_places and (result.scene or result.objects or observation.followed):
            if result.objects or not observation.tracks:
                self._best(observation)
        elif time.monotonic() >= self._due and len(recogniser.names):
            self._due = time.monotonic() + _WHOLE_EVERY
            if self._is_unsure(result) and not result.empty and self._is_new(observation, recogniser.has_places):
                self._keep(observation, None)

    def _is_new(self, seen: Observation, must_rest: bool) -> bool:
        """must_rest: the view must be as it was at the last look, since a thing cannot be cut out of a blurred one."""
        if must_rest and self._last.keep_if_new(seen.picture, seen.crop):
            return False
        return self._distinct.keep_if_new(seen.picture, seen.crop)

    def _is_unsure(self, answer: Thing | Result) -> bool:
        if reviews := job_named(self._library.job).reviews:
            return reviews(answer)
        if answer.matches and answer.matches[0].label == OTHER:  # a person has said that it stays unknown
            return False
        least = self._library.acceptance.min_confidence
        least = MIN_CONFIDENCE if least is None else least
        return not answer.known or answer.confidence < least + SURE * (1 - least)

    def _take(self, view: View) -> None:
        if self._is_unsure(view.thing):
            self._keep(view.observation, view.thing)

    def _keep(self, seen: Observation, thing: Thing | None) -> None:
        side = max(KEPT_SIDE, self._library.gallery.recogniser.side)
        part = read_frame(seen.picture, side, seen.crop).cropped(seen.crop)
        planes = part.thumbnail(part.size_within(side))
        frame = Frame(tuple(planes), part=seen.crop, at=thing and seen.point_on(thing))
        # A track's verdict may be from before the last change, so it has no revision until it is checked.
        unsure = Unsure(seen.time, frame, thing, thing or seen.result, -1)
        with self._lock:
            self._kept = dict([*self._kept.items(), (next(self._numbers), unsure)][-MOST_RECENT:])
            self.revision += 1

    def get(self, number: int | None) -> Unsure | None:
        """None if it has gone, or was kept with another crop."""
        unsure = None if number is None else self._kept.get(number)
        return unsure if unsure and unsure.frame.part == self._library.crop else None

    def dismiss(self, number: int | None = None) -> None:
        """Forget one, or all."""
        with self._lock:
            self._kept = {key: unsure for key, unsure in self._kept.items() if number not in (None, key)}
            self.revision += 1

    def _answer(self, unsure: Unsure) -> Thing | Result | None:
        """What the gallery says of it now. None if the thing is no longer found."""
        result = self._library.search(unsure.frame, NEAREST)
        if unsure.thing is None:
            return None if result.scene or result.empty else result
        return next((thing for thing in result.objects if boxes.holds(thing.box, unsure.thing.centre)), None)

    def listing(self) -> list[dict[str, Any]]:
        """Those that the gallery is still unsure of, newest first. Naming one takes its like off the list."""
        revision, crop, listed = self._library.revision, self._library.crop, []
        for number in reversed(list(self._kept)):
            if (unsure := self.get(number)) is None:
                continue
            if unsure.revision != revision:
                if (answer := self._answer(unsure)) is None:
                    continue
                unsure = unsure._replace(answer=answer, revision=revision)
                with self._lock:
                    if number in self._kept:
                        self._kept[number] = unsure
            if self._is_unsure(unsure.answer):
                age = round(max(time.time() - unsure.time, 0))
                answer, gallery = unsure.answer, self._library.gallery
                said = thing_json(answer, gallery, crop) if isinstance(answer, Thing) else verdict_json(answer, gallery)
                listed.append({"id": number, "seconds_ago": age, **said})
        return listed
