"""The signature's kernels (c/signature/): a thumbnail's features, their projection, and ranking by squared distance."""

import ctypes
from typing import Any, NamedTuple

import numpy as np

from edge.arrays import Array, Bytes
from edge.engine import backend
from edge.engine.topk import NO_LIMIT, Ranking, scan
from edge.errors import UsageError

SIDE = 128
PHASES = 64
"""Each boundary of a quantiser is dithered: it has this many values, and a pixel's place chooses one."""

POWER_STEPS = 2048
QUANTISERS = {"balanced": (10, 10, 2), "colour": (6, 6, 2, 2), "step": (10, 10, 2), "spot": (6, 6, 6)}
"""For each product quantiser, how many boundaries divide each of its axes."""

BOUNDARIES = sum(map(sum, QUANTISERS.values()))
GROUPS = {
    "textureless": 32,
    "fine edges": 128,
    "coarse edges": 128,
    "fine patterns": 256,
    "strong patterns": 256,
    "wide patterns": 256,
    "balanced": 363,
    "colour": 441,
    "step": 363,
    "spot": 343,
    "padding": 26,
}
"""The features in order, and how many there are of each kind."""

FEATURES = sum(GROUPS.values())
GREY_FEATURES = 1056
"""The leading features, up to the patterns, which a grey picture has too."""

SHAPE_GROUPS = {"contours": 288, "lines": 144, "padding": 16}
SHAPE_FEATURES = sum(SHAPE_GROUPS.values())
"""Only a model that has learned from labels may read these. They lie before the others."""

DESCRIPTION = SHAPE_FEATURES + FEATURES + 1
"""The bytes that describe a picture: the features of shape, the others, and its colourfulness."""

MOST_STRAYS = 1024
"""The count of chroma samples that stray from grey stops here."""

TEXTURELESS = 150
"""A picture with less `laplacian_energy` than this shows nothing: a wall, a covered lens, noise."""

DIMENSIONS = 64
HEAD = 16
"""The leading bytes, which vary most. They are stored apart, so that most entries are ruled out by them alone."""

RADIUS = 127
"""A signature's length, but for rounding."""

MAX_OFFSET = 2**30
"""With this, no sum of up to 2¹⁶ features leaves 32 bits."""

_features = backend.kernel("evq_signature_features", "aaaai", "i")
_shape_features = backend.kernel("evq_shape_features", "iaaaa", "i")
_laplacian_energy = backend.kernel("evq_laplacian_energy", "aii", "u")
_project = backend.kernel("evq_signature_project", "aaiaai")
_outputs = backend.kernel("evq_signature_outputs", "aiiaaai")
_describe = backend.kernel("evq_signature_describe", "paai")
_codes = backend.kernel("evq_signature_codes", "paiiai")
_distances = backend.kernel("evq_signature_distances", "paiiia")
_nearest = backend.kernel("evq_signature_nearest", "paiaiu", "i")


class Codebooks(NamedTuple):
    boundaries: Array
    """(BOUNDARIES, 2 × PHASES) int8, axis after axis in the order of QUANTISERS."""

    powers: Bytes
    """(POWER_STEPS,) power normalisation: the feature, from 0 to 127, for each count."""


def _checked(thumbnail: Bytes) -> Bytes:
    if thumbnail.shape != (3, SIDE, SIDE) or thumbnail.dtype.char != "B":
        raise UsageError(f"The thumbnail is {thumbnail.dtype} {thumbnail.shape}, expected uint8 (3, {SIDE}, {SIDE}).")
    return np.ascontiguousarray(thumbnail)


def features(thumbnail: Bytes, codebooks: Codebooks) -> tuple[Bytes, int]:
    """A (3, 128, 128) thumbnail's features, from 0 to 127, and how many of its chroma samples stray from grey."""
    values = np.empty(FEATURES, np.uint8)
    return values, _features(_checked(thumbnail), *codebooks, values, backend.simd)


def shape_features(luma: Bytes, codebooks: Codebooks) -> Bytes:
    """(SHAPE_FEATURES,), of a contiguous (64, 64) plane."""
    values = np.empty(SHAPE_FEATURES, np.uint8)
    _shape_features(backend.simd, luma, codebooks.powers, np.empty(FEATURES, np.uint32), values)
    return values


def laplacian_energy(thumbnail: Bytes) -> int:
    """How much a (3, height, width) thumbnail shows. Each side is a multiple of 16."""
    return _laplacian_energy(np.ascontiguousarray(thumbnail), thumbnail.shape[2], thumbnail.shape[1])


def project(features: Bytes, weights: Array, offsets: Array) -> Array:
    """The (64,) int8 signature.

    features: at least `count` values from 0 to 127, of which the first `count`, a multiple of 32, are used.
    weights: (64, count) int8. offsets: (64,) int32, within MAX_OFFSET of zero.
    """
    code = np.empty(DIMENSIONS, np.int8)
    _project(features, weights, weights.shape[1], offsets, code, backend.simd)
    return code


def outputs(rows: Bytes, weights: Array, offsets: Array) -> Array:
    """(count, 64) int32: what `project` normalises, for each row of features that is as wide as the weights."""
    found = np.empty((len(rows), DIMENSIONS), np.int32)
    _outputs(np.ascontiguousarray(rows), *rows.shape, np.ascontiguousarray(weights), offsets, found, backend.simd)
    return found


def describe(model: Any, thumbnail: Bytes) -> Bytes:
    """(DESCRIPTION,). model: an evq_gallery that has its tables and parameters."""
    row = np.empty(DESCRIPTION, np.uint8)
    _describe(ctypes.addressof(model), _checked(thumbnail), row, backend.simd)
    return row


def codes(model: Any, descriptions: Bytes) -> Array:
    """(count, 129) int8: a signature, one by luma if the model makes pairs, and the colourfulness.

    descriptions: (count, width), with a backbone's features first if the model reads any.
    """
    found = np.empty((len(descriptions), 2 * DIMENSIONS + 1), np.int8)
    _codes(ctypes.addressof(model), np.ascontiguousarray(descriptions), *descriptions.shape, found, backend.simd)
    return found


def nearest(gallery: Any, code: Array, k: int, limit: int = NO_LIMIT) -> Ranking:
    """The k nearest entries within limit. gallery: an evq_gallery that has its parameters and entries."""
    return scan(_nearest, (ctypes.addressof(gallery), code, backend.simd), gallery.entries.count, k, limit)


def distances(gallery: Any, queries: Array) -> Array:
    """(queries, entries) uint32, from a row of codes each. gallery: as for `nearest`."""
    found = np.empty((len(queries), gallery.entries.count), np.uint32)
    _distances(ctypes.addressof(gallery), np.ascontiguousarray(queries), *queries.shape, backend.simd, found)
    return found
