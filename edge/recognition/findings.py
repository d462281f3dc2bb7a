"""What a gallery's last learning found: the weight of each group of features, and how left-out pictures fared."""

from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

from edge.imaging.folders import OTHER, label_counts
from edge.store.data import GalleryData

SETTING = "findings"
"""`weights` by name, and `left_out`: a row for each label, with its rival as a place in their order, or -1."""

_CONFUSED = 0.2  # the share of two labels' left-out pictures that, taken for each other, are worth a word


class LeftOut(NamedTuple):
    """Of one label's pictures: how many were left out in turn, how many of those were still nearest to it,
    the label that most of the rest were taken for, and how many were."""

    tested: int = 0
    right: int = 0
    taken_for: str | None = None
    times: int = 0


class Confusion(NamedTuple):
    label: str
    other: str

    @property
    def sentence(self) -> str:
        if self.other == OTHER:
            return f"{self.label} is taken for things that were taught as not this; show more of it."
        return f"{self.label} and {self.other} are confused; show more of both."


def _findings(data: GalleryData[Any]) -> Mapping[str, Any]:
    return found if isinstance(found := data.settings.get(SETTING), dict) else {}


def left_out_of(data: GalleryData[Any]) -> dict[str, LeftOut]:
    """By label. It is only advice, so a setting that does not fit the labels gives none."""
    rows, labels = _findings(data).get("left_out"), list(label_counts(data.names))
    if not (isinstance(rows, list) and len(rows) == len(labels)):
        return {}
    if not all(isinstance(row, list) and [*map(type, row)] == [int] * 4 and row[2] < len(labels) for row in rows):
        return {}
    return {
        label: LeftOut(tested, right, labels[rival] if rival >= 0 else None, times)
        for label, (tested, right, rival, times) in zip(labels, rows, strict=True)
        if label != OTHER
    }


def confusions(left_out: Mapping[str, LeftOut]) -> list[Confusion]:
    """The pairs of labels that more pictures would help, the worst first. One slip is not enough to go on."""
    times, pairs = Counter[frozenset[str]](), dict[frozenset[str], Confusion]()
    for label, found in left_out.items():
        if found.taken_for is not None:
            times[pair := frozenset((label, found.taken_for))] += found.times
            pairs.setdefault(pair, Confusion(label, found.taken_for))
    tested = {pair: sum(left_out.get(label, LeftOut()).tested for label in pair) for pair in times}
    return [pairs[pair] for pair, count in times.most_common() if count >= max(2, _CONFUSED * tested[pair])]


def facts_of(data: GalleryData[Any]) -> dict[str, Any]:
    """For `info`."""
    left_out, weights = left_out_of(data), _findings(data).get("weights")
    if not left_out:
        return {}
    shares = weights.items() if isinstance(weights, dict) else ()
    return {
        "weights": {name: share for name, share in shares if isinstance(name, str) and type(share) is float},
        "left_out": {label: found._asdict() for label, found in left_out.items()},
        "advice": [confusion.sentence for confusion in confusions(left_out)],
    }
