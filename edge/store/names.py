"""Entries' names, kept as one run of bytes so that a million of them open at once."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from edge.arrays import Array, Arrays, checked
from edge.errors import ImpossibleData


def join(pieces: Sequence[bytes], name: str) -> dict[str, Array]:
    """Two sections: the pieces end to end, and the offset of each with the total last."""
    offsets = np.fromiter(itertools.accumulate(map(len, pieces), initial=0), np.int64).astype(np.uint32)
    return {name: np.frombuffer(b"".join(pieces), np.uint8), f"{name}.offsets": offsets}


def _joined(sections: Arrays, name: str) -> tuple[Array, Array]:
    data = checked(sections, name, np.uint8, (None,))
    offsets = checked(sections, f"{name}.offsets", np.uint32, (None,))
    if not len(offsets) or offsets[0] or offsets[-1] != len(data) or (offsets[1:] < offsets[:-1]).any():
        raise ImpossibleData(f"the offsets of {name} do not rise from 0 to {len(data)}")
    return data, offsets


def split(sections: Arrays, name: str) -> list[bytes]:
    """The pieces that `join` was given."""
    data, offsets = _joined(sections, name)
    return [data[start:end].tobytes() for start, end in itertools.pairwise(offsets.tolist())]


class Names(Sequence[str]):
    """The names in a file's sections, decoded as they are asked for."""

    def __init__(self, sections: Arrays) -> None:
        data, offsets = _joined(sections, "names")
        self.sections = {"names": data, "names.offsets": offsets}
        self._data, self._starts, self._ends = data.data, offsets[:-1].data, offsets[1:].data

    @classmethod
    def of(cls, names: Iterable[str]) -> "Names":
        if isinstance(names, Names):
            return names
        return cls(join([name.encode("utf-8", "surrogateescape") for name in names], "names"))

    def __len__(self) -> int:
        return len(self._ends)

    def __getitem__(self, at: int | slice) -> Any:
        if isinstance(at, slice):
            return [self[position] for position in range(len(self))[at]]
        return str(self._data[self._starts[at] : self._ends[at]], "utf-8", "surrogateescape")

    def __iter__(self) -> Iterator[str]:
        pieces = map(self._data.tobytes().__getitem__, map(slice, self._starts, self._ends))
        return map(str, pieces, itertools.repeat("utf-8"), itertools.repeat("surrogateescape"))
