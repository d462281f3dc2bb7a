"""The job of inspection: whether the whole picture, or each object before an empty scene, is like the good parts."""

import functools
import struct
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

from edge.engine import inspection
from edge.engine.structs import Symbol, constant
from edge.errors import ImpossibleData, UsageError
from edge.imaging.frame import Frame
from edge.methods.inspection import DEFECT, GOOD, Inspector
from edge.recognition.confidence import STORED
from edge.recognition.layout import Layout, scene_fields
from edge.recognition.library import Answers, Library
from edge.recognition.recogniser import Question, StoredRecogniser
from edge.results import Box, Heat, Result
from edge.store.container import Reader
from edge.store.data import GalleryData

LEAST_STRICTNESS, MOST_STRICTNESS = 0.5, 2.0
"""The setting `strictness` multiplies every anomaly, and is 1 by default."""

_WHOLE_SIDE, _MOST_SIDE = 3 * inspection.SIDE, 1536
_WHOLE_NUMBER, _MOST_DEFECTS = constant("EVQ_WHOLE_SIDE"), constant("EVQ_MOST_DEFECTS")
_HEAT_NUMBERS = constant("EVQ_HEAT_SIDE") ** 2 // 4
_HEAT = struct.Struct(f"{_HEAT_NUMBERS}i")


def is_strictness(value: Any) -> bool:
    return type(value) in (int, float) and LEAST_STRICTNESS <= value <= MOST_STRICTNESS


def _strictness(settings: Mapping[str, Any]) -> float:
    if not is_strictness(strictness := settings.get("strictness", 1.0)):
        raise ImpossibleData(f"its strictness is {strictness!r:.30}")
    return float(strictness)


class InspectionAnswers(Answers):
    def verdict(self, numbers: Iterator[int]) -> Result:
        """An evq_inspection of c/include/edge_vq.h follows each."""
        known, confidence, _, _, anomaly, count, *edges = islice(numbers, 4 + 2 + 4 + 4 * _MOST_DEFECTS)
        cells = _HEAT.pack(*islice(numbers, _HEAT_NUMBERS))
        verdict = Result(bool(known), None, [], False, None, confidence / 1000)
        if not known:
            return verdict
        left, top, right, bottom = self._crop or (0, 0, 1, 1)
        across, down = (right - left) / _WHOLE_NUMBER, (bottom - top) / _WHOLE_NUMBER

        def box(at: int) -> Box:
            x1, y1, x2, y2 = edges[at : at + 4]
            return (
                round(left + x1 * across, 4),
                round(top + y1 * down, 4),
                round(left + x2 * across, 4),
                round(top + y2 * down, 4),
            )

        return verdict._replace(
            label=DEFECT if anomaly > 1000 else GOOD,
            anomaly=anomaly / 1000,
            defects=[box(4 + 4 * defect) for defect in range(count)],
            heat=Heat(box(0), cells),
        )


class Inspection(StoredRecogniser):
    data: GalleryData[Inspector]

    def __init__(self, data: GalleryData[Any], file: Reader | None = None) -> None:
        if not isinstance(data.method, Inspector):
            raise ImpossibleData(f"it inspects, but has the {data.method.name} method")
        super().__init__(data, file)
        self.strictness = _strictness(data.settings)
        # A photo is decoded large enough that a part is averaged down to its picture, as from a camera's frame.
        self.side = _MOST_SIDE if data.background else _WHOLE_SIDE

    @property
    def labels(self) -> dict[str, int]:
        return {GOOD: 0, DEFECT: 0} | super().labels

    @property
    def has_places(self) -> bool:
        return self.has_background

    @property
    def limit(self) -> int:
        """The greatest distortion that is good at the stored strictness."""
        learned = self.data.method.learned
        limit = round(learned.limit / self.strictness) if learned else 0
        return min(max(limit, inspection.LEAST_LIMIT), inspection.MOST_LIMIT)

    def layout(self, compact: bool = False) -> Layout:
        data, model, learned = self.data, self.data.method, self.data.method.learned
        reach, turns = (learned.template.reach, learned.template.turns) if learned else (0, 0)
        fields = {
            "job": Symbol("evq_belt_inspection_job" if data.background else "evq_inspection_job"),
            "tables": (learned.template.reliefs, learned.template.filters, *learned.normal) if learned else (None,),
            "parameters": (self.limit, reach, model.aspect, model.window),
            "rotations": turns,
            "row_bytes": (0,),
            "crop": data.crop or (0, 0, 1, 1),
            **scene_fields(data.background),
        }
        return Layout(fields, model, (), data.crop, self.acceptance, data.background)

    @functools.cached_property
    def library(self) -> Library:
        return Library(layout := self.layout(), InspectionAnswers(layout))

    def search(self, frame: Frame, question: Question) -> Result:
        if question.crop not in (None, self.crop):
            raise UsageError("This gallery has learned how its stored crop looks, so it cannot inspect another.")
        if question.acceptance != STORED:
            raise UsageError("This gallery inspects, so it has no threshold or least confidence. Use add --strictness.")
        return self.library.search(frame, question)

    def facts(self) -> dict[str, Any]:
        facts = {"min_confidence": None, "strictness": self.strictness}
        if not (learned := self.data.method.learned):
            return facts
        any_angle = learned.template.turns == inspection.MOST_TURNS
        return facts | {
            "alignment": "any angle" if any_angle else "upright" if learned.template.reach else "none",
            "taught_rejected": round(int((learned.left_out > self.limit).sum()) / max(len(learned.left_out), 1), 3),
        }


recogniser = Inspection
