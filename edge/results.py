"""What searching and teaching return."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

UNKNOWN = "(unknown)"
"""In the place of a label, where there must be text."""


class Match(NamedTuple):
    name: str
    label: str | None
    distance: int


Point = tuple[float, float]
Box = tuple[float, float, float, float]
"""Left, top, right and bottom."""
Corners = Sequence[Point]


def area_of(corners: Corners) -> float:
    """Of a polygon, by the shoelace formula. It is positive if the corners go clockwise in a picture."""
    return sum(x0 * y1 - x1 * y0 for (x0, y0), (x1, y1) in zip(corners, [*corners[1:], *corners[:1]], strict=True)) / 2


class Heat(NamedTuple):
    """An inspection's heat map. cells: 32 rows of 32 that cover the box, each 64 times its squared anomaly."""

    box: Box
    cells: bytes


def _inspection_json(answer: "Thing | Result") -> dict[str, Any]:
    return {} if answer.anomaly is None else {"anomaly": answer.anomaly, "defects": list(answer.defects)}


class Thing(NamedTuple):
    """One object in a picture. Positions and the area are fractions of the upright, uncropped picture.

    angle: of its long axis, in degrees.
    known, label, confidence, matches, anomaly, defects, heat: as in `Result`.
    corners: where a taught picture's corners lie, if the method finds those.
    track: its number from frame to frame, in a watch.
    """

    box: Box
    centre: Point
    area: float
    angle: float
    known: bool
    label: str | None
    confidence: float
    matches: list[Match]
    corners: Corners | None = None
    track: int | None = None
    anomaly: float | None = None
    defects: Sequence[Box] = ()
    heat: Heat | None = None

    def as_json(self) -> dict[str, Any]:
        place: dict[str, Any] = {"box": self.box, "centre": self.centre, "area": self.area, "angle": self.angle}
        answer = {**place, "known": self.known, "label": self.label, "confidence": self.confidence}
        if self.corners is not None:
            answer["corners"] = self.corners
        if self.track is not None:
            answer["track"] = self.track
        return answer if self.anomaly is None else answer | _inspection_json(self)


class Zone(NamedTuple):
    """A zone's state. known, label, confidence: as in `Result`. matches: its nearest entry, if it has one.

    corners: where it lies in this picture, clockwise. They follow a camera that was bumped.
    """

    known: bool
    label: str | None
    confidence: float
    corners: Corners
    matches: list[Match]

    def as_json(self) -> dict[str, Any]:
        return {"known": self.known, "label": self.label, "confidence": self.confidence, "corners": self.corners}


class Result(NamedTuple):
    """known: the confidence is high enough or, if a threshold is in force, the gap is within that.
    label: the first match's, or None unless known.
    matches: the nearest k, known or not.
    empty: the picture shows the taught empty scene.
    gap: the first match's, which a threshold bounds. None if the gallery has no entries.
    confidence: from 0 to 1, how likely the first match's label is right.
    objects: the things in the picture, largest first, or a detector's from the top down. The fields above
    are the first one's.
    scene: if objects are cut out of an empty scene: "ok", "changed" if the picture no longer shows that scene, or
    "crowded" if it has more objects than are listed.
    anomaly: if it was inspected, its distortion over the limit: above 1 the label is "defect", and otherwise "good".
    Among inspected objects, the picture has the worst one's. defects: what is over the limit, the worst first.
    zones: by name, if the gallery has any. The picture itself is then never known.
    """

    known: bool
    label: str | None
    matches: list[Match]
    empty: bool = False
    gap: int | None = None
    confidence: float = 0.0
    objects: Sequence[Thing] = ()
    scene: str | None = None
    anomaly: float | None = None
    defects: Sequence[Box] = ()
    heat: Heat | None = None
    zones: Mapping[str, Zone] = {}

    @property
    def tally(self) -> dict[str, int]:
        """How many of its objects or zones have each label. Unknown ones count under `(unknown)`."""
        tally: dict[str, int] = {}
        for place in self.objects or self.zones.values():
            label = (place.label or place.matches[0].name) if place.known else UNKNOWN
            tally[label] = tally.get(label, 0) + 1
        return tally

    def as_json(self) -> dict[str, Any]:
        matches = [{"name": name, "label": label, "distance": distance} for name, label, distance in self.matches]
        verdict = {"known": self.known, "label": self.label, "confidence": self.confidence}
        answer = {**verdict, "empty": self.empty, "matches": matches} | _inspection_json(self)
        if self.objects or self.scene:
            answer["objects"] = [thing.as_json() for thing in self.objects]
        if self.zones:
            answer["zones"] = {name: zone.as_json() for name, zone in self.zones.items()}
        if self.objects or self.scene or self.zones:
            answer["tally"] = self.tally
        return answer | {"scene": self.scene} if self.scene else answer

    @property
    def is_tally(self) -> bool:
        """Whether the answer is how many things or zones there are, and not what the picture is."""
        return bool(self.zones or (self.objects and not self.matches and self.anomaly is None))

    @property
    def verdict(self) -> str:
        """For people: the label, or the first match's name if it has none, or why there is no answer."""
        if self.is_tally:
            return ", ".join(f"{count:,} {label}" for label, count in self.tally.items())
        if self.known:
            return self.label or self.matches[0].name
        return "(nothing there)" if self.empty else UNKNOWN


class Enrolment(NamedTuple):
    """names: the new entries. warnings: what the user should know, a sentence each."""

    names: list[str]
    warnings: list[str]
