"""Turning an answer for every frame into one event for each arrival."""

import itertools
from collections import deque
from collections.abc import Sequence

from edge.errors import UsageError

STEADY = 3

# As shares of the threshold: a change of distance that is more than noise, a plain match, and a poor one.
_SLOPE, _PLAIN, _POOR = 1 / 16, 1 / 4, 3 / 4
_WAKE = 10  # times `steady` frames, after which a thing that was leaving must be out of view


def _rising(distances: Sequence[int], threshold: int) -> bool:
    return distances[-1] - distances[0] > _SLOPE * threshold and all(a < b for a, b in itertools.pairwise(distances))


class Arrivals:
    """A thing arrives once it is in `steady` of the last `steady` + 1 frames, and the one before it has left.

    It leaves once it is in none of the last `steady`. So one odd frame neither makes an event nor splits one.

    A thing that is half in view often looks like another. So only a plain match arrives while its distance is
    still falling, or when it takes over from a nearer thing that was fading or, like itself, a poor match.
    """

    def __init__(self, steady: int = STEADY) -> None:
        if not 1 <= steady <= 1000:
            raise UsageError(f"--steady is from 1 to 1,000 frames, not {steady}.")
        self._steady = steady
        self._recent: deque[tuple[str | None, int]] = deque(maxlen=steady + 1)
        self._present: str | None = None
        self._trail: deque[int] = deque(maxlen=steady)  # the last distances of the last thing to arrive
        self._missed = self._blank = 0

    def see(self, thing: str | None, distance: int, threshold: int) -> str | None:
        """Take the next frame's thing, or None for an unknown or empty one. Returns it if it has just arrived."""
        self._recent.append((thing, distance))
        self._blank = self._blank + 1 if thing is None else 0
        if thing is not None and thing == self._present:
            self._missed = 0
            self._trail.append(distance)
            return None
        self._missed += 1
        if self._missed >= self._steady:
            self._present = None
        if self._blank >= self._steady or self._missed >= _WAKE * self._steady:
            self._trail.clear()
        if thing is None or self._present is not None:
            return None
        distances = [its_distance for each, its_distance in self._recent if each == thing][-self._steady :]
        if len(distances) < self._steady or self._is_glimpse(distances, threshold):
            return None
        self._present, self._missed = thing, 0
        self._trail.extend(distances)
        return thing

    def _is_glimpse(self, distances: list[int], threshold: int) -> bool:
        distance, trail = distances[-1], self._trail
        if distance <= _PLAIN * threshold:
            return False
        if trail and distance > trail[0]:
            both_poor = distance > _POOR * threshold and trail[-1] > threshold / 2
            if both_poor or _rising(trail, threshold):
                return True
        return _rising(distances[::-1], threshold)
