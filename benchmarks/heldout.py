"""Choosing the learner's and the confidence's constants on some sets, so that they can be tried on another."""

import contextlib
import itertools
from collections.abc import Iterator, Mapping, Sequence
from types import ModuleType
from typing import NamedTuple
from unittest.mock import patch

import numpy as np

from benchmarks.lessons import Answers, Lessons
from edge.arrays import Array
from edge.imaging.folders import label_of
from edge.methods import rival_ratio_of
from edge.methods import signature_groups as groups
from edge.methods import signature_labels as labels
from edge.methods import signature_ridge as ridge
from edge.methods import signature_tangents as tangents
from edge.recognition.confidence import MIN_CONFIDENCE, other_class_distance
from edge.recognition.tables import TableRecogniser
from edge.teaching import calibration
from edge.teaching.learning import Studied


class Constant(NamedTuple):
    """key: for one that is an item of a dictionary."""

    module: ModuleType
    name: str
    key: str | None = None

    def __str__(self) -> str:
        return f"`{self.name}`" + (f" of {self.key}" if self.key else "")

    @property
    def shipped(self) -> float:
        value = getattr(self.module, self.name)
        return float(value[self.key] if self.key else value)


Choice = Mapping[Constant, float]

OF_LEARNER = [
    Constant(ridge, "RIDGE"),
    Constant(ridge, "RIDGE_OF_OTHERS"),
    Constant(labels, "STRENGTH"),
    Constant(labels, "GUESSED"),
    Constant(labels, "LEAST_WEIGHT"),
    Constant(labels, "SHAPE_MATTERS"),
    Constant(tangents, "STEP"),
    Constant(tangents, "DISCOUNT"),
    *(Constant(groups, name) for name in ("ASYMMETRY", "NOISE", "JOINS", "GUESS_OF_PATTERNS")),
    *(Constant(groups, "TRUST", kind) for kind in ("edges", "balanced", "colour", "step", "spot")),
    *(Constant(groups, "VARIES", group) for group in groups.VARIES),
    Constant(calibration, "BURST"),
]
"""Each is tried at half and at twice its shipped value, with the others as shipped."""

OF_CONFIDENCE = {
    Constant(calibration, "LEEWAY"): (1.1, 1.2, 1.3, 1.4, 1.5),
    Constant(calibration, "REACH"): (0.35, 0.45, 0.55, 0.65),
    Constant(calibration, "CAUTION"): (1.2, 1.3, 1.4, 1.5, 1.6),
    Constant(calibration, "TAIL"): (0.05, 0.1, 0.2),
    Constant(calibration, "RIVAL_SPREAD"): (0.15, 0.3),
}
"""These are tried in every combination."""

ALLOWED = 0.044, 0.25, 0.17
"""The mean shares within which those name the most: wrong, impostors, and impostors from two labels of one photo."""


@contextlib.contextmanager
def using(choice: Choice) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        for (module, name, key), value in choice.items():
            stack.enter_context(
                patch.dict(getattr(module, name), {key: value}) if key else patch.object(module, name, value)
            )
        yield


class Trial(NamedTuple):
    """A gallery, and for each query what its confidence is made of: (queries, 3) gaps."""

    study: Studied
    taught: Array
    right: Array
    gaps: Array

    @classmethod
    def of(cls, lessons: Lessons, study: Studied) -> "Trial":
        tables, rows = TableRecogniser(study.data), []
        taught = set(map(label_of, tables.names))
        for query, code in zip(lessons.queries, map(tables.encode, lessons.thumbnails), strict=True):
            ranking, label = tables.nearest(code, len(tables.names)), label_of(query.name)
            (cohort,) = calibration.cohort_gaps(tables, tables.encoder.appearance(code)[None])
            gaps = ranking.distances[0], other_class_distance(tables.names, ranking), cohort
            rows.append((label in taught, label_of(tables.names[ranking.positions[0]]) == label, gaps))
        return cls(study, *map(np.array, zip(*rows, strict=True)))

    def answers(self) -> Answers:
        """Within rounding of a search's, and quick enough for hundreds of choices."""
        method = self.study.calibrated_method()
        others = self.gaps[:, 1:] * [rival_ratio_of(method), method.even_ratio] / calibration.UNIT
        sure = 1 / (1 + (((self.gaps[:, :1] + 1) / (others + 1)) ** 4).sum(1))
        return Answers(self.taught, self.right, sure >= MIN_CONFIDENCE, sure)


def _without_each(figures: Mapping[str, Array]) -> Iterator[tuple[str, Array]]:
    for name in figures:
        yield name, np.mean([row for other, row in figures.items() if other != name], 0)


def _merit(lessons: Lessons, constant: Constant, value: float) -> float:
    """Top-1 or, for the constant that only a single label uses, its own queries that are known less the others."""
    with using({constant: value}):
        if constant.name == "JOINS":
            alone = lessons.asked("alone")
            return alone.named - alone.impostors
        return float(lessons.asked("every").right.mean())


def of_learner(five: Mapping[str, Lessons], constants: Sequence[Constant]) -> dict[str, dict[Constant, float]]:
    """For each set, the values that do best on all the others. five: the lessons of five photos a label."""
    chosen: dict[str, dict[Constant, float]] = {name: {} for name in five}
    for constant in constants:
        values = [constant.shipped * factor for factor in (1, 0.5, 2)]
        merits = {name: np.array([_merit(five[name], constant, value) for value in values]) for name in five}
        for name, others in _without_each(merits):
            chosen[name][constant] = values[others.argmax()]
    return chosen


def _figures(five: Lessons, one: Lessons, choices: Sequence[Choice]) -> Array:
    """(choices, 4): the shares that are named, added up, and then those that are `ALLOWED`."""
    kinds, rows = ((five, "every"), (five, "half"), (one, "two")), []
    trials = [[Trial.of(lessons, study) for study in lessons.studies(kind)] for lessons, kind in kinds]
    for choice in choices:
        with using(choice):
            every, half, two = (Answers.joined([trial.answers() for trial in each]) for each in trials)
        rows.append((every.named + two.named, every.wrong, half.impostors, two.impostors))
    return np.array(rows)


def of_confidence(five: Mapping[str, Lessons], one: Mapping[str, Lessons], step: int = 1) -> dict[str, Choice]:
    """For each set, the values that do best on all the others. Under "" are those that do best on all.

    one: the lessons of one photo a label. step: it tries one in this many combinations.
    """
    choices = [dict(zip(OF_CONFIDENCE, each, strict=True)) for each in itertools.product(*OF_CONFIDENCE.values())]
    figures = {name: _figures(five[name], one[name], choices[::step]) for name in five}
    means = dict(_without_each(figures)) | {"": np.mean(list(figures.values()), 0)}
    excesses = {name: np.maximum(mean[:, 1:] - ALLOWED, 0).sum(1) for name, mean in means.items()}
    return {name: choices[::step][np.lexsort((-means[name][:, 0], excesses[name]))[0]] for name in means}
