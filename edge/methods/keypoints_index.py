"""Finding stored pictures in a query's points: words vote, geometry verifies, and what is found is taken away."""

import functools
from collections.abc import Callable, Mapping
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from edge.arrays import Array, Bytes
from edge.engine import keypoints as kernels
from edge.engine.keypoints import BITS, ENTRY_POINTS, MOST_POINTS, NEIGHBOURS, VALUES, InvertedFile
from edge.engine.topk import NO_LIMIT, Ranking, smallest
from edge.errors import UsageError
from edge.methods import Index
from edge.methods.keypoints_evidence import Candidate, verified
from edge.results import Corners

FAR = 100_000
"""A verified entry's distance is this over one more than its evidence. Any other's is above this."""

EVEN_EVIDENCE = 7
"""From this on, a thing is more likely there than not. Unrelated covers reach 6 by words that they share."""

EVEN_GAP = FAR // (1 + EVEN_EVIDENCE)
"""The same as a gap. So these gaps need no cohort to be judged by."""

SHORTLIST = 4
LEAST_VOTES = 16
"""A round verifies the SHORTLIST entries with most votes, if they have this many and an eighth of the first's."""

MOST_ROUNDS = 12

_LOOKS = 32  # the entries whose signatures are compared exactly. The rest count as the last of them.
_PRIOR_VOTES = 40  # what an entry with no match is credited, so that its signature can still rank it
_EVIDENCE = attrgetter("evidence")


class Placement(NamedTuple):
    """ranking: the entries nearest to what lies at one place: k, or all that may lie there.
    corners: the first entry's, clockwise from its top left, in the thumbnail's pixels. None if it has no place at all.
    """

    ranking: Ranking
    corners: Corners | None


Refute = Callable[[Ranking, Mapping[int, Corners]], set[int]]
"""Given a place's ranking, and the corners of the entries that nearly tie there, the positions of those to rule out."""


class Query(NamedTuple):
    """points: (count, VALUES + BITS) int16, in order of angle. look: the whole frame's signature."""

    points: Array
    look: Array

    def packed(self) -> Array:
        """As one int16 array, which is the method's code."""
        return np.concatenate([np.array([len(self.look)], np.int16), self.look.astype(np.int16), self.points.ravel()])

    @classmethod
    def unpacked(cls, code: Array) -> "Query":
        if isinstance(code, np.ndarray) and code.dtype == np.int16 and code.ndim == 1 and len(code):
            end = 1 + int(code[0])
            count, spare = divmod(len(code) - end, VALUES + BITS)
            if end > 0 and not spare and 0 <= count <= MOST_POINTS:
                return cls(code[end:].reshape(count, VALUES + BITS), code[1:end].astype(np.int8))
        raise UsageError("This code does not come from this gallery's encode.")


