"""A search, as one call of the C library's evq_search."""

import ctypes
import functools
import operator
from collections.abc import Callable, Iterator
from itertools import islice, repeat
from typing import Any, get_args

import numpy as np

from edge.arrays import Array
from edge.engine import backend
from edge.engine.segment import MOST_OBJECTS, Drift, Region, SceneState
from edge.engine.structs import filled, struct
from edge.engine.thumbnail import run_on_frame, workspace
from edge.imaging.folders import label_of
from edge.imaging.frame import Frame
from edge.methods import Method
from edge.recognition.confidence import Acceptance
from edge.recognition.layout import Layout
from edge.recognition.recogniser import Question, placed
from edge.results import Match, Result
from edge.store.names import Names

_SCENES = *get_args(SceneState), None  # by evq_scene_state

_search = backend.kernel("evq_search_planes", "oipipi", "i")


@functools.lru_cache(16)
def _context(gallery: int, acceptance: Acceptance, simd: bool, on_stage: Callable[[], object] | None, skip: int) -> Any:
    callback = on_stage and ctypes.cast(ctypes.CFUNCTYPE(None)(on_stage), ctypes.c_void_p)
    fields = {"gallery": gallery, "crop": (0, 0, 1, 1), "simd": simd, "on_stage": callback, "left_out": skip + 1}
    context = filled("evq_context", fields | acceptance.numbers()._asdict() | {"most_objects": MOST_OBJECTS})
    context.callback = callback  # the field holds only its address
    return context


def _encode(method: Method, planes: memoryview, width: int, height: int) -> Array:
    """For c/python/hosted.c, whose three planes each have room for the largest view."""
    view = np.frombuffer(planes, np.uint8).reshape(3, -1)[:, : width * height]
    return method.encode(np.ascontiguousarray(view).reshape(3, height, width))


class Answers:
    """Turns the numbers of c/search/numbers.h into results."""

    def __init__(self, layout: Layout) -> None:
        names, self._background, self._crop = layout.names, layout.background, layout.crop
        # A camera finds the same entries again and again, and decoding ten names takes a tenth of a search.
        self._entry = functools.lru_cache(1024)(lambda position: (name := names[position], label_of(name)))

    def verdict(self, numbers: Iterator[int]) -> Result:
        known, confidence, gap, count = islice(numbers, 4)
        # An entry and its distance are drawn from `numbers` in turn. With no loop in Python, it takes half as long.
        fields = map(operator.add, map(self._entry, islice(numbers, count)), zip(numbers))
        matches: list[Match] = list(map(tuple.__new__, repeat(Match), fields))
        label = matches[0].label if known else None
        return Result(bool(known), label, matches, False, gap if count else None, confidence / 1000)

    def result(self, numbers: Iterator[int]) -> Result:
        empty, scene, count = islice(numbers, 3)
        first = self.verdict(numbers)
        if self._background is None:
            return first
        found = [(Region._make(islice(numbers, len(Region._fields))), self.verdict(numbers)) for _ in range(count)]
        return placed(first, found, bool(empty), _SCENES[scene], self._background.size, self._crop)


class Library:
    """A gallery, handed to the C library. Several threads may search it at once."""

    def __init__(self, layout: Layout, answers: Answers | None = None) -> None:
        self._layout, self.answers, self._most = layout, answers or Answers(layout), len(layout.names) or 1
        joined, offsets = Names.of(layout.names).sections.values()
        encoder = ctypes.py_object(functools.partial(_encode, layout.method))
        parts = list(map(Library, layout.parts))
        joined_parts = (struct("evq_gallery") * len(parts))(*(part.gallery for part in parts))
        self._held = joined, offsets, encoder, parts, joined_parts  # C points to these
        host: dict[str, Any] = {"joined": joined, "offsets": offsets, "encoder": ctypes.c_void_p.from_buffer(encoder)}
        host |= {"parts": ctypes.addressof(joined_parts), "part_count": len(parts)}
        self.gallery: Any = filled("evq_gallery", layout.fields | host)

    def _call(self, context: Any, frame: Frame, k: int) -> Result:
        run_on_frame(_search, frame.planes, frame.space, ctypes.addressof(context), min(k, self._most))
        return self.answers.result(iter(workspace.numbers))

    def search(self, frame: Frame, question: Question, drift: Drift | None = None) -> Result:
        """drift: what a stream keeps, for a job that has no empty scene."""
        layout, (k, acceptance, adaptive, on_stage, _, left_out) = self._layout, question
        gallery = ctypes.addressof(self.gallery)
        context = _context(gallery, acceptance.over(layout.acceptance), backend.simd, on_stage, left_out)
        drift, rate = adaptive.next_step(layout.background) if adaptive and layout.background else (drift, 0)
        if drift is None:
            return self._call(context, frame, k)
        own = struct("evq_drift")(planes=backend.address(drift.planes), rate=rate, pose=drift.pose)
        drifting = type(context).from_buffer_copy(context)  # other threads share the cached one
        drifting.drift = ctypes.addressof(own)
        result = self._call(drifting, frame, k)
        drift.pose = tuple(own.pose)
        return result
