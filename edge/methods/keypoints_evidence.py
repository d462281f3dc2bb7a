"""One stored picture at one place in a query: where its corners lie, and how much shows that it is there."""

import math
from typing import NamedTuple

import numpy as np

from edge.arrays import Array, Bytes
from edge.kernels.keypoints_detect import SCALE
from edge.kernels.keypoints_verify import FULL_WORTH, verify
from edge.methods.locator import area_of

WHOLE_VIEW = 0.7
"""Of its taught area. A picture that is seen this large fills the frame, and may have been taught with surroundings."""

_FULL_SPREAD = 0.8  # of the spread of all the entry's points
_STRAY = 0.03  # the share of a missing subject's points that still find a match
_MISSING = 9  # the log-likelihood ratio from which a subject counts as missing


class Candidate(NamedTuple):
    """inliers: the query's points that it explains. corners: in the query's pixels."""

    evidence: float
    position: int
    inliers: set[int]
    corners: list[tuple[float, float]]
    whole_view: bool

    def is_same_thing(self, other: "Candidate") -> bool:
        """Whether the two share a quarter of their points, or their boxes overlap by half (intersection over union)."""
        if 4 * len(self.inliers & other.inliers) >= min(len(self.inliers), len(other.inliers)):
            return True
        shared, mine, theirs = 1.0, 1.0, 1.0
        for a, b in zip(zip(*self.corners, strict=True), zip(*other.corners, strict=True), strict=True):
            shared *= max(min(max(a), max(b)) - max(min(a), min(b)), 0)
            mine, theirs = mine * (max(a) - min(a)), theirs * (max(b) - min(b))
        return 2 * shared > mine + theirs - shared

    def covers(self, points: Array) -> Array:
        """Which of a query's points lie inside its corners."""
        x, y = (points[:, :SCALE].T + 8) / 16
        inside = np.ones(len(points), bool)
        for (x0, y0), (x1, y1) in zip(self.corners, self.corners[1:] + self.corners[:1], strict=True):
            inside &= (x1 - x0) * (y - y0) >= (y1 - y0) * (x - x0)
        return inside


def _lacks_subject(stored: Bytes, size: list[int], found: Array) -> bool:
    """Whether only the surroundings of a picture's middle were found, as of a shelf from which a box has gone.

    Going outwards from the centre, each point that was not found adds to a log-likelihood ratio, the more so the more
    were found overall, and each that was found takes from it (a CUSUM test).
    """
    share = min(len(found) / len(stored), 0.9)
    if share <= _STRAY:
        return False
    steps = np.full(len(stored), math.log((1 - _STRAY) / (1 - share)))
    steps[found] = math.log(_STRAY / share)
    offsets = 4 * stored[:, :SCALE].astype(np.int32) - size
    return bool(steps[(offsets * offsets).sum(1).argsort(kind="stable")].cumsum().max() >= _MISSING)


def _spread(places: Array, weights: Array) -> float:
    """The geometric mean of the deviations along the two axes of (count, 3) rows of x, y and 1. A line has none."""
    (xx, xy, x), (_, yy, y), (_, _, total) = (places.T * weights @ places).tolist()
    determinant = (total * xx - x * x) * (total * yy - y * y) - (total * xy - x * y) ** 2
    return math.sqrt(math.sqrt(determinant)) / max(total, 1)


def _evidence(stored: Bytes, inliers: Array) -> float:
    """The inliers' worth, less if they lie close together: one line of print matches many another."""
    places = stored[:, :3].astype(np.int64)
    places[:, 2] = 1
    found, everything = _spread(places[inliers[:, 0]], inliers[:, 2]), _spread(places, places[:, 2])
    return sum(inliers[:, 2].tolist()) / FULL_WORTH * min(found / (_FULL_SPREAD * everything + 1), 1)


def verified(
    points: Array, bits: Array, query_seed: int, position: int, stored: Bytes, stored_seed: int, size: list[int]
) -> Candidate:
    """Grow a match between a query's point and one of an entry's. size: the entry's width and height."""
    homography, inliers = verify(points, bits, stored, query_seed, stored_seed)
    a, b, c, d, e, f, g, h = homography.tolist()
    (x0, y0), (u0, v0) = stored[stored_seed, :SCALE].tolist(), points[query_seed, :SCALE].tolist()
    (width, height), corners = size, []
    for across, down in (0, 0), (width, 0), (width, height), (0, height):
        x, y = (across - 0.5) / 2 - x0, (down - 0.5) / 2 - y0  # points are placed by the centres of pixels
        w = max(g * x + h * y + 1, 0.1)  # a corner past the horizon is put far away
        corners.append(((u0 + (a * x + b * y + c) / w) / 16 + 0.5, (v0 + (d * x + e * y + f) / w) / 16 + 0.5))
    whole_view = area_of(corners) >= WHOLE_VIEW * width * height
    absent = len(inliers) < 4 or (whole_view and _lacks_subject(stored, size, inliers[:, 0]))
    evidence = 0 if absent else _evidence(stored, inliers)
    return Candidate(evidence, position, set(inliers[:, 1].tolist()), corners, whole_view)
