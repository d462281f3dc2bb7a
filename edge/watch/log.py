"""Reporting a trouble that may come back on every frame for months."""

import math
import time
from collections.abc import Callable

_AT_ONCE = 3
_QUIET_SECONDS = 600


class RateLimitedLog:
    """Passes on the first few notes, and then one every ten minutes, with the count."""

    def __init__(self, on_note: Callable[[str], None]) -> None:
        self._on_note, self._count, self._last = on_note, 0, -math.inf

    def __call__(self, note: str) -> None:
        self._count += 1
        if self._count <= _AT_ONCE or time.monotonic() - self._last >= _QUIET_SECONDS:
            self._last = time.monotonic()
            rest = f" That makes {self._count:,}; more are reported every ten minutes."
            self._on_note(note + rest * (self._count >= _AT_ONCE))
