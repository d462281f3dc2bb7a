"""A gallery as the C library reads it, whether Python hands it over or `convert` writes it as source."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from edge.arrays import Array
from edge.engine.structs import Symbol, constant
from edge.imaging.frame import Crop
from edge.methods import FAMILIES, Index, Method, rival_ratio_of
from edge.recognition.confidence import Acceptance
from edge.store.data import Background, GalleryData


class Layout(NamedTuple):
    """fields: the values of c/search/library.h's evq_gallery by name, but for the entries' names and the parts.

    drift_values: the int16s that a stream keeps, for a job that has no empty scene.
    """

    fields: dict[str, Any]
    method: Any
    names: Sequence[str]
    crop: Crop | None
    acceptance: Acceptance
    background: Background | None
    parts: Sequence["Layout"] = ()
    drift_values: int = 1


_Parts = tuple[Sequence[Array | None], Sequence[int], Callable[[Any], Sequence[Array]]]
"""A method's tables and parameters, as its C file orders them, and the way from one of its indexes to the columns."""


def _signature(method: Any, compact: bool) -> _Parts:
    return method.fields["tables"], method.fields["parameters"], lambda index: index.columns


def _region(method: Any, compact: bool) -> _Parts:
    tables = method.linear, method.lightness, None if compact else method.colour_tables.spread, method.starts
    parameters = math.isqrt(method.regions), method.leaves, method.query_threshold, int(method.raw_variance)
    return tables, parameters, lambda index: index.trees


def _histogram(method: Any, compact: bool) -> _Parts:
    return (), [int(method.sizes.sum())], lambda index: [index.histograms]


_FAMILIES = {"signature": _signature, "region": _region, "histogram": _histogram}


def scene_fields(background: Background | None) -> dict[str, Any]:
    if background is None:
        return {}
    looks, (width, height) = background.looks, background.size
    return {"looks": looks, "look_count": len(looks), "scene_width": width, "scene_height": height}


def layout_of(data: GalleryData, method: Method, index: Any, cohort: Index, rotations: int, compact: bool) -> Layout:
    """compact: leave out the tables that only save time."""
    background, acceptance = data.background, Acceptance.stored_in(data.settings)
    family = FAMILIES[method.name]
    tables, parameters, columns_of = _FAMILIES[family](method, compact)
    columns: list[Any] = list(columns_of(index.codes if data.job == "objects" else index))
    row_bytes = [rotations * column.itemsize * math.prod(column.shape[1:]) for column in columns]
    if data.job == "objects":  # a search needs no outlines, only the tolerances that come of them
        unused = constant("EVQ_TOLERANCES") - len(columns)
        columns += [*[None] * unused, index.tolerances]
        row_bytes += [*[0] * unused, *(rows.itemsize * rows.shape[1] for rows in (index.tolerances, index.outlines))]
    own = "shape_signature" if getattr(method, "extra", 0) else family
    kind = "backbone" if "backbone" in method.parameters else own
    fields = {
        "job": Symbol(f"evq_{'scene' if background and data.job == 'whole' else data.job}_job"),
        "method": Symbol(f"evq_{kind}_method"),
        "tables": tables,
        "parameters": parameters,
        "entries": {"columns": columns, "count": len(data.names)},
        "cohort": {"columns": columns_of(cohort), "count": len(cohort)},
        "row_bytes": row_bytes,
        "rotations": rotations,
        "copy_gap": method.copy_gap,
        "even_ratio": method.even_ratio,
        "rival_ratio": rival_ratio_of(method),
        "crop": data.crop or (0, 0, 1, 1),
        **dict(zip(("view_width", "view_height"), method.thumbnail_size((1, 1)), strict=True)),
        **acceptance.numbers()._asdict(),
        **scene_fields(background),
    }
    return Layout(fields, method, data.names, data.crop, acceptance, background)
