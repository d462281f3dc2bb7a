"""Groups of copies, in which every member has been compared with the best."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from edge.arrays import Array
from edge.duplicates import fingerprints, forest
from edge.duplicates.alignment import Overlap
from edge.duplicates.comparison import advantage, confirmed
from edge.duplicates.fingerprints import FREQUENCIES, UNIT
from edge.duplicates.pictures import File, digest_of, read_planes
from edge.errors import OnError, PictureError

_SURVEY_SIDE = 256
_COMPARED_SIDE = 1400  # two megapixels, at which the small print of a page can be read
_MOST_VIEWS = 3
_NEIGHBOURS = 8
_NEAR = 0.7  # the distance between fingerprints, in UNITs, past which pictures are not compared
_ATTEMPTS = 2  # the ways of laying two pictures over each other that are tried
_REFUSALS = 2  # after this many, a picture proposes no more pairs, so that a template costs linear time


class Copy(NamedTuple):
    """position: among the files. length: the file's bytes."""

    position: int
    width: int
    height: int
    length: int


class _Survey(NamedTuple):
    """What is kept of each file. Only the first of several with the same bytes has views.

    sizes: (files, 3) width, height and bytes.
    identical: the later files with the same bytes as an earlier one.
    owners, boxes, prints: for each view, its file (ascending), its box and its fingerprint.
    """

    sizes: Array
    identical: dict[int, list[int]]
    owners: Array
    boxes: Array
    prints: Array

    def views_of(self, position: int) -> range:
        return range(*np.searchsorted(self.owners, np.array([position, position + 1], np.int32)))

    def largest_first(self, position: int) -> tuple[int, int, int]:
        """A sorting key: by pixels, and then by bytes."""
        width, height, length = self.sizes[position].tolist()
        return -width * height, -length, position


def find_copies(files: Sequence[File], on_error: OnError) -> list[list[Copy]]:
    """Groups of two or more files that show the same picture, each with the best first.

    on_error: gets each file that cannot be read.
    """
    survey = _surveyed(files, on_error)
    grouping = _Grouping(files, survey, on_error)
    for first, second in _proposals(survey):
        grouping.propose(first, second)
    groups = []
    for best in sorted({*grouping.members, *survey.identical} - grouping.best_of.keys()):
        rest = sorted(grouping.members.get(best, []), key=survey.largest_first)
        positions = [same for position in (best, *rest) for same in (position, *survey.identical.get(position, []))]
        groups.append([Copy(position, *survey.sizes[position].tolist()) for position in positions])
    return [group for group in groups if len(group) > 1]


def _surveyed(files: Sequence[File], on_error: OnError) -> _Survey:
    most, count = _MOST_VIEWS * len(files), 0  # rows that are never written take no memory
    owners, boxes = np.empty(most, np.int32), np.empty((most, 4), np.float32)
    prints, sizes = np.empty((most, FREQUENCIES, FREQUENCIES), np.int16), np.zeros((len(files), 3), np.int64)
    seen: dict[bytes, int] = {}
    identical: dict[int, list[int]] = {}
    for position, file in enumerate(files):
        try:
            planes = read_planes(file, _SURVEY_SIDE)
            digest, length = digest_of(file)
        except PictureError as error:
            on_error(error)
            continue
        sizes[position] = *planes.size, length
        views = [] if planes.has_more else list(fingerprints.views(planes))
        if not views and isinstance(file, bytes):
            continue  # teaching turns every white drawing on transparency into the same blank JPEG
        if (first := seen.setdefault(digest, position)) != position:
            identical.setdefault(first, []).append(position)
            continue
        for box, fingerprint in views:
            owners[count], boxes[count], prints[count] = position, box, fingerprint
            count += 1
    return _Survey(sizes, identical, owners[:count], boxes[:count], prints[:count])


def _proposals(survey: _Survey) -> Iterator[tuple[int, int]]:
    """Each file with those whose fingerprints are near its own, the nearest pairs first."""
    if not len(survey.owners):
        return
    rows = fingerprints.invariants(survey.prints)
    others, distances = forest.neighbours(rows, survey.owners, _NEIGHBOURS, np.random.default_rng(0))
    del rows
    near = np.flatnonzero(distances <= _NEAR * UNIT)
    for place in near[np.argsort(distances.flat[near], kind="stable")]:
        yield int(survey.owners[place // _NEIGHBOURS]), int(survey.owners[others.flat[place]])


class _Grouping:
    """Groups as they grow. members: each group's other files, under its best. best_of: the reverse."""

    def __init__(self, files: Sequence[File], survey: _Survey, on_error: OnError) -> None:
        self._files, self._survey, self._on_error = files, survey, on_error
        self.members: dict[int, list[int]] = {}
        self.best_of: dict[int, int] = {}
        self._refused: set[int] = set()
        self._refusals: Counter[int] = Counter()

    def propose(self, asker: int, other: int) -> None:
        """Join the groups of two files, if their best are copies."""
        first, second = sorted(self.best_of.get(position, position) for position in (asker, other))
        pair = first * len(self._files) + second
        if first == second or self._refusals[asker] >= _REFUSALS or pair in self._refused:
            return
        if (best := self._better(first, second)) is None:
            self._refused.add(pair)
            self._refusals[asker] += 1
            return
        # The loser's members are compared again, or a slow change would chain into one group.
        loser = first + second - best
        for member in [loser, *self.members.pop(loser, [])]:
            self.best_of.pop(member, None)
            if member == loser or self._better(best, member) is not None:
                self.best_of[member] = best
                self.members.setdefault(best, []).append(member)

    def _better(self, first: int, second: int) -> int | None:
        """The better of two files, or None if they are not copies."""
        survey = self._survey
        ways = [
            (distance, ours, theirs, turn)
            for ours in survey.views_of(first)
            for theirs in survey.views_of(second)
            for distance, turn in fingerprints.turns(survey.prints[ours], survey.prints[theirs])
            if distance <= _NEAR
        ]
        if not ways:
            return None
        try:
            fixed, unturned = (read_planes(self._files[position], _COMPARED_SIDE) for position in (first, second))
        except PictureError as error:
            self._on_error(error)
            return None
        for _, ours, theirs, turn in sorted(ways, key=lambda way: way[0])[:_ATTEMPTS]:
            moving = unturned.turned(turn)
            guess = Overlap(
                fingerprints.placed(survey.boxes[ours], None, fixed),
                fingerprints.placed(survey.boxes[theirs], turn, moving),
            )
            if overlap := confirmed(fixed, moving, guess):
                lead = (*advantage(fixed, moving, overlap), survey.sizes[first, 2] - survey.sizes[second, 2])
                return first if lead >= (0,) * len(lead) else second
        return None
