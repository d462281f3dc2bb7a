"""The job of a gallery whose objects version 1 cut out. A query is one object too, with no place and no outline."""

import dataclasses
import functools
import math
from dataclasses import dataclass

import numpy as np

from edge.arrays import Array, Arrays, Bytes
from edge.engine.segment import COLUMN, STORED
from edge.errors import GalleryError, ImpossibleData
from edge.imaging.frame import Crop, Frame
from edge.imaging.images import read_frame
from edge.methods import Method
from edge.objects.background import with_picture
from edge.recognition.encoder import Encoder
from edge.recognition.layout import Layout, layout_of
from edge.recognition.library import Library
from edge.recognition.objects import ROTATIONS, ObjectEncoder
from edge.recognition.recogniser import Question, placed
from edge.recognition.tables import TableRecogniser
from edge.results import Point, Result
from edge.store.container import Reader
from edge.store.data import Background, GalleryData
from edge.store.migration.version_1_cutter import MappedBackground, foreground, scene_map
from edge.teaching.scenes import encoded_against


@dataclass(frozen=True, eq=False)
class Version1Encoder(ObjectEncoder):
    background: MappedBackground
    job = "version 1 objects"
    pointing_is_futile = "as one object.", "To choose among several, build this gallery again."

    def is_empty(self, thumbnail: Bytes) -> bool:
        return foreground(thumbnail, self.background.maps).empty

    def encode(self, thumbnail: Bytes) -> Array:
        view = foreground(thumbnail, self.background.maps).cut_out(self.method.thumbnail_size((1, 1)))
        return self.code_of(view)

    def stored_views(self, thumbnail: Bytes, at: Point | None = None) -> list[Bytes]:
        found, size = foreground(thumbnail, self.background.maps), self.method.thumbnail_size((1, 1))
        return [found.cut_out(size, 2 * math.pi * step / ROTATIONS) for step in range(ROTATIONS)]

    def entry(self, thumbnail: Bytes, at: Point | None = None) -> Arrays:
        return {**self._stacked(self.stored_views(thumbnail)), COLUMN: np.zeros(STORED, np.int16)}

    def with_scene(self, jpeg: bytes, crop: Crop | None) -> Background:
        scene = self.thumbnail(read_frame(jpeg, self.side, crop).cropped(crop))
        if self.is_empty(scene):
            return self.background
        maps = np.concatenate([self.background.maps, scene_map(scene)[None]])
        return dataclasses.replace(with_picture(self.background, jpeg, scene), maps=maps)


class Version1Recogniser(TableRecogniser):
    """The C library searches the cut-out as a whole picture, among entries that are one rotation each."""

    encoder: Version1Encoder

    @functools.cached_property
    def _library(self) -> Library:
        names, codes = [name for name in self.names for _ in range(ROTATIONS)], self.encoder.codes(self.data.columns)
        turned = dataclasses.replace(self.data, job="whole", background=None, names=names, columns=codes)
        return Library(layout_of(turned, Encoder(self.method), self.method.index(codes), self.cohort))

    def search(self, frame: Frame, question: Question) -> Result:
        if question.left_out >= 0:
            others = Version1Recogniser(self.data.without([self.names[question.left_out]]))
            return others.search(frame, question._replace(left_out=-1))
        found = foreground(self.thumbnail(frame), self.encoder.background.maps)
        view = Frame(tuple(found.cut_out(self.method.thumbnail_size((1, 1)))))
        result = self._library.search(view, question._replace(k=question.k * ROTATIONS))
        nearest = {match.name: match for match in reversed(result.matches)}
        matches = [match for match in result.matches if nearest[match.name] is match][: question.k]
        return placed(result._replace(matches=matches), [], found.empty, None, view.size, None)

    def layout(self, compact: bool = False) -> Layout:
        raise GalleryError(
            "The gallery has objects that edge-vq 0.1 cut out, which no export can match.",
            "Give it and its photos to edge-export build first.",
        )


def encoder(method: Method, background: Background | None) -> Encoder:
    if not isinstance(background, MappedBackground):
        raise ImpossibleData("it finds objects, but has no empty scene")
    return Version1Encoder(method.serving("objects"), background)


def recogniser(data: GalleryData, file: Reader | None = None) -> TableRecogniser:
    """Once every entry keeps its picture, they are all cut out again, and the job becomes today's."""
    checked = Version1Recogniser(data, file)
    if len(data.pictures) < len(data.names):
        return checked
    scene = checked.encoder.background
    return TableRecogniser(encoded_against(data, Background(scene.pictures, scene.looks), "objects"), file)
