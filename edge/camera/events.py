"""Turning an answer for every frame into one event for each arrival."""

from collections import deque

from edge.errors import UsageError

STEADY = 3


class Arrivals:
    """A thing arrives once it is in `steady` of the last `steady` + 1 frames, and the one before it has left.

    It leaves once it is in none of the last `steady`. So one odd frame neither makes an event nor splits one.
    """

    def __init__(self, steady: int = STEADY) -> None:
        if not 1 <= steady <= 1000:
            raise UsageError(f"--steady is from 1 to 1,000 frames, not {steady}.")
        self._steady = steady
        self._recent: deque[str | None] = deque(maxlen=steady + 1)
        self._present: str | None = None
        self._missed = 0

    def see(self, thing: str | None) -> str | None:
        """Take the next frame's thing, or None for an unknown or empty one. Returns it if it has just arrived."""
        self._recent.append(thing)
        self._missed = 0 if thing == self._present else self._missed + 1
        if self._missed >= self._steady:
            self._present = None
        if thing is None or self._present is not None or self._recent.count(thing) < self._steady:
            return None
        self._present, self._missed = thing, 0
        return thing
