"""The graph of `region`: block features, the query's codebook sizes, and its own distortion."""

import math

import numpy as np

from edge.arrays import Array, Arrays
from edge.engine.region import BLOCKS, FEATURES, GRID, SIDE, SPREAD_LEVELS, region_layout, spread_table
from edge.methods.region import Region
from export.graphs import Footprint
from export.graphs.region_scan import moments, scan_trees
from export.graphs.region_tree import Regions, centroids_of, forms, grow, halves, nearest
from export.graphs.tensors import Tensor, concatenate, where
from export.luv import CHROMA_ZERO, FROM_LINEAR, TO_RGB


def _luv(method: Region, pixels: Tensor) -> Tensor:
    """Of (3, n) float32. The products are in float32 too, which is faster, and need no more than its 24 bits."""
    rgb = (pixels.like(TO_RGB / 2**14) @ (pixels + np.array([[0.5], [-128], [-128]]))).clip(0, 255).astype(np.int32)
    linear = rgb.through(method.linear.astype(np.float32))

    def mixed(weights: Array) -> Tensor:
        return (linear.like(weights) @ linear).astype(np.int32)

    high, low = np.divmod(FROM_LINEAR[:1], 16)
    lightness = ((16 * mixed(high) + mixed(low)) // 2**14).through(method.lightness).astype(np.int32)
    gain = lightness * 2**22 // (mixed(FROM_LINEAR[1:2]) + 1)
    chroma = gain * mixed(FROM_LINEAR[2:]) + ((CHROMA_ZERO[:, None] << 22) + 2**21)
    return concatenate([lightness, chroma.clip(0, 2**30 - 1) // 2**22]).astype(np.float32)


def _blocks(method: Region, thumbnail: Tensor) -> Tensor:
    rows, columns = np.divmod(region_layout(math.isqrt(method.regions))[0], GRID)
    pixels = thumbnail.graph.constant(2 * (rows * SIDE + columns), np.int32) + np.array([[0], [1], [SIDE], [SIDE + 1]])
    ordered = thumbnail.astype(np.float32).reshape(3, -1).take_along(pixels.reshape(1, -1) + np.zeros((3, 1)), 1)
    corners = _luv(method, ordered).reshape(3, 4, BLOCKS)
    total, squares = corners.sum(1), (corners * corners).sum(1)
    variance = (4 * squares - total * total).clip(0, SPREAD_LEVELS - 1).astype(np.int32)
    means = (total * 0.25 + 0.5).astype(np.uint8)
    return concatenate([means, variance.through(spread_table(method.raw_variance))])


def _root_errors(method: Region, blocks: Tensor) -> Tensor:
    """(regions,) int32: each region's distortion about its own centroid."""
    (sums, energies), counts = moments(blocks, method.starts), np.diff(method.starts)[:, None]
    centroids = (sums + counts // 2) // counts
    return energies + (centroids * (counts * centroids - 2 * sums)).sum(1)


def _sizes(method: Region, blocks: Tensor) -> Tensor:
    """(regions,) int32, as `Region.sizes`."""
    curves = _root_errors(method, blocks).unsqueeze(1)
    if method.leaves > 2:
        forest = grow(Regions(blocks, method.starts, blocks.graph.constant(np.arange(method.regions))), method.leaves)
        made = forest.sizes.unsqueeze(2) <= np.arange(1, method.leaves)
        curves = curves - where(made, forest.gains.unsqueeze(2), 0).sum(1)
    too_coarse = curves > np.diff(method.starts)[:, None] * np.int64(method.query_threshold)
    return (1 + too_coarse.sum(1)).minimum(method.leaves)


def encode(method: Region, thumbnail: Tensor) -> Tensor:
    blocks = _blocks(method, thumbnail)
    return concatenate([blocks.reshape(-1), _sizes(method, blocks).astype(np.uint8)])


def _unpack(code: Tensor) -> tuple[Tensor, Tensor]:
    return code[: FEATURES * BLOCKS].reshape(FEATURES, BLOCKS), code[FEATURES * BLOCKS :].astype(np.int32)


def _own_excess(regions: Regions, leaves: int, sizes: Tensor) -> Tensor:
    """The distortion of regions under their own codebooks, less their energy."""
    if leaves <= 2:
        parts = halves(regions, regions.real) if leaves == 2 else regions.real
        errors = forms(centroids_of(regions.sums(parts))) @ regions.blocks
    else:
        forest = grow(regions, leaves)
        made = forest.sizes <= sizes.unsqueeze(1)
        divided = (forest.parents.unsqueeze(2).equals(np.arange(1, 2 * leaves - 1)) & made.unsqueeze(2)).any(1)
        absent = ~made.take(np.arange(2 * leaves - 2) // 2, 1) | divided
        errors = forms(forest.codewords[:, 1:]) @ regions.blocks + absent.unsqueeze(2).astype(np.float32) * 2**30
    return (nearest(errors) * regions.real.astype(np.float64)).sum().astype(np.int32)


def self_distortion(method: Region, code: Tensor) -> Tensor:
    blocks, sizes = _unpack(code)
    searched = sizes >= min(method.leaves, 2)
    total = where(searched, moments(blocks, method.starts).energies, _root_errors(method, blocks)).sum()

    def with_trees() -> Tensor:
        chosen = searched.nonzero()
        return total + _own_excess(Regions(blocks, method.starts, chosen), method.leaves, sizes.take(chosen))

    return code.graph.only_if(searched.any(), with_trees, total)


def distances(method: Region, columns: Arrays, code: Tensor, k: Tensor) -> Tensor:
    return scan_trees(*_unpack(code), method.starts, method.index(columns).trees, k)


def footprint(method: Region) -> Footprint:
    """onnxruntime holds the roots in int32, up to four times over, while it works out their lengths.

    A search holds each region's floor twice, and for one region at a time its children and some ten boxes in int32.
    """
    splits = method.leaves - 1
    stored = FEATURES * (1 + 2 * splits) + (2 * splits if splits > 1 else 0)
    search = 8 * method.regions + FEATURES * (2 * splits + 40) if splits else 0
    return Footprint(method.regions * stored, 16 * method.regions * (FEATURES + 1) + search)
