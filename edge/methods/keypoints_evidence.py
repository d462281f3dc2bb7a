"""One stored picture at one place in a query: where its corners lie, and how much shows that it is there."""

import math
from typing import NamedTuple

import numpy as np

from edge.arrays import Array, Bytes
from edge.kernels.keypoints_detect import SCALE
from edge.kernels.keypoints_verify import FULL_WORTH, verify
from edge.methods.locator import area_of

LEAST_EVIDENCE = 3
"""With less, an entry does not count as verified."""

WHOLE_VIEW = 0.7
"""Of its taught area. A picture that is seen this large fills the frame, and may have been taught with surroundings."""

_FULL_SPREAD = 0.8  # of the spread of all the entry's points
_STRAY = 0.03  # the share of a missing subject's points that still find a match
_MISSING = 9  # the log-likelihood ratio from which a subject counts as missing


class Candidate(NamedTuple):
    """corners: in the query's pixels. inliers: the query's points that it explains. covers: whether each is inside."""

    evidence: float
    position: int
    corners: list[tuple[float, float]]
    inliers: Array
    covers: Array
    whole_view: bool

    def is_same_thing(self, other: "Candidate") -> bool:
        """Whether each has inliers inside the other. Of two things, one at most can show there, by lying on top."""
        return all(
            8 * np.count_nonzero(a.covers[b.inliers]) > len(b.inliers) for a, b in ((self, other), (other, self))
        )


def _inside(corners: list[tuple[float, float]], points: Array) -> Array:
    x, y = (points[:, :SCALE].T + 8) / 16
    (x0, y0), (x1, y1) = np.array([corners, corners[1:] + corners[:1]]).transpose(0, 2, 1)[..., None]
    return ((x1 - x0) * (y - y0) >= (y1 - y0) * (x - x0)).all(0)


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
) -> Candidate | None:
    """Grow a match between a query's point and one of an entry's. None if too little shows the entry there.

    size: the entry's width and height.
    """
    homography, inliers = verify(points, bits, stored, query_seed, stored_seed)
    if len(inliers) <= LEAST_EVIDENCE or (evidence := _evidence(stored, inliers)) < LEAST_EVIDENCE:
        return None
    a, b, c, d, e, f, g, h = homography.tolist()
    (x0, y0), (u0, v0) = stored[stored_seed, :SCALE].tolist(), points[query_seed, :SCALE].tolist()
    (width, height), corners = size, []
    for across, down in (0, 0), (width, 0), (width, height), (0, height):
        x, y = (across - 0.5) / 2 - x0, (down - 0.5) / 2 - y0  # points are placed by the centres of pixels
        w = max(g * x + h * y + 1, 0.1)  # a corner past the horizon is put far away
        corners.append(((u0 + (a * x + b * y + c) / w) / 16 + 0.5, (v0 + (d * x + e * y + f) / w) / 16 + 0.5))
    whole_view = area_of(corners) >= WHOLE_VIEW * width * height
    if whole_view and _lacks_subject(stored, size, inliers[:, 0]):
        return None
    return Candidate(evidence, position, corners, inliers[:, 1], _inside(corners, points), whole_view)
