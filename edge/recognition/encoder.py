"""From a frame to what a method stores of it. Each job that ranks entries has an `Encoder`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from edge.arrays import Array, Arrays, Bytes
from edge.errors import ImpossibleData
from edge.imaging.frame import Crop, Frame
from edge.jobs import recognition_of
from edge.methods import Index, Method
from edge.objects.background import extended, segment
from edge.results import Point
from edge.store.builtin import cohort_pictures
from edge.store.data import Background, GalleryData


@dataclass(frozen=True, eq=False)
class Encoder:
    """For whole pictures. A background then only tells when there is nothing there."""

    method: Method
    background: Background | None = None
    job = "whole"
    rotations = 1
    pointing_is_futile = "whole.", "To cut objects out, teach the empty scene with --background."
    """How a picture is taught although a point on it was given, and the remedy."""

    @property
    def side(self) -> int:
        """The pixels each way that a picture's cropped part should keep when it is decoded."""
        return max(self.background.size if self.background else self.method.thumbnail_size((1, 1)))

    def thumbnail(self, frame: Frame) -> Bytes:
        return frame.thumbnail(self.background.size if self.background else self.method.thumbnail_size(frame.size))

    def is_empty(self, thumbnail: Bytes) -> bool:
        """Whether it shows the empty scene."""
        return self.background is not None and segment(self.background, thumbnail).empty

    def with_scene(self, jpeg: bytes, crop: Crop | None) -> Background:
        """Its background with one more picture, or that same background if the picture counts as empty already."""
        assert self.background
        return extended(self.background, jpeg, crop)

    def encode(self, thumbnail: Bytes) -> Array:
        """A query's code."""
        return self.method.encode(thumbnail)

    def code_of(self, view: Bytes) -> Array:
        """The code of one of the `stored_views`, by its appearance alone."""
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
        return self._stacked(Frame(tuple(planes)).thumbnail(size) for planes in cohort_pictures(self.job))

    def no_entries(self) -> Arrays:
        """The columns, with no rows."""
        blank = self.entry(self.thumbnail(Frame((np.zeros((1, 1, 3), np.uint8),))))
        return {name: np.asarray(row)[None][:0] for name, row in blank.items()}

    def empty(self, crop: Crop | None = None) -> GalleryData:
        """A gallery with no entries."""
        columns, cohort = self.no_entries(), self.cohort()
        return GalleryData(self.method, [], columns, crop, cohort, background=self.background, job=self.job)


def encoder_of(method: Method, background: Background | None = None, job: str | None = None) -> Encoder:
    """job: by default the method's own if it has one, or else `objects` before an empty scene and `whole` without."""
    job = "keypoints" if method.name == "keypoints" else job or ("objects" if background else "whole")
    return recognition_of(job).encoder(method, background)
