"""From rankings to figures: mAP, precision and recall, false accepts and misses. docs/evaluation.md defines them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from edge.arrays import Array
from edge.imaging.folders import label_of

SHOWN = 6
"""How many of a query's first matches are kept, for a report."""


@dataclass(frozen=True, eq=False)
class Outcome:
    """What came of one query."""

    name: str
    ranks: Array
    """Where the relevant images stand in the ranking, ascending from 1."""
    ranked: int
    """The length of the ranking."""
    first: tuple[str, ...]
    """The names of its first matches."""
    known: bool | None
    """The gallery's verdict, or None from a system that gives none."""

    @classmethod
    def of(
        cls, name: str, order: Array, relevant: Array, gallery: Sequence[str], known: bool | None = None
    ) -> "Outcome":
        """order: gallery positions, nearest first. relevant: the positions that are right."""
        ranks = np.flatnonzero(np.isin(order, relevant)).astype(np.int32) + 1
        return cls(name, ranks, len(order), tuple(gallery[p] for p in order[:SHOWN].tolist()), known)

    @property
    def impostor(self) -> bool:
        return not len(self.ranks)

    @property
    def average_precision(self) -> float:
        return float(np.mean(np.arange(1, len(self.ranks) + 1) / self.ranks))

    def precision(self, returned: int) -> float:
        """The share of the first matches that are relevant."""
        return int(np.searchsorted(self.ranks, returned, "right")) / min(returned, self.ranked)


def _mean(values: Iterable[float]) -> float | None:
    listed = list(values)
    return float(np.mean(listed)) if listed else None


@dataclass(frozen=True, eq=False)
class Scores:
    """The outcomes of a set of queries. A figure that no query bears on is None."""

    outcomes: Sequence[Outcome]

    @classmethod
    def of_distances(
        cls, distances: Iterable[Array], queries: Sequence[str], gallery: Sequence[str], relevant: Sequence[Array]
    ) -> "Scores":
        """Scores from a row of distances for each query. An entry at infinity is left out of the ranking."""
        orders = (np.argsort(row, kind="stable")[: np.isfinite(row).sum()] for row in distances)
        return cls([Outcome.of(*query, gallery) for query in zip(queries, orders, relevant, strict=True)])

    @cached_property
    def answerable(self) -> list[Outcome]:
        """The queries that have a relevant image in the gallery."""
        return [outcome for outcome in self.outcomes if not outcome.impostor]

    @cached_property
    def impostors(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.impostor]

    @cached_property
    def figures(self) -> dict[str, Any]:
        """The keys of `eval --json`."""
        judged = [outcome for outcome in self.answerable if outcome.known is not None]
        return {
            "named_rightly": _mean(outcome.precision(1) if outcome.known else 0 for outcome in judged),
            "wrong": _mean(1 - outcome.precision(1) if outcome.known else 0 for outcome in judged),
            "misses": _mean(not outcome.known for outcome in judged),
            "false_accepts": _mean(outcome.known for outcome in self.impostors if outcome.known is not None),
            "map": _mean(outcome.average_precision for outcome in self.answerable),
            "top1": _mean(outcome.precision(1) for outcome in self.answerable),
            "precision_at_20": _mean(outcome.precision(20) for outcome in self.answerable),
            "queries": len(self.outcomes),
            "strangers": len(self.impostors),
        }

    @cached_property
    def merit(self) -> float:
        """The share of all queries that are named rightly, less the share that get any other name."""
        return float(np.mean([2 * outcome.precision(1) - 1 if outcome.known else 0 for outcome in self.outcomes]))

    def curve(self) -> tuple[Array, Array]:
        """Mean recall and mean precision, as the number of images returned grows from one to all."""
        longest = max(outcome.ranked for outcome in self.answerable)
        returned = np.unique(np.geomspace(1, longest, 160).round())
        hits = np.array([np.searchsorted(outcome.ranks, returned, "right") for outcome in self.answerable])
        return (hits / hits[:, -1:]).mean(0), (hits / returned).mean(0)

    def by_label(self) -> dict[str, "Scores"]:
        """The scores of each label's queries, in the order of the labels' names."""
        groups = defaultdict(list)
        for outcome in self.outcomes:
            if label := label_of(outcome.name):
                groups[label].append(outcome)
        return {label: Scores(groups[label]) for label in sorted(groups)}

    def confusions(self) -> list[tuple[str, str, int]]:
        """A query's label, its wrong first match's, and how often that pair came up; the commonest first."""
        pairs = Counter(
            (asked, answered)
            for outcome in self.answerable
            if outcome.ranks[0] > 1
            and (asked := label_of(outcome.name))
            and (answered := label_of(outcome.first[0]))
            and asked != answered
        )
        return [(*pair, count) for pair, count in pairs.most_common()]
