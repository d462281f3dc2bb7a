"""Teaching a few photos of each label through `add`: what is named, how honest the confidence is, and the cost.

Each set is asked with the confidence's constants as the other sets choose them.
"""

import itertools
import shutil
import time
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from benchmarks.bench import Bench, spread
from benchmarks.findings import Findings, Goal, goals_table
from benchmarks.heldout import chosen_without_each, trials_of
from benchmarks.lessons import KINDS, SETS, Answers, Lessons
from benchmarks.peers import PEERS
from edge import Gallery
from edge.errors import stop
from edge.imaging.folders import Photo, label_of
from edge.teaching.calibration import Constants
from edge.teaching.enrolment import enrol
from export.evaluation.evaluate import find_queries
from export.evaluation.tables import table
from firmware_sim.cost import milliseconds
from firmware_sim.counting import count_marked
from firmware_sim.emulator import Emulator

_ADD = "import os, sys; from edge.cli import main; assert main(sys.argv[1:]) == 0; os.getppid()"


class Outcome(NamedTuple):
    """One set's answers for each of the KINDS of gallery, over all draws."""

    every: Answers
    half: Answers
    alone: Answers

    @classmethod
    def of(cls, lessons: Lessons, constants: Constants) -> "Outcome":
        galleries = ([study.calibrated(constants) for study in lessons.studies(kind)] for kind in KINDS)
        return cls(*(Answers.joined(list(map(lessons.answers, each))) for each in galleries))

    @property
    def figures(self) -> list[float]:
        """Top-1, named, wrong, impostors, and one label's own less others."""
        every, half, alone = self
        return [float(every.right.mean()), every.named, every.wrong, half.impostors, alone.named - alone.impostors]


def top1(lessons: Lessons) -> float:
    return float(np.mean([lessons.answers(study.data).right.mean() for study in lessons.studies("every")]))


def goals(outcomes: Mapping[str, Outcome]) -> Iterator[Goal]:
    """With five photos a label."""
    figures, form = {name: outcome.figures for name, outcome in outcomes.items()}, "{:.3f}"
    mean, worst = np.mean(list(figures.values()), 0), np.max(list(figures.values()), 0)
    yield Goal("top-1", mean[0], form, 0.75, 0.8)
    yield Goal("top-1 on hands", figures["hands"][0], form, 0.63, 0.72)
    yield Goal("top-1 on meter-digits", figures["meter-digits"][0], form, 0.53, 0.65)
    yield Goal("named", mean[1], form, 0.5, 0.62)
    yield Goal("wrong", mean[2], form, 0.05, 0.03, True)
    yield Goal("wrong, in the worst set", worst[2], form, 0.1, 0.05, True)
    yield Goal("impostors", mean[3], form, 0.27, 0.15, True)
    yield Goal("impostors, in the worst set", worst[3], form, 0.55, 0.3, True)
    yield Goal("alone", mean[4], form, 0.45, 0.6)


def _reliability(every: Answers, half: Answers) -> str:
    edges = np.linspace(0, 1, 6)

    def shares(answers: Answers) -> list[str]:
        bins = np.digitize(answers.confidence, edges[1:-1])
        return [f"{answers.right[bins == n].mean():.2f}" if (bins == n).any() else "" for n in range(5)]

    titles = [f"{low:.1f} to {high:.1f}" for low, high in itertools.pairwise(edges)]
    rows = ["every label taught", *shares(every)], ["half the labels taught", *shares(half)]
    return table(["Share right, at a confidence of", *titles], rows)


def _hundred(bench: Bench) -> tuple[Gallery, list[Photo], list[Photo]]:
    """A gallery of 100 entries, their photos, and ten more."""
    photos, path = spread(bench.photos("gallery", ["wang"]), 110), bench.new_path()
    taught = [photo for photo in photos if photo not in photos[::11]]
    return Gallery(enrol(path, taught, stop)[0], path), taught, photos[::11]


