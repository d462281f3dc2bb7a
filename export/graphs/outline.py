"""An object's size and outline and what they add to its distances, in the graph as in edge/engine/outline.py."""

import numpy as np

from edge.arrays import Array
from edge.engine.foreground import Region
from edge.engine.outline import FREE, MEASURES, MOST_EXCESS, ONE, POINT, REACH
from edge.engine.topk import NO_LIMIT
from edge.recognition.object_index import BASE
from export.graphs.foreground import shifted
from export.graphs.tensors import Tensor, concatenate, where


def _wide_sum(terms: Tensor) -> Tensor:
    return terms.sum().astype(np.int64)


def outline(mask: Tensor, region: Tensor, columns: int) -> Tensor:
    """(MEASURES,) int32. region: the mask's `Region`."""
    number, total, *_, sum_x, sum_y, xx, _, yy = (region.astype(np.int64).take(at) for at in range(len(Region._fields)))
    reach = (256 * (total * (xx + yy) - sum_x * sum_x - sum_y * sum_y) // (total * total)).isqrt() * REACH // 4 + 1
    step, places = (reach.like(1 << POINT + 8) // reach).astype(np.int32), mask.reshape(-1).nonzero().astype(np.int32)
    x, y = (
        shifted((16 * at - (16 * sum_ // total).astype(np.int32)) * step, 8).clip(-(2**POINT), 2**POINT)
        for at, sum_ in ((places % columns, sum_x), (places // columns, sum_y))
    )
    near = (x * x + y * y < 4**POINT).astype(np.int32)
    x, y, count = x * near, y * near, _at_least_one(_wide_sum(near))

    moments, (real, imaginary) = [], (x, y)
    for _ in range(5):
        real, imaginary = shifted(real * x - imaginary * y, POINT), shifted(real * y + imaginary * x, POINT)
        total_real, total_imaginary = _wide_sum(real), _wide_sum(imaginary)
        moments.append((total_real * total_real + total_imaginary * total_imaginary).isqrt())
    square = (x * x + y * y) // 2**POINT
    squared = square * square // 2**POINT
    second, fourth, sixth = map(_wide_sum, (square, squared, squared * square // 2**POINT))
    norms = second, (second * fourth).isqrt(), fourth, (fourth * sixth).isqrt(), sixth
    radius = _at_least_one((second * reach * reach // (count * 2**POINT)).isqrt())
    area = (count * (ONE * 256 * 113 // 710) // (radius * radius)).astype(np.int32).minimum(2 * ONE)
    harmonics = [
        (ONE * moment // _at_least_one(norm)).astype(np.int32).minimum(ONE)
        for moment, norm in zip(moments, norms, strict=True)
    ]
    measures = concatenate([measure.reshape(1) for measure in (radius.astype(np.int32), area, *harmonics)])
    return where(number > 0, measures, 0)


def _at_least_one(value: Tensor) -> Tensor:
    return where(value > 0, value, 1)


def joined(appearance: Tensor, measures: Tensor) -> Tensor:
    digits = concatenate([measures // BASE, measures % BASE])
    return concatenate([appearance.reshape(-1), digits.astype(appearance.dtype)])


def parted(code: Tensor, shape: tuple[int, ...]) -> tuple[Tensor, Tensor]:
    digits = code[-2 * MEASURES :].astype(np.int32)
    return code[: -2 * MEASURES].reshape(*shape), digits[:MEASURES] * BASE + digits[MEASURES:]


def outline_distances(appearances: Tensor, measures: Tensor, tolerances: Array, own: Tensor) -> Tensor:
    middles, scales, weights, discounts = np.split(tolerances, [MEASURES, -2, -1], 1)
    excess = (abs(measures - middles) * scales // 2**12 - FREE).clip(0, MOST_EXCESS)
    added = (excess * excess).sum(1).minimum(MOST_EXCESS**2).astype(np.int64) * weights[:, 0] // 256
    discounted = (appearances - own).maximum(0).astype(np.int64) * discounts[:, 0] // 256
    far = appearances.astype(np.int64) + added - discounted
    return where(measures.take(0) > 0, where(far < NO_LIMIT, far, NO_LIMIT).astype(np.int32), appearances)
