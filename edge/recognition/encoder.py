"""From a frame to what a method encodes and stores: the whole picture, or each object on a taught background."""

import functools
import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from edge.arrays import Array, Arrays, Bytes, checked
from edge.engine.segment import COLUMN, MEASURES, ONE, STORED, Region, SceneState, outline
from edge.errors import ImpossibleData, UsageError
from edge.imaging.frame import Crop, Frame
from edge.methods import Index, Method
from edge.methods.locator import Locator
from edge.objects import version_1
from edge.objects.adaptive import AdaptiveBackground
from edge.objects.background import Segmentation, segment
from edge.objects.tolerances import measured
from edge.recognition.object_index import ROTATIONS, ObjectIndex, joined, parted
from edge.results import Point
from edge.store.builtin import cohort_pictures
from edge.store.data import Background, GalleryData


class Detections(NamedTuple):
    """views: what the method encodes of a thumbnail: each object, largest first, or else one view of all of it.

    empty: it shows the empty scene. regions: where the objects are. scene: as in `Result`.
    outlines: of each view that was cut out.
    """

    views: Sequence[Bytes]
    empty: bool = False
    regions: Sequence[Region] = ()
    scene: SceneState | None = None
    outlines: Sequence[Array] = ()

    def codes(self, encode: Callable[[Bytes, Array | None], Array]) -> list[Array]:
        return [encode(view, outline) for view, outline in itertools.zip_longest(self.views, self.outlines)]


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

    def detect(self, thumbnail: Bytes, adaptive: AdaptiveBackground | None = None) -> Detections:
        empty = self.background is not None and _segmented(self.background, thumbnail, adaptive).empty
        return Detections([thumbnail], empty)

    def encode(self, view: Bytes, outline: Array | None = None) -> Array:
        """A query's code. An object with no outline is compared by appearance alone."""
        return self.method.encode(view)

    def appearance(self, code: Array) -> Array:
        """The method's own part of a query's code."""
        return code

    def stored_views(self, thumbnail: Bytes, at: Point | None = None) -> list[Bytes]:
        """What the method encodes for an entry. at: which object, as in `Segmentation.taught`."""
        return [thumbnail]

    def entry(self, thumbnail: Bytes, at: Point | None = None) -> Arrays:
        """What is stored of a thumbnail: a row of each column."""
        return self.method.entry(thumbnail)

    def objection(self, thumbnail: Bytes, entry: Arrays) -> str | None:
        """Why a picture's entry is not worth storing, if it is not."""
        return None

    def codes(self, columns: Arrays) -> Arrays:
        """The columns as the method sees them, with a row for each code."""
        return columns

    def index(self, columns: Arrays, names: Sequence[str] = ()) -> Index:
        """names: the entries', for an index that learns from their labels."""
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
    """For the objects that differ from the background. An entry has an outline, and a code for each rotation."""

    background: Background
    rotations = ROTATIONS

    def detect(self, thumbnail: Bytes, adaptive: AdaptiveBackground | None = None) -> Detections:
        found, size = _segmented(self.background, thumbnail, adaptive), self.method.thumbnail_size((1, 1))
        regions = found.regions or [found.everything]
        views = [found.cut_out(region, size) for region in regions]
        outlines = [outline(found.labels, region) for region in regions]
        return Detections(views, found.empty, found.regions, found.state, outlines)

    def encode(self, view: Bytes, outline: Array | None = None) -> Array:
        return joined(self.method.encode(view), np.zeros(MEASURES, np.int16) if outline is None else outline)

    @functools.cached_property
    def appearance_shape(self) -> tuple[int, ...]:
        return self.method.encode(np.zeros((3, *self.method.thumbnail_size((1, 1))[::-1]), np.uint8)).shape

    def appearance(self, code: Array) -> Array:
        return parted(code, self.appearance_shape)[0]

    def stored_views(self, thumbnail: Bytes, at: Point | None = None) -> list[Bytes]:
        return segment(self.background, thumbnail).thumbnails(self.method.thumbnail_size((1, 1)), ROTATIONS, at)

    def entry(self, thumbnail: Bytes, at: Point | None = None) -> Arrays:
        found = segment(self.background, thumbnail)
        views = found.thumbnails(self.method.thumbnail_size((1, 1)), ROTATIONS, at)
        return {**self._stacked(views), COLUMN: measured(found, found.taught(at))}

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


@dataclass(frozen=True, eq=False, kw_only=True)
class Version1Encoder(ObjectEncoder):
    """For entries that format version 1 cut out. A query is one object too, with no place and no outline."""

    maps: Bytes

    def detect(self, thumbnail: Bytes, adaptive: AdaptiveBackground | None = None) -> Detections:
        found = version_1.foreground(thumbnail, self.maps)
        return Detections([found.cut_out(self.method.thumbnail_size((1, 1)))], found.empty)

    def stored_views(self, thumbnail: Bytes, at: Point | None = None) -> list[Bytes]:
        found, size = version_1.foreground(thumbnail, self.maps), self.method.thumbnail_size((1, 1))
        return [found.cut_out(size, 2 * math.pi * step / ROTATIONS) for step in range(ROTATIONS)]

    def entry(self, thumbnail: Bytes, at: Point | None = None) -> Arrays:
        return {**self._stacked(self.stored_views(thumbnail)), COLUMN: np.zeros(STORED, np.int16)}


@dataclass(frozen=True, eq=False)
class LocatingEncoder(Encoder):
    """For a method that finds its things in the whole frame by itself."""

    method: Locator

    @property
    def side(self) -> int:
        return self.method.side

    def objection(self, thumbnail: Bytes, entry: Arrays) -> str | None:
        if self.method.finds_again(thumbnail, entry):
            return None
        return "it has too little texture of its own to be found again. The signature method can learn such things."

    def cohort(self) -> Arrays:
        return self.no_entries()


def encoder_of(method: Method, background: Background | None = None) -> Encoder:
    if isinstance(method, Locator):
        if background:
            raise UsageError(
                f"The {method.name} method finds things in any surroundings, so it takes no empty scene. "
                "Leave that out, or use another method."
            )
        return LocatingEncoder(method)
    if background and background.maps is not None:
        return Version1Encoder(method.cutting_out(True), background, maps=background.maps)
    if background and background.cuts_out:
        return ObjectEncoder(method.cutting_out(True), background)
    return Encoder(method.cutting_out(False), background)
