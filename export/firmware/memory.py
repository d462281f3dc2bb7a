"""The flash and the RAM that an export needs."""

import ctypes
import math
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from edge.engine import backend
from edge.engine.structs import Symbol, filled
from edge.recognition.layout import Layout
from edge.recognition.library import Library
from export.firmware import gallery

FORMATS = ("yuv420", "yuyv", "rgb565", "rgb565-be", "rgb", "grey", "bgr")
"""In the order of edge_vq.h's evq_format."""

STACK_BYTES = 2048
"""No job takes more on a core without vectors."""

CODE_BYTES = {
    "evq_whole_job": 12_000,
    "evq_scene_job": 44_000,
    "evq_objects_job": 44_000,
    "evq_zones_job": 7_000,
    "evq_detector_job": 25_500,
    "evq_inspection_job": 26_000,
    "evq_belt_inspection_job": 51_250,
    "evq_signature_method": 13_500,
    "evq_shape_signature_method": 16_000,
    "evq_region_method": 10_000,
}
"""Of each part that the C library has, as measured on a Cortex-M4. A job's figure includes what all jobs share."""

# Primes whose halves, rounded up, are primes too. Such sides have the longest tables of weights.
_SIDES = 13, 37, 61, 73, 157, 193, 277, 313, 397, 541, 661, 877, 1321, 1933, 2593, 4177
_HUGE = 265_921, 525_313
_ROUNDING = 512  # bytes, for rows that are padded to whole vectors, and for the weights of a narrow frame

_work_bytes = backend.kernel("evq_work_bytes_for", "piiii", "n")


class Work(NamedTuple):
    """A bound on the work area, in bytes. Shrinking the frame and the job's other steps take turns in it.

    least: what a narrow frame needs. shrinking, column: what a wider one does. row, match: what each of those adds.
    """

    least: int
    shrinking: int
    column: int
    row: int
    match: int

    def for_frame(self, width: int, height: int, k: int) -> int:
        return self.match * k + self.row * height + max(self.least, self.shrinking + self.column * width)

    @property
    def macro(self) -> str:
        """The same in C."""
        turns = f"EVQ_GREATER({self.least}, {self.shrinking} + {self.column} * (width))"
        return f"({self.match} * (k) + {self.row} * (height) + {turns})"


def work_of(layout: Layout, simd: bool = False) -> Work:
    """Asks the library what tiny and huge frames need. A chip's pointers are no wider than this computer's."""
    library = Library(layout)
    taught = np.zeros(gallery.taught_bytes(layout, 2), np.uint8)  # so that even an empty gallery has room for 2 matches
    fields = {"gallery": ctypes.addressof(library.gallery), "taught": taught, "taught_bytes": taught.size, "simd": simd}
    context = filled("evq_context", fields | {"crop": (0, 0, 1, 1)})

    def bound(format: int) -> tuple[float, ...]:
        def need(width: int, height: int, k: int = 1) -> int:
            return _work_bytes(ctypes.addressof(context), format, width + (FORMATS[format] == "yuyv"), height, k)

        (side, longer), match = _HUGE, need(1, 1, 2) - need(1, 1)
        column, both = ((need(longer, height) - need(side, side)) / (longer - side) for height in _HUGE)
        row, least = both - column, need(_SIDES[0], _SIDES[0]) + _ROUNDING
        # The need is the greatest of some straight lines, so past any width it grows by at most `column` a pixel.
        widest = max(takewhile(lambda side: need(side, side) - row * side <= least, _SIDES), default=0)
        return least - match, least - match + _ROUNDING - column * widest, column, row, match

    return Work(*(math.ceil(max(values)) for values in zip(*map(bound, range(len(FORMATS))), strict=True)))


def parts_of(layout: Layout) -> set[str]:
    """The names of the job and the method that a gallery calls."""
    return {
        leaf for leaf in gallery.leaves([part.fields for part in (layout, *layout.parts)]) if isinstance(leaf, Symbol)
    }


def flash_bytes(layout: Layout) -> int:
    return sum(CODE_BYTES[part] for part in parts_of(layout)) + gallery.data_bytes(layout)


def ram_bytes(layout: Layout, width: int, height: int, k: int) -> int:
    """The work area and the stack, without the frame."""
    return work_of(layout).for_frame(width, height, k) + STACK_BYTES
