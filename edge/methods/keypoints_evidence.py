"""One stored picture at one place in a query: where its corners lie, and how much shows that it is there."""

import math
from typing import NamedTuple

import numpy as np

from edge.arrays import Array, Bytes
from edge.engine.keypoints import FULL_WORTH, SCALE, inside, verify
from edge.results import area_of

LEAST_EVIDENCE = 3
"""With less, an entry does not count as verified."""

WHOLE_VIEW = 0.7
"""Of its taught area. A picture that is seen this large fills the frame, and may have been taught with surroundings."""

_FULL_SPREAD = 0.8  # of the spread of all the entry's points
_MARGIN = 4  # around the inliers, in pairs of pixels
_STRAY = 0.03  # the share of a missing object's points that still find a match
_MISSING = 6  # the log-likelihood ratio from which an object counts as missing


class Candidate(NamedTuple):
    """corners: in the query's pixels. inliers: the query's points that it explains.

    covers: whether each of the query's points lies among the inliers. The corners may take in a taught margin too.
    """

    evidence: float
    position: int
    corners: list[tuple[float, float]]
    inliers: Array
    covers: Array
    whole_view: bool

    def is_same_thing(self, other: "Candidate") -> bool:
        """Whether each has inliers among the other's. Of two things, one at most can show there, by lying on top."""
        both_ways = (self, other), (other, self)
        return all(8 * np.count_nonzero(a.covers[b.inliers]) > len(b.inliers) for a, b in both_ways)


def _lacks_object(stored: Bytes, size: list[int], found: Array) -> bool:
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


def _spread(total: int, x: int, y: int, xx: int, xy: int, yy: int) -> float:
    """From points' moments, the geometric mean of their deviations along their two axes. A line has none."""
    determinant = (total * xx - x * x) * (total * yy - y * y) - (total * xy - x * y) ** 2
    return math.sqrt(math.sqrt(determinant)) / max(total, 1)


def _evidence(found: list[int], everything: list[int]) -> float:
    """The inliers' worth, less if they lie close together: one line of print matches many another."""
    return found[0] / FULL_WORTH * min(_spread(*found) / (_FULL_SPREAD * _spread(*everything) + 1), 1)


def verified(
    points: Array, bits: Array, query_seed: int, position: int, stored: Bytes, stored_seed: int, size: list[int]
) -> Candidate | None:
    """Grow a match between a query's point and one of an entry's. None if too little shows the entry there.

    size: the entry's width and height.
    """
    homography, inliers, moments = verify(points, bits, stored, query_seed, stored_seed)
    if (evidence := _evidence(*moments.tolist())) < LEAST_EVIDENCE:
        return None
    a, b, c, d, e, f, g, h = homography.tolist()
    (x0, y0), (u0, v0) = stored[stored_seed, :SCALE].tolist(), points[query_seed, :SCALE].tolist()

    def seen(left: float, top: float, right: float, bottom: float) -> list[tuple[float, float]]:
        """The corners of a box in the entry, from the stored points' units to the query's."""
        corners = []
        for x, y in (left - x0, top - y0), (right - x0, top - y0), (right - x0, bottom - y0), (left - x0, bottom - y0):
            w = max(g * x + h * y + 1, 0.1)  # a corner past the horizon is put far away
            corners.append((u0 + (a * x + b * y + c) / w, v0 + (d * x + e * y + f) / w))
        return corners

    width, height = size  # points are placed by the centres of pixels, and corners by their edges
    corners = [(u / 16 + 0.5, v / 16 + 0.5) for u, v in seen(-0.25, -0.25, width / 2 - 0.25, height / 2 - 0.25)]
    whole_view = area_of(corners) >= WHOLE_VIEW * width * height
    if whole_view and _lacks_object(stored, size, inliers[:, 0]):
        return None
    xs, ys = stored[inliers[:, 0], :SCALE].T.tolist()
    extent = seen(min(xs) - _MARGIN, min(ys) - _MARGIN, max(xs) + _MARGIN, max(ys) + _MARGIN)
    return Candidate(evidence, position, corners, inliers[:, 1], inside(points, extent), whole_view)
