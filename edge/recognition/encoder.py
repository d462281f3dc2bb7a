"""From a frame to what a method encodes and stores: the whole picture, or each object on a taught background."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from edge.arrays import Array, Arrays, Bytes
from edge.errors import ImpossibleData
from edge.imaging.frame import Crop, Frame
from edge.kernels.foreground import Region, SceneState
from edge.kernels.topk import NO_LIMIT, Ranking
from edge.methods import Index, Method
from edge.objects.adaptive import AdaptiveBackground
from edge.objects.background import Segmentation, segment
from edge.results import Point
from edge.store.builtin import cohort_pictures
from edge.store.data import Background, GalleryData

ROTATIONS = 16
"""An object is stored at this many angles, so that a query needs only one."""


class Sighting(NamedTuple):
    """views: what the method encodes of a thumbnail: each object, largest first, or else one view of all of it.

    empty: it shows the empty scene. regions: where the objects are. scene: as in `Result`.
    """

    views: Sequence[Bytes]
    empty: bool = False
    regions: Sequence[Region] = ()
    scene: SceneState | None = None


def _segmented(background: Background, scene: Bytes, adaptive: AdaptiveBackground | None) -> Segmentation:
    return adaptive.segment(background, scene) if adaptive else segment(background, scene)


@dataclass(frozen=True, eq=False)
class Encoder:
    """For whole pictures. A background then only tells when there is nothing there."""

    method: Method
    background: Background | None = None
    rotations = 1

    @property
    def side(self) -> int:
        """The pixels each way that a picture's cropped part should keep when it is decoded."""
        return max(self.background.size if self.background else self.method.thumbnail_size((1, 1)))

    def thumbnail(self, frame: Frame) -> Bytes:
        return frame.thumbnail(self.background.size if self.background else self.method.thumbnail_size(frame.size))

    def sighting(self, thumbnail: Bytes, adaptive: AdaptiveBackground | None = None) -> Sighting:
        empty = self.background is not None and _segmented(self.background, thumbnail, adaptive).empty
        return Sighting([thumbnail], empty)

    def stored_views(self, thumbnail: Bytes, at: Point | None = None) -> list[Bytes]:
        """What the method encodes for an entry. at: which object, as in `Segmentation.taught`."""
        return [thumbnail]

    def entry(self, thumbnail: Bytes, at: Point | None = None) -> Arrays:
        """What is stored of a thumbnail: a row of each column."""
        return self.method.entry(thumbnail)

    def codes(self, columns: Arrays) -> Arrays:
        """The columns as the method sees them, with a row for each code."""
        return columns

    def index(self, columns: Arrays) -> Index:
        if self.background and (size := self.method.thumbnail_size(self.background.size)) != self.background.size:
            raise ImpossibleData(f"its background is {self.background.size}, expected {size}")
        return self.method.index(columns)

    def _stacked(self, views: Iterable[Bytes]) -> Arrays:
        entries = [self.method.entry(view) for view in views]
        return {name: np.stack([entry[name] for entry in entries]) for name in entries[0]}

    def cohort(self) -> Arrays:
        """The method's own columns for the built-in scenes or, where objects are cut out, the built-in shapes."""
        size = self.method.thumbnail_size((1, 1))
        return self._stacked(Frame(tuple(planes)).thumbnail(size) for planes in cohort_pictures(self.rotations > 1))

    def no_entries(self) -> Arrays:
        """The columns, with no rows."""
        blank = self.entry(self.thumbnail(Frame((np.zeros((1, 1, 3), np.uint8),))))
        return {name: np.asarray(row)[None][:0] for name, row in blank.items()}

    def empty(self, crop: Crop | None = None) -> GalleryData:
        """A gallery with no entries."""
        return GalleryData(self.method, [], self.no_entries(), crop, self.cohort(), background=self.background)


@dataclass(frozen=True, eq=False)
class ObjectEncoder(Encoder):
    """For the objects that differ from the background. An entry has a row of every column for each rotation."""

    background: Background
    rotations = ROTATIONS

    def sighting(self, thumbnail: Bytes, adaptive: AdaptiveBackground | None = None) -> Sighting:
        found, size = _segmented(self.background, thumbnail, adaptive), self.method.thumbnail_size((1, 1))
        views = [found.cut_out(region, size) for region in found.regions or [found.everything]]
        return Sighting(views, found.empty, found.regions, found.state)

    def stored_views(self, thumbnail: Bytes, at: Point | None = None) -> list[Bytes]:
        return segment(self.background, thumbnail).thumbnails(self.method.thumbnail_size((1, 1)), ROTATIONS, at)

    def entry(self, thumbnail: Bytes, at: Point | None = None) -> Arrays:
        return self._stacked(self.stored_views(thumbnail, at))

    def codes(self, columns: Arrays) -> Arrays:
        return {name: column.reshape(len(column) * ROTATIONS, *column.shape[2:]) for name, column in columns.items()}

    def index(self, columns: Arrays) -> Index:
        if any(column.shape[1:2] != (ROTATIONS,) for column in columns.values()):
            raise ImpossibleData(f"its entries do not have {ROTATIONS} turns each")
        return _RotatedIndex(self.method.index(self.codes(columns)))


def encoder_of(method: Method, background: Background | None = None) -> Encoder:
    if background and background.cuts_out:
        return ObjectEncoder(method.cutting_out(True), background)
    return Encoder(method.cutting_out(False), background)


@dataclass(frozen=True, eq=False)
class _RotatedIndex:
    """An index of entries that each have ROTATIONS codes, of which the nearest counts."""

    codes: Index

    def __len__(self) -> int:
        return len(self.codes) // ROTATIONS

    def nearest(self, code: Array, k: int) -> Ranking:
        return _best_rotations(self.codes.nearest(code, k * ROTATIONS), k)

    def neighbours(self, position: int, k: int, limit: int = NO_LIMIT) -> Ranking:
        return _best_rotations(self.codes.neighbours(position * ROTATIONS, k * ROTATIONS, limit), k)

    def copies(self, position: int, gap: int) -> Array:
        return np.unique(self.codes.copies(position * ROTATIONS, gap) // ROTATIONS)


def _best_rotations(ranking: Ranking, k: int) -> Ranking:
    entries = ranking.positions // ROTATIONS
    firsts = np.sort(np.unique(entries, return_index=True)[1])[:k]
    return Ranking(entries[firsts], ranking.distances[firsts])
