"""The graph of `signature`: the projection of the features, and squared distances by one integer product."""

import numpy as np

from edge.arrays import Arrays
from edge.kernels.signature_project import RADIUS
from edge.kernels.signature_scan import DIMENSIONS
from edge.methods.signature import Projection, Signature
from export.graphs import Footprint
from export.graphs.signature_features import features
from export.graphs.tensors import Tensor, where


def _sums(values: Tensor, projection: Projection) -> Tensor:
    weights = projection.weights
    return values[:, : weights.shape[1]] @ values.graph.constant(weights.T) + projection.offsets


def encode(method: Signature, thumbnail: Tensor) -> Tensor:
    values, grey = features(thumbnail, method.codebooks)
    sums = where(grey, _sums(values, method.grey), _sums(values, method.colour)).reshape(DIMENSIONS)
    sizes = abs(sums)
    sizes //= sizes.max(0) // 1024 + 1
    length = (sizes * sizes).sum().isqrt().maximum(1)
    return (sums.clip(-1, 1) * ((sizes * RADIUS + length // 2) // length)).astype(np.int8)


def baseline(method: Signature, code: Tensor) -> Tensor:
    return code.graph.constant(0, np.int32)


def distances(method: Signature, columns: Arrays, code: Tensor, k: Tensor) -> Tensor:
    """|entry|² + |query|² − 2 entry · query. The query's two signs are a row each, so that no product saturates."""
    entries, query = np.concatenate([columns["heads"], columns["tails"]], 1), code.astype(np.int32)
    products = (query * [[1], [-1]]).maximum(0).astype(np.uint8) @ code.graph.constant(entries.T)
    dots = products.take(0) - products.take(1)
    return np.einsum("ij,ij->i", entries, entries, dtype=np.int32) - dots - dots + (query * query).sum()


def footprint(method: Signature) -> Footprint:
    """onnxruntime packs the signatures anew for its product, on some processors at 16 bits a value."""
    return Footprint(DIMENSIONS + 4, 2 * DIMENSIONS + 4)
