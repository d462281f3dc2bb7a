"""What each label's own views allow of an object's size, outline and colour."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from edge.arrays import Array
from edge.engine.segment import CELL, MEASURES, ONE, TOLERANCE_FIELDS, UNIT_GAIN, Region, outline
from edge.objects.background import Segmentation

SIZE_SPREAD, SHAPE_SPREAD = 20, 27
"""In 256ths, what one view is assumed to show: of the radius, and of 1 for the other measures."""

BLUR = 2
"""Cells. The assumed spreads grow by this over the radius, since a small object's outline is coarse."""

MOST_NARROWING = 3
"""However alike the views are, a spread is no less than the assumed one divided by this."""

SPREADS_A_COPY_GAP = 4
"""Squared excesses that add up to this many spreads add the method's near-copy gap to the distance."""

OTHER_COLOUR = 80, 24, 24
"""Views differ in colour if their mean Y, Cb or Cr does by more than this."""

MOST_DISCOUNT = 240
"""The 256ths of appearance that then do not count. It falls as the views' outlines vary, and so tell less."""


def measured(found: Segmentation, region: Region) -> Array:
    """(STORED,) int16, for an entry."""
    neutral = np.array([0, 128, 128])
    pixels = found.scene[:, ::CELL, ::CELL][:, found.mask(region)]
    means = pixels.sum(1, dtype=np.int64) // pixels.shape[1]
    colour = np.clip(neutral + (means - neutral) * region.gain // UNIT_GAIN, 0, 255)
    return np.concatenate([outline(found.labels, region), colour]).astype(np.int16)


def _are_several(colours: Array) -> bool:
    """They must differ whichever view is left out, so that one wrong label cannot make colour count less."""
    rests = (np.delete(colours, extreme, 0) for extreme in {*colours.argmin(0), *colours.argmax(0)})
    return len(colours) > 2 and all((np.ptp(rest, axis=0) > OTHER_COLOUR).any() for rest in rests)


def _tolerance(views: Array, copy_gap: int) -> Array:
    """The spread is the views' mean deviation from their median, with the assumed spread counted as one more view.

    views: (count, STORED) int64. Spreads are worked out in 256ths.
    """
    count, shapes, colours = len(views), views[:, :MEASURES], views[:, MEASURES:]
    middles = np.sort(shapes, 0)[[(count - 1) // 2, count // 2]].sum(0) // 2
    radius = int(middles[0])
    assumed = np.array([SIZE_SPREAD * radius, *[SHAPE_SPREAD * ONE] * (MEASURES - 1)], np.int64)
    assumed = assumed * (radius + 16 * BLUR) // radius
    deviations = 320 * abs(shapes - middles).sum(0)  # a normal distribution's σ is 1.25 times its mean deviation
    spreads = np.maximum((assumed + deviations) // count, assumed // MOST_NARROWING)
    discount = 0
    if _are_several(colours):
        looseness = int((256 * deviations // assumed).sum()) // (MEASURES * (count - 1))
        discount = max(MOST_DISCOUNT - 2 * looseness // 3, 0)
    return np.concatenate([middles, 2**24 // spreads, [copy_gap // SPREADS_A_COPY_GAP, discount]])


def tolerances(rows: Array, labels: Sequence[str | None], copy_gap: int) -> Array:
    """(entries, TOLERANCE_FIELDS) int32, for `outline_distances`. An entry with no label has only its own view."""
    groups = defaultdict[str | int, list[int]](list)
    for position in np.flatnonzero(rows[:, 0]).tolist():
        groups[labels[position] or position].append(position)
    result = np.zeros((len(rows), TOLERANCE_FIELDS), np.int32)
    for positions in groups.values():
        result[positions] = _tolerance(rows[positions].astype(np.int64), copy_gap)
    return result
