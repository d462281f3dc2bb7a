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
from edge.methods import signature_scores as scores
from edge.methods import signature_tangents as tangents
from edge.recognition.confidence import MIN_CONFIDENCE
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
    Constant(scores, "GUESSED"),
    Constant(scores, "LEAST_WEIGHT"),
    Constant(scores, "SHAPE_MATTERS"),
    Constant(tangents, "STEP"),
    Constant(tangents, "DISCOUNT"),
    *(
        Constant(groups, name)
        for name in ("ASYMMETRY", "NOISE", "JOINS", "GUESS_OF_PATTERNS", "EDGE_TRUST", "COLOUR_TRUST")
    ),
    *(Constant(groups, "VARIES", group) for group in groups.VARIES),
    Constant(calibration, "BURST"),
    Constant(calibration, "RIVAL_SPREAD"),
]
"""Each is tried at half and at twice its shipped value, with the others as shipped."""

OF_CONFIDENCE = {
    Constant(calibration, "LEEWAY"): (1.1, 1.2, 1.3, 1.4, 1.5),
    Constant(calibration, "REACH"): (0.35, 0.45, 0.55, 0.65),
    Constant(calibration, "CAUTION"): (1.2, 1.3, 1.4, 1.5, 1.6),
    Constant(calibration, "TAIL"): (0.05, 0.1, 0.2),
}
"""These are tried in every combination."""

ALLOWED = 0.044, 0.24, 0.17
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
        tables = TableRecogniser(study.data)
        codes, distances = lessons.distances(tables)
        taught, asked = (
            np.array([*map(label_of, names)]) for names in (tables.names, (q.name for q in lessons.queries))
        )
        first = taught[distances.argmin(1)]
        rival = np.where(taught == first[:, None], np.inf, distances).min(1)
        gaps = np.column_stack([distances.min(1), rival, calibration.cohort_gaps(tables, codes)])
        return cls(study, np.isin(asked, taught), first == asked, gaps)

    def answers(self) -> Answers:
        """Within rounding of a search's, and quick enough for hundreds of choices."""
        method = self.study.calibrated_method()
        others = self.gaps[:, 1:] * [rival_ratio_of(method), method.even_ratio] / calibration.UNIT
        sure = 1 / (1 + (((self.gaps[:, :1] + 1) / (others + 1)) ** 4).sum(1))
        return Answers(self.taught, self.right, sure >= MIN_CONFIDENCE, sure)


def _trials(lessons: Lessons, kind: str) -> list[Trial]:
    return [Trial.of(lessons, study) for study in lessons.studies(kind)]


def _merit(lessons: Lessons, choice: Choice) -> float:
    """Top-1, and how well the confidence parts right answers from impostors (AUROC) with many labels and with one."""
    with using(choice):
        merit = float(np.mean([trial.right for trial in _trials(lessons, "every")]))
        for kind in "half", "alone":
            answers = [trial.answers() for trial in _trials(lessons, kind)]
            orders = (one.confidence[one.right, None] > one.confidence[~one.taught] for one in answers)
            merit += np.mean([order.mean() if order.size else 0 for order in orders])
    return merit


def _figures(five: Lessons, one: Lessons, choices: Sequence[Choice]) -> Array:
    """(choices, 4): the shares that are named and a single label's less others, added up, and then those `ALLOWED`."""
    trials, rows = [*(_trials(five, kind) for kind in ("every", "half", "alone")), _trials(one, "two")], []
    for choice in choices:
        with using(choice):
            every, half, alone, two = (Answers.joined([trial.answers() for trial in each]) for each in trials)
        rows.append(
            (every.named + two.named + alone.named - alone.impostors, every.wrong, half.impostors, two.impostors)
        )
    return np.array(rows)


def chosen_without_each(five: Mapping[str, Lessons], one: Mapping[str, Lessons], step: int = 1) -> dict[str, Choice]:
    """For each set, the learner's constants that do best on all the others, and then the confidence's.

    Under "" are those that do best on all. five, one: photos a label. step: it tries one in this many.
    """
    others = {name: [other for other in five if other != name] for name in [*five, ""]}
    chosen, shipped = (
        {name: dict[Constant, float]() for name in others},
        {name: _merit(five[name], {}) for name in five},
    )
    for constant in OF_LEARNER[::step]:
        values = [constant.shipped * factor for factor in (1, 0.5, 2)]
        merits = {name: [shipped[name], *(_merit(five[name], {constant: v}) for v in values[1:])] for name in five}
        for name, sets in others.items():
            chosen[name][constant] = values[np.mean([merits[other] for other in sets], 0).argmax()]
    choices = [dict(zip(OF_CONFIDENCE, each, strict=True)) for each in itertools.product(*OF_CONFIDENCE.values())][
        ::step
    ]
    for name, sets in others.items():
        with using(chosen[name]):
            means = np.mean([_figures(five[other], one[other], choices) for other in sets], 0)
        chosen[name] |= choices[np.lexsort((-means[:, 0], np.maximum(means[:, 1:] - ALLOWED, 0).sum(1)))[0]]
    return dict(chosen)
