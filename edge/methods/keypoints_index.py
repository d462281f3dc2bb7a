"""Finding stored pictures in a query's points: words vote, geometry verifies, and what is found is taken away."""

import functools
import math
from typing import NamedTuple

import numpy as np

from edge.arrays import Array, Bytes
from edge.kernels.keypoints_describe import ANGLE, SCALE_OFFSET, VALUES
from edge.kernels.keypoints_detect import SCALE
from edge.kernels.keypoints_verify import FULL_WORTH, verify
from edge.kernels.keypoints_vote import (
    DEVIATION,
    ENTRY_POINTS,
    NEIGHBOURS,
    InvertedFile,
    bits_of,
    invert,
    neighbours,
    seeds,
)
from edge.kernels.topk import NO_LIMIT, Ranking, smallest
from edge.methods.locator import Placement, area_of

FAR = 100_000
"""A verified entry's distance is this over one more than its evidence. Any other's is twice this, less its votes."""

EVEN_GAP = FAR // 8
"""An evidence of 7. Unrelated covers reach 6 about once in 300 photos, by words that they share."""

SHORTLIST = 4
LEAST_VOTES = 20
"""A round verifies the SHORTLIST entries with most votes, if they have this many. The very first needs only one."""

MOST_ROUNDS = 12

_FULL_SPREAD = 0.8  # of the spread of all the entry's points
_WHOLE_VIEW = 0.7  # of its taught area: a picture that is seen this large may have been taught with its surroundings
_STRAY = 0.03  # the share of a missing subject's points that still find a match
_MISSING = 9  # the log-likelihood ratio from which a subject counts as missing


class _Candidate(NamedTuple):
    """inliers: the query's points that it explains. corners: in sixteenths of the query's pixels."""

    distance: int
    position: int
    inliers: set[int]
    corners: list[tuple[float, float]]

    def is_same_thing(self, other: "_Candidate") -> bool:
        """Whether the two explain the same points, or lie in the same place."""
        if 4 * len(self.inliers & other.inliers) >= min(len(self.inliers), len(other.inliers)):
            return True
        shared, mine, theirs = 1.0, 1.0, 1.0
        for a, b in zip(zip(*self.corners, strict=True), zip(*other.corners, strict=True), strict=True):
            shared *= max(min(max(a), max(b)) - max(min(a), min(b)), 0)
            mine, theirs = mine * (max(a) - min(a)), theirs * (max(b) - min(b))
        return 2 * shared > mine + theirs - shared

    def covers(self, points: Array) -> Array:
        x, y, inside = points[:, 0], points[:, 1], np.ones(len(points), bool)
        for (x0, y0), (x1, y1) in zip(self.corners, self.corners[1:] + self.corners[:1], strict=True):
            inside &= (x1 - x0) * (y - y0) >= (y1 - y0) * (x - x0)
        inside[list(self.inliers)] = True
        return inside


def lacks_subject(stored: Bytes, size: Array, found: Array) -> bool:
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


def evidence(stored: Bytes, inliers: Array) -> float:
    """The inliers' worth, less if they lie close together: one line of print matches many another."""
    places = stored[:, :3].astype(np.int64)
    places[:, 2] = 1
    found, everything = _spread(places[inliers[:, 0]], inliers[:, 2]), _spread(places, places[:, 2])
    return sum(inliers[:, 2].tolist()) / FULL_WORTH * min(found / (_FULL_SPREAD * everything + 1), 1)


class KeypointIndex:
    """stored: (entries, ENTRY_POINTS, STORED_BYTES). counts: each entry's points. sizes: its width and height."""

    def __init__(self, stored: Bytes, counts: Bytes, sizes: Array) -> None:
        self.stored, self.counts, self.sizes = stored, counts, sizes

    def __len__(self) -> int:
        return len(self.counts)

    @functools.cached_property
    def file(self) -> InvertedFile:
        """Made at the first search, since removing an entry or reading `info` needs none."""
        return invert(self.stored, self.counts)

    def _verified(self, points: Array, bits: Array, query_seed: int, stored_id: int) -> _Candidate:
        position, stored_seed = divmod(stored_id, ENTRY_POINTS)
        stored, size = self.stored[position, : self.counts[position]], self.sizes[position].astype(np.int32)
        homography, inliers = verify(points, bits, stored, query_seed, stored_seed)
        a, b, c, d, e, f, g, h = homography.tolist()
        (x0, y0), (u0, v0) = stored[stored_seed, :SCALE].tolist(), points[query_seed, :SCALE].tolist()
        (width, height), corners = size.tolist(), []
        for across, down in (0, 0), (width, 0), (width, height), (0, height):
            x, y = (across - 0.5) / 2 - x0, (down - 0.5) / 2 - y0
            w = max(g * x + h * y + 1, 0.1)  # a corner past the horizon is put far away
            corners.append((u0 + (a * x + b * y + c) / w, v0 + (d * x + e * y + f) / w))
        distance = int(FAR / (1 + evidence(stored, inliers)))
        if area_of(corners) >= _WHOLE_VIEW * 256 * width * height and lacks_subject(stored, size, inliers[:, 0]):
            distance = max(distance, FAR // 2)
        return _Candidate(distance, position, set(inliers[:, 1].tolist()), corners)

    def _search(self, points: Array) -> tuple[list[list[_Candidate]], list[_Candidate], Array]:
        """For each thing found, the entries that verify there, the best first. Then those that fail, and the votes."""
        bits = bits_of(points)
        matches = neighbours(self.file, points, bits)
        things: list[list[_Candidate]] = []
        failed: list[_Candidate] = []
        tried: set[int] = set()
        first_votes, _ = votes, best = seeds(self.stored, points, matches)
        for _ in range(MOST_ROUNDS):
            candidates = []
            for position in smallest(FAR - votes, SHORTLIST).positions.tolist():
                if votes[position] >= (LEAST_VOTES if tried else 1) and (seed := int(best[position])) not in tried:
                    tried.add(seed)
                    candidates.append(self._verified(points, bits, seed // NEIGHBOURS, int(matches.ids.flat[seed])))
            failed += [candidate for candidate in candidates if candidate.distance > EVEN_GAP]
            if not (found := sorted(candidate for candidate in candidates if candidate.distance <= EVEN_GAP)):
                break
            for candidate in found:
                if not (thing := next((thing for thing in things if thing[0].is_same_thing(candidate)), [])):
                    things.append(thing)
                thing[:] = sorted([*thing, candidate])
                matches.weights[candidate.covers(points)] = 0
            votes, best = seeds(self.stored, points, matches)
        return things, sorted(failed), first_votes

    @staticmethod
    def _ranking(verified: list[_Candidate], votes: Array, k: int, limit: int = NO_LIMIT) -> Ranking:
        distances = 2 * FAR - votes
        for candidate in sorted(verified, reverse=True):
            distances[candidate.position] = candidate.distance
        return smallest(distances, k, limit)

    def locate(self, code: Array, k: int) -> list[Placement]:
        things, failed, votes = self._search(code)
        return [
            Placement(
                self._ranking(thing + failed, votes, k), [(x / 16 + 0.5, y / 16 + 0.5) for x, y in thing[0].corners]
            )
            for thing in things or ([failed[:1]] if failed else [])
        ] or [Placement(self._ranking([], votes, k), None)]

    def nearest(self, code: Array, k: int, limit: int = NO_LIMIT) -> Ranking:
        things, failed, votes = self._search(code)
        return self._ranking([candidate for thing in things for candidate in thing] + failed, votes, k, limit)