def _seconds_on_a_zero(bench: Bench) -> float:
    """The whole command that adds one photo to 100, from the emulator's counts: the middle of its range."""
    (gallery, _, (first, *_)), emulator = _hundred(bench), Emulator.of("pi-zero2")
    picture = shutil.copy(str(first.picture), bench.scratch)
    words = ["-c", _ADD, "add", str(gallery.path), "--label", str(label_of(first.name)), picture]
    (counts,) = count_marked(emulator, words).steps
    return milliseconds(counts, emulator.board).middle / 1000


def _median_seconds(work: Callable[[Photo], object], photos: list[Photo]) -> float:
    seconds = []
    for photo in photos:
        start = time.perf_counter()
        work(photo)
        seconds.append(time.perf_counter() - start)
    return float(np.median(seconds))


def add_over_peer(bench: Bench) -> float:
    """Against decoding the photo, running MobileNet on it, and a ridge regression on the kept embeddings."""
    (gallery, taught, more), peer = _hundred(bench), PEERS["MobileNet"](str(bench.model))
    rows, labels = (
        [peer.describe(peer.read(str(one.picture))) for one in taught],
        [label_of(one.name) for one in taught],
    )

    def theirs(photo: Photo) -> object:
        rows.append(peer.describe(peer.read(str(photo.picture))))
        labels.append(label_of(photo.name))
        centred, truth = np.array(rows) - np.mean(rows, 0), np.array(labels)[:, None] == np.unique(np.array(labels))
        return centred.T @ np.linalg.solve(centred @ centred.T + 0.2 * np.eye(len(rows)), truth)

    return _median_seconds(lambda one: gallery.add(one.picture, label_of(one.name)), more) / _median_seconds(
        theirs, more
    )


def object_add_seconds(bench: Bench) -> float:
    lego, path = bench.data / "lego", bench.new_path()
    enrol(path, find_queries([lego / "empty"], stop), stop, background=True)
    gallery = Gallery(enrol(path, bench.photos("gallery", ["lego"]), lambda repeated: None)[0], path)
    return _median_seconds(
        lambda one: gallery.add(one.picture, label_of(one.name)), spread(bench.photos("queries", ["lego"]), 9)
    )


def run(bench: Bench) -> Findings:
    lessons = {name: Lessons(bench, name, 5) for name in SETS}
    chosen = chosen_without_each({name: trials_of(lessons[name]) for name in SETS})
    outcomes = {name: Outcome.of(lessons[name], chosen[name]) for name in SETS}
    twenty = {name: top1(Lessons(bench, name, 20)) for name in SETS}
    figures = [[*outcomes[name].figures, twenty[name]] for name in SETS]
    rows = ([name, *(f"{one:.2f}" for one in row)] for name, row in zip(SETS, figures, strict=True))
    by_set = table(["", "top-1", "named", "wrong", "impostors", "alone", "top-1 from 20"], rows)
    objects = Outcome.of(Lessons(bench, "ukbench", 1), Constants()).half
    others = [
        Goal("top-1 from 20 photos", float(np.mean(list(twenty.values()))), "{:.3f}", 0.86, 0.9),
        Goal("ukbench, one photo each, half taught: named", objects.named, "{:.3f}", 0.92, 0.95),
        Goal("the same: impostors", objects.impostors, "{:.3f}", 0.06, 0.02, True),
        Goal("one `add` to 100 entries, over MobileNet with ridge", add_over_peer(bench), "{:.1f}×", 8, 2, True),
        Goal("the whole command, estimated for a Zero 2 W", _seconds_on_a_zero(bench), "{:.1f} s", 5, 2, True),
        Goal("one `add` to 66 objects", 1000 * object_add_seconds(bench), "{:.0f} ms", 110, None, True),
    ]
    every, half, _ = map(Answers.joined, zip(*outcomes.values(), strict=True))
    return Findings([by_set, goals_table([*goals(outcomes), *others]), _reliability(every, half)])
