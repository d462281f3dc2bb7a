"""Telling the teacher what to do next, from how each label's left-out pictures fare."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping

import numpy as np

from edge.errors import Advice
from edge.imaging.folders import label_counts, label_of
from edge.recognition.findings import SETTING, LeftOut, confusions, left_out_of
from edge.recognition.tables import TableRecogniser
from edge.store.data import GalleryData
from edge.teaching.calibration import Gaps

_MOST_SURVEYED = 400  # new entries that are checked for a look-alike under another label
_MOST_SAID = 5  # confusions after one change


def with_findings(data: GalleryData, gaps: Gaps | None, weights: Mapping[str, float] | None = None) -> GalleryData:
    """With the setting that `edge.recognition.findings` reads, or without it."""
    if gaps is None:
        return data.with_settings(**{SETTING: None})
    numbers = {label: number for number, label in enumerate(label_counts(data.names))}
    outcomes: list[list[int]] = [[] for _ in numbers]
    of_entries = np.array([numbers.get(label_of(name) or "", -1) for name in data.names])
    tested = np.isfinite(gaps.own)
    answers = of_entries[np.where(gaps.own < gaps.rival, gaps.positions, gaps.taken_for)]
    for number, answer in zip(of_entries[gaps.positions[tested]].tolist(), answers[tested].tolist(), strict=True):
        outcomes[number].append(answer)
    rows = []
    for number, found in enumerate(outcomes):
        mistakes = Counter(one for one in found if one not in (number, -1)).most_common(1) or [(-1, 0)]
        rows.append([len(found), found.count(number), *mistakes[0]])
    shares = {name: round(weight, 2) for name, weight in (weights or {}).items()} if len(numbers) > 1 else {}
    return data.with_settings(**{SETTING: {"weights": shares, "left_out": rows}})


def _look_alikes(tables: TableRecogniser, positions: range) -> Iterator[tuple[str, str]]:
    """The pairs of labels that share near-copies, as these entries show."""
    for position in positions[:: len(positions) // _MOST_SURVEYED + 1]:
        label = label_of(tables.names[position])
        for near in tables.index.neighbours(position, 16, tables.copy_gap).positions.tolist():
            if label and (other := label_of(tables.names[near])) and other != label:
                yield label, other


def warnings_after(
    data: GalleryData, unlearned: GalleryData, positions: range, labels: Collection[str | None], advice: Advice
) -> list[str]:
    """What to say when entries were added at these positions, or were corrected, under these labels.

    Left-out pictures judge a label. Only one that has none is judged by its near-copies under other labels,
    as they were `unlearned`, since learning parts any two pictures.
    """
    left_out, pairs = left_out_of(data), dict[frozenset[str], str]()
    if not all(left_out.get(label, LeftOut()).tested for label in labels if label):
        for label, other in _look_alikes(TableRecogniser(unlearned), positions):
            if not left_out.get(label, LeftOut()).tested:
                pairs.setdefault(frozenset((label, other)), f"{label} and {other} are hard to tell apart.")
    confused = [one for one in confusions(left_out) if {one.label, one.other} & set(labels)]
    causes = [cause for pair, cause in pairs.items() if pair not in map(frozenset, confused)]
    said = [advice(cause, "Show more of what differs, or use one label.") for cause in causes]
    found = [one.sentence for one in confused]
    more = f"{len(found) - _MOST_SAID} more pairs are confused; see edge-query info."
    return said + found[:_MOST_SAID] + ([more] if len(found) > _MOST_SAID else [])
