"""All that a gallery holds, as one frozen value."""

import dataclasses
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from edge.arrays import Arrays, Bytes
from edge.imaging.frame import Crop, Size
from edge.kernels.foreground import CELL
from edge.methods import Method

MOST_MAPS = 8


@dataclass(frozen=True, eq=False)
class Background:
    """pictures: the JPEGs of a fixed camera's empty scene. maps: the `scene_map` of each.

    cuts_out: entries are segmented objects, at several rotations. Otherwise they are whole pictures.
    """

    pictures: tuple[bytes, ...]
    maps: Bytes
    cuts_out: bool

    @property
    def size(self) -> Size:
        """Of a scene's thumbnail."""
        return self.maps.shape[4] * CELL, self.maps.shape[3] * CELL


@dataclass(frozen=True, eq=False)
class GalleryData:
    """columns: the method's entries, stacked in the order of names.
    threshold: the greatest gap at which a query is known. threshold_fixed: the user set it, so it is not fitted.
    pictures: the JPEG of each taught entry, by name.
    """

    method: Method
    names: Sequence[str]
    columns: Arrays
    crop: Crop | None = None
    threshold: int = 0
    threshold_fixed: bool = False
    pictures: Mapping[str, bytes] = field(default_factory=dict)
    background: Background | None = None

    def extended(self, entries: Iterable[tuple[str, Arrays]]) -> "GalleryData":
        """With more named entries at the end. They are packed as they come, so memory grows with the codes."""
        names = list(self.names)
        packed = {name: bytearray(column.tobytes()) for name, column in self.columns.items()}
        for name, entry in entries:
            names.append(name)
            for column, data in packed.items():
                data += entry[column].tobytes()
        columns = {
            name: np.frombuffer(packed[name], column.dtype).reshape(len(names), *column.shape[1:])
            for name, column in self.columns.items()
        }
        return dataclasses.replace(self, names=names, columns=columns)

    def without(self, names: Collection[str]) -> "GalleryData":
        kept = np.array([name not in names for name in self.names], bool)
        return dataclasses.replace(
            self,
            names=[name for name in self.names if name not in names],
            columns={name: column[kept] for name, column in self.columns.items()},
            pictures={name: jpeg for name, jpeg in self.pictures.items() if name not in names},
        )
