"""Whether inspection on a belt passes another kind of part. Each kind of a set is taught as good in turn."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any
from unittest import mock

import numpy as np

from benchmarks import clumps
from benchmarks.bench import Bench
from benchmarks.clumps import Part
from benchmarks.findings import Findings
from edge import Frame, Gallery
from edge.errors import stop
from edge.imaging.folders import Photo
from edge.objects import boxes
from edge.teaching import inspection, inspection_fit
from edge.teaching.changes import Lesson
from export.evaluation.tables import table

_FEWEST, _MOST_TAUGHT = 9, 20  # of a kind's parts, of which two thirds are taught
_RATIOS = 1.2, 4 / 3, 1.5  # of the resized parts, beside the shipped one
_WORSE = 10  # how many good parts it is worth rejecting to keep one wrong part out


def _passed(gallery: Gallery, parts: Sequence[Part]) -> float:
    """Of those that get a verdict. One that joins the picture's edge gets none, and nor does one too faint to find."""

    def verdict(part: Part) -> str | None:
        things = gallery.search(Frame(tuple(part.scene))).objects
        around = [one for one in things if boxes.holds(one.box, part.at)]
        own = min(around, key=lambda thing: np.hypot(*np.subtract(thing.centre, part.at)), default=None)
        return own.label if own else None

    return float(np.mean([label == "good" for label in map(verdict, parts) if label] or 0))


def _lessons(found: clumps.Set) -> Iterator[tuple[inspection.Data, list[Part], list[Part]]]:
    """For each kind: its gallery, its untaught parts and those of the others."""
    every, scenes = found.taught + found.asked, [Photo("empty", Frame(tuple(one))) for one in found.empties]
    empty = inspection.with_photos(inspection.started("inspect", None), "", scenes, stop, Lesson(background=True))[0]
    for kind in sorted({part.label for part in every}):
        if len(own := [part for part in every if part.label == kind]) < _FEWEST:
            continue
        taught = [Photo(str(at), Frame(tuple(part.scene), at=part.at)) for at, part in enumerate(own) if at % 3]
        data = inspection.with_photos(empty, "", taught[:_MOST_TAUGHT], lambda refused: None, Lesson())[0]
        if data.method.learned:
            yield data, own[::3], [part for part in every if part.label != kind]


def run(bench: Bench) -> Findings:
    """The ratio of the resized parts is the one that costs least on the other sets."""
    sets = {"tray": clumps.tray(bench), "lego": clumps.lego(bench), "toys": clumps.toys(bench, (1, 1))}
    ratios = [inspection_fit.OTHER_SIZE, *_RATIOS][: bench.rounds(99)]
    trials: list[dict[str, Any]] = [*({"OTHER_SIZE": ratio} for ratio in ratios), {"MOST_PASSING": 1}]
    shares = np.zeros((len(sets), len(trials), 2))
    for row, found in zip(shares, sets.values(), strict=True):
        lessons = list(itertools.islice(_lessons(found), bench.rounds(99)))
        for cell, constants in zip(row, trials, strict=True):
            with mock.patch.multiple(inspection_fit, **constants):
                galleries = [(Gallery.of(inspection.learned(data)), asked) for data, *asked in lessons]
            cell[:] = np.mean([[_passed(gallery, parts) for parts in asked] for gallery, asked in galleries], 0)
    rows = []
    for at, name in enumerate(sets):
        best = int((np.delete(shares, at, 0).mean(0)[:-1] @ [1, -_WORSE]).argmax())
        chosen = shares[at, [0, best, -1]]
        rows.append([f"`{name}`", *(f"{own:.2f}; {others:.3f}" for own, others in chosen)])
    titles = ["Passed: its own kind; others", "as shipped", "ratio chosen on the other sets", "with no resized parts"]
    return Findings([table(titles, rows)])
