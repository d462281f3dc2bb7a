"""What the server holds for a page over several requests: frozen frames, dropped photos and batches of uploads."""

import hashlib
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from typing import Generic, NamedTuple, TypeVar

from edge.imaging.folders import Photo
from edge.imaging.images import Picture
from edge.sources.selection import Views
from edge.store.spool import Spool
from edge.watch.observation import Observation

T = TypeVar("T")

MOST_HELD = 4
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


class Holder(Generic[T]):
    """The last few things that were used, by key. Any thread may use it. size: the bytes that one takes."""

    def __init__(self, size: Callable[[T], int] = lambda thing: 0) -> None:
        self._size, self._lock, self._held = size, threading.Lock(), dict[str, tuple[T, float]]()

    def use(self, key: str, new: T | None = None, take: bool = False) -> T | None:
        """The one that is held, or else `new`. It is then the newest or, with take, is held no longer."""
        with self._lock:
            thing, now = self._held.pop(key, (new,))[0], time.monotonic()
            if thing is not None and not take:
                others = [item for item in self._held.items() if now - item[1][1] < _SECONDS][1 - MOST_HELD :]
                while sum(self._size(old) for _, (old, _) in others) > MOST_BYTES:
                    del others[0]
                self._held = dict([*others, (key, (thing, now))])
            return thing


class Stills(Holder[Still]):
    """A page sends one again if it has gone."""

    def __init__(self) -> None:
        super().__init__(lambda still: len(still.picture) if isinstance(still.picture, bytes) else 0)
        self._shown: deque[tuple[bytes, Observation]] = deque(maxlen=_MOST_SHOWN)

    def show(self, jpeg: bytes, seen: Observation) -> None:
        """Note that a viewer was sent this JPEG of a frame."""
        with self._lock:
            if not self._shown or self._shown[-1][0] is not jpeg:
                self._shown.append((jpeg, seen))

    def keep(self, content: bytes, picture: Picture | None = None) -> str:
        """Returns its id. content: a photo, or a JPEG that the page was sent. picture: what that was made from."""
        key = hashlib.blake2b(content, digest_size=12).hexdigest()
        with self._lock:
            seen = next((observation for jpeg, observation in self._shown if jpeg == content), None)
        if picture is None:
            picture = seen.picture if seen else content
        self.use(key, Still(key, picture, seen))
        return key


class Batch:
    """Photos that are sent one by one and then taught together: in one write, with one learning and one step of Undo.

    names: those that its photos are to have in the gallery. views: for leaving out frames that are alike.
    path: the gallery's, beside which large ones wait.
    """

    def __init__(self, path: str) -> None:
        self.names: list[str] = []
        self.views, self._spool = Views(), Spool(path)

    def add(self, name: str, content: bytes) -> None:
        self._spool.add(len(self.names), content)
        self.names.append(name)

    def __iter__(self) -> Iterator[Photo]:
        """Each is read as it is asked for."""
        return map(Photo, self.names, self._spool.pictures.values())
