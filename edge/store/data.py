"""All that a gallery holds, as one frozen value."""

import dataclasses
import zlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

import numpy as np

from edge.arrays import Array, Arrays
from edge.engine.segment import CELL
from edge.imaging.frame import Crop, Size
from edge.methods import Method, Model
from edge.store.names import join
from edge.store.pictures import Pictures

if TYPE_CHECKING:  # a type variable can have a default from Python 3.13
    import typing_extensions

    M = typing_extensions.TypeVar("M", bound=Model, default=Method)
else:
    M = TypeVar("M")

MOST_LOOKS = 8


@dataclass(frozen=True, eq=False)
class Background:
    """pictures: the JPEGs of a fixed camera's empty scene. looks: the `cells_of` each."""

    pictures: tuple[bytes, ...]
    looks: Array

    @property
    def size(self) -> Size:
        """Of a scene's thumbnail."""
        return self.looks.shape[3] * CELL, self.looks.shape[2] * CELL

    @property
    def sections(self) -> Arrays:
        """As a file has it."""
        return {"background.looks": self.looks, **join(self.pictures, "background.pictures")}


def name_digest(name: str) -> int:
    """64 bits by which a name is recognised, without keeping its text."""
    text = name.encode("utf-8", "surrogateescape")
    return zlib.crc32(text) << 32 | zlib.crc32(text[::-1])


@dataclass(frozen=True, eq=False)
class GalleryData(Generic[M]):
    """columns: the method's entries, stacked in the order of names.
    cohort: the method's entries for the built-in pictures that stand for all that was not taught.
    pictures: the JPEG of each taught entry, by name. Those of a file are read as they are asked for.
    settings: plain values, by the name of whatever uses them. Every change and retraining keeps them.
    origins: for a relabelled entry, the name that it came with. removed: the `name_digest` of each removed entry.
    With those two, retraining from the same folders undoes neither change.
    job: its name in `edge.jobs.JOBS`.
    descriptions: features of the pictures, which spare a learner from decoding them again. A key's upper 32 bits are
    its picture's CRC-32.
    """

    method: M
    names: Sequence[str]
    columns: Arrays
    crop: Crop | None = None
    cohort: Arrays = field(default_factory=dict)
    pictures: Mapping[str, bytes] = field(default_factory=dict)
    background: Background | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    origins: Mapping[str, str] = field(default_factory=dict)
    removed: frozenset[int] = frozenset()
    job: str = "whole"
    descriptions: Mapping[int, bytes] = field(default_factory=dict)

    def extended(self, entries: Iterable[tuple[str, Arrays]]) -> Self:
        """With more named entries at the end. They are packed as they come, so memory grows with the codes."""
        names = list(self.names)
        packed = {name: bytearray(np.ascontiguousarray(column).data) for name, column in self.columns.items()}
        for name, entry in entries:
            names.append(name)
            for column, data in packed.items():
                data += entry[column].tobytes()
        columns = {
            name: np.frombuffer(packed[name], column.dtype).reshape(len(names), *column.shape[1:])
            for name, column in self.columns.items()
        }
        return dataclasses.replace(self, names=names, columns=columns)

    def with_pictures(self, pictures: Mapping[str, bytes]) -> Self:
        """With these pictures too, in place of any that their entries had."""
        return dataclasses.replace(self, pictures=Pictures.of(self.pictures) | pictures)

    def with_settings(self, **settings: Any) -> Self:
        """With these settings too. None deletes one."""
        merged = {**self.settings, **settings}
        return dataclasses.replace(self, settings={key: value for key, value in merged.items() if value is not None})

    def without(self, names: Collection[str]) -> Self:
        kept = np.array([name not in names for name in self.names], bool)
        gone = [*names, *(self.origins[name] for name in names if name in self.origins)]
        return dataclasses.replace(
            self,
            names=[name for name in self.names if name not in names],
            columns={name: column[kept] for name, column in self.columns.items()},
            pictures=Pictures.of(self.pictures).only(name for name in self.pictures if name not in names),
            origins={name: origin for name, origin in self.origins.items() if name not in names},
            removed=self.removed.union(map(name_digest, gone)),
        )

    def renamed(self, new_names: Mapping[str, str]) -> Self:
        """With other names for some entries. The caller sees that all names still differ."""
        origins = {old: old for old in new_names} | dict(self.origins)
        return dataclasses.replace(
            self,
            names=[new_names.get(name, name) for name in self.names],
            pictures=Pictures.of(self.pictures).under(new_names.get(name, name) for name in self.pictures),
            origins={new: origin for name, origin in origins.items() if (new := new_names.get(name, name)) != origin},
        )

    def without_pictures(self) -> Self:
        """For sharing: it answers the same, but keeps no JPEG, no teacher's path and no record of earlier names."""
        background = self.background and dataclasses.replace(self.background, pictures=())
        shared = self.with_settings(training=None)
        return dataclasses.replace(shared, pictures={}, background=background, origins={}, removed=frozenset())
