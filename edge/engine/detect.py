"""The steps of c/detect/ one at a time, for learning. A search runs them all in one call, through evq_search."""

import ctypes
import functools
from collections.abc import Mapping
from typing import Any

import numpy as np

from edge.arrays import Array, Bytes
from edge.engine import backend
from edge.engine.thumbnail import run_on_frame

# c/detect/detect.h explains these.
RADIUS, PLANES, ZERO, MARGIN, WINDOW, SCREEN_SIDE, FEATURES, INVARIANTS = 3, 16, 64, 4, 9, 7, 160, 116
REACH, ACTIVE, HOT, BATCH, MOST_CELLS, LONGER_SIDE = 16384, 4096, 1024, 4, 4096, 65535

PEAK = np.dtype(
    [(name, np.uint16) for name in ("x", "y", "width", "height", "label")] + [("heat", np.int16), ("lead", np.int16)]
)

_cells = backend.kernel("evq_detector_cells", "oiaiiipi", "i")
_screen = backend.kernel("evq_detector_screen", "iaiaiaa")
_features = backend.kernel("evq_detector_features", "iaiaia")
_scaled = backend.kernel("evq_detector_scaled", "iaiaa")
_values = backend.kernel("evq_detector_values", "iaiaia")
_peaks = backend.kernel("evq_detector_peaks", "oiaaaaipi", "i")


def cells_of(planes: tuple[Bytes, ...], space: str, columns: int, rows: int) -> Bytes:
    """A frame's (rows, columns, PLANES) cells, and MARGIN more on each side."""
    cells = np.empty((rows + 2 * MARGIN, columns + 2 * MARGIN, PLANES), np.uint8)
    run_on_frame(_cells, planes, space, cells, columns, rows, backend.simd)
    cells[:MARGIN], cells[-MARGIN:] = cells[MARGIN], cells[-MARGIN - 1]
    return cells


def screened(cells: Bytes, at: Array, screen: Array) -> Array:
    """The filter's sum around some cells. at: their numbers, row by row, not counting the margins."""
    sums = np.empty(len(at), np.int32)
    _screen(backend.simd, cells, cells.shape[1] - 2 * MARGIN, at.astype(np.int32), len(at), screen, sums)
    return sums


def features_at(cells: Bytes, at: Array) -> Array:
    """(len(at), FEATURES) int16."""
    features = np.empty((len(at), FEATURES), np.int16)
    _features(backend.simd, cells, cells.shape[1] - 2 * MARGIN, at.astype(np.int32), len(at), features)
    return features


@functools.cache
def linear_features() -> tuple[Array, Array]:
    """Which features are linear in the screen's bytes, and their (SCREEN_SIDE, SCREEN_SIDE, PLANES, n) responses."""
    size, most = WINDOW * WINDOW * PLANES, ZERO - 1
    responses = []
    for value in ZERO + most, ZERO - most:
        windows = np.full((size, size), ZERO, np.uint8)
        np.fill_diagonal(windows, value)
        responses.append(features_at(windows.reshape(-1, WINDOW, PLANES), np.arange(size) * WINDOW))
    odd = (responses[0] - responses[1]) / np.float32(2 * most)
    odd = odd.reshape(WINDOW, WINDOW, PLANES, FEATURES)
    is_linear = np.abs(responses[0] + responses[1]).max(0) <= 2  # the others are sizes, which do not change sign
    is_linear &= ~odd[[0, -1]].any((0, 1, 2))  # the outer ring
    return is_linear, odd[1:-1, 1:-1][..., is_linear]


def scaled(features: Array, scaling: Array) -> Bytes:
    result = np.empty(features.shape, np.uint8)
    _scaled(backend.simd, features, len(features), scaling, result)
    return result


def basis_values(samples: Bytes, centres: Bytes) -> Array:
    """(samples, centres) float32, from 0 to 1. Both are scaled features, and the centres are a multiple of BATCH."""
    values = np.empty((len(samples), len(centres)), np.uint16)
    _values(backend.simd, samples, len(samples), centres, len(centres), values)
    return values * np.float32(1 / ACTIVE)


def peaks_of(planes: tuple[Bytes, ...], space: str, fields: Mapping[str, Any]) -> tuple[Array, int]:
    """An array of PEAK, and the ground's distance. fields: a detector's part of evq_gallery."""
    tables = np.array([backend.address(table) for table in fields["tables"]], np.dtype(ctypes.c_size_t))
    parameters, facts = np.array(fields["parameters"], np.int32), np.zeros(2, np.int32)
    peaks = np.empty(parameters[-1], PEAK)
    run_on_frame(_peaks, planes, space, tables, parameters, facts, peaks, backend.simd)
    return peaks[: facts[0]], int(facts[1])
