"""Reading an evq_inspection of c/include/edge_vq.h from the numbers of an answer."""

import struct
from collections.abc import Iterator
from itertools import islice

from edge.engine.structs import constant
from edge.imaging.frame import Crop
from edge.results import Box, Heat, Result

_WHOLE_SIDE, _MOST_DEFECTS = constant("EVQ_WHOLE_SIDE"), constant("EVQ_MOST_DEFECTS")
_HEAT_NUMBERS = constant("EVQ_HEAT_SIDE") ** 2 // 4
_HEAT = struct.Struct(f"{_HEAT_NUMBERS}i")


def inspected(verdict: Result, numbers: Iterator[int], crop: Crop | None) -> Result:
    """The verdict with the inspection that follows it in the numbers."""
    anomaly, count, *edges = islice(numbers, 2 + 4 + 4 * _MOST_DEFECTS)
    cells = _HEAT.pack(*islice(numbers, _HEAT_NUMBERS))
    if not verdict.known:
        return verdict
    left, top, right, bottom = crop or (0, 0, 1, 1)
    across, down = (right - left) / _WHOLE_SIDE, (bottom - top) / _WHOLE_SIDE

    def box(at: int) -> Box:
        x1, y1, x2, y2 = edges[at : at + 4]
        return (
            round(left + x1 * across, 4),
            round(top + y1 * down, 4),
            round(left + x2 * across, 4),
            round(top + y2 * down, 4),
        )

    return verdict._replace(
        label="defect" if anomaly > 1000 else "good",
        anomaly=anomaly / 1000,
        defects=[box(4 + 4 * defect) for defect in range(count)],
        heat=Heat(box(0), cells),
    )
