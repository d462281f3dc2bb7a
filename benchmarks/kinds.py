"""Whether inspection on a belt passes another kind of part. Each kind of a set is taught as good in turn."""

import itertools
from collections.abc import Iterator, Sequence
from unittest import mock

import numpy as np

from benchmarks import clumps
from benchmarks.bench import Bench
from benchmarks.clumps import Part
from benchmarks.findings import Findings
from edge import Frame, Gallery
from edge.errors import stop
from edge.imaging.folders import Photo
from edge.teaching import inspection, inspection_fit
from edge.teaching.changes import Lesson
from export.evaluation.tables import table

_FEWEST, _MOST_TAUGHT = 9, 20  # of a kind's parts, of which two thirds are taught
_NOISES, _IGNORED = (3.0, 4.0, 5.0, 7.0, 10.0), 255.0  # of a part's layout


def _passed(gallery: Gallery, parts: Sequence[Part]) -> float:
    """Of those that get a verdict. One that joins the picture's edge gets none."""

    def verdict(part: Part) -> str | None:
        things = gallery.search(Frame(tuple(part.scene))).objects
        own = min(things, key=lambda thing: np.hypot(*np.subtract(thing.centre, part.at)), default=None)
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
    """The noise of a part's layout is the one that best parts own from others on the other sets."""
    sets = {"tray": clumps.tray(bench), "lego": clumps.lego(bench), "toys": clumps.toys(bench, (1, 1))}
    noises = *_NOISES[: bench.rounds(len(_NOISES))], _IGNORED
    shares = np.zeros((len(sets), len(noises), 2))
    for row, found in zip(shares, sets.values(), strict=True):
        lessons = list(itertools.islice(_lessons(found), bench.rounds(99)))
        for cell, noise in zip(row, noises, strict=True):
            with mock.patch.object(inspection_fit, "LAYOUT_NOISE", noise):
                galleries = [(Gallery.of(inspection.learned(data)), asked) for data, *asked in lessons]
            cell[:] = np.mean([[_passed(gallery, parts) for parts in asked] for gallery, asked in galleries], 0)
    rows = []
    for at, name in enumerate(sets):
        best = int((np.delete(shares, at, 0).mean(0)[:-1] @ [1, -1]).argmax())
        cells = (f"{ours:.2f} ({without:.2f})" for ours, without in shares[at, [best, -1]].T)
        rows.append([f"`{name}`", *cells])
    return Findings([table(["Share passed (and without the layout of edges)", "its own kind", "other kinds"], rows)])
