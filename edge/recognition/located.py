"""The answer of a method that finds where stored pictures lie in a frame."""

import math
from collections.abc import Sequence

from edge.engine.topk import Ranking
from edge.imaging.frame import Crop, Size
from edge.methods.locator import Placement, area_of
from edge.objects.places import Place
from edge.recognition.confidence import Acceptance, confidence, other_class_distance
from edge.recognition.recogniser import matches_of
from edge.results import Point, Result, Thing


def _place(corners: Sequence[Point], size: Size, crop: Crop) -> tuple[Place, list[Point]]:
    """From a thumbnail's pixels to fractions of the uncropped picture. Only the corners may lie outside the crop."""
    across, down = (crop.right - crop.left) / size[0], (crop.bottom - crop.top) / size[1]
    outer = [(round(crop.left + x * across, 4), round(crop.top + y * down, 4)) for x, y in corners]
    xs = [min(max(x, crop.left), crop.right) for x, _ in outer]
    ys = [min(max(y, crop.top), crop.bottom) for _, y in outer]
    left, top, right, bottom = box = min(xs), min(ys), max(xs), max(ys)
    a, b, c, d = (complex(*corner) for corner in corners)
    axis = max(b - a + c - d, d - a + c - b, key=abs)
    angle = (math.degrees(math.atan2(axis.imag, axis.real)) + 90) % 180 - 90
    area = min(abs(area_of(outer)), (right - left) * (bottom - top))
    return Place(box, (round(sum(xs) / 4, 4), round(sum(ys) / 4, 4)), round(area, 6), round(angle, 1)), outer


def located(
    placements: Sequence[Placement],
    names: Sequence[str],
    k: int,
    even_gap: int,
    acceptance: Acceptance,
    size: Size,
    crop: Crop | None,
) -> Result:
    """Each placement is an object if it is known or is likely there, as it may be when its label is unsure.

    Only the entries at its own place compete with it, so two things in one frame do not lower each other's confidence.
    An untaught thing may share as much as another label does, as cards share a frame. So that label's evidence, the
    inverse of its gap, adds to the impostor's.
    size: the thumbnail's.
    """
    verdicts, things = [], []
    for ranking, corners in placements:
        matches = matches_of(names, Ranking(ranking.positions[:k], ranking.distances[:k]))
        gap = matches[0].distance
        other = other_class_distance(names, ranking)
        sure = confidence(gap, other, even_gap * other // (even_gap + other)) / 1000
        known = acceptance.accepts(gap, sure)
        label = matches[0].label if known else None
        verdicts.append(Result(known, label, matches, False, gap, sure))
        if corners and (known or gap <= even_gap):
            place, outer = _place(corners, size, crop or Crop(0, 0, 1, 1))
            things.append((Thing(*place, known, label, sure, matches, outer), verdicts[-1]))
    if not things:
        return max(verdicts, key=lambda verdict: verdict.confidence)
    things.sort(key=lambda pair: -pair[0].area)
    return things[0][1]._replace(objects=[thing for thing, _ in things])
