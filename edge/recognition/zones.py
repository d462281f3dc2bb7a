"""The job of saying which state each of a view's zones is in. Zones that are alike share one whole-picture gallery."""

import dataclasses
import functools
import math
import weakref
from collections import defaultdict
from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

import numpy as np

from edge.engine.segment import Drift
from edge.engine.structs import Symbol, constant
from edge.engine.zones import SQUARE, UNIT
from edge.errors import ImpossibleData, UsageError
from edge.imaging.frame import Frame
from edge.methods.zones import Zones, kind_of, zone_of
from edge.objects.adaptive import AdaptiveBackground
from edge.recognition.layout import Layout
from edge.recognition.library import Answers, Library
from edge.recognition.recogniser import Question, StoredRecogniser
from edge.recognition.tables import TableRecogniser, encoder_of
from edge.results import Result, Zone
from edge.store.builtin import general
from edge.store.container import Reader
from edge.store.data import GalleryData
from edge.store.pictures import Pictures, Rows
from edge.store.schema import data_of

_ZONE_NUMBERS = 14  # as in c/search/numbers.h
_PART_BYTES = 2  # in which a chip keeps the part of each lesson
_MOST_DECODED = 2160  # pixels each way, however small a zone is


def part_of(data: GalleryData[Zones], kind: str) -> GalleryData:
    """The gallery that zones of one kind share, with its entries' pictures."""

    def pictures() -> Rows:
        return Pictures.of(data.pictures).only(name for name in data.pictures if kind_of(zone_of(name)) == kind).rows

    part = data_of(*data.method.parts[kind], Pictures(pictures))
    if (part.job, part.method.name, part.background) != ("whole", "signature", None):
        raise ImpossibleData(f"the part of the zones {kind} does not name whole pictures")
    return dataclasses.replace(part, descriptions=data.descriptions)


class ZoneAnswers(Answers):
    """Reads each zone's corners and verdict. Most are those of the frame before, so they are cached."""

    def __init__(self, layout: Layout) -> None:
        super().__init__(layout)
        parts = [*map(Answers, layout.parts), self]  # an untaught zone has part -1, and no match to read
        self._names, self._readers = layout.names, [parts[part] for part in layout.fields["tables"][0][:, 8].tolist()]
        self._zone = functools.lru_cache(4 * len(self._names))(self._read)

    def _read(self, at: int, *numbers: int) -> Zone:
        known, label, matches, _, _, confidence, *_ = self._readers[at].verdict(iter(numbers[8:]))
        corners = tuple((numbers[n] / UNIT, numbers[n + 1] / UNIT) for n in (0, 2, 4, 6))
        return Zone(known, label, confidence, corners, matches)

    def result(self, numbers: Iterator[int]) -> Result:
        unknown = super().result(numbers)
        zones = map(self._zone, range(len(self._names)), *[numbers] * _ZONE_NUMBERS)
        return unknown._replace(zones=dict(zip(self._names, zones, strict=True)))


class ZoneRecogniser(StoredRecogniser):
    data: GalleryData[Zones]

    def __init__(self, data: GalleryData[Zones], file: Reader | None = None) -> None:
        if not isinstance(model := data.method, Zones) or data.crop or data.background:
            raise ImpossibleData("its job is zones, but it has another method, a crop or an empty scene")
        super().__init__(data, file)
        self.parts = {kind: TableRecogniser(part_of(data, kind)) for kind in model.parts}
        smallest = min((np.ptp(corners, axis=0).max() for corners in model.corners.values()), default=1)
        self.side = min(max(math.ceil(SQUARE / smallest), *model.grid), _MOST_DECODED)
        self._streams: weakref.WeakKeyDictionary[AdaptiveBackground, Drift] = weakref.WeakKeyDictionary()

    def layout(self, compact: bool = False) -> Layout:
        """compact: for a chip, where each kind of zone gets a part, so that an untaught one can be taught there."""
        model, kinds = self.data.method, dict(self.parts)
        for kind in map(kind_of, model.corners if compact else ()):
            kinds[kind] = kinds.get(kind) or TableRecogniser(encoder_of(general()).empty())
        parts = [part.layout(compact) for part in kinds.values()]
        positions = {kind: at for at, kind in enumerate(kinds)}
        row_bytes = [*map(max, zip_longest(*(part.fields["row_bytes"] for part in parts), fillvalue=0))]
        rows = np.zeros((len(model.corners), 9), np.int16)
        for row, (name, corners) in zip(rows, model.corners.items(), strict=True):
            row[:8], row[8] = np.rint(np.ravel(corners) * UNIT), positions.get(kind_of(name), -1)
        fields = {
            "job": Symbol("evq_zones_job"),
            "tables": [rows, model.landmarks],
            "parameters": [len(rows), len(model.landmarks), *model.grid],
            "row_bytes": [*row_bytes, *[0] * (constant("EVQ_COLUMNS") - 1 - len(row_bytes)), _PART_BYTES],
            "crop": (0, 0, 1, 1),
            **self.acceptance.numbers()._asdict(),
        }
        names = list(model.corners)
        return Layout(fields, model, names, None, self.acceptance, None, parts, self.drift_values)

    @property
    def drift_values(self) -> int:
        """The int16s in which c/zones/zones_job.c keeps a stream's last answers and grids."""
        return 10 * len(self.data.method.corners) + 2 * math.prod(self.data.method.grid)

    @functools.cached_property
    def library(self) -> Library:
        return Library(layout := self.layout(), ZoneAnswers(layout))

    def search(self, frame: Frame, question: Question) -> Result:
        if question.crop or frame.part:
            raise UsageError("Zones lie in the whole picture, so they take no crop.")
        if not (stream := question.adaptive):
            return self.library.search(frame, question)
        if stream not in self._streams:
            self._streams[stream] = Drift(np.zeros(self.drift_values, np.int16))
        return self.library.search(frame, question, self._streams[stream])

    def check_columns(self) -> None:
        for part in self.parts.values():
            part.check_columns()
        if sorted(self.names) != sorted(name for part in self.parts.values() for name in part.names):
            raise ImpossibleData("its entries are not those of its zones")

    def kinds(self) -> list[tuple[list[str], dict[str, int]]]:
        """For each set of zones that are alike: their names, and how many entries each of their states has."""
        alike = defaultdict(list)
        for name in self.data.method.corners:
            alike[kind_of(name)].append(name)
        states = {kind: part.labels for kind, part in self.parts.items()}
        return [(names, states.get(kind, {})) for kind, names in alike.items()]

    def facts(self) -> dict[str, Any]:
        return {"zones": len(self.data.method.corners), "kinds_of_zone": len(self.kinds())}


recogniser = ZoneRecogniser
