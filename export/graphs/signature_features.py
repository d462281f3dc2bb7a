"""A thumbnail's features, in the graph as in edge/engine/c/signature/signature_features.h.

Planes are float32, on which onnxruntime is fastest. Every value is a whole number, or one over a power of two,
of at most 24 bits, so nothing is ever rounded.
"""

import math

import numpy as np

from edge.arrays import Array
from edge.engine.signature import GROUPS, PHASES, POWER_STEPS, QUANTISERS, SIDE, TEXTURELESS, Codebooks
from export.graphs.signature_constants import INNER, OTHER_CAST, OVERLAY, PURPLE_CAST, ROW_PHASE, centre_weights
from export.graphs.signature_shape import shape
from export.graphs.signature_texture import HALF, at, orientations, patterns
from export.graphs.tensors import Tensor, bincount, concatenate, where

_SPAN = 576  # holds an axis's ±255, and is no power of two, which would crowd the tables into few of the cache's sets


def _halved(thumbnail: Tensor) -> Tensor:
    """(3, HALF, HALF) means of 2×2 pixels."""
    pairs = thumbnail.graph.constant(np.eye(16).repeat(2, 0), np.int8)  # ones, so that no sum saturates
    sums = (thumbnail.reshape(-1, 32) @ pairs).reshape(3, HALF, SIDE)
    return ((sums[:, :, :HALF] + sums[:, :, HALF:]).astype(np.float32) * 0.25 + 0.5).floor()


def _laplacian_energy(thumbnail: Tensor) -> Tensor:
    """As edge/engine/c/signature/laplacian.c."""
    graph, height, width = thumbnail.graph, thumbnail.length(1), thumbnail.length(2)
    bands = width.like(0).op("Range", width.reshape(), 1) * 16 // width
    sums = thumbnail.take(0) @ bands.unsqueeze(1).equals(np.arange(16)).astype(np.int8)
    cells = sums.reshape(16, -1, 16).sum(1) // (height * width // 256).astype(np.int32)
    inner = graph.constant(np.arange(256, dtype=np.int32).reshape(16, 16)[1:-1, 1:-1].reshape(-1))
    around = cells.reshape(-1).take_along((inner + np.array([[0], [-16], [16], [-1], [1]])).reshape(-1)).reshape(5, -1)
    bend = cells.like([4, -1, -1, -1, -1]) @ around
    return (bend * bend).sum() // 14**2


