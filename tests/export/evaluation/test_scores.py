import numpy as np
import pytest
from sklearn.metrics import average_precision_score

from export.evaluation.scores import Outcome, Scores

GALLERY = ["a/0", "a/1", "b/2", "b/3"]


def outcome(name, order, relevant, known=None):
    return Outcome.of(name, np.array(order), np.array(relevant), GALLERY, known)


def test_map_agrees_with_scikit_learn_on_tie_free_scores():
    random = np.random.default_rng(0)
    relevant = random.random((40, 300)) < random.uniform(0.02, 0.5, (40, 1))
    distances = random.random((40, 300)) - 0.2 * relevant
    names = list(map(str, range(300)))
    scores = Scores.of_distances(distances, names[:40], names, list(map(np.flatnonzero, relevant)))
    expected = [average_precision_score(right, -row) for right, row in zip(relevant, distances, strict=True)]
    assert scores.figures["map"] == pytest.approx(np.mean(expected), abs=1e-12)
    first = np.take_along_axis(relevant, distances.argsort(), 1)
    assert scores.figures["top1"] == pytest.approx(first[:, 0].mean())
    assert scores.figures["precision_at_20"] == pytest.approx(first[:, :20].mean())


def test_strangers_count_for_false_accepts_alone():
    scores = Scores(
        [
            outcome("a/q", [0, 1, 2, 3], [0, 1], True),
            outcome("a/r", [2, 0, 3, 1], [0, 1], True),
            outcome("b/s", [2, 3, 0, 1], [2, 3], False),
            outcome("b/t", [3, 2, 0, 1], [2, 3], True),
            *(outcome("c/u", [0, 1, 2, 3], [], known) for known in (True, False, False, False, False)),
        ]
    )
    assert scores.figures == {
        "map": 3.5 / 4,
        "top1": 0.75,
        "precision_at_20": 0.5,
        "queries": 9,
        "strangers": 5,
        "false_accepts": 0.2,
        "misses": 0.25,
        "named_rightly": 0.5,
        "wrong": 0.25,
    }
    assert scores.merit == pytest.approx((2 - 1 - 1) / 9)
    assert Scores(scores.outcomes[:4]).merit == 0.25
    assert scores.confusions() == [("a", "b", 1)]
    assert {label: part.figures["map"] for label, part in scores.by_label().items()} == {"a": 0.75, "b": 1, "c": None}


def test_the_curve_averages_over_queries_at_each_number_returned():
    recall, precision = Scores([outcome("a/q", [0, 2, 1, 3], [0, 1]), outcome("b/r", [0, 3, 1, 2], [3])]).curve()
    assert recall.tolist() == [0.25, 0.75, 1, 1]
    assert precision.tolist() == [0.5, 0.5, 0.5, 0.375]


def test_an_entry_at_infinity_is_neither_ranked_nor_relevant():
    scores = Scores.of_distances([np.array([np.inf, 2, 1, 3])], ["a/0"], GALLERY, [np.array([0, 1])])
    assert scores.figures["map"] == 0.5
    assert scores.outcomes[0].first == ("b/2", "a/1", "b/3")
