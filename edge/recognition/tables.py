"""The job of naming a whole picture, and what every job that ranks a msgpack gallery's entries shares with it."""

import dataclasses
import functools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from edge.arrays import Array, Arrays, Bytes
from edge.errors import ImpossibleData
from edge.imaging.frame import Crop, Frame
from edge.jobs import recognition_of
from edge.methods import Index, Method
from edge.objects.background import extended, segment
from edge.recognition.findings import facts_of
from edge.recognition.layout import Layout, layout_of
from edge.recognition.library import Library
from edge.recognition.recogniser import Question, Ranker, StoredRecogniser
from edge.results import Point, Result
from edge.store.builtin import cohort_pictures
from edge.store.container import Reader
from edge.store.data import Background, GalleryData


@dataclass(frozen=True, eq=False)
class Encoder:
    """From a frame to what a method stores of it. Each job that ranks entries has one.

    This one is for whole pictures. A background then only tells when there is nothing there.
    """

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


class TableRecogniser(StoredRecogniser, Ranker):
    data: GalleryData

    def __init__(self, data: GalleryData, file: Reader | None = None) -> None:
        self.encoder = encoder = encoder_of(data.method, data.background, data.job)
        super().__init__(data if data.cohort else dataclasses.replace(data, cohort=encoder.cohort()), file)
        self.method, self.index = encoder.method, encoder.index(data.columns, data.names)
        self.cohort, self.side, self.copy_gap = self.method.index(self.data.cohort), encoder.side, self.method.copy_gap
        self.thumbnail, self.encode, self.nearest = encoder.thumbnail, encoder.encode, self.index.nearest
        if len(self.index) != len(self.names):
            raise ImpossibleData(f"it has {len(self.names):,} names for {len(self.index):,} entries")

    def layout(self, compact: bool = False) -> Layout:
        return layout_of(self.data, self.method, self.index, self.cohort, self.encoder.rotations, compact)

    @functools.cached_property
    def library(self) -> Library:
        return Library(self.layout())

    def search(self, frame: Frame, question: Question) -> Result:
        return self.library.search(frame, question)

    def answer(self, thumbnail: Bytes, question: Question) -> Result:
        return self.search(Frame(tuple(thumbnail)), question)  # a thumbnail shrinks to itself

    def self_distortion(self, code: Array) -> int:
        return self.method.self_distortion(self.encoder.appearance(code))

    def check_columns(self) -> None:
        if self.data.columns.keys() != self.encoder.no_entries().keys():
            raise ImpossibleData(f"it has the columns {', '.join(self.data.columns)}")

    def facts(self) -> dict[str, Any]:
        return self.method.facts(self.encoder.codes(self.data.columns)) | facts_of(self.data)


def encoder(method: Method, background: Background | None) -> Encoder:
    return Encoder(method.serving("whole"), background)


recogniser = TableRecogniser
