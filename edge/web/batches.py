"""Photos that are sent one by one and then taught together: in one write, with one learning and one step of Undo."""

import threading
import time
from collections.abc import Iterator

from edge.errors import UsageError
from edge.imaging.folders import Photo
from edge.sources.selection import Views
from edge.store.spool import Spool

MOST_BATCHES = 4
_SECONDS = 600  # without an upload, after which a batch counts as abandoned


class Batch:
    """names: those that its photos are to have in the gallery. views: for leaving out frames that are alike."""

    def __init__(self, path: str) -> None:
        self.names: list[str] = []
        self.views, self.used, self._spool = Views(), time.monotonic(), Spool(path)

    def add(self, name: str, content: bytes) -> None:
        self._spool.add(str(len(self.names)), content)
        self.names.append(name)

    def __iter__(self) -> Iterator[Photo]:
        """Each is read as it is asked for."""
        for name, stored in zip(self.names, self._spool.pictures.values(), strict=True):
            yield Photo(name, self._spool.read(stored.place))


class Batches:
    """By the ids that pages have chosen for them. path: the gallery's, beside which large ones wait."""

    def __init__(self, path: str) -> None:
        self._path, self._open, self._lock = path, dict[str, Batch](), threading.Lock()

    def open(self, key: str, first: bool) -> Batch:
        """first: no photo has been taken for it yet. Otherwise it must still be there, or those would be lost."""
        with self._lock:
            now = time.monotonic()
            self._open = {other: batch for other, batch in self._open.items() if now - batch.used < _SECONDS}
            if first and key not in self._open:
                newest = sorted(self._open.items(), key=lambda item: item[1].used)[1 - MOST_BATCHES :]
                self._open = dict([*newest, (key, Batch(self._path))])
            if key not in self._open:
                raise UsageError("The server no longer has the photos that were sent. Add them again.")
            self._open[key].used = now
            return self._open[key]

    def take(self, key: str) -> Batch:
        batch = self.open(key, False)
        with self._lock:
            self._open.pop(key, None)
        return batch
