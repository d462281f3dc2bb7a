"""The k nearest of a scan. The reference for c/topk.c."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from edge.arrays import Array
from edge.engine import backend

NO_LIMIT = 2**31 - 1
"""Every method keeps its distances within this, so that they fit ONNX's int32."""

backend.declare("evq_smallest", "pipiu", "i")


class Ranking(NamedTuple):
    """Positions in the gallery and their distances, nearest first, ties going to the lower position."""

    positions: Array
    distances: Array


def smallest(distances: Array, k: int, limit: int = NO_LIMIT) -> Ranking:
    """The k lowest of (count,) distances, leaving out those above limit."""
    distances = np.ascontiguousarray(distances, np.uint32)
    if backend.library is not None:
        return scan(
            backend.library.evq_smallest, (backend.address(distances), len(distances)), len(distances), k, limit
        )
    if k < len(distances):
        limit = min(limit, int(np.partition(distances, k - 1)[k - 1]))
    near = np.flatnonzero(distances <= limit)
    positions = near[np.argsort(distances[near], kind="stable")[:k]]
    return Ranking(positions.astype(np.uint32), distances[positions])


def scan(kernel: Callable[..., int], arguments: tuple[int, ...], count: int, k: int, limit: int) -> Ranking:
    """Run a C scan of count entries, whose last arguments are topk.h's keys, k and bound."""
    keys = np.empty((max(1, min(k, count)), 2), np.uint32)  # little-endian halves: position, distance
    found = kernel(*arguments, backend.address(keys), len(keys), limit + 1)
    return Ranking(keys[:found, 0], keys[:found, 1])
