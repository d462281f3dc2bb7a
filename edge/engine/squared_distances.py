"""The squared distance from a signature to every stored one. The reference for c/squared_distances.c."""

import numpy as np

from edge.arrays import Array
from edge.engine import backend
from edge.engine.backend import address

backend.declare("evq_squared_distances", "ippipp", "i")


def squared_distances(heads: Array, tails: Array, signature: Array) -> Array:
    """(count,) int32. All are contiguous int8: heads (count, 16), tails (count, 48), signature (64,)."""
    if backend.library is None:
        steps = np.concatenate([heads, tails], 1, dtype=np.int16) - signature
        return np.einsum("ij,ij->i", steps, steps, dtype=np.int32)
    distances = np.empty(len(heads), np.int32)
    rows = address(heads), address(tails), len(heads)
    backend.library.evq_squared_distances(backend.simd, *rows, address(signature), address(distances))
    return distances
