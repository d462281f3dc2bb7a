"""The signatures nearest to a query's, by squared distance. The reference for c/signature_scan.c."""

import numpy as np

from edge.arrays import Array
from edge.engine import backend
from edge.engine.topk import NO_LIMIT, Ranking, scan, smallest

DIMENSIONS = 64
HEAD = 16
"""The leading bytes, which vary most. They are stored apart, so that most entries are ruled out by them alone."""

_BATCH = 2**13

backend.declare("evq_signature_nearest", "ppipipiu", "i")


def nearest(heads: Array, tails: Array, code: Array, k: int, limit: int = NO_LIMIT) -> Ranking:
    """The k nearest entries within limit. All are contiguous int8: heads (count, 16), tails (count, 48), code (64,)."""
    count = len(heads)
    if backend.library is not None:
        arguments = backend.address(heads), backend.address(tails), count, backend.address(code), backend.simd
        return scan(backend.library.evq_signature_nearest, arguments, count, k, limit)
    distances = np.empty(count, np.uint32)
    for start in range(0, count, _BATCH):
        batch = slice(start, start + _BATCH)
        differences = np.concatenate([heads[batch], tails[batch]], 1, dtype=np.int32) - code
        distances[batch] = np.einsum("ij,ij->i", differences, differences)
    return smallest(distances, k, limit)
