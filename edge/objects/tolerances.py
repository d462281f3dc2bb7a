"""What each label's own views allow of an object's size, outline and colour (c/segment/taught_outlines.c)."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from edge.arrays import Array
from edge.engine import backend
from edge.engine.segment import STORED, TOLERANCE_FIELDS, Region
from edge.objects.background import Segmentation

_store_outline = backend.kernel("evq_store_outline", "aiiaaa")
_label_tolerance = backend.kernel("evq_label_tolerance", "aiia")


def measured(found: Segmentation, region: Region) -> Array:
    """(STORED,) int16, for an entry."""
    scene, row = np.ascontiguousarray(found.scene), np.empty(STORED, np.int16)
    _store_outline(scene, scene.shape[2], scene.shape[1], found.labels, np.array(region, np.int32), row)
    return row


def tolerances(rows: Array, labels: Sequence[str | None], copy_gap: int) -> Array:
    """(entries, TOLERANCE_FIELDS) int32, for `outline_distances`. An entry with no label has only its own view."""
    groups = defaultdict[str | int, list[int]](list)
    for position in np.flatnonzero(rows[:, 0]).tolist():
        groups[labels[position] or position].append(position)
    result = np.zeros((len(rows), TOLERANCE_FIELDS), np.int32)
    for positions in groups.values():
        _label_tolerance(rows[positions], len(positions), copy_gap, result[positions[0]])
        result[positions] = result[positions[0]]
    return result
