"""A float32 matrix product and inverse (c/python/product.c) that are quick whichever BLAS numpy has."""

import numpy as np

from edge.arrays import Array
from edge.engine import backend

_product = backend.kernel("evq_product", "ippaaa", "i")
_invert = backend.kernel("evq_invert", "iaia", "i")
_PIVOTS = 4  # that share a pass: ROWS in product.c


def product(left: Array, right: Array) -> Array:
    """`left @ right`, as float32. Either may be a slice or a transpose, which is not copied."""
    left, right = np.asarray(left, np.float32), np.asarray(right, np.float32)
    (rows, depth), (right_rows, columns) = left.shape, right.shape
    if depth != right_rows:
        raise ValueError(f"{left.shape} cannot multiply {right.shape}")
    sizes = np.array([rows, depth, columns, *(stride // 4 for stride in left.strides + right.strides)], np.int32)
    panel, out = np.empty((depth, 16), np.float32), np.empty((rows, columns), np.float32)
    _product(backend.simd, left.ctypes.data, right.ctypes.data, sizes, panel, out)
    return out


def inverse_of(gram: Array, ridges: Array | float) -> Array:
    """Of a Gram matrix with this added to its diagonal, as float32."""
    values = np.array(gram, np.float32, order="C")
    values.ravel()[:: len(values) + 1] += np.ravel(ridges)
    values *= (scale := 1 / values.diagonal().max())  # the sweep loses digits at pivots far over 1
    _invert(backend.simd, values, len(values), np.zeros((_PIVOTS, len(values)), np.float32))
    return np.multiply(values, scale, out=values)
