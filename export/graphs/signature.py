"""The graph of `signature`: the projection of the features, and squared distances by one integer product."""

import numpy as np

from edge.arrays import Arrays
from edge.kernels.signature_project import RADIUS
from edge.kernels.signature_scan import DIMENSIONS
from edge.methods.signature import LUMA_EIGHTHS, Projection, Signature
from edge.methods.signature_index import PairIndex, Signatures
from export.graphs import Footprint
from export.graphs.signature_features import features
from export.graphs.tensors import Tensor, concatenate, where


def _sums(values: Tensor, projection: Projection) -> Tensor:
    weights = projection.weights
    return values[:, : weights.shape[1]] @ values.graph.constant(weights.T) + projection.offsets


def _signature(sums: Tensor) -> Tensor:
    sums = sums.reshape(DIMENSIONS)
    sizes = abs(sums)
    sizes //= sizes.max(0) // 1024 + 1
    length = (sizes * sizes).sum().isqrt().maximum(1)
    return sums.clip(-1, 1) * ((sizes * RADIUS + length // 2) // length)


def encode(method: Signature, thumbnail: Tensor) -> Tensor:
    values, grey = features(thumbnail, method.codebooks)
    by_colour = _sums(values, method.colour)
    if method.cut_outs:
        return _signature(by_colour).astype(np.int8)
    by_luma = _sums(values, method.grey)
    if method.makes_pairs:
        shortened = (_signature(by_luma) * LUMA_EIGHTHS + (4 + 8 * 128)) // 8 - 128  # so that it rounds down
        return concatenate([_signature(where(~grey, by_colour, 0)), shortened]).astype(np.int8)
    return _signature(where(grey, by_luma, by_colour)).astype(np.int8)


def self_distortion(method: Signature, code: Tensor) -> Tensor:
    return code.graph.constant(0, np.int32)


def _squared(stored: Signatures, query: Tensor, width: int) -> Tensor:
    """|entry|² + |query|² − 2 entry · query. The query's two signs are a row each, so that no product saturates."""
    entries, query = np.concatenate(stored, 1)[:, :width], query[:width]
    products = (query * [[1], [-1]]).maximum(0).astype(np.uint8) @ query.graph.constant(entries.T)
    dots = products.take(0) - products.take(1)
    return np.einsum("ij,ij->i", entries, entries, dtype=np.int32) - dots - dots + (query * query).sum()


def distances(method: Signature, columns: Arrays, code: Tensor, k: Tensor) -> Tensor:
    index, query = method.index(columns), code.astype(np.int32)
    if not isinstance(index, PairIndex):
        return _squared(index.signatures, query, method.width)
    colour, stored_in_colour = query[:DIMENSIONS], code.graph.constant(index.in_colour)
    in_colour, by_luma = abs(colour).any(), _squared(index.lumas, query[DIMENSIONS:], method.width)
    across = by_luma.maximum(by_luma // 4 + index.least_across)
    by_luma = where(in_colour | stored_in_colour, across, by_luma)
    return where(in_colour & stored_in_colour, _squared(index.signatures, colour, method.width), by_luma)


def footprint(method: Signature) -> Footprint:
    """onnxruntime packs the signatures anew for its product, on some processors at 16 bits a value."""
    if method.makes_pairs:
        return Footprint(2 * method.width + 9, 4 * method.width + 24)
    return Footprint(DIMENSIONS + 4, 2 * DIMENSIONS + 4)
