"""The job of naming each object before an empty scene, by its nearest rotation and by its size and outline."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edge.arrays import Array, Arrays, Bytes, checked
from edge.engine.segment import COLUMN, MEASURES, ONE, STORED, outline, outline_distances
from edge.engine.topk import NO_LIMIT, Ranking, smallest
from edge.errors import ImpossibleData, UsageError
from edge.imaging.folders import label_of
from edge.methods import Index, Method
from edge.objects.background import segment, taught_from
from edge.objects.tolerances import measured, tolerances
from edge.recognition.tables import Encoder, TableRecogniser
from edge.results import Point
from edge.store.data import Background

ROTATIONS = 16
"""An object is stored at this many angles, so that a query needs only one."""

BASE = 128
"""An object's code is its method's, flattened, then its outline's high and low digits, which fit any integer type."""


def joined(appearance: Array, outline: Array) -> Array:
    return np.concatenate([appearance.ravel(), *np.divmod(outline, BASE)], dtype=appearance.dtype, casting="unsafe")


def parted(code: Array, shape: tuple[int, ...]) -> tuple[Array, Array]:
    """The inverse of `joined`. shape: that of the method's code."""
    if not isinstance(code, np.ndarray) or code.shape != (np.prod(shape) + 2 * MEASURES,):
        raise UsageError("This code does not come from this gallery's encode.")
    high, low = code[-2 * MEASURES :].astype(np.int16).reshape(2, MEASURES)
    return code[: -2 * MEASURES].reshape(shape), high * BASE + low


@dataclass(frozen=True, eq=False)
class ObjectIndex:
    """codes: the method's index of ROTATIONS codes an entry. outlines: their column. shape: of the method's code."""

    method: Method
    codes: Index
    outlines: Array
    names: Sequence[str]
    shape: tuple[int, ...]

    def __len__(self) -> int:
        return len(self.outlines)

    @functools.cached_property
    def tolerances(self) -> Array:
        labels = list(map(label_of, self.names)) or [None] * len(self)
        return tolerances(self.outlines, labels, self.method.copy_gap)

    def nearest(self, code: Array, k: int) -> Ranking:
        appearance, outline = parted(code, self.shape)
        every = self.codes.nearest(appearance, max(len(self.codes), 1))
        return self._with_outline(every, outline, self.method.self_distortion(appearance), k, NO_LIMIT)

    def neighbours(self, position: int, k: int, limit: int = NO_LIMIT) -> Ranking:
        """No appearance is discounted, so the scan need not go past limit."""
        near = self.codes.neighbours(position * ROTATIONS, len(self.codes), limit)
        return self._with_outline(near, self.outlines[position, :MEASURES].copy(), NO_LIMIT, k, limit)

    def _with_outline(self, ranking: Ranking, outline: Array, own: int, k: int, limit: int) -> Ranking:
        """ranking: of codes. own: the part of a distance that no discount touches."""
        table = np.full(len(self.codes), NO_LIMIT, np.uint32)
        table[ranking.positions] = ranking.distances
        distances = table.reshape(-1, ROTATIONS).min(1)
        return smallest(outline_distances(distances, outline, self.tolerances, own), k, limit)


@dataclass(frozen=True, eq=False)
class ObjectEncoder(Encoder):
    """For the objects that differ from the background. An entry has an outline, and a code for each rotation."""

    background: Background
    job = "objects"
    rotations = ROTATIONS

    def encode(self, thumbnail: Bytes) -> Array:
        found = segment(self.background, thumbnail)
        largest = found.regions[0] if found.regions else found.everything
        view = found.cut_out(largest, self.method.thumbnail_size((1, 1)))
        return joined(self.method.encode(view), outline(found.labels, largest))

    def code_of(self, view: Bytes) -> Array:
        return joined(self.method.encode(view), np.zeros(MEASURES, np.int16))

    @functools.cached_property
    def appearance_shape(self) -> tuple[int, ...]:
        return self.method.encode(np.zeros((3, *self.method.thumbnail_size((1, 1))[::-1]), np.uint8)).shape

    def appearance(self, code: Array) -> Array:
        return parted(code, self.appearance_shape)[0]

    def stored_views(self, thumbnail: Bytes, at: Point | None = None) -> list[Bytes]:
        return taught_from(self.background, thumbnail, at).thumbnails(self.method.thumbnail_size((1, 1)), ROTATIONS, at)

    def entry(self, thumbnail: Bytes, at: Point | None = None) -> Arrays:
        found = taught_from(self.background, thumbnail, at)
        views = found.thumbnails(self.method.thumbnail_size((1, 1)), ROTATIONS, at)
        return {**self._stacked(views), COLUMN: measured(found, found.taught(at))}

    def no_entries(self) -> Arrays:
        blank = self.method.entry(np.zeros((3, *self.method.thumbnail_size((1, 1))[::-1]), np.uint8))
        columns = {name: np.zeros((0, self.rotations, *row.shape), row.dtype) for name, row in blank.items()}
        return {**columns, COLUMN: np.zeros((0, STORED), np.int16)}

    def codes(self, columns: Arrays) -> Arrays:
        turned = {name: column for name, column in columns.items() if name != COLUMN}
        if any(column.shape[1:2] != (ROTATIONS,) for column in turned.values()):
            raise ImpossibleData(f"its entries do not have {ROTATIONS} turns each")
        return {name: column.reshape(len(column) * ROTATIONS, *column.shape[2:]) for name, column in turned.items()}

    def index(self, columns: Arrays, names: Sequence[str] = ()) -> ObjectIndex:
        codes = self.method.index(self.codes(columns))
        outlines = checked(columns, COLUMN, np.int16, (len(codes) // ROTATIONS, STORED))
        if outlines.size and not 0 <= outlines.min() <= outlines.max() <= 4 * ONE:
            raise ImpossibleData("its outlines have values that no object gives")
        return ObjectIndex(self.method, codes, outlines, names, self.appearance_shape)


def encoder(method: Method, background: Background | None) -> Encoder:
    if background is None:
        raise ImpossibleData("it finds objects, but has no empty scene")
    return ObjectEncoder(method.serving("objects"), background)


recogniser = TableRecogniser
