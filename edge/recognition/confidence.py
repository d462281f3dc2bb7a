"""How likely the first match is right, and whether that makes it known. See docs/teaching.md."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from edge.engine.topk import NO_LIMIT, Ranking
from edge.errors import ImpossibleData, UsageError
from edge.imaging.folders import label_of

MIN_CONFIDENCE = 0.35
"""The default. A confidence allows for half of all queries being impostors; with few, most at this are right."""

COHORT_NEAREST = 4
"""The cohort's gap is the mean of this many of its nearest codes."""

UNIT = 256
"""Ratios are in 1/256ths."""

OTHER_CLASS_RATIO = 192
"""The even ratio against the nearest other class, as in Lowe's ratio test."""

MOST_RATIO = 8 * UNIT  # the confidence is zero from here on, and fourth powers stay far inside 64 bits


class Acceptance(NamedTuple):
    """What makes an answer known: a greatest gap or a least confidence. With neither, the default holds."""

    threshold: int | None = None
    min_confidence: float | None = None

    @classmethod
    def of(cls, threshold: Any, min_confidence: Any) -> "Acceptance":
        """From a user's values, which are checked."""
        if threshold is not None and min_confidence is not None:
            raise UsageError("Give a threshold or a least confidence, not both.")
        if min_confidence is not None and not (isinstance(min_confidence, int | float) and 0 <= min_confidence <= 1):
            raise UsageError(f"The least confidence must be from 0 to 1, not {min_confidence!r}.")
        return cls(threshold, min_confidence)

    @classmethod
    def stored_in(cls, settings: Mapping[str, Any]) -> "Acceptance":
        """A gallery's own, which is the default unless its settings hold another."""
        threshold, least = settings.get("threshold"), settings.get("min_confidence", MIN_CONFIDENCE)
        if type(threshold) is int and 0 <= threshold <= NO_LIMIT:
            return cls(threshold)
        if threshold is None and isinstance(least, int | float) and 0 <= least <= 1:
            return cls(None, least)
        raise ImpossibleData(f"its threshold is {threshold!r:.30} and its min_confidence {least!r:.30}")

    def over(self, stored: "Acceptance") -> "Acceptance":
        """This one, unless it sets nothing."""
        return stored if self == STORED else self

    def accepts(self, gap: int, confidence: float) -> bool:
        if self.threshold is not None:
            return gap <= self.threshold
        return confidence >= (MIN_CONFIDENCE if self.min_confidence is None else self.min_confidence)


STORED = Acceptance()
"""It sets nothing, so the gallery's own holds."""


def other_class_distance(names: Sequence[str], ranking: Ranking) -> int:
    """The distance of the nearest other class in a ranking, or NO_LIMIT if it has none.

    An entry with no label has no other class: its neighbours may show the same thing, as the frames of a walk do.
    """
    labels = (label_of(names[position]) for position in ranking.positions.tolist())
    if (first := next(labels)) is None:
        return NO_LIMIT
    return next((int(ranking.distances[rank]) for rank, label in enumerate(labels, 1) if label != first), NO_LIMIT)


def even_gap(cohort_gaps: Sequence[int], even_ratio: int) -> int:
    """The gap at which a match is as likely an impostor as not, from the query's COHORT_NEAREST gaps to the cohort.

    This is cohort normalisation. A blank or plain picture is near much of the cohort, so it must match closely.
    """
    return max(sum(cohort_gaps), 0) * even_ratio // (COHORT_NEAREST * UNIT)


def confidence(gap: int, other_class: int, even: int) -> int:
    """In thousandths: the first match's share of the weight, where each candidate weighs its gap to the power −4.

    This is inverse distance weighting among the first match, the nearest other class and an impostor.
    """
    total = UNIT**4
    for other in max(other_class, 0) * OTHER_CLASS_RATIO // UNIT, even:
        total += min(UNIT * (max(gap, 0) + 1) // (other + 1), MOST_RATIO) ** 4
    return 1000 * UNIT**4 // total
