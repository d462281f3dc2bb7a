"""How much of the few-shot figures is owed to constants that were chosen on the same sets.

The constants of the learner and of the confidence are fitted again on one set's gallery photos, by one pass of
coordinate search from neutral values, and are then tried on the other set's queries.
"""

import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from unittest.mock import patch

import numpy as np

from benchmarks.bench import Bench, spread
from benchmarks.fewshot import DRAWS, VERSION_0_1, Answers, answers_to, few_shot, goals, joined, label_groups
from benchmarks.findings import Findings, goals_grid
from edge.methods import signature_labels
from edge.recognition import confidence

SHOTS = 5
_ASKED = 400  # of the gallery photos that are not taught

Constants = Mapping[str, float]
Grid = Mapping[str, Sequence[float]]
"""The values to try for each constant, with the neutral one first."""

_GROUPS = "patterns", "balanced", "colour", "step", "spot"  # each is trusted relative to the edges
LEARNER: Grid = {
    **dict.fromkeys(_GROUPS, (1, 0.5, 2)),
    "_ASYMMETRY": (1, 0.5, 0.25),
    "_RIDGE": (1, 0.3, 0.1),
    "_RIDGE_OF_OTHERS": (1, 0.3, 3),
    "_OTHERS_SCORE": (0, 0.25, 0.5),
}
CONFIDENCE: Grid = {
    "EVEN_RATIO": (128, 80, 96, 112, 160),
    "OTHER_CLASS_RATIO": (256, 160, 192, 224),
    "_WIDENING": (0, 50, 100, 150),
}


@contextmanager
def in_force(constants: Constants) -> Iterator[None]:
    """For `enrol` and `Gallery.answer`. The C library keeps its own."""
    trust, own = signature_labels.TRUST, signature_labels.TRUST.copy()
    with ExitStack() as stack:
        for name in constants.keys() - set(_GROUPS):
            module = confidence if hasattr(confidence, name) else signature_labels
            stack.enter_context(patch.object(module, name, constants[name]))
        stack.callback(trust.__setitem__, ..., own)  # in place, since it is a default argument
        trust[...] = signature_labels.by_group(edges=1, **{group: constants[group] for group in _GROUPS})
        yield


def searched(start: Constants, grid: Grid, loss: Callable[[Constants], float]) -> Constants:
    """Each constant in turn takes its best value, given the others."""
    best, least = start, loss(start)
    for name, (_, *values) in grid.items():
        for tried in [{**best, name: value} for value in values]:
            if (lost := loss(tried)) < least:
                best, least = tried, lost
    return best


def _fitted(bench: Bench, name: str) -> Constants:
    """The learner's by top-1, and then the confidence's by the Brier score with half of the labels taught.

    The least confidence then lets as many impostors pass as version 0.1 did on this set.
    """
    groups = label_groups(bench, name)
    draws = []
    for seed in range(bench.rounds(DRAWS)):
        taught = [random.Random(seed).sample(group, min(SHOTS, len(group))) for group in groups]
        rest = [photo for group, used in zip(groups, taught, strict=True) for photo in group if photo not in used]
        draws.append((taught, answers_to(bench, spread(rest, bench.sized(_ASKED)))))

    def tried(constants: Constants, step: int) -> Answers:
        with in_force(constants):
            return joined([ask([photo for photos in taught[::step] for photo in photos]) for taught, ask in draws])

    def brier(constants: Constants) -> float:
        half = tried(constants, 2)
        return float(((half.confidence - half.right) ** 2).mean())

    neutral = {constant: values[0] for constant, values in {**LEARNER, **CONFIDENCE}.items()}
    best = searched(searched(neutral, LEARNER, lambda each: -tried(each, 1).right.mean()), CONFIDENCE, brier)
    half, (_, impostors) = tried(best, 2), VERSION_0_1[name, SHOTS]
    return {**best, "MIN_CONFIDENCE": float(np.quantile(half.confidence[~half.taught], 1 - impostors))}


def run(bench: Bench) -> Findings:
    columns = {}
    for name, other in ("wang", "grocery"), ("grocery", "wang"):
        with in_force(_fitted(bench, other)):
            found = goals(name, SHOTS, *few_shot(bench, name, SHOTS))
        columns[f"{name}, fitted on {other}"] = [goal._replace(target=None) for goal in found]
    return Findings([goals_grid(columns)])
