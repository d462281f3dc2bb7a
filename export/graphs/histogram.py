"""The graph of `color`, `vq`, `msvq` and `mrvq`: look-ups or a full search, histograms, and L1 distances."""

import numpy as np

from edge.arrays import Arrays, Bytes
from edge.engine.histogram import MAX_COUNT, PIXELS, Quantiser
from edge.methods.histogram import Histogram
from export.graphs import Footprint
from export.graphs.tensors import Tensor, bincount, concatenate

_ORDER = np.arange(PIXELS).reshape(2, 2, 2, 2).transpose(3, 1, 2, 0).reshape(-1)
"""A block's pixels, so that each look-up table pairs the first half of what is left with the second."""

_BATCH_COUNTS = 2**16  # that the scan holds in float32 at once, in a small gallery
_BATCH_BINS = 8  # and the bins that it takes at once, in a large one


def _blocks(plane: Tensor) -> Tensor:
    """(PIXELS, blocks), in _ORDER, of a (height, width) plane."""
    columns = plane.reshape(-1, 4).transpose(1, 0).reshape(4, -1, 4, plane.length(1) // 4)
    # One transposition would do, but onnxruntime is fast only if a single axis moves.
    return columns.transpose(2, 0, 1, 3).reshape(PIXELS, MAX_COUNT).take(_ORDER)


def _look_up(blocks: Tensor, tables: list[Bytes]) -> Tensor:
    codes = blocks.reshape(-1)
    for stage, table in enumerate(tables, 1):
        half, wide = PIXELS * MAX_COUNT >> stage, codes.astype(np.int32)
        codes = blocks.like(table.reshape(-1)).take_along(wide[half:] * len(table) + wide[:half])
    return codes


def _nearest_codewords(blocks: Tensor, codebook: Bytes) -> Tensor:
    """In float32, which is faster, and exact: no value passes 2²¹."""
    codewords = blocks.like(codebook).astype(np.float32)
    products = blocks.transpose(1, 0).astype(np.float32) @ (-2 * codewords).transpose(1, 0)
    return (products + (codewords * codewords).sum(1)).argmin(1).reshape(-1)


def _histograms(plane: Tensor, quantiser: Quantiser, channel: int) -> list[Tensor]:
    sizes, _, means, pairs, merges = quantiser
    blocks, histograms = _blocks(plane), []
    for stage in range(sizes.shape[1]):
        codebook, searched = quantiser.codebook(channel, stage)[:, _ORDER], stage - (means is not None)
        if means is not None and stage == 0:
            found = (blocks.like(np.ones((1, PIXELS))) @ blocks).reshape(-1).through(means[channel])
        elif pairs is not None and merges is not None:
            found = _look_up(blocks, [pairs[channel, searched], *merges[channel, searched]])
        else:
            found = _nearest_codewords(blocks, codebook)
        found = found.astype(np.int32)
        histograms.append(bincount(found, len(codebook)))
        if stage + 1 < sizes.shape[1]:
            corrections = found.like(128 - codebook.astype(np.int32)).take(found).transpose(1, 0)
            blocks = (blocks.astype(np.int32) + corrections).clip(0, 255).astype(np.uint8)
    return histograms


def _colours(plane: Tensor, bins: int) -> Tensor:
    levels = bincount(plane.reshape(PIXELS * MAX_COUNT).astype(np.int32), 256)
    return (bincount(levels.like(np.arange(256) * bins >> 8), bins, levels) + PIXELS // 2) // PIXELS


def encode(method: Histogram, thumbnail: Tensor) -> Tensor:
    histograms = []
    for channel in range(3):
        plane = thumbnail.take(channel)
        if method.quantiser is None:
            histograms.append(_colours(plane, int(method.sizes[channel, 0])))
        else:
            histograms += _histograms(plane, method.quantiser, channel)
    return concatenate(histograms).astype(np.uint16)


def self_distortion(method: Histogram, code: Tensor) -> Tensor:
    return code.graph.constant(0, np.int32)


def distances(method: Histogram, columns: Arrays, code: Tensor, k: Tensor) -> Tensor:
    """|a − b| is a + b − 2 min(a, b), so only the bins that the query fills are read."""
    histograms, query = columns["histograms"], code.astype(np.float32)
    stored, filled = code.like(histograms.T), (query > 0).nonzero()
    step = max(_BATCH_COUNTS // len(histograms), _BATCH_BINS)

    def add_bins(trip: Tensor, shared: Tensor) -> list[Tensor]:
        bins = filled[trip * step : (trip + 1) * step]
        least = stored.take(bins).astype(np.float32).minimum(query.take(bins).unsqueeze(1))
        return [shared + query.like(1).op("Expand", bins.length(0)) @ least]  # faster than ReduceSum

    (shared,) = code.graph.loop((filled.length(0).reshape() + step - 1) // step, [query.like(0)], add_bins)
    return (query.sum() - 2 * shared).astype(np.int32) + histograms.sum(1)


def footprint(method: Histogram) -> Footprint:
    """A batch is held as it is stored, and twice in float32."""
    return Footprint(2 * int(method.sizes.sum()) + 4, 10 * _BATCH_BINS)
