"""A gallery as the C library reads it (c/library.h), whether Python hands it over or `convert` writes it as source."""

import bisect
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from edge.arrays import Array
from edge.imaging.frame import Crop
from edge.methods import Index, Method
from edge.recognition.confidence import Acceptance
from edge.recognition.encoder import Encoder
from edge.store.data import Background, GalleryData

COLUMNS, TABLES, PARAMETERS = 7, 6, 4
"""The most of each."""


class Layout(NamedTuple):
    """The method's C file says what each table, parameter and column holds. A table may be left out.

    row_bytes: of each of the entries' columns, for one entry at all its rotations.
    """

    method: Method
    tables: Sequence[Array | None]
    parameters: Sequence[int]
    entries: Sequence[Array | None]
    cohort: Sequence[Array]
    row_bytes: Sequence[int]
    names: Sequence[str]
    crop: Crop | None
    acceptance: Acceptance
    background: Background | None
    rotations: int

    @property
    def symbols(self) -> tuple[str, str]:
        """The C names of evq_gallery's `look` and `method`."""
        return f"evq_look_at_{'scene' if self.background else 'whole'}", f"evq_{self.method.name}_method"

    @property
    def numbers(self) -> list[int]:
        """evq_gallery's fields from look_count to min_confidence."""
        scene = (len(self.background.looks), *self.background.size) if self.background else (0, 0, 0)
        gaps = self.method.copy_gap, self.method.even_ratio
        return [*scene, self.rotations, *gaps, *acceptance_numbers(self.acceptance)]


_Parts = tuple[Sequence[Array | None], Sequence[int], Callable[[Any], Sequence[Array]]]
"""A method's tables and parameters, and the way from one of its indexes to the columns."""


def _signature(method: Any, compact: bool) -> _Parts:
    def columns(index: Any) -> list[Array]:
        return [*index.signatures, *((*index.lumas, index.colourfulness) if method.makes_pairs else ())]

    grey, ramp = ((None, None), 0) if method.cut_outs else (method.grey, method.colour_ramp)
    return (*method.codebooks, *method.colour, *grey), (int(method.makes_pairs), method.across_gap, ramp), columns


def _region(method: Any, compact: bool) -> _Parts:
    tables = method.linear, method.lightness, None if compact else method.colour_tables.spread, method.starts
    parameters = math.isqrt(method.regions), method.leaves, method.query_threshold, int(method.raw_variance)
    return tables, parameters, lambda index: index.trees


_METHODS = {"signature": _signature, "region": _region}


def lacking(method: Method) -> str | None:
    """What keeps a method out of the C library, if anything."""
    if method.name not in _METHODS:
        return f"the method {method.name}"
    return "a backbone" if "backbone" in method.parameters else None


def layout_of(data: GalleryData, encoder: Encoder, index: Any, cohort: Index, compact: bool) -> Layout:
    """For a method that lacks nothing. compact: leave out the tables that only save time."""
    tables, parameters, columns_of = _METHODS[encoder.method.name](encoder.method, compact)
    codes = columns_of(index.codes if encoder.rotations > 1 else index)
    entries: list[Array | None] = list(codes)
    row_bytes = [encoder.rotations * math.prod(column.shape[1:]) for column in codes]
    if encoder.rotations > 1:  # a search needs no outlines, only the tolerances that come of them
        unused = COLUMNS - 2 - len(codes)
        entries += [*[None] * unused, index.tolerances]
        row_bytes += [*[0] * unused, *(rows.itemsize * rows.shape[1] for rows in (index.tolerances, index.outlines))]
    rest = data.names, data.crop, Acceptance.stored_in(data.settings), data.background, encoder.rotations
    return Layout(encoder.method, tables, parameters, entries, columns_of(cohort), row_bytes, *rest)


def acceptance_numbers(acceptance: Acceptance) -> tuple[int, int]:
    """An evq_context's threshold and min_confidence."""
    if acceptance.threshold is not None:
        return (min(acceptance.threshold, 2**31 - 1), 0) if acceptance.threshold >= 0 else (-1, 1001)
    return -1, bisect.bisect_left(range(1001), True, key=lambda least: acceptance.accepts(0, least / 1000))
