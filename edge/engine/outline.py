"""An object's size and outline, and what they add to its distance from an entry. Defines c/outline.c."""

import math

import numpy as np

from edge.arrays import Array, Bytes
from edge.engine import backend
from edge.engine.foreground import Region
from edge.engine.topk import NO_LIMIT

MEASURES = 7
"""The radius of gyration in sixteenths of a cell; the area, against a disc's of that radius; five harmonics."""

COLUMN, STORED = "outlines", MEASURES + 3
"""An entry's row of this column is its `outline` and its mean Y, Cb and Cr, or zeros if it was never measured."""

ONE = 1024
"""Of the area, and of a harmonic."""

REACH = 7
"""In quarters of the radius of gyration: just past the ends of a rod. Farther cells, as of a seam, are left out."""

POINT = 14
"""The fractional bits of a cell's place, as a complex number within the unit circle."""

FREE, MOST_EXCESS = 24, 56
"""In sixteenths of a spread: the deviation that costs nothing, and the most beyond it that counts, over all measures.

That is enough to refuse a match. Any more would let a faulty mask, and not appearance, order the entries.
"""

TOLERANCE_FIELDS = 2 * MEASURES + 2
"""An entry's tolerance: each measure's middle; 2¹⁶ over each one's spread; then a weight and a discount.

weight: the distance that an excess of one spread adds. discount: the 256ths of appearance that do not count.
"""

backend.declare("evq_outline", "pipp")
backend.declare("evq_outline_distances", "ppiip")


def outline(labels: Bytes, region: Region) -> Array:
    """(MEASURES,) int16, none of which changes as the object turns. A scene with no object has zeros.

    Harmonic n, from 2 to 6, is |Σ zⁿ| / Σ |z|ⁿ over its cells z about their centre (a normalised complex moment).
    So 2 is elongation, a square shows in 4 and a hexagon in 6.
    """
    if backend.library is not None:
        fields, result = np.array(region, np.int32), np.empty(MEASURES, np.int16)
        address = backend.address
        backend.library.evq_outline(address(labels), labels.shape[1], address(fields), address(result))
        return result
    if not region.number:
        return np.zeros(MEASURES, np.int16)
    variance = 256 * (region.cells * (region.xx + region.yy) - region.x**2 - region.y**2) // region.cells**2
    reach = math.isqrt(variance) * REACH // 4 + 1
    rows, columns = np.array(np.nonzero(labels == region.number), np.int64)
    x, y = (
        (16 * places - 16 * total // region.cells) * ((1 << POINT + 8) // reach) >> 8
        for places, total in ((columns, region.x), (rows, region.y))
    )
    near = x * x + y * y < 1 << 2 * POINT
    x, y, cells = x[near], y[near], max(int(near.sum()), 1)

    moments, (real, imaginary) = [], (x, y)
    for _ in range(5):
        real, imaginary = real * x - imaginary * y >> POINT, real * y + imaginary * x >> POINT
        moments.append(math.isqrt(int(real.sum()) ** 2 + int(imaginary.sum()) ** 2))
    square = x * x + y * y >> POINT
    fourth = square * square >> POINT
    second, fourth, sixth = (int(power.sum()) for power in (square, fourth, fourth * square >> POINT))
    norms = (
        second,
        math.isqrt(second * fourth),
        fourth,
        math.isqrt(fourth * sixth),
        sixth,
    )  # odd ones need no root a cell
    radius = max(math.isqrt(second * reach**2 // (cells << POINT)), 1)
    area = min(cells * (ONE * 256 * 113 // 710) // radius**2, 2 * ONE)  # 710 / 113 is 2π
    harmonics = (min(ONE * moment // max(norm, 1), ONE) for moment, norm in zip(moments, norms, strict=True))
    return np.array([radius, area, *harmonics], np.int16)


def outline_distances(appearances: Array, measures: Array, tolerances: Array, own: int) -> Array:
    """(entries,) uint32: each distance by appearance, less its discount, plus a Mahalanobis term with a dead zone.

    appearances: (entries,) uint32, which may be written over. measures: the query's `outline`, or zeros.
    tolerances: (entries, TOLERANCE_FIELDS) int32. own: the query's self-distortion, which is not discounted.
    """
    if backend.library is not None:
        address = backend.address
        backend.library.evq_outline_distances(
            address(measures), address(tolerances), len(tolerances), own, address(appearances)
        )
        return appearances
    if not measures[0]:
        return appearances
    middles, scales, weights, discounts = np.split(tolerances.astype(np.int64), [MEASURES, -2, -1], 1)
    excess = np.clip((abs(measures - middles) * scales >> 12) - FREE, 0, MOST_EXCESS)
    far = appearances.astype(np.int64)
    squares = np.minimum((excess * excess).sum(1), MOST_EXCESS**2)
    far += (squares * weights[:, 0] >> 8) - (np.maximum(far - own, 0) * discounts[:, 0] >> 8)
    return np.minimum(far, NO_LIMIT).astype(np.uint32)
