"""The pictures that a gallery keeps. They stay in its file, and each is read when it is asked for."""

import functools
import zlib
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple, Protocol

from edge.errors import GalleryError
from edge.store.container import Place, reading


class PictureFile(Protocol):
    """A gallery's `Reader`, or the `Spool` of a change."""

    path: str

    def read(self, place: Place, what: str) -> bytes: ...


class Stored(NamedTuple):
    """A JPEG that lies in a file."""

    file: PictureFile
    place: Place


Held = bytes | Stored


def checksum_of(held: Held) -> tuple[int, int]:
    """A picture's CRC-32 and length, by which it is recognised under any name without being read."""
    return (zlib.crc32(held), len(held)) if isinstance(held, bytes) else (held.place.crc32, held.place.length)


def fingerprint(held: Held) -> str:
    return "{:08x}{:x}".format(*checksum_of(held))


def key_of(picture: Held, setting: int) -> str:
    """16 hex digits that stand for a picture, and for the 32-bit checksum of how it was described."""
    crc32, length = checksum_of(picture)
    return (crc32 << 32 | length ^ setting).to_bytes(8).hex()


class Pictures(Mapping[str, bytes]):
    """JPEGs by their entries' names. Only looking one up reads it."""

    def __init__(self, load: Callable[[], Mapping[str, Held]] = dict) -> None:
        """load: called at the first use, so that a search need not decode every name."""
        self._load = load

    @classmethod
    def of(cls, pictures: Mapping[str, Held]) -> "Pictures":
        return pictures if isinstance(pictures, Pictures) else cls(lambda: pictures)

    @functools.cached_property
    def held(self) -> Mapping[str, Held]:
        """Each picture's bytes, or where they lie."""
        return self._load()

    def __len__(self) -> int:
        return len(self.held)

    def __iter__(self) -> Iterator[str]:
        return iter(self.held)

    def __contains__(self, name: object) -> bool:
        return name in self.held

    def __getitem__(self, name: str) -> bytes:
        held = self.held[name]
        if isinstance(held, bytes):
            return held
        with reading(held.file.path):
            try:
                return held.file.read(held.place, f"the picture of {name}")
            except GalleryError as error:
                remedy = "Searching still works. Remove that entry and teach it again, or copy the file again."
                raise GalleryError(error.cause, remedy) from None

    @functools.cached_property
    def _by_checksum(self) -> dict[int, list[str]]:
        names: dict[int, list[str]] = {}
        for name, held in self.held.items():
            names.setdefault(checksum_of(held)[0], []).append(name)
        return names

    def name_of(self, jpeg: bytes) -> str | None:
        """The entry that keeps these very bytes, if any."""
        return next((name for name in self._by_checksum.get(zlib.crc32(jpeg), ()) if self[name] == jpeg), None)
