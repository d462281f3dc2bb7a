"""The k nearest of a scan (c/search/topk.h)."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from edge.arrays import Array
from edge.engine import backend

NO_LIMIT = 2**31 - 1
"""Every method keeps its distances within this, so that they fit ONNX's int32."""

_smallest = backend.kernel("evq_smallest", "aiaiu", "i")


class Ranking(NamedTuple):
    """Positions in the gallery and their distances, nearest first, ties going to the lower position."""

    positions: Array
    distances: Array


def smallest(distances: Array, k: int, limit: int = NO_LIMIT) -> Ranking:
    """The k lowest of (count,) distances, leaving out those above limit."""
    return scan(_smallest, (np.ascontiguousarray(distances, np.uint32), len(distances)), len(distances), k, limit)


def scan(kernel: Callable[..., int], arguments: tuple[object, ...], count: int, k: int, limit: int) -> Ranking:
    """Run a C scan of count entries, whose last arguments are topk.h's keys, k and bound."""
    keys = np.empty((max(1, min(k, count)), 2), np.uint32)  # little-endian halves: position, distance
    found = kernel(*arguments, keys, len(keys), limit + 1)
    return Ranking(keys[:found, 0], keys[:found, 1])
