"""The graph of `signature`: the projection of the features, and squared distances by one integer product."""

from collections.abc import Sequence

import numpy as np

from edge.arrays import Array, Arrays
from edge.engine.signature import DIMENSIONS, RADIUS
from edge.methods.signature import GREY_STRAYS, LUMA_EIGHTHS, Projection, Signature
from edge.methods.signature_index import FULL_COLOUR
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
    values, strays = features(thumbnail, method.codebooks, with_shape=bool(method.extra))
    by_colour = _signature(_sums(values, method.colour))
    by_luma, ramp = _signature(_sums(values, method.grey)), method.colour_ramp
    colourfulness = (FULL_COLOUR * (strays - GREY_STRAYS).clip(0, ramp) + (ramp - 1)) // ramp
    if method.makes_pairs:
        shortened = (by_luma * LUMA_EIGHTHS + (4 + 8 * 128)) // 8 - 128  # so that it rounds down
        parts = by_colour * colourfulness.minimum(1), shortened, colourfulness.reshape(1)
        return concatenate(parts).astype(np.int8)
    blend = colourfulness * by_colour + (FULL_COLOUR - colourfulness) * by_luma
    return where(colourfulness % FULL_COLOUR > 0, _signature(blend), blend // FULL_COLOUR).astype(np.int8)


def self_distortion(method: Signature, code: Tensor) -> Tensor:
    return code.graph.constant(0, np.int32)


def _squared(stored: Sequence[Array], query: Tensor, width: int) -> Tensor:
    """|entry|² + |query|² − 2 entry · query. The query's two signs are a row each, so that no product saturates."""
    entries, query = np.concatenate(stored, 1)[:, :width], query[:width]
    products = (query * [[1], [-1]]).maximum(0).astype(np.uint8) @ query.graph.constant(entries.T)
    dots = products.take(0) - products.take(1)
    return np.einsum("ij,ij->i", entries, entries, dtype=np.int32) - dots - dots + (query * query).sum()


def distances(method: Signature, columns: Arrays, code: Tensor, k: Tensor) -> Tensor:
    parts, query = method.index(columns).columns, code.astype(np.int32)
    if not method.makes_pairs:
        return _squared(parts, query, method.width)
    own, stored = query[-1:], code.graph.constant(parts[4][:, 0]).astype(np.int32)
    both, either = stored.minimum(own), stored.maximum(own)
    by_colour = _squared(parts[:2], query, method.width)
    by_luma = _squared(parts[2:4], query[DIMENSIONS:], method.width)
    across = by_luma.maximum(by_luma // 4 + method.across_gap)
    return (both * by_colour + (either - both) * across + (FULL_COLOUR - either) * by_luma) // FULL_COLOUR


def footprint(method: Signature) -> Footprint:
    """onnxruntime packs the signatures anew for its product, on some processors at 16 bits a value."""
    if method.makes_pairs:
        return Footprint(2 * method.width + 9, 4 * method.width + 24)
    return Footprint(DIMENSIONS + 4, 2 * DIMENSIONS + 4)
