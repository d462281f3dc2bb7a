"""What an inspection gallery has learned of good parts.

The parameters are `aspect`, `window`, `reach`, `turns` and `limit`. The tables are `reliefs`, `filters`, `means`,
`whiteners`, `whole` and `left_out`, as c/inspect/inspect.h describes them. Each entry's JPEG holds the compared pixels
in an APP11 segment, so a gallery without its pictures cannot learn.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from edge.arrays import Array, Arrays, checked, checked_integer
from edge.engine import inspection
from edge.engine.inspection import FEATURES, GRID, REGIONS, Normal, Template

GOOD, DEFECT = "good", "defect"

FEWEST_GOOD, ADVISED_GOOD = 5, 20
"""The good pictures without which there is no verdict, and those after which more add little."""

LEAST_ASPECT, MOST_ASPECT = inspection.ASPECT_UNIT // 8, inspection.ASPECT_UNIT * 8
MOST_WINDOW = 2 * inspection.POSE_UNIT


class Learned(NamedTuple):
    """limit: the greatest distortion that is good. left_out: each good picture's, in a model of the others."""

    template: Template
    normal: Normal
    limit: int
    left_out: Array


@dataclass(frozen=True, eq=False)
class Inspector:
    """aspect: the width of a part's picture over its height, in ASPECT_UNIT-ths.
    window: before an empty scene, the side of the square around a part, in POSE_UNIT-ths of the frame's width.
    learned: None while there are too few good pictures.
    """

    aspect: int = inspection.ASPECT_UNIT
    window: int = 0
    learned: Learned | None = None
    name = "inspect"

    @property
    def parameters(self) -> Mapping[str, Any]:
        shape = {"aspect": self.aspect, "window": self.window}
        if self.learned is None:
            return shape
        template = self.learned.template
        return shape | {"reach": template.reach, "turns": template.turns, "limit": self.learned.limit}

    @property
    def tables(self) -> Arrays:
        if self.learned is None:
            return {}
        template, normal, _, left_out = self.learned
        return {"reliefs": template.reliefs, "filters": template.filters, **normal._asdict(), "left_out": left_out}


def load(name: str, parameters: Mapping[str, Any], tables: Arrays) -> Inspector:
    aspect = checked_integer(parameters, "aspect", LEAST_ASPECT, MOST_ASPECT)
    window = checked_integer(parameters, "window", 0, MOST_WINDOW)
    if "limit" not in parameters:
        return Inspector(aspect, window)
    turns = checked_integer(parameters, "turns", 0, inspection.MOST_TURNS)
    template = Template(
        checked(tables, "reliefs", np.uint8, (2 * turns + 1, GRID, GRID)),
        checked(tables, "filters", np.int16, (3, GRID, GRID)),
        checked_integer(parameters, "reach", 0, inspection.MOST_REACH),
        turns,
        aspect,
    )
    normal = Normal(
        checked(tables, "means", np.uint8, (FEATURES, GRID, GRID)),
        checked(tables, "whiteners", np.int16, (REGIONS, inspection.WEIGHTS, REGIONS)),
        checked(tables, "whole", np.int16, (FEATURES + inspection.WEIGHTS,)),
    )
    limit = checked_integer(parameters, "limit", inspection.LEAST_LIMIT, inspection.MOST_LIMIT)
    return Inspector(aspect, window, Learned(template, normal, limit, checked(tables, "left_out", np.int32, (None,))))
