"""Choosing the confidence's constants on some sets, so that they can be tried on another."""

import itertools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from benchmarks.lessons import KINDS, Answers, Lessons
from edge.arrays import Array
from edge.imaging.folders import label_of
from edge.methods import rival_ratio_of
from edge.recognition.confidence import MIN_CONFIDENCE, confidence, other_class_distance
from edge.recognition.tables import TableRecogniser
from edge.teaching.calibration import UNIT, Constants, cohort_gaps
from edge.teaching.learning import Studied

MIDWAYS, CAUTIONS, ALONES = np.arange(0.9, 1.31, 0.025), np.arange(1.1, 1.71, 0.05), np.arange(0.9, 1.41, 0.05)

MOST_WRONG, MOST_IMPOSTORS = 0.048, 0.26
"""The constants name as many queries as they can within these mean shares."""


class Trial(NamedTuple):
    """A gallery, and for each query what its confidence is made of: (queries, 3) gaps."""

    study: Studied
    taught: Array
    right: Array
    gaps: Array

    @classmethod
    def of(cls, lessons: Lessons, study: Studied) -> "Trial":
        tables, rows = TableRecogniser(study.data), []
        labels = set(map(label_of, tables.names))
        for query, code in zip(lessons.queries, map(tables.encode, lessons.thumbnails), strict=True):
            ranking, label = tables.nearest(code, len(tables.names)), label_of(query.name)
            (cohort,) = cohort_gaps(tables, tables.encoder.appearance(code)[None])
            gaps = ranking.distances[0], other_class_distance(tables.names, ranking), cohort
            rows.append((label in labels, label_of(tables.names[ranking.positions[0]]) == label, gaps))
        return cls(study, *map(np.array, zip(*rows, strict=True)))

    def answers(self, constants: Constants) -> Answers:
        method = self.study.calibrated_method(constants)
        gaps, rival_ratio = (self.gaps * [1, 1, method.even_ratio / UNIT]).astype(int).tolist(), rival_ratio_of(method)
        sure = np.array([confidence(gap, rival, even, rival_ratio) for gap, rival, even in gaps]) / 1000
        return Answers(self.taught, self.right, sure >= MIN_CONFIDENCE, sure)


Trials = Mapping[str, Sequence[Trial]]
"""Those of one set, by their kind."""


def trials_of(lessons: Lessons) -> Trials:
    return {kind: [Trial.of(lessons, study) for study in lessons.studies(kind)] for kind in KINDS}


def _figures(trials: Trials) -> tuple[Array, Array]:
    """Named, wrong and impostors for each pair of `midway` and `caution`, and own less others for each `alone`."""

    def tried(kind: str, constants: Constants) -> Answers:
        return Answers.joined([trial.answers(constants) for trial in trials[kind]])

    several = []
    for midway, caution in itertools.product(MIDWAYS, CAUTIONS):
        every, half = (tried(kind, Constants(midway=midway, caution=caution)) for kind in KINDS[:2])
        several.append((every.named, every.wrong, half.impostors))
    alone = [tried("alone", Constants(alone=share)) for share in ALONES]
    return np.array(several), np.array([one.named - one.impostors for one in alone])


def chosen_without_each(sets: Mapping[str, Trials]) -> dict[str, Constants]:
    """For each set, the constants that do best on all the others."""
    figures, chosen = {name: _figures(trials) for name, trials in sets.items()}, {}
    for name in sets:
        several, alone = (np.mean([figures[other][part] for other in sets if other != name], 0) for part in (0, 1))
        named, wrong, impostors = several.T
        excess = np.maximum(wrong - MOST_WRONG, 0) + np.maximum(impostors - MOST_IMPOSTORS, 0)
        midway, caution = np.unravel_index(np.lexsort((-named, excess))[0], (len(MIDWAYS), len(CAUTIONS)))
        chosen[name] = Constants(float(MIDWAYS[midway]), float(ALONES[alone.argmax()]), float(CAUTIONS[caution]))
    return chosen
