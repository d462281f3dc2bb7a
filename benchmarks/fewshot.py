"""Teaching a few photos of each label through `add`: what is named, how honest the confidence is, and the cost."""

import itertools
import random
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from benchmarks.bench import Bench, spread
from benchmarks.findings import Findings, Goal, goals_grid, goals_table
from edge import Gallery
from edge.arrays import Array, Bytes
from edge.errors import stop
from edge.imaging.folders import Photo, label_of
from edge.methods.signature_backbone import Backbone
from edge.teaching.enrolment import enrol
from export.evaluation.evaluate import find_queries
from export.evaluation.tables import table
from firmware_sim.cost import milliseconds
from firmware_sim.counting import count_marked
from firmware_sim.emulator import Emulator

_TOP1 = {
    ("wang", 5): (0.77, 0.85),
    ("wang", 20): (0.89, 0.95),
    ("grocery", 5): (0.58, 0.65),
    ("grocery", 20): (0.67, 0.72),
}
"""The floor and the target, by set and photos a label."""

VERSION_0_1 = {
    ("wang", 5): (0.55, 0.227),
    ("wang", 20): (0.733, 0.452),
    ("grocery", 5): (0.325, 0.293),
    ("grocery", 20): (0.454, 0.344),
}
"""The shares named and of impostors accepted, which are the floors."""

DRAWS = 3
_ADD = "import os, sys; from edge.cli import main; assert main(sys.argv[1:]) == 0; os.getppid()"


class Answers(NamedTuple):
    """A value for each query. taught: the gallery has its label. right: so has its first match."""

    taught: Array
    right: Array
    known: Array
    confidence: Array

    @property
    def named(self) -> float:
        return float((self.right & self.known)[self.taught].mean())

    @property
    def wrong(self) -> float:
        return float((self.known & ~self.right).mean())

    @property
    def impostors(self) -> float:
        return float(self.known[~self.taught].mean())

    @property
    def overconfidence(self) -> float:
        """By how much the mean confidence passes the share that is right, in the worst fifth by confidence."""
        fifths = np.array_split(np.argsort(self.confidence, kind="stable"), 5)
        return max(float(self.confidence[fifth].mean() - self.right[fifth].mean()) for fifth in fifths)


def joined(parts: Sequence[Answers]) -> Answers:
    return Answers(*map(np.concatenate, zip(*parts, strict=True)))


def _taught(bench: Bench, photos: Sequence[Photo], backbone: Backbone | None = None) -> Gallery:
    path = bench.new_path()
    return Gallery(enrol(path, photos, lambda duplicate: None, backbone=backbone)[0], path)


def label_groups(bench: Bench, name: str) -> list[list[Photo]]:
    """The photos of each label in a set's gallery."""
    by_label = defaultdict(list)
    for photo in find_queries([bench.data / name / "gallery"], stop):
        by_label[label_of(photo.name)].append(photo)
    return [sorted(by_label[label]) for label in sorted(by_label, key=str)][: 4 if bench.quick else None]


def answers_to(
    bench: Bench, queries: Sequence[Photo], backbone: Backbone | None = None
) -> Callable[[Sequence[Photo]], Answers]:
    """Teaches a new gallery the photos that it is given, and asks it these queries, which are decoded only once."""
    thumbnails = list[Bytes]()

    def answers(photos: Sequence[Photo]) -> Answers:
        gallery = _taught(bench, photos, backbone)
        thumbnails.extend(gallery.thumbnail(query.picture) for query in queries[len(thumbnails) :])
        labels, rows = gallery.labels, []
        for query, result in zip(queries, map(gallery.answer, thumbnails), strict=True):
            label = label_of(query.name)
            rows.append((label in labels, result.matches[0].label == label, result.known, result.confidence))
        return Answers(*map(np.array, zip(*rows, strict=True)))

    return answers


def few_shot(bench: Bench, name: str, shots: int, backbone: Backbone | None = None) -> tuple[Answers, Answers]:
    """With every label taught, and with every other one, over several draws of the photos."""
    groups, asked = label_groups(bench, name), answers_to(bench, bench.photos("queries", [name]), backbone)

    def answers(groups: Sequence[list[Photo]], seed: int) -> Answers:
        drawn = (random.Random(seed).sample(group, min(shots, len(group))) for group in groups)
        return asked([photo for photos in drawn for photo in sorted(photos)])

    seeds = range(bench.rounds(DRAWS) if max(map(len, groups)) > shots else 1)
    return joined([answers(groups, seed) for seed in seeds]), joined([answers(groups[::2], seed) for seed in seeds])


def goals(name: str, shots: int, every: Answers, half: Answers) -> Iterator[Goal]:
    named, impostors = VERSION_0_1[name, shots]
    yield Goal("top-1", float(every.right.mean()), "{:.3f}", *_TOP1[name, shots])
    yield Goal("named", every.named, "{:.3f}", named)
    yield Goal("wrong", every.wrong, "{:.3f}", 0.08, 0.03, True)
    yield Goal("half taught: impostors accepted", half.impostors, "{:.3f}", impostors, None, True)
    yield Goal("overconfidence", max(every.overconfidence, half.overconfidence), "{:z.3f}", 0.1, 0.05, True)


def _reliability(every: Answers, half: Answers) -> str:
    edges = np.linspace(0, 1, 6)

    def shares(answers: Answers) -> list[str]:
        bins = np.digitize(answers.confidence, edges[1:-1])
        return [f"{answers.right[bins == n].mean():.2f}" if (bins == n).any() else "" for n in range(5)]

    titles = [f"{low:.1f} to {high:.1f}" for low, high in itertools.pairwise(edges)]
    rows = ["every label taught", *shares(every)], ["half the labels taught", *shares(half)]
    return table(["Share right, at a confidence of", *titles], rows)


def _seconds_on_a_zero(bench: Bench) -> float:
    """The whole command that adds one photo to 100, from the emulator's counts: the middle of its range."""
    first, *photos = spread(bench.photos("gallery", ["wang"]), 101)
    gallery, emulator = _taught(bench, photos), Emulator.of("pi-zero2")
    picture = shutil.copy(str(first.picture), bench.scratch)
    words = ["-c", _ADD, "add", str(gallery.path), "--label", str(label_of(first.name)), picture]
    (counts,) = count_marked(emulator, words).steps
    return milliseconds(counts, emulator.board).middle / 1000


def run(bench: Bench) -> Findings:
    found = {case: few_shot(bench, *case) for case in _TOP1}
    objects = few_shot(bench, "ukbench", 1)[1]
    grid = goals_grid({f"{name}, {shots} a label": goals(name, shots, *found[name, shots]) for name, shots in found})
    rows = [
        Goal("ukbench, half taught: named", objects.named, "{:.3f}", 0.92, 0.95),
        Goal("ukbench, half taught: impostors accepted", objects.impostors, "{:.3f}", 0.06, 0.02, True),
        Goal("one `add` to 100 entries, estimated for a Zero 2 W", _seconds_on_a_zero(bench), "{:.1f} s", 5, 2, True),
    ]
    return Findings([grid, goals_table(rows), _reliability(*map(joined, zip(*found.values(), strict=True)))])
