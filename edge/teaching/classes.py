"""Which of a fixed camera's labels to learn as one class, because only size or outline tells them apart.

An M6 and an M8 nut look the same once they are scaled. A regression that had to part them would learn their noise.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from edge.arrays import Array
from edge.engine.segment import MEASURES, outline_distances
from edge.recognition.objects import ObjectIndex


def classes(index: ObjectIndex, labels: Sequence[str | None], codes: Mapping[int, Array]) -> list[str | None]:
    """Each entry's class, named by one of its labels. Classes grow by complete linkage, the most alike first.

    Two labels may share one if their mean codes are near-copies, and each one's outline is far from the other's.
    codes: for some entries, by position, (rotations, width) codes from a model that knows no labels.
    """
    members: dict[str, list[int]] = {}
    for position in codes:
        if label := labels[position]:
            members.setdefault(label, []).append(position)
    names, copy_gap = list(members), index.method.copy_gap
    means = np.array([np.mean([codes[at] for at in positions], (0, 1)) for positions in members.values()])
    tolerances = index.tolerances[[positions[0] for positions in members.values()]]
    zeros, outlines = np.zeros(len(names), np.uint32), tolerances[:, :MEASURES].astype(np.int16)
    by_outline = np.array([outline_distances(zeros.copy(), outline, tolerances, 0) for outline in outlines])
    by_appearance = np.array([((means - mean) ** 2).sum(1) for mean in means])
    may_share = (np.minimum(by_outline, by_outline.T) > copy_gap) & (by_appearance <= copy_gap)

    numbers = np.arange(len(names))
    for one, other in sorted(map(tuple, np.argwhere(np.triu(may_share))), key=by_appearance.__getitem__):
        ours, theirs = numbers == numbers[one], numbers == numbers[other]
        if may_share[ours][:, theirs].all():
            numbers[theirs] = numbers[one]
    class_of: dict[str | None, str] = {name: names[number] for name, number in zip(names, numbers, strict=True)}
    return [class_of.get(label, label) for label in labels]
