"""What makes an answer known. c/search/verdict.c decides it, and docs/methods.md explains it."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from edge.engine import backend
from edge.engine.topk import NO_LIMIT, Ranking
from edge.errors import ImpossibleData, UsageError
from edge.imaging.folders import label_of
from edge.methods import RIVAL_RATIO

MIN_CONFIDENCE = 0.35
"""The default. A confidence allows for half of all queries being impostors; with few, most at this are right."""

_confidence = backend.kernel("evq_confidence", "iiui", "i")
_is_known = backend.kernel("evq_is_known", "iiii", "i")


def confidence(gap: int, other_class: int, even: int, rival_ratio: int = RIVAL_RATIO) -> int:
    """In thousandths, from the first match's gap, the nearest other class's, and an impostor's."""
    return int(_confidence(gap, other_class, even, rival_ratio))


class Limits(NamedTuple):
    """An acceptance as C has it: a threshold or else -1, and a least confidence in thousandths."""

    threshold: int
    min_confidence: int


class Acceptance(NamedTuple):
    """What makes an answer known: a greatest gap or a least confidence. With neither, the default holds."""

    threshold: int | None = None
    min_confidence: float | None = None

    @classmethod
    def of(cls, threshold: Any, min_confidence: Any) -> "Acceptance":
        """From a user's values, which are checked."""
        if threshold is None and min_confidence is None:
            return STORED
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

    def numbers(self) -> Limits:
        if self.threshold is not None:
            return Limits(min(self.threshold, NO_LIMIT), 0) if self.threshold >= 0 else Limits(-1, 1001)
        least = MIN_CONFIDENCE if self.min_confidence is None else self.min_confidence
        return Limits(-1, round(least * 1000) + (round(least * 1000) / 1000 < least))

    def accepts(self, gap: int, confidence: float) -> bool:
        return bool(_is_known(*self.numbers(), gap, round(confidence * 1000)))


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
