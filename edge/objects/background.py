"""A fixed camera's empty scene: telling "nothing there", and cutting an object out so that it fills the thumbnail."""

import dataclasses
import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from edge.arrays import Array, Arrays, Bytes, checked
from edge.errors import EdgeError, ImpossibleData
from edge.imaging.frame import Crop, Size
from edge.imaging.images import read_frame
from edge.kernels.foreground import CELL, LONGEST, UNIT_GAIN, cut_out, foreground, scene_map
from edge.kernels.topk import NO_LIMIT, Ranking
from edge.methods import Index, Method
from edge.store.names import join, split

ROTATIONS = 16
"""A cut-out object is stored at this many angles, so that a query needs only one."""

MOST_MAPS = 8
REACH = 20
"""The cut-out reaches this many sixteenths of the object's radius of gyration from its centre."""

_SCENE_SIDE = 256


@dataclass(frozen=True, eq=False)
class Segmentation:
    """What stands in a scene. An empty scene counts as one object that fills it."""

    scene: Bytes
    mask: Bytes
    exposure: int
    empty: bool

    def thumbnails(self, size: Size, turns: int = 1) -> list[Bytes]:
        """The object, centred and scaled, at angles that divide the circle evenly. The first is as it lies."""
        rows, columns = np.nonzero(self.mask)
        count, sum_x, sum_y = len(rows), int(columns.sum()), int(rows.sum())
        squares = count * int(columns @ columns + rows @ rows) - sum_x**2 - sum_y**2
        radius = math.isqrt(256 * squares // count**2)  # in sixteenths of a cell
        x, y = ((total * CELL << 16) // count + (3 << 15) for total in (sum_x, sum_y))
        across, down = (radius * REACH * CELL * 256 // side for side in size)  # half a step, in 2⁻¹⁶ pixels
        result = []
        for turn in range(turns):
            cos, sin = (round(256 * wave(2 * math.pi * turn / turns)) for wave in (math.cos, math.sin))
            half = across * cos // 256, across * sin // 256, -down * sin // 256, down * cos // 256
            first = (centre - (size[0] - 1) * half[i] - (size[1] - 1) * half[2 + i] for i, centre in enumerate((x, y)))
            result.append(cut_out(self.scene, self.mask, (*first, *(2 * step for step in half)), self.exposure, size))
        return result


@dataclass(frozen=True, eq=False)
class Background:
    """pictures: the JPEGs of the empty scene that were taught. maps: a `scene_map` of those that told something new.

    cuts_out: entries are cut-out objects at ROTATIONS angles. Otherwise they are whole pictures.
    """

    pictures: tuple[bytes, ...]
    maps: Bytes
    cuts_out: bool

    @classmethod
    def of(cls, pictures: Iterable[bytes], crop: Crop | None, size: Size | None = None) -> "Background":
        """size: the method's thumbnail size, if entries are whole pictures."""
        first, *others = pictures
        frame = read_frame(first, LONGEST, crop).cropped(crop)
        width, height = size or (16 * max(1, round(_SCENE_SIDE / 16 * side / max(frame.size))) for side in frame.size)
        background = cls((first,), scene_map(frame.thumbnail((width, height)))[None], size is None)
        for picture in others:
            background = background.extended(picture, crop)
        return background

    @classmethod
    def from_sections(cls, sections: Arrays, cuts_out: bool, method: Method) -> "Background":
        maps = checked(sections, "background.maps", np.uint8, (None, 3, 3, None, None))
        background = cls(tuple(split(sections, "background.pictures")), maps, cuts_out)
        size = background.size
        possible = all(0 < side <= LONGEST and side % 16 == 0 for side in size)
        if not (possible and 0 < len(maps) <= MOST_MAPS and background.pictures):
            raise ImpossibleData(f"its background has {len(background.pictures)} pictures and maps {maps.shape}")
        if not cuts_out and method.thumbnail_size(size) != size:
            raise ImpossibleData(f"its background is {size}, expected {method.thumbnail_size(size)}")
        return background

    @property
    def sections(self) -> Arrays:
        return {"background.maps": self.maps, **join(self.pictures, "background.pictures")}

    @property
    def size(self) -> Size:
        """Of a scene's thumbnail. For cutting out it keeps the camera's proportions, so that objects can be turned."""
        return self.maps.shape[4] * CELL, self.maps.shape[3] * CELL

    def extended(self, picture: bytes, crop: Crop | None) -> "Background":
        """With one more picture of the empty scene, unless that counts as empty already."""
        scene = read_frame(picture, LONGEST, crop).cropped(crop).thumbnail(self.size)
        if self.segment(scene).empty:
            return self
        if len(self.maps) == MOST_MAPS:
            raise EdgeError(
                f"The gallery has {MOST_MAPS} different empty scenes, which is the limit. "
                "Crop away what moves, or start again with edge-query remove --background."
            )
        maps = np.concatenate([self.maps, scene_map(scene)[None]])
        return dataclasses.replace(self, pictures=(*self.pictures, picture), maps=maps)

    def segment(self, scene: Bytes) -> Segmentation:
        scene = np.ascontiguousarray(scene, np.uint8).reshape(3, *self.size[::-1])
        mask, exposure = foreground(scene, self.maps)
        cells = np.count_nonzero(mask)
        if 4 * cells > 3 * mask.size:
            exposure = UNIT_GAIN  # too little background shows to measure it by
        return Segmentation(scene, mask if cells else np.ones_like(mask), exposure, not cells)


class RotatedIndex:
    """An index of entries that each have ROTATIONS codes, of which the nearest counts."""

    def __init__(self, method: Method, columns: Arrays) -> None:
        if any(column.shape[1:2] != (ROTATIONS,) for column in columns.values()):
            raise ImpossibleData(f"its entries do not have {ROTATIONS} turns each")
        self._codes: Index = method.index(flattened(columns))

    def __len__(self) -> int:
        return len(self._codes) // ROTATIONS

    def nearest(self, code: Array, k: int) -> Ranking:
        return _best_rotations(self._codes.nearest(code, k * ROTATIONS), k)

    def neighbours(self, position: int, k: int, limit: int = NO_LIMIT) -> Ranking:
        return _best_rotations(self._codes.neighbours(position * ROTATIONS, k * ROTATIONS, limit), k)

    def copies(self, position: int, gap: int) -> Array:
        return np.unique(self._codes.copies(position * ROTATIONS, gap) // ROTATIONS)


def flattened(columns: Arrays) -> Arrays:
    """(entries, ROTATIONS, ...) columns as (entries × ROTATIONS, ...)."""
    return {name: column.reshape(len(column) * ROTATIONS, *column.shape[2:]) for name, column in columns.items()}


def _best_rotations(ranking: Ranking, k: int) -> Ranking:
    entries = ranking.positions // ROTATIONS
    firsts = np.sort(np.unique(entries, return_index=True)[1])[:k]
    return Ranking(entries[firsts], ranking.distances[firsts])
