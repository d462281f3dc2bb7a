"""Finding stored pictures in a query's points: words vote, geometry verifies, and what is found is taken away."""

import functools
from typing import NamedTuple

import numpy as np

from edge.arrays import Array, Bytes
from edge.kernels.keypoints_describe import ANGLE, SCALE_OFFSET, VALUES
from edge.kernels.keypoints_detect import SCALE
from edge.kernels.keypoints_verify import verify
from edge.kernels.keypoints_vote import (
    DEVIATION,
    ENTRY_POINTS,
    MOST_POINTS,
    NEIGHBOURS,
    InvertedFile,
    bits_of,
    invert,
    neighbours,
    seeds,
)
from edge.kernels.topk import NO_LIMIT, Ranking, smallest
from edge.methods import Placement

FAR = 100_000
"""A verified entry's distance is this over one more than its evidence. Any other's is twice this, less its votes."""

EVEN_GAP = FAR // 12
"""Unrelated pictures reach an evidence of 10, by a word that two titles share."""

SHORTLIST = 4
LEAST_VOTES = 20
"""A round verifies the SHORTLIST entries with most votes, if they have this many. The very first needs only one."""

MOST_ROUNDS = 12

_CELL = 4  # in pairs of pixels
_MIDDLE = 32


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


@functools.cache
def _worth() -> Array:
    """In sixteenths, what an inlier with so many rivals shows: 1 if it is alone, and a quarter less for each doubling."""
    return np.rint(np.maximum(16 - 4 * np.log2(np.arange(MOST_POINTS + 1).clip(1)), 0)).astype(np.int32)


def evidence(stored: Bytes, size: Array, inliers: Array) -> int:
    """In sixteenths: the inliers' worth, counting one in each cell of 8×8 pixels, or 0 if the middle is missing.

    A picture's subject is in its middle. If the points nearest to there are hardly found, while the rest are found so
    well that many should have been, then only the subject's surroundings are in view.
    """
    places = stored[:, :SCALE].astype(np.int32)
    expected = _MIDDLE * len(inliers) // len(stored)
    if expected >= 5:
        offsets = ((4 * places - size) * size[::-1]).astype(np.int64)
        from_centre = (offsets * offsets).sum(1)
        edge = np.sort(from_centre)[:_MIDDLE][-1]
        if 5 * np.count_nonzero(from_centre[inliers[:, 0]] <= edge) < expected:
            return 0
    worth = _worth()[inliers[:, 2]]
    cells = places[inliers[:, 0]] // _CELL @ (256, 1)
    order = worth.argsort(kind="stable")
    return sum(dict(zip(cells[order].tolist(), worth[order].tolist(), strict=True)).values())  # the last of a cell stays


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
        distance = 16 * FAR // (16 + evidence(stored, size, inliers))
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
