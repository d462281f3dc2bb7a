"""Teaching a few photos of each label through `add`: what is named, and how honest the confidence is.

Each set is asked with the learner's and the confidence's constants as the other sets choose them.
"""

import itertools
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from benchmarks.bench import Bench
from benchmarks.findings import Findings, Goal, goals_table
from benchmarks.heldout import Choice, chosen_without_each, using
from benchmarks.lessons import SETS, Answers, Lessons
from export.evaluation.tables import table


class Outcome(NamedTuple):
    """One set's answers for each kind of gallery, over all draws."""

    every: Answers
    half: Answers
    alone: Answers

    @classmethod
    def of(cls, lessons: Lessons) -> "Outcome":
        return cls(*map(lessons.asked, cls._fields))

    @property
    def figures(self) -> list[float]:
        """Top-1, named, wrong, impostors, and one label's own less others."""
        every, half, alone = self
        return [float(every.right.mean()), every.named, every.wrong, half.impostors, alone.named - alone.impostors]


def first_minute(lessons: Lessons) -> list[float]:
    """Named and impostors, with one label taught, with two, and with half of them."""
    return [share for one in map(lessons.asked, ("alone", "two", "half")) for share in (one.named, one.impostors)]


def _constants_table(chosen: Mapping[str, Choice]) -> str:
    columns = {constant: [chosen[name][constant] for name in (*SETS, "")] for constant in chosen[SETS[0]]}
    rows = ([str(one), f"{one.shipped:g}", " ".join(f"{value:g}" for value in row)] for one, row in columns.items())
    return table(["Constant", "shipped", "chosen without each set in turn, and with all"], rows)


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


def run(bench: Bench) -> Findings:
    five, one = ({name: Lessons(bench, name, shots, draws=draws) for name in SETS} for shots, draws in ((5, 3), (1, 8)))
    chosen, outcomes, twenty, early = chosen_without_each(five, one, 100 if bench.quick else 1), {}, {}, {}
    for name in SETS:
        with using(chosen[name]):
            outcomes[name], twenty[name] = Outcome.of(five[name]), Lessons(bench, name, 20).asked("every").right.mean()
            early[name] = first_minute(one[name]), first_minute(Lessons(bench, name, 2, draws=8))
    figures = [[*outcomes[name].figures, twenty[name]] for name in SETS]
    rows = ([name, *(f"{one:.2f}" for one in row)] for name, row in zip(SETS, figures, strict=True))
    by_set = table(["", "top-1", "named", "wrong", "impostors", "alone", "top-1 from 20"], rows)
    with using(chosen[""]):
        objects = Lessons(bench, "ukbench", 1).asked("half")
    others = [
        Goal("top-1 from 20 photos", float(np.mean(list(twenty.values()))), "{:.3f}", 0.86, 0.9),
        Goal("ukbench, one photo each, half taught: named", objects.named, "{:.3f}", 0.92, 0.95),
        Goal("the same: impostors", objects.impostors, "{:.3f}", 0.06, 0.02, True),
    ]
    shares = np.array(list(early.values())).reshape(len(SETS), 2, 3, 2)
    means, worst = shares.mean(0), shares[..., 1].max(0)
    cells = [
        [f"{a:.2f}; {b:.2f} ({c:.2f})" for (a, b), c in zip(*row, strict=True)]
        for row in zip(means, worst, strict=True)
    ]
    titles = ["Named; impostors (worst set)", "one label", "two labels", "half the labels"]
    few = table(titles, [["one photo a label", *cells[0]], ["two photos a label", *cells[1]]])
    every, half, _ = map(Answers.joined, zip(*outcomes.values(), strict=True))
    goals_met = goals_table([*goals(outcomes), *others])
    return Findings([by_set, goals_met, few, _reliability(every, half), _constants_table(chosen)])
