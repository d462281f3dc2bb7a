"""The pictures that a gallery keeps. They stay in its file, and each is read when it is asked for.

Their places are one array, so that a change does almost no work for the pictures that it leaves alone.
"""

import functools
import itertools
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from edge.arrays import Array
from edge.errors import GalleryError
from edge.store.container import Place, reading

K = TypeVar("K")
N = TypeVar("N")


class PictureFile(Protocol):
    """A gallery's `Reader`, or the `Spool` of a change."""

    path: str

    def read(self, place: Place, what: str) -> bytes: ...


class _InMemory:
    path = ""

    def __init__(self, content: bytes) -> None:
        self._content = content

    def read(self, place: Place, what: str) -> bytes:
        return self._content


class Rows(NamedTuple):
    """For each picture, its key and its file. places: (pictures, 3) uint64, with the fields of a `Place`."""

    keys: Sequence[Any]
    files: Sequence[PictureFile]
    places: Array

    @classmethod
    def of(cls, file: PictureFile, keys: Sequence[Any], places: Sequence[Place] | Array) -> "Rows":
        return cls(keys, [file] * len(keys), np.array(places, np.uint64).reshape(-1, 3))


class Pictures(Mapping[K, bytes]):
    """JPEGs by their entries' names, or what was made of them by other keys. Only looking one up reads it."""

    def __init__(self, load: Callable[[], Rows]) -> None:
        """load: called at the first use, so that a search need not decode every name."""
        self._load = load

    @staticmethod
    def of(pictures: Mapping[N, bytes]) -> "Pictures[N]":
        def load() -> Rows:
            places = np.array([(0, len(one), zlib.crc32(one)) for one in pictures.values()], np.uint64)
            return Rows(list(pictures), list(map(_InMemory, pictures.values())), places.reshape(-1, 3))

        return pictures if isinstance(pictures, Pictures) else Pictures(load)

    @functools.cached_property
    def rows(self) -> Rows:
        return self._load()

    @functools.cached_property
    def _numbers(self) -> dict[K, int]:
        return dict(zip(self.rows.keys, itertools.count()))

    def __len__(self) -> int:
        return len(self.rows.keys)

    def __iter__(self) -> Iterator[K]:
        return iter(self.rows.keys)

    def __contains__(self, key: object) -> bool:
        return key in self._numbers

    def __getitem__(self, key: K) -> bytes:
        file, place = self.rows.files[row := self._numbers[key]], Place(*self.rows.places[row].tolist())
        with reading(file.path):
            try:
                return file.read(place, f"the picture of {key}")
            except GalleryError as error:
                remedy = "Searching still works. Remove that entry and teach it again, or copy the file again."
                raise GalleryError(error.cause, remedy) from None

    def sound(self, keys: Iterable[K]) -> Iterator[bytes]:
        """The picture of each key, quickly. It is empty if it is absent or cannot be read."""
        rows, (_, files, places) = self.rows_of(keys), self.rows
        found = map(Place._make, places[rows[rows >= 0]].tolist())
        for row in rows.tolist():
            try:
                yield files[row].read(next(found), "") if row >= 0 else b""
            except (GalleryError, OSError):
                yield b""

    def __or__(self, other: Mapping[K, bytes]) -> "Pictures[K]":
        """As for dictionaries, other's take the place of any with the same keys."""
        kept = self if set(other).isdisjoint(self) else self.only(key for key in self if key not in other)
        old, new = kept.rows, Pictures.of(other).rows
        rows = Rows([*old.keys, *new.keys], [*old.files, *new.files], np.concatenate([old.places, new.places]))
        return Pictures(lambda: rows)

    def rows_of(self, keys: Iterable[K]) -> Array:
        """The row of each key, or -1 if it has no picture."""
        return np.fromiter(map(self._numbers.get, keys, itertools.repeat(-1)), np.intp)

    def found(self, keys: Iterable[K]) -> tuple[Array, Array]:
        """The positions of those of these keys that have a picture, and those pictures' rows."""
        positions = np.flatnonzero((rows := self.rows_of(keys)) >= 0)
        return positions, rows[positions]

    def only(self, keys: Iterable[K]) -> "Pictures[K]":
        """The pictures of those of these keys that have one, in their order."""
        _, found = self.found(keys)
        (own, files, places), numbers = self.rows, found.tolist()
        rows = Rows([own[at] for at in numbers], [files[at] for at in numbers], places[found])
        return Pictures(lambda: rows)

    def under(self, keys: Iterable[N]) -> "Pictures[N]":
        """The same pictures, each with another key."""
        rows = self.rows._replace(keys=[key for key, _ in zip(keys, self, strict=True)])
        return Pictures(lambda: rows)

    def are_in(self, file: PictureFile | None) -> Array:
        """A bool for each."""
        return np.array([own is file for own in self.rows.files], bool)

    @property
    def checksums(self) -> Array:
        """Each one's CRC-32 and length as a uint64, by which it is recognised under any name without being read."""
        return self.rows.places[:, 2] << np.uint64(32) | self.rows.places[:, 1]

    def name_of(self, jpeg: bytes) -> K | None:
        """The entry that keeps these very bytes, if any."""
        same = np.flatnonzero(self.rows.places[:, 2] == zlib.crc32(jpeg)).tolist()
        return next((key for key in map(self.rows.keys.__getitem__, same) if self[key] == jpeg), None)
