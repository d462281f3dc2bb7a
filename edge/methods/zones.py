"""What a gallery of zones stores: the zones, the landmarks of the taught view, and a gallery for each kind of zone.

The parameter `zones` has each zone's corners, and `table.landmarks` the taught view's edges. Each kind of zone has a
whole-picture gallery, whose manifest is in `parts` and whose sections are named `table.KIND/*`.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from edge.arrays import Array, Arrays, checked, checked_integer
from edge.errors import ImpossibleData, UsageError
from edge.imaging.folders import name_of
from edge.imaging.frame import Size
from edge.results import Point, area_of

MOST_ZONES = 1024
MOST_LANDMARKS = 1000
LONGEST_GRID = 256
LEAST_SIDE = 0.002
"""Of the picture. A zone that is narrower holds less than a pixel of a VGA frame."""

Corners = tuple[Point, ...]
Packed = tuple[Mapping[str, Any], Arrays]
"""A whole-picture gallery's fields and sections, as a file would have them."""


def kind_of(zone: str) -> str:
    """Zones are alike if their names differ only in a final number."""
    return zone.rstrip("0123456789")


def zone_of(entry: str) -> str:
    """An entry is named STATE/ZONE@PICTURE."""
    return entry.rpartition("/")[2].partition("@")[0]


def zone_name(text: str) -> str:
    """A typed name as it is stored, if it can stand in an entry's name and in a serial line."""
    name = name_of(text).strip()
    if not re.fullmatch("[^/@,]{1,64}", name) or not name.isprintable():
        raise UsageError(f"A zone's name has 1 to 64 characters and no comma, slash or @, which {text!r:.80} does not.")
    return name


def corners_of(value: str | Sequence[Any]) -> Corners:
    """Four checked corners, clockwise from the first, from `L,T,R,B` or `X1,Y1,…,X4,Y4` as text or as numbers."""
    try:
        numbers = np.array(value.split(",") if isinstance(value, str) else value, float).ravel()
    except (TypeError, ValueError):
        numbers = np.zeros(0)
    if len(numbers) not in (4, 8):
        raise UsageError(f"A zone is four fractions L,T,R,B or eight X1,Y1,…,X4,Y4, not {value!r:.100}.")
    if not ((numbers >= 0) & (numbers <= 1)).all():
        raise UsageError(f"The zone {value!r:.100} is outside the picture: each number is a fraction from 0 to 1.")
    if len(numbers) == 4:
        if (numbers[2:] < numbers[:2]).any():
            raise UsageError(f"The zone {value!r:.100} must have left < right and top < bottom.")
        numbers = numbers[[0, 1, 2, 1, 2, 3, 0, 3]]
    corners = [(round(x, 4), round(y, 4)) for x, y in numbers.reshape(4, 2).tolist()]
    turns = np.array([area_of([corners[at - 2], corners[at - 1], corners[at]]) for at in range(4)]).round(12)
    if turns.min() < 0 < turns.max():
        fault = "crosses itself" if (turns < 0).sum() == (turns > 0).sum() else "bends inwards"
        raise UsageError(f"The zone {value!r:.100} {fault}. Give its corners in order, around its edge.")
    if abs(area_of(corners)) <= LEAST_SIDE * np.ptp(corners, axis=0).max():
        raise UsageError(f"The zone {value!r:.100} has no area.")
    return tuple(corners if area_of(corners) > 0 else [corners[0], *corners[:0:-1]])


@dataclass(frozen=True, eq=False)
class Zones:
    """corners: by name. parts: by kind, the gallery of each kind that has been taught.

    grid: the size at which the whole view is compared. landmarks: (count, 4) int16, as c/zones/zones.h has them.
    """

    corners: Mapping[str, Corners] = field(default_factory=dict)
    parts: Mapping[str, Packed] = field(default_factory=dict)
    grid: Size = (128, 96)
    landmarks: Array = field(default_factory=lambda: np.zeros((0, 4), np.int16))

    name = "zones"

    @property
    def parameters(self) -> Mapping[str, Any]:
        parts = {kind: fields for kind, (fields, _) in self.parts.items()}
        return {"zones": dict(self.corners), "parts": parts, "grid_width": self.grid[0], "grid_height": self.grid[1]}

    @property
    def tables(self) -> Arrays:
        nested = {f"{kind}/{name}": array for kind, (_, part) in self.parts.items() for name, array in part.items()}
        return {"landmarks": self.landmarks, **nested}


def load(name: str, parameters: Mapping[str, Any], tables: Arrays) -> Zones:
    zones, fields = parameters.get("zones"), parameters.get("parts")
    if not (isinstance(zones, dict) and isinstance(fields, dict) and len(zones) <= MOST_ZONES):
        raise ImpossibleData(f"it has no map of up to {MOST_ZONES:,} zones, or none of their parts")
    try:
        corners = {zone_name(zone): corners_of(value) for zone, value in zones.items()}
    except (UsageError, AttributeError):
        raise ImpossibleData("the name or the corners of a zone are impossible") from None
    if not all(isinstance(part, dict) for part in fields.values()):
        raise ImpossibleData("the part of some zones is no map")
    sections: dict[str, dict[str, Array]] = {kind: {} for kind in fields}
    for key, array in tables.items():
        kind, _, section = key.partition("/")
        if section and kind in sections:
            sections[kind][section] = array
    width, height = (checked_integer(parameters, f"grid_{side}", 2, LONGEST_GRID) for side in ("width", "height"))
    landmarks = checked(tables, "landmarks", np.int16, (None, 4))
    if len(landmarks) > MOST_LANDMARKS or abs(landmarks.astype(int)).max(initial=0) > LONGEST_GRID:
        raise ImpossibleData("its landmarks have values that no view gives")
    return Zones(corners, {kind: (part, sections[kind]) for kind, part in fields.items()}, (width, height), landmarks)
