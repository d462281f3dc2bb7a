"""Turning an answer for every frame into one event for each arrival."""

import math
from collections import deque
from collections.abc import Mapping
from typing import NamedTuple

from edge.errors import UsageError
from edge.imaging.folders import label_of
from edge.recognition.recogniser import Recogniser
from edge.recognition.tables import TableRecogniser
from edge.results import Result

STEADY = 3
MATCHES = 10
"""How many of a frame's matches to look among for the nearest other class."""

# A frame's distance ratio is its gap over the gap to the nearest other class. It may be at most:
_CLEAR = 0.5  # for the usual arrival
_FAIR = 0.8  # for a slower one
_STAYING = 0.9  # for a thing to count as still there

_LEEWAY = 1.1  # times the threshold, up to which a thing that has arrived stays if it is clear
_ALIKE = 0.6  # of the threshold: a nearer class is a look-alike, and counts as this far
_SPACED = 0.75  # the bare belt counts as another class, at this share of the gap between unlabelled entries
_MOST_PARTS = 256  # a larger gallery is a collection or a walk, and would be slow to measure


class Setting(NamedTuple):
    """What a gallery tells of a scene with nothing in it.

    spacings: the gap from each unlabelled entry to its nearest other. Shots of parts on one belt lie close together,
    and the bare belt lies farther off. Labels have narrowed the threshold for that already.
    """

    has_empty_scene: bool
    spacings: Mapping[str, int]

    @classmethod
    def of(cls, recogniser: Recogniser) -> "Setting":
        if not isinstance(recogniser, TableRecogniser) or recogniser.has_background:
            return cls(recogniser.has_background, {})
        names = recogniser.names if 1 < len(recogniser.names) <= _MOST_PARTS else []
        unlabelled = ((name, position) for position, name in enumerate(names) if label_of(name) is None)
        return cls(False, {name: int(recogniser.index.neighbours(at, 2).distances[1]) for name, at in unlabelled})


class Arrivals:
    """A thing arrives once it is clear in `steady` of the last `steady` + 1 frames, and the one before it has left.

    It leaves once it is in none of the last `steady`. So one odd frame neither makes an event nor splits one.

    An empty belt or half a part may be known, but is then about as near to some other thing. A whole part stands
    out, if only fairly, and a fair answer must last nearly twice as long. Where the empty scene is taught,
    whatever is known is a part, and so at least fair.
    """

    def __init__(self, steady: int = STEADY) -> None:
        if not 1 <= steady <= 1000:
            raise UsageError(f"--steady is from 1 to 1,000 frames, not {steady}.")
        self._steady = steady
        self._clear: deque[str | None] = deque(maxlen=steady + 1)
        self._fair: deque[str | None] = deque(maxlen=2 * steady - 1)
        self._present: str | None = None
        self._missed = 0

    def see(self, result: Result, threshold: int, setting: Setting) -> str | None:
        """Take the next frame's result. Returns its label, or else its name, if that has just arrived."""
        thing, ratio = self._reading(result, threshold, setting)
        self._clear.append(thing if ratio <= _CLEAR else None)
        self._fair.append(thing if ratio <= _FAIR else None)
        self._missed = 0 if thing == self._present and ratio <= _STAYING else self._missed + 1
        if self._missed >= self._steady:
            self._present = None
        if thing is None or self._present is not None:
            return None
        clear = ratio <= _CLEAR and self._clear.count(thing) >= self._steady
        if clear or self._fair.count(thing) == self._fair.maxlen:
            self._present, self._missed = thing, 0
        return self._present

    def _reading(self, result: Result, threshold: int, setting: Setting) -> tuple[str | None, float]:
        """The thing in a frame, and its distance ratio."""
        if result.empty or result.gap is None:
            return None, 1
        thing, gap = result.matches[0].label or result.matches[0].name, max(result.gap, 0)
        if not (result.known or (thing == self._present and threshold < gap <= _LEEWAY * threshold)):
            return None, 1
        own, alike = result.matches[0].distance - result.gap, max(_ALIKE * threshold, 1)
        farthest_first = reversed(result.matches[:MATCHES])  # so each thing keeps its nearest
        gaps = {label or name: distance - own for name, label, distance in farthest_first}
        del gaps[thing]
        other = min([_SPACED * setting.spacings.get(thing, math.inf), *gaps.values()])
        # Look-alikes, such as unlabelled shots of one part, take turns to be first while nothing changes.
        if self._present in gaps and gaps[self._present] < min(alike, gap / _CLEAR):
            thing = self._present
        ratio = gap / max(other, alike)
        if not result.known and ratio > _CLEAR:
            return None, 1
        return thing, min(ratio, _FAIR) if setting.has_empty_scene else ratio