class PointIndex:
    """stored: (entries, ENTRY_POINTS, STORED_BYTES). counts: each entry's points. sizes: its width and height."""

    def __init__(self, stored: Bytes, counts: Bytes, sizes: Array) -> None:
        self.stored, self.counts, self.sizes = stored, counts, sizes

    @functools.cached_property
    def file(self) -> InvertedFile:
        """Made at the first search, since removing an entry or reading `info` needs none."""
        return kernels.invert(self.stored, self.counts)

    def search(self, points: Array) -> tuple[list[list[Candidate]], Array]:
        """For each thing found, the entries that verify there, the best first. Then every entry's votes."""
        bits = kernels.bits_of(points)
        matches = kernels.neighbours(self.file, points, bits)
        things: list[list[Candidate]] = []
        tried: set[int] = set()
        taken = np.zeros(len(points), bool)
        first_votes, _ = votes, best = kernels.seeds(self.stored, points, matches, taken)
        for _ in range(MOST_ROUNDS):
            shortlist = smallest(FAR - votes, SHORTLIST, FAR - max(LEAST_VOTES, int(votes.max(initial=0)) // 8))
            attempts = []
            for seed in sorted(set(best[shortlist.positions].tolist()) - tried):
                tried.add(seed)
                at, stored_seed = divmod(int(matches.ids.flat[seed]), ENTRY_POINTS)
                stored, size = self.stored[at, : self.counts[at]], self.sizes[at].tolist()
                attempts.append(verified(points, bits, seed // NEIGHBOURS, at, stored, stored_seed, size))
            found = sorted(filter(None, attempts), key=_EVIDENCE, reverse=True)
            for one in found:
                if not (thing := next((thing for thing in things if thing[0].is_same_thing(one)), [])):
                    things.append(thing)
                thing[:] = sorted([*thing, one], key=_EVIDENCE, reverse=True)
            if not (likely := [one for one in found if one.evidence >= EVEN_EVIDENCE]):
                break
            for one in likely:
                taken |= one.covers
            votes, best = kernels.seeds(self.stored, points, matches, taken)
        return things, first_votes


def _fills_frame(thing: list[Candidate]) -> bool:
    return any(one.whole_view for one in thing)


class KeypointIndex:
    """Geometry decides which entries are there. The whole frame's signature orders what geometry leaves open: the
    entries that do not verify, and several that each fill the frame, as neighbouring views of one place do.
    """

    def __init__(self, points: PointIndex, looks: Index) -> None:
        self.points, self.looks = points, looks

    def __len__(self) -> int:
        return len(self.looks)

    def _measured(self, code: Array, k: int) -> tuple[list[list[Candidate]], Array, Array]:
        """The things found, each entry's distance if it does not verify, and the factor that its signature gives."""
        query = Query.unpacked(code)
        things, votes = self.points.search(query.points)
        if any(thing[0].evidence >= EVEN_EVIDENCE for thing in things) and not any(map(_fills_frame, things)):
            looks = np.ones(len(self))  # the frame's signature is then mostly of clutter
        else:
            positions, distances = self.looks.nearest(query.look, max(k, _LOOKS))
            squares = np.square((distances + 1.0) / (distances[0] + 1.0))
            looks = np.full(len(self), squares[-1])
            looks[positions] = squares
        unverified = np.minimum(FAR * _PRIOR_VOTES * looks / (votes + _PRIOR_VOTES), NO_LIMIT - FAR - 1)
        return things, unverified.astype(np.uint32) + np.uint32(FAR + 1), looks

    @staticmethod
    def _verified_distances(thing: list[Candidate], looks: Array) -> list[tuple[int, Candidate]]:
        """Nearest first."""
        whole_view = _fills_frame(thing)
        factors = [float(looks[one.position]) if whole_view else 1.0 for one in thing]
        scaled = (FAR / (1 + one.evidence) * factor / min(factors) for one, factor in zip(thing, factors, strict=True))
        return sorted(zip((min(int(far), FAR) for far in scaled), thing, strict=True), key=lambda pair: pair[0])

    @staticmethod
    def _ranking(unverified: Array, found: list[tuple[int, Candidate]], k: int) -> Ranking:
        distances = unverified.copy()
        for distance, one in found:
            distances[one.position] = min(distance, distances[one.position])
        return smallest(distances, k)

    def locate(self, code: Array, k: int, refute: Refute) -> list[Placement]:
        """Each thing that may be there, or else one placement with no corners. The index must have entries."""
        (things, unverified, looks), placements = self._measured(code, k), []
        for thing in things:
            found = self._verified_distances(thing, looks)
            ranking, least = self._ranking(unverified, found, max(k, len(found))), thing[0].evidence / 2
            tied = {one.position: one.corners for one in reversed(thing[:SHORTLIST]) if one.evidence > least}
            if len(tied) > 1 and least >= EVEN_EVIDENCE and (losers := refute(ranking, tied)):
                found = [pair for pair in found if pair[1].position not in losers]
                ranking = self._ranking(unverified, found, max(k, len(found)))
            placements.append(Placement(ranking, found[0][1].corners))
        return placements or [Placement(smallest(unverified, k), None)]

    def nearest(self, code: Array, k: int) -> Ranking:
        if not len(self):
            return smallest(np.empty(0), k)
        things, unverified, looks = self._measured(code, k)
        found = [pair for thing in things for pair in self._verified_distances(thing, looks)]
        return self._ranking(unverified, found, k)

    def neighbours(self, position: int, k: int, limit: int = NO_LIMIT) -> Ranking:
        """By signature, since stored pictures are compared to find copies, and a copy is of the whole picture."""
        return self.looks.neighbours(position, k, limit)
