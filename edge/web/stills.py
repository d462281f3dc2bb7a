"""The pictures that a page works on over several requests: frozen frames and dropped photos."""

import hashlib
import threading
import time
from collections import deque
from typing import NamedTuple

from edge.imaging.images import Picture
from edge.watch.observation import Observation

MOST_STILLS = 4
MOST_BYTES = 8 << 20
"""Of the photos that are held besides the newest."""

_MOST_SHOWN = 4  # frames that were last sent to a viewer, any of which it may now freeze
_SECONDS = 600  # for which an unused one is kept


class Still(NamedTuple):
    """id: a digest of the bytes that the page holds, so it never means another picture, even after a restart.
    picture: the camera's own frame, if the server still had that. seen: what the loop made of that frame.
    """

    id: str
    picture: Picture
    seen: Observation | None = None


class Stills:
    """The last few that were used. A page sends one again if it has gone. Any thread may call these methods."""

    def __init__(self) -> None:
        self._kept: dict[str, tuple[Still, float]] = {}
        self._shown: deque[tuple[bytes, Observation]] = deque(maxlen=_MOST_SHOWN)
        self._lock = threading.Lock()

    def show(self, jpeg: bytes, seen: Observation) -> None:
        """Note that a viewer was sent this JPEG of a frame."""
        with self._lock:
            if not self._shown or self._shown[-1][0] is not jpeg:
                self._shown.append((jpeg, seen))

    def keep(self, content: bytes, picture: Picture | None = None, seen: Observation | None = None) -> Still:
        """content: a photo, or a JPEG that the page was sent. picture, seen: what that JPEG was made from."""
        key = hashlib.blake2b(content, digest_size=12).hexdigest()
        with self._lock:
            seen = seen or next((observation for jpeg, observation in self._shown if jpeg == content), None)
            if picture is None:
                picture = seen.picture if seen else content
            return self._used(self._kept[key][0] if key in self._kept else Still(key, picture, seen))

    def get(self, key: str) -> Still | None:
        with self._lock:
            return self._used(self._kept[key][0]) if key in self._kept else None

    def _used(self, still: Still) -> Still:
        now = time.monotonic()
        others = [(old, used) for old, used in self._kept.values() if old is not still and now - used < _SECONDS]
        del others[: 1 - MOST_STILLS]
        while sum(len(old.picture) for old, _ in others if isinstance(old.picture, bytes)) > MOST_BYTES:
            del others[0]
        self._kept = {old.id: (old, used) for old, used in [*others, (still, now)]}
        return still