def _textureless(totals: Tensor, flatness: Tensor) -> Tensor:
    shares = (28 - abs(totals.reshape(3, 1) // 4096 - 28 * np.arange(10))).maximum(0)
    return concatenate([(shares * flatness // 8).reshape(-1), shares.like([0, 0])]).astype(np.uint8)


def _strays(luma: Tensor, chroma: Tensor, flatness: Tensor) -> Tensor:
    """chroma: less 128."""
    luma, chroma = luma[:, OVERLAY:-OVERLAY], chroma[:, OVERLAY:-OVERLAY]
    light, excess = (planes.sum(1, 2, keepdims=True).astype(np.int32) for planes in (luma, chroma))
    steepest = where(flatness < 1, where(excess.min(0) > 0, excess.like(PURPLE_CAST), OTHER_CAST), 0)
    slopes = ((abs(excess) * 128 + light // 2) // (light + 1)).minimum(steepest).astype(np.float32)
    cast = (luma * (slopes * 2**-7)).floor()
    signed = chroma * (2 * excess + 1).clip(-1, 1).astype(np.float32)
    return (abs(signed - cast) > slopes * 0.75 + 2).astype(np.float32).sum().astype(np.int32)


def _quantised(axes: Tensor, boundaries: Array, sizes: tuple[int, ...]) -> Tensor:
    """A product quantiser's codes. One look-up, by phase and value, stands for all an axis's comparisons.

    onnxruntime works the tables out when it loads the graph, so the file holds only the boundaries.
    """
    graph, (distinct, phases) = axes.graph, np.unique(boundaries, axis=1, return_inverse=True)
    values = (axes.like(0).op("Range", _SPAN, 1) - _SPAN // 2).clip(-128, 127)
    passed = (values > graph.constant(distinct[:, :, None]).astype(np.float32)).astype(np.uint8)
    table = (passed.like(np.eye(len(sizes)).repeat(sizes, 1)) @ passed.reshape(sum(sizes), -1)).astype(np.uint8)
    places = axes.like(_SPAN // 2)
    if distinct.shape[1] > 1:
        columns = graph.constant(np.arange(INNER)[:, None] * ROW_PHASE % PHASES) + np.arange(INNER)
        places += axes.like(phases.reshape(-1) * _SPAN).take(columns.reshape(-1))
    indices = (axes.reshape(-1, INNER**2) + places).astype(np.int32).reshape(len(sizes), -1)
    strides = [math.prod(size + 1 for size in sizes[axis + 1 :]) for axis in range(len(sizes))]
    return table.like([strides]) @ table.take_along(indices, 1)


def _colour_codes(luma: Tensor, centred: Tensor, edges: Tensor, codebooks: Codebooks) -> dict[str, Tensor]:
    """Each product quantiser's codes."""
    levels = np.arange(256)
    gain = luma.astype(np.int32).through((np.maximum(44 - (levels >> 2), 24 - (levels >> 4)) / 16).astype(np.float32))
    chroma = (centred * gain + 0.5).floor().clip(-127, 127)
    cast = (chroma.sum(1, 2, keepdims=True) * 2**-13 + 0.5).floor()
    planes = concatenate([chroma, luma])
    inner, right, below = at(planes), at(planes, 0, 2), at(planes, 2, 0)
    steps = concatenate([right - at(planes, 0, -1), below - at(planes, -1, 0)], 1)
    around = right + below + at(planes, -2, 0) + at(planes, 0, -2)
    axes = {
        "balanced": concatenate([inner[:2] - cast, edges]),
        "colour": concatenate([inner[:2], edges, inner[2:] - 128]),
        "step": steps * (2 * steps[2:] + 1).clip(-1, 1),
        "spot": inner - (around * 0.25 - 0.25),  # the cast to an index rounds this down, as it should be
    }
    boundaries = np.split(codebooks.boundaries, np.cumsum([sum(sizes) for sizes in QUANTISERS.values()])[:-1])
    return {
        name: _quantised(axes[name], rows, QUANTISERS[name]) for name, rows in zip(QUANTISERS, boundaries, strict=True)
    }


def features(thumbnail: Tensor, codebooks: Codebooks, with_shape: bool) -> tuple[Tensor, Tensor]:
    """(1, count) uint8 from 0 to 127, those of shape first, and how many chroma samples stray from grey."""
    graph, half = thumbnail.graph, _halved(thumbnail)
    full, luma, chroma = thumbnail[:1].astype(np.float32), half[:1], half[1:] - 128
    edges = (abs(at(luma, 0, 1) - at(luma, 0, -1)) + abs(at(luma, 1, 0) - at(luma, -1, 0))).clip(0, 127)
    flatness = (36 - edges.sum().astype(np.int32) // 200).maximum(0)
    totals = half.sum(1, 2).astype(np.int32)

    codes = patterns(full, luma) | _colour_codes(luma, chroma, edges, codebooks)
    weights = graph.constant(centre_weights().reshape(-1), np.uint8).astype(np.int32)
    counts = [orientations(full, SIDE), orientations(luma, HALF)]
    for name, found in codes.items():
        if name in ("fine patterns", "colour"):
            counts.append(bincount(found.reshape(-1), GROUPS[name]))
        else:
            maps = 2 if name == "step" else 1
            weighted = bincount(found.reshape(-1), GROUPS[name], concatenate([weights] * maps))
            counts.append((weighted + 2 * maps) // (4 * maps))
    counts.append(weights.like(np.zeros(GROUPS["padding"])))
    flat = _textureless(totals, where(_laplacian_energy(thumbnail) < TEXTURELESS, flatness, 0))
    values = concatenate([flat, concatenate(counts).minimum(POWER_STEPS - 1).through(codebooks.powers)])
    values = concatenate([shape(luma, codebooks.powers), values]) if with_shape else values
    return values.reshape(1, -1), _strays(luma, chroma, flatness)
