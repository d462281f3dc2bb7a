"""From a frame to what a method encodes and stores: the whole picture, or the object on a taught background."""

from dataclasses import dataclass

import numpy as np

from edge.arrays import Array, Arrays, Bytes
from edge.errors import ImpossibleData
from edge.imaging.frame import Crop, Frame
from edge.kernels.topk import NO_LIMIT, Ranking
from edge.methods import Index, Method
from edge.objects.background import segment
from edge.store.data import Background, GalleryData

ROTATIONS = 16
"""An object is stored at this many angles, so that a query needs only one."""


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

    def view(self, thumbnail: Bytes) -> tuple[Bytes, bool]:
        """What the method encodes of a thumbnail, and whether that shows the empty scene."""
        return thumbnail, self.background is not None and segment(self.background, thumbnail).empty

    def entry(self, thumbnail: Bytes) -> Arrays:
        """What is stored of a thumbnail: a row of each column."""
        return self.method.entry(thumbnail)

    def codes(self, columns: Arrays) -> Arrays:
        """The columns as the method sees them, with a row for each code."""
        return columns

    def index(self, columns: Arrays) -> Index:
        if self.background and (size := self.method.thumbnail_size(self.background.size)) != self.background.size:
            raise ImpossibleData(f"its background is {self.background.size}, expected {size}")
        return self.method.index(columns)

    def empty(self, crop: Crop | None = None) -> GalleryData:
        """A gallery with no entries."""
        blank = self.entry(self.thumbnail(Frame((np.zeros((1, 1, 3), np.uint8),))))
        columns = {name: np.asarray(row)[None][:0] for name, row in blank.items()}
        return GalleryData(self.method, [], columns, crop, self.method.impostor_gap, background=self.background)


@dataclass(frozen=True, eq=False)
class ObjectEncoder(Encoder):
    """For the object that differs from the background. An entry has a row of every column for each rotation."""

    background: Background
    rotations = ROTATIONS

    def view(self, thumbnail: Bytes) -> tuple[Bytes, bool]:
        found = segment(self.background, thumbnail)
        return found.thumbnails(self.method.thumbnail_size((1, 1)))[0], found.empty

    def entry(self, thumbnail: Bytes) -> Arrays:
        views = segment(self.background, thumbnail).thumbnails(self.method.thumbnail_size((1, 1)), ROTATIONS)
        entries = [self.method.entry(view) for view in views]
        return {name: np.stack([entry[name] for entry in entries]) for name in entries[0]}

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
