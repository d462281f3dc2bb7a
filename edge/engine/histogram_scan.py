"""Ranking histograms by L1 distance. The reference for c/histogram_scan.c."""

import numpy as np

from edge.arrays import Array
from edge.engine import backend, topk
from edge.engine.topk import NO_LIMIT, Ranking

MAX_COUNT = 6144
"""A thumbnail's blocks, so the most that a bin can hold."""

_BATCH = 1024  # histograms whose differences numpy holds at once

backend.declare("evq_histogram_scan", "ppiiipiu", "i")


def scan_histograms(query: Array, histograms: Array, k: int, limit: int = NO_LIMIT) -> Ranking:
    """The k nearest of contiguous (count, bins) uint16 histograms to a (bins,) one. No bin is over MAX_COUNT."""
    count, bins = histograms.shape
    query = np.ascontiguousarray(query, np.uint16).reshape(bins)
    if backend.library is not None:
        arguments = backend.address(query), backend.address(histograms), bins, count, backend.simd
        return topk.scan(backend.library.evq_histogram_scan, arguments, count, k, limit)
    distances = np.empty(count, np.uint32)
    for at in range(0, count, _BATCH):
        differences = histograms[at : at + _BATCH].view(np.int16) - query.view(np.int16)
        distances[at : at + _BATCH] = np.abs(differences).sum(1, np.int32)
    return topk.smallest(distances, k, limit)
