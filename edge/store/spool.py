"""Pictures on their way into a gallery. Teaching thousands at once would not fit in a small board's memory."""

import contextlib
import os
import tempfile
import weakref
import zlib
from typing import IO

from edge.errors import WriteError
from edge.store.container import Place
from edge.store.pictures import Stored

_IN_MEMORY = 4 << 20


def _discard(file: IO[bytes]) -> None:
    with contextlib.suppress(OSError):  # on a full disk, closing fails as the last write did
        file.close()


class Spool:
    """Past a few megabytes they wait in a nameless file beside the gallery, since /tmp may be memory too."""

    def __init__(self, path: str) -> None:
        self.path, self._end = path, 0
        self._places: dict[str, Place] = {}
        self._names: dict[int, list[str]] = {}  # by checksum
        folder = os.path.dirname(os.path.realpath(path))
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY, dir=folder)  # noqa: SIM115
        weakref.finalize(self, _discard, self._file)

    @property
    def pictures(self) -> dict[str, Stored]:
        return {name: Stored(self, place) for name, place in self._places.items()}

    def add(self, name: str, jpeg: bytes) -> Stored:
        try:
            self._file.seek(self._end)
            self._file.write(jpeg)
            self._file.flush()
        except OSError as error:
            raise WriteError(self.path, str(error.strerror)) from error
        self._places[name] = place = Place(self._end, len(jpeg), zlib.crc32(jpeg))
        self._names.setdefault(place.crc32, []).append(name)
        self._end += len(jpeg)
        return Stored(self, place)

    def read(self, place: Place, what: str = "") -> bytes:
        self._file.seek(place.offset)
        return self._file.read(place.length)

    def name_of(self, jpeg: bytes) -> str | None:
        """The name under which these very bytes were added, if any."""
        same = (name for name in self._names.get(zlib.crc32(jpeg), ()) if self.read(self._places[name]) == jpeg)
        return next(same, None)
