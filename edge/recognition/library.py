"""A search as one call of the C library (c/edge_vq.h). The steps in recogniser.py are its definition."""

import ctypes
import functools
from collections.abc import Callable, Iterator, Sequence
from ctypes import c_double, c_int32, c_size_t, c_void_p
from itertools import islice
from typing import get_args

from edge.arrays import Array
from edge.engine import backend
from edge.engine.segment import Region, SceneState
from edge.engine.thumbnail import run_on_frame, workspace
from edge.imaging.folders import label_of
from edge.imaging.frame import Frame
from edge.objects.adaptive import AdaptiveBackground
from edge.recognition.confidence import Acceptance
from edge.recognition.encoder import Detections
from edge.recognition.layout import COLUMNS, PARAMETERS, TABLES, Layout, acceptance_numbers
from edge.recognition.recogniser import placed
from edge.results import Match, Result
from edge.store.names import Names

_Callback = ctypes.CFUNCTYPE(None)
_WHOLE = 0, 0, 1, 1
_SCENES = *get_args(SceneState), None  # by evq_scene_state

_search = backend.kernel("evq_search_planes", "oipipi", "i")


class _Codes(ctypes.Structure):
    _fields_ = (("columns", c_void_p * COLUMNS), ("count", c_int32))


class _Gallery(ctypes.Structure):
    _fields_ = (
        *(("look", c_void_p), ("method", c_void_p), ("tables", c_void_p * TABLES)),
        *(("entries", _Codes), ("cohort", _Codes)),
        *(("names", c_void_p), ("labels", c_void_p), ("joined", c_void_p), ("offsets", c_void_p), ("looks", c_void_p)),
        *(("crop", c_double * 4), ("parameters", c_int32 * PARAMETERS), ("row_bytes", c_int32 * COLUMNS)),
        ("numbers", c_int32 * 9),
    )


class _Drift(ctypes.Structure):
    _fields_ = (("planes", c_void_p), ("rate", c_int32), ("pose", c_int32 * 4))


class _Context(ctypes.Structure):
    _fields_ = (
        *(("gallery", c_void_p), ("work", c_void_p), ("work_bytes", c_size_t)),
        *(("taught", c_void_p), ("taught_bytes", c_size_t), ("drift", c_void_p), ("crop", c_double * 4)),
        *(("threshold", c_int32), ("min_confidence", c_int32), ("simd", c_int32), ("on_stage", _Callback)),
    )


def _addresses(arrays: Sequence[Array | None]) -> tuple[int | None, ...]:
    return tuple(None if array is None else backend.address(array) for array in arrays)


@functools.lru_cache(16)
def _context(gallery: int, acceptance: Acceptance, simd: bool, on_stage: Callable[[], object] | None) -> _Context:
    callback = _Callback(on_stage) if on_stage else _Callback()
    return _Context(gallery, 0, 0, 0, 0, 0, _WHOLE, *acceptance_numbers(acceptance), simd, callback)


class Answers:
    """Turns the numbers of c/numbers.h into results."""

    def __init__(self, layout: Layout) -> None:
        names, self._background, self._crop = layout.names, layout.background, layout.crop
        # A camera finds the same entries again and again, and decoding ten names takes a tenth of a search.
        self._entry = functools.lru_cache(1024)(lambda position: (name := names[position], label_of(name)))

    def _verdict(self, numbers: Iterator[int]) -> Result:
        known, confidence, gap, count = islice(numbers, 4)
        entry, new, pairs = self._entry, tuple.__new__, islice(numbers, 2 * count)
        matches = [new(Match, (*entry(position), next(pairs))) for position in pairs]
        label = matches[0].label if known else None
        return Result(bool(known), label, matches, False, gap if count else None, confidence / 1000)

    def result(self, numbers: Iterator[int]) -> Result:
        empty, scene, count = islice(numbers, 3)
        first = self._verdict(numbers)
        if self._background is None:
            return first
        found = [(Region._make(islice(numbers, len(Region._fields))), self._verdict(numbers)) for _ in range(count)]
        detections = Detections((), bool(empty), [region for region, _ in found], _SCENES[scene])
        return placed([verdict for _, verdict in found] or [first], detections, self._background.size, self._crop)


class Library:
    """A gallery, handed to the C library. Several threads may search it at once."""

    def __init__(self, kernels: ctypes.CDLL, layout: Layout) -> None:
        self._layout, self._joined = layout, list(Names.of(layout.names).sections.values())  # C points into these
        self._search, self._answers, self._most = _search, Answers(layout), len(layout.names) or 1
        self._gallery = _Gallery(
            *(ctypes.addressof(c_void_p.in_dll(kernels, symbol)) for symbol in layout.symbols),
            _addresses(layout.tables),
            _Codes(_addresses(layout.entries), len(layout.names)),
            _Codes(_addresses(layout.cohort), len(layout.cohort[0])),
            *_addresses([None, None, *self._joined, layout.background.looks if layout.background else None]),
            *(_WHOLE, tuple(layout.parameters), tuple(layout.row_bytes), tuple(layout.numbers)),
        )

    def _call(self, context: _Context, frame: Frame, k: int) -> Result:
        run_on_frame(_search, frame.planes, frame.space, ctypes.addressof(context), min(k, self._most))
        return self._answers.result(iter(workspace.numbers))

    def search(
        self,
        frame: Frame,
        k: int,
        acceptance: Acceptance,
        adaptive: AdaptiveBackground | None,
        on_stage: Callable[[], object] | None,
    ) -> Result:
        """As tables.py's `search`."""
        layout = self._layout
        context = _context(ctypes.addressof(self._gallery), acceptance.over(layout.acceptance), backend.simd, on_stage)
        if not (adaptive and (background := layout.background)):
            return self._call(context, frame, k)
        drift, rate = adaptive.next_step(background)
        own = _Drift(backend.address(drift.planes), rate, drift.pose)
        drifting = _Context.from_buffer_copy(context)  # other threads share that one
        drifting.drift = ctypes.addressof(own)
        result = self._call(drifting, frame, k)
        drift.pose = tuple(own.pose)
        return result
