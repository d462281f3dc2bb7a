"""The graph of `color`, `vq`, `msvq` and `mrvq`: look-ups or a full search, histograms, and L1 distances."""

import numpy as np

from edge.arrays import Arrays, Bytes
from edge.kernels.histogram_encode import PIXELS, Quantiser
from edge.kernels.histogram_scan import MAX_COUNT
from edge.methods.histogram import Histogram
from export.graphs import Footprint
from export.graphs.tensors import Tensor, bincount, concatenate

_ORDER = np.arange(PIXELS).reshape(2, 2, 2, 2).transpose(3, 1, 2, 0).reshape(-1)
"""A block's pixels, so that each look-up table pairs the first half of what is left with the second."""

_BATCH_BINS = 2**16  # that the scan holds in int32 at once


def _blocks(plane: Tensor) -> Tensor:
    """(PIXELS, blocks), in _ORDER, of a (height, width) plane."""
    return plane.reshape(-1, 2, 2, plane.length(1) // 4, 2, 2).transpose(5, 2, 4, 1, 0, 3).reshape(PIXELS, MAX_COUNT)


def _look_up(blocks: Tensor, tables: list[Bytes]) -> Tensor:
    codes = blocks.reshape(-1)
    for stage, table in enumerate(tables, 1):
        half, wide = PIXELS * MAX_COUNT >> stage, codes.astype(np.int32)
        codes = blocks.like(table.reshape(-1)).take_along(wide[half:] * len(table) + wide[:half])
    return codes


def _nearest_codewords(blocks: Tensor, codebook: Bytes) -> Tensor:
    products = blocks.transpose(1, 0) @ codebook.T
    return ((codebook.astype(np.int32) ** 2).sum(1) - products - products).argmin(1).reshape(-1)


def _histograms(plane: Tensor, quantiser: Quantiser, channel: int) -> list[Tensor]:
    sizes, _, means, pairs, merges = quantiser
    blocks, histograms = _blocks(plane), []
    for stage in range(sizes.shape[1]):
        codebook, searched = quantiser.codebook(channel, stage)[:, _ORDER], stage - (means is not None)
        if means is not None and stage == 0:
            found = blocks.astype(np.int32).sum(0).through(means[channel])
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


def baseline(method: Histogram, code: Tensor) -> Tensor:
    return code.graph.constant(0, np.int32)


def distances(method: Histogram, columns: Arrays, code: Tensor) -> Tensor:
    count, bins = columns["histograms"].shape
    stored, query = code.like(columns["histograms"]), code.astype(np.int32)
    return code.graph.in_batches(
        count, _BATCH_BINS // bins, lambda positions: abs(stored.take(positions).astype(np.int32) - query).sum(1)
    )


def footprint(method: Histogram) -> Footprint:
    return Footprint(2 * int(method.sizes.sum()), 0)
