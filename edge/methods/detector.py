"""What a detector has learned. c/detect/detect.h gives the meaning of each table, and docs/methods.md the method.

The entries are the marked pictures. `column.marks` is uint16 (entries, most marks, 5): a position in the parameter
`labels`, then x, y, width and height in 65,535ths of the uncropped picture. Unused rows are zeros.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from edge.arrays import Array, Arrays, checked
from edge.engine.detect import BATCH, FEATURES, MOST_CELLS, PLANES, SCREEN_SIDE
from edge.errors import ImpossibleData

MOST_LABELS, MOST_LEVELS, MOST_CENTRES, MOST_THINGS = 200, 6, 1024, 20_000

_CELLS_A_PEAK = 16  # things that touch take about twice as many, but a thing can have two peaks


class Limits(NamedTuple):
    screen_least: int = 0
    heat_bias: int = 0
    heat_least: int = 0
    heat_slope: int = 0
    label_slope: int = 0
    strange_heat: int = 0
    strange_ground: int = 0


@dataclass(frozen=True, eq=False)
class Detector:
    """One that has been shown no mark has no labels, centres or levels, and finds nothing."""

    labels: tuple[str, ...]
    screen: Array
    scaling: Array
    centres: Array
    weights: Array
    levels: Array
    limits: Limits
    name = "detector"

    @property
    def parameters(self) -> Mapping[str, Any]:
        return {"labels": list(self.labels)}

    @property
    def tables(self) -> Arrays:
        arrays = {name: getattr(self, name) for name in ("screen", "scaling", "centres", "weights", "levels")}
        return arrays | {"limits": np.array(self.limits, np.int32)}

    @property
    def finest(self) -> int:
        """The most cells along a frame's longer side."""
        return int(self.levels[:, 0].max(initial=0))

    def fields(self, most_things: int = MOST_THINGS) -> dict[str, Any]:
        """Its part of c/search/library.h's evq_gallery."""
        most = min(self.finest**2 // _CELLS_A_PEAK + _CELLS_A_PEAK, most_things)
        counts = len(self.centres), len(self.labels), len(self.levels), most
        return {"tables": list(self.tables.values()), "parameters": counts}


def side_for(cells: int) -> int:
    """The `side` to read a picture with, so that its longer side keeps two pixels for each of so many cells."""
    return max(cells * 4 // 3, 1)


def untaught() -> Detector:
    screen, scaling = np.zeros((SCREEN_SIDE, SCREEN_SIDE, PLANES), np.int8), np.zeros((2, FEATURES), np.int16)
    network = np.zeros((0, FEATURES), np.uint8), np.zeros((1, 0), np.int16)
    return Detector((), screen, scaling, *network, np.zeros((0, 1), np.uint16), Limits())


def load(name: str, parameters: Mapping[str, Any], tables: Arrays) -> Detector:
    labels = parameters.get("labels")
    if not isinstance(labels, list) or len(labels) > MOST_LABELS or not all(isinstance(x, str) and x for x in labels):
        raise ImpossibleData(f"its labels are {labels!r:.60}")
    centres = checked(tables, "centres", np.uint8, (None, FEATURES))
    levels = checked(tables, "levels", np.uint16, (None, 1 + 2 * len(labels)))
    if len(centres) % BATCH or len(centres) > MOST_CENTRES or len(levels) > (MOST_LEVELS if labels else 0):
        raise ImpossibleData(f"its detector has {len(centres):,} centres and {len(levels):,} levels")
    if not all(0 < cells <= MOST_CELLS for cells in levels[:, 0].tolist()):
        raise ImpossibleData(f"its levels have {levels[:, 0].tolist()} cells, expected 1 to {MOST_CELLS:,}")
    return Detector(
        tuple(labels),
        checked(tables, "screen", np.int8, (SCREEN_SIDE, SCREEN_SIDE, PLANES)),
        checked(tables, "scaling", np.int16, (2, FEATURES)),
        centres,
        checked(tables, "weights", np.int16, (1 + len(labels), len(centres))),
        levels,
        Limits(*checked(tables, "limits", np.int32, (len(Limits._fields),)).tolist()),
    )
