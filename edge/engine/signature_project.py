"""From features to a signature: a matrix, then scaling to a fixed length. The reference for c/signature_project.c."""

import math

import numpy as np

from edge.arrays import Array, Bytes
from edge.engine import backend
from edge.engine.signature_scan import DIMENSIONS

RADIUS = 127
"""A signature's length, but for rounding."""

MAX_OFFSET = 2**30
"""With this, no sum of up to 2¹⁶ features leaves 32 bits."""

backend.declare("evq_signature_project", "ppippi")


def project(features: Bytes, weights: Array, offsets: Array) -> Array:
    """The (64,) int8 signature.

    features: at least `count` values from 0 to 127, of which the first `count`, a multiple of 32, are used.
    weights: (64, count) int8. offsets: (64,) int32, within MAX_OFFSET of zero.
    """
    count = weights.shape[1]
    if backend.library is not None:
        code, address = np.empty(DIMENSIONS, np.int8), backend.address
        backend.library.evq_signature_project(
            address(features), address(weights), count, address(offsets), address(code), backend.simd
        )
        return code
    return normalised(np.einsum("ij,j->i", weights, features[:count], dtype=np.int32) + offsets)


def normalised(sums: Array) -> Array:
    """(64,) int32, scaled to int8 of length RADIUS."""
    sizes = np.abs(sums)
    sizes //= sizes.max() // 1024 + 1
    length = max(1, math.isqrt(int(sizes @ sizes)))
    return (np.sign(sums) * ((sizes * RADIUS + length // 2) // length)).astype(np.int8)
