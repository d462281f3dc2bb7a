"""Pictures on their way into a gallery. Teaching thousands at once would not fit in a small board's memory."""

import contextlib
import os
import tempfile
import weakref
import zlib
from typing import IO, Any

from edge.errors import WriteError
from edge.store.container import Place
from edge.store.pictures import Pictures, Rows

_IN_MEMORY = 4 << 20


def _discard(file: IO[bytes]) -> None:
    with contextlib.suppress(OSError):  # on a full disk, closing fails as the last write did
        file.close()


class Spool:
    """Past a few megabytes they wait in a nameless file beside the gallery, since /tmp may be memory too.

    path: the gallery's, or "" if it has no file.
    """

    def __init__(self, path: str) -> None:
        self.path, self._end = path, 0
        self._places: dict[Any, Place] = {}
        self._names: dict[int, list[Any]] = {}  # by checksum
        folder = os.path.dirname(os.path.realpath(path)) if path else None
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY, dir=folder)  # noqa: SIM115
        weakref.finalize(self, _discard, self._file)

    @property
    def pictures(self) -> Pictures[Any]:
        """Those that have been added so far."""
        rows = Rows.of(self, list(self._places), list(self._places.values()))
        return Pictures(lambda: rows)

    def get(self, name: Any) -> bytes | None:
        return self.read(self._places[name]) if name in self._places else None

    def add(self, name: Any, jpeg: bytes) -> None:
        try:
            self._file.seek(self._end)
            self._file.write(jpeg)
            self._file.flush()
        except OSError as error:
            raise WriteError(self.path, str(error.strerror)) from error
        self._places[name] = place = Place(self._end, len(jpeg), zlib.crc32(jpeg))
        self._names.setdefault(place.crc32, []).append(name)
        self._end += len(jpeg)

    def read(self, place: Place, what: str = "") -> bytes:
        self._file.seek(place.offset)
        return self._file.read(place.length)

    def name_of(self, jpeg: bytes) -> str | None:
        """The name under which these very bytes were added, if any."""
        same = (name for name in self._names.get(zlib.crc32(jpeg), ()) if self.get(name) == jpeg)
        return next(same, None)
