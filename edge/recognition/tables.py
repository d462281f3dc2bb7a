"""The job of naming a whole picture, and what every job that ranks a msgpack gallery's entries shares with it."""

import dataclasses
import functools
from typing import Any

from edge.arrays import Array, Bytes
from edge.engine.topk import Ranking
from edge.errors import ImpossibleData
from edge.imaging.frame import Crop, Frame
from edge.methods import Method
from edge.recognition.encoder import Encoder, encoder_of
from edge.recognition.findings import facts_of
from edge.recognition.layout import Layout, layout_of
from edge.recognition.library import Library
from edge.recognition.recogniser import Question, Ranker, StoredRecogniser
from edge.results import Result
from edge.store.container import Reader
from edge.store.data import Background, GalleryData


class TableRecogniser(StoredRecogniser, Ranker):
    data: GalleryData

    def __init__(self, data: GalleryData, file: Reader | None = None) -> None:
        self.encoder = encoder = encoder_of(data.method, data.background, data.job)
        super().__init__(data if data.cohort else dataclasses.replace(data, cohort=encoder.cohort()), file)
        self.method, self.index = encoder.method, encoder.index(data.columns, data.names)
        self.cohort, self.side, self.copy_gap = self.method.index(self.data.cohort), encoder.side, self.method.copy_gap
        if len(self.index) != len(self.names):
            raise ImpossibleData(f"it has {len(self.names):,} names for {len(self.index):,} entries")

    @property
    def taught_crop(self) -> Crop | None:
        """The part of a photo that its entry is made from. A keypoints gallery's crop is for the camera alone."""
        return None if self.job == "keypoints" else self.crop

    def layout(self, compact: bool = False) -> Layout:
        return layout_of(self.data, self.encoder, self.index, self.cohort, compact)

    @functools.cached_property
    def library(self) -> Library:
        return Library(self.layout())

    def search(self, frame: Frame, question: Question) -> Result:
        return self.library.search(frame, question)

    def thumbnail(self, frame: Frame) -> Bytes:
        return self.encoder.thumbnail(frame)

    def answer(self, thumbnail: Bytes, question: Question) -> Result:
        return self.search(Frame(tuple(thumbnail)), question)  # a thumbnail shrinks to itself

    def encode(self, thumbnail: Bytes) -> Array:
        return self.encoder.encode(thumbnail)

    def self_distortion(self, code: Array) -> int:
        return self.method.self_distortion(self.encoder.appearance(code))

    def nearest(self, code: Array, k: int) -> Ranking:
        return self.index.nearest(code, k)

    def check_columns(self) -> None:
        if self.data.columns.keys() != self.encoder.no_entries().keys():
            raise ImpossibleData(f"it has the columns {', '.join(self.data.columns)}")

    def facts(self) -> dict[str, Any]:
        return self.method.facts(self.encoder.codes(self.data.columns)) | facts_of(self.data)


def encoder(method: Method, background: Background | None) -> Encoder:
    return Encoder(method.serving("whole"), background)


recogniser = TableRecogniser
