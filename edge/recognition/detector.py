"""The job of finding things as the peaks of a learned heat map, with no empty scene."""

import functools
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any, get_args

import numpy as np

from edge.arrays import checked
from edge.engine.segment import Region, SceneState
from edge.engine.structs import Symbol, constant
from edge.errors import ImpossibleData, UsageError
from edge.imaging.frame import Frame
from edge.methods.detector import MOST_THINGS, Detector, side_for
from edge.recognition.layout import Layout
from edge.recognition.library import Answers, Library
from edge.recognition.recogniser import Question, StoredRecogniser
from edge.results import Result, Thing
from edge.store.container import Reader
from edge.store.data import GalleryData

if TYPE_CHECKING:
    from edge.imaging.marks import Mark

WHOLE = 65535
"""The column `marks` is (pictures, most marks, 5) uint16: the label's number, and x, y, width and height in so many
parts of the uncropped picture. Rows with no width fill the rest."""

_FIRMWARE_THINGS = 256
_SCENES = get_args(SceneState)
_WHOLE_SIDE = constant("EVQ_WHOLE_SIDE")
_NUMBERS = len(Region._fields) + 4  # for each object: its region and its verdict
_LABEL, _KNOWN, _CONFIDENCE = Region._fields.index("number"), _NUMBERS - 4, _NUMBERS - 3
_PLACE = [Region._fields.index(name) for name in ("left", "top", "right", "bottom", "x", "y")]


class DetectorAnswers(Answers):
    """Reads the numbers of c/detect/detect_job.c, a column at a time, as there may be thousands of objects."""

    def __init__(self, layout: Layout) -> None:
        super().__init__(layout)
        left, top, right, bottom = layout.crop or (0, 0, 1, 1)
        self._starts, self._steps = np.array([left, top] * 3), np.array([right - left, bottom - top] * 3) / _WHOLE_SIDE
        self._labels: Sequence[str] = layout.method.labels

    def result(self, numbers: Iterator[int]) -> Result:
        empty, scene, count, *_ = islice(numbers, 3 + 4)
        if not count:
            return Result(False, None, [], bool(empty), scene=_SCENES[scene])
        table = np.fromiter(numbers, np.int32, count * _NUMBERS).reshape(count, _NUMBERS)
        places, labels = (table[:, _PLACE] * self._steps + self._starts).round(4), self._labels
        areas = ((places[:, 2] - places[:, 0]) * (places[:, 3] - places[:, 1])).round(6)
        rows = zip(places.tolist(), areas.tolist(), table[:, [_KNOWN, _LABEL, _CONFIDENCE]].tolist(), strict=True)
        things = [
            Thing((x1, y1, x2, y2), (x, y), area, 0.0, known > 0, labels[label] if known else None, sure / 1000, [])
            for (x1, y1, x2, y2, x, y), area, (known, label, sure) in rows
        ]
        first = things[0]
        return Result(first.known, first.label, [], False, None, first.confidence, things, _SCENES[scene])


class Detection(StoredRecogniser):
    """Its entries are the marked pictures."""

    data: GalleryData[Detector]

    def __init__(self, data: GalleryData[Detector], file: Reader | None = None) -> None:
        super().__init__(data, file)
        self.side = side_for(data.method.finest)
        marks = checked(data.columns, "marks", np.uint16, (len(data.names), None, 5))
        self._marks = marks, marks[..., 3:].min(2) > 0
        if (marks[self._marks[1]][:, 0] >= len(data.method.labels)).any():
            raise ImpossibleData("a mark has a label that its detector lacks")

    def marks_by_picture(self) -> dict[str, list["Mark"]]:
        from edge.imaging.marks import Mark

        labels = self.data.method.labels
        return {
            name: [Mark(labels[label], *(value / WHOLE for value in place)) for label, *place in rows[used].tolist()]
            for name, rows, used in zip(self.names, *self._marks, strict=True)
        }

    @property
    def labels(self) -> dict[str, int]:
        """How many marks each has."""
        counts = Counter(self._marks[0][self._marks[1]][:, 0].tolist())
        return {label: counts[number] for number, label in enumerate(self.data.method.labels)}

    def names_by_label(self) -> dict[str | None, list[str]]:
        """A picture is under each label that it has a mark of, or else under None."""
        names: dict[str | None, list[str]] = {}
        for name, marks in self.marks_by_picture().items():
            for label in {mark.label for mark in marks} or [None]:
                names.setdefault(label, []).append(name)
        return names

    def layout(self, compact: bool = False) -> Layout:
        """Its names only carry the labels."""
        data, model = self.data, self.data.method
        fields = {
            "job": Symbol("evq_detector_job"),
            **model.fields(_FIRMWARE_THINGS if compact else MOST_THINGS),
            "row_bytes": (0,),
            "crop": data.crop or (0, 0, 1, 1),
            **self.acceptance.numbers()._asdict(),
        }
        names = [f"{label}/" for label in model.labels]
        return Layout(fields, model, names, data.crop, self.acceptance, None)

    @functools.cached_property
    def library(self) -> Library:
        return Library(layout := self.layout(), DetectorAnswers(layout))

    def search(self, frame: Frame, question: Question) -> Result:
        if question.crop not in (None, self.crop):
            raise UsageError("This gallery knows how large things are in its stored crop, so it cannot take another.")
        return self.library.search(frame, question)

    def facts(self) -> dict[str, Any]:
        return {"marks": sum(self.labels.values()), "scales": len(self.data.method.levels)}


recogniser = Detection
