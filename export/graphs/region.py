"""The graph of `region`: block features, the query's codebook sizes, and a full nearest-codeword search."""

import math

import numpy as np

from edge.arrays import Array, Arrays
from edge.kernels import region_blocks as kernel
from edge.kernels.region_blocks import BLOCKS, FEATURES, GRID, SIDE
from edge.kernels.region_tree import Trees
from edge.kernels.topk import NO_LIMIT
from edge.methods.region import Region
from export.graphs import Footprint
from export.graphs.region_tree import Regions, excess, grow
from export.graphs.tensors import Tensor, concatenate, where

_PAIRS = 2**18  # of a block and a codeword, in one batch of the scan


def _luv(method: Region, thumbnail: Tensor) -> Tensor:
    constant = thumbnail.graph.constant
    centred = thumbnail.reshape(3, SIDE * SIDE).astype(np.int32) - np.array([[0], [128], [128]])
    rgb = (constant(kernel.TO_RGB) @ centred + 2**13).clip(0, 2**22 - 1) // 2**14
    mixed = constant(kernel.FROM_LINEAR) @ rgb.through(method.linear.astype(np.int32))
    lightness = (mixed[:1] // 2**14).through(method.lightness).astype(np.int32)
    gain = lightness * 2**22 // (mixed[1:2] + 1)
    chroma = (gain * mixed[2:] + ((kernel.CHROMA_ZERO[:, None] << 22) + 2**21)).clip(0, 2**30 - 1) // 2**22
    return concatenate([lightness, chroma])


def _blocks(method: Region, thumbnail: Tensor) -> Tensor:
    rows, columns = np.divmod(kernel.region_layout(math.isqrt(method.regions))[0], GRID)
    pixels = thumbnail.graph.constant(2 * (rows * SIDE + columns), np.int32) + np.array([[0], [1], [SIDE], [SIDE + 1]])
    corners = _luv(method, thumbnail).take_along(pixels.reshape(1, -1) + np.zeros((3, 1)), 1).reshape(3, 4, BLOCKS)
    total, squares = corners.sum(1), (corners * corners).sum(1)
    variance = (4 * squares - total * total).minimum(kernel.SPREAD_LEVELS - 1)
    means = ((total + 2) // 4).astype(np.uint8)
    return concatenate([means, variance.through(kernel.spread_table(method.raw_variance))])


def _sizes(method: Region, regions: Regions) -> Tensor:
    """(regions,) int32, as `Region.sizes`."""
    curves = regions.errors(regions.real).sum(2)
    if method.leaves > 2:
        forest = grow(regions, method.leaves, method.leaves - 1)
        made = forest.sizes.unsqueeze(2) <= np.arange(1, method.leaves)
        curves = curves - where(made, forest.gains.unsqueeze(2), 0).sum(1)
    too_coarse = curves > np.diff(method.starts)[:, None] * np.int64(method.query_threshold)
    return (1 + too_coarse.sum(1)).minimum(method.leaves)


def encode(method: Region, thumbnail: Tensor) -> Tensor:
    blocks = _blocks(method, thumbnail)
    return concatenate([blocks.reshape(-1), _sizes(method, Regions(blocks, method.starts)).astype(np.uint8)])


def _unpack(code: Tensor) -> tuple[Tensor, Tensor]:
    return code[: FEATURES * BLOCKS].reshape(FEATURES, BLOCKS), code[FEATURES * BLOCKS :].astype(np.int32)


def _nearest(errors: Tensor) -> Tensor:
    """(count, 1, n): of (count, size, n) errors, that of each block's nearest codeword."""
    return errors.take_along(errors.argmin(1), 1)


def _energy(blocks: Tensor) -> Tensor:
    wide = blocks.astype(np.int32)
    return (wide * wide).sum()


def baseline(method: Region, code: Tensor) -> Tensor:
    (blocks, sizes), leaves = _unpack(code), method.leaves
    regions = Regions(blocks, method.starts)
    if leaves == 1:
        errors = excess(regions.centroids(regions.real), regions.blocks)
    else:
        forest = grow(regions, leaves, (sizes > 1).any().astype(np.int64) * (leaves - 1))
        made = forest.sizes <= sizes.unsqueeze(1)
        present = concatenate([(sizes > 0).unsqueeze(1), made.take(np.arange(2 * leaves - 2) // 2, 1)], 1)
        divided = (forest.parents.unsqueeze(2).equals(np.arange(2 * leaves - 1)) & made.unsqueeze(2)).any(1)
        errors = where((present & ~divided).unsqueeze(2), excess(forest.codewords, regions.blocks), NO_LIMIT)
    return _energy(blocks) + (_nearest(errors) * regions.real.astype(np.int32)).sum()


def _by_roots(method: Region, roots: Array, blocks: Tensor, chosen: Tensor) -> Tensor:
    """The distortion in the chosen regions, which have one codeword, from the blocks' sums.

    Features are taken about 128, which keeps every partial sum within int32.
    """
    regions, lengths = Regions(blocks, method.starts), np.diff(method.starts)[:, None]
    centred = (regions.blocks.astype(np.int32) - 128) * regions.real.astype(np.int32)
    stored = blocks.graph.constant(roots).astype(np.int32) - 128
    terms = concatenate([stored, (stored * stored).sum(2, keepdims=True)], 2).reshape(len(roots), -1)
    weights = where(chosen.unsqueeze(1), concatenate([-2 * centred.sum(2), centred.like(lengths)], 1), 0)
    return (terms @ weights.reshape(-1, 1)).reshape(-1) + where(chosen, (centred * centred).sum(1, 2), 0).sum()


def _endings(trees: Trees) -> Array:
    """(count, regions, 2 splits): the codebook size at which each child gives way to its own, or 255."""
    count, regions, splits = trees.children.shape[:3]
    endings = np.full((count * regions, 2 * splits), 255, np.uint8)
    book, every = np.zeros((count * regions, splits + 1), np.uint8), np.arange(count * regions)
    book[:, 1] = 1
    for split in range(1, splits):
        slot = every, trees.slots[:, :, split - 1].reshape(-1)
        endings[every, book[slot]] = split + 2
        book[slot], book[:, split + 1] = 2 * split, 2 * split + 1
    return endings.reshape(count, regions, -1)


def distances(method: Region, columns: Arrays, code: Tensor) -> Tensor:
    graph, trees, (blocks, sizes) = code.graph, method.index(columns).trees, _unpack(code)
    count, total = len(trees.roots), _by_roots(method, trees.roots, blocks, sizes.equals(1))
    if method.leaves == 1:
        return total
    children = graph.constant(trees.children.reshape(count * method.regions, -1, FEATURES))
    starts, divided = graph.constant(method.starts), (sizes > 1).op("NonZero", dtype=np.int64).reshape(-1)

    def add_region(trip: Tensor, total: Tensor) -> list[Tensor]:
        region = divided.take(trip)
        size, part = sizes.take(region), blocks[:, starts.take(region) : starts.take(region + 1)]

        def search(positions: Tensor) -> Tensor:
            rows = positions * method.regions + region
            books = children.take(rows)
            if method.leaves > 2:
                endings = graph.constant(_endings(trees).reshape(count * method.regions, -1)).take(rows)
                gone = endings[:, : 2 * size - 2].astype(np.int32) <= size
                books = books.op("GatherND", gone.astype(np.int32).smallest(size)[1].unsqueeze(2), batch_dims=1)
            errors = excess(books.reshape(-1, FEATURES), part).reshape(-1, size, part.length(1))
            return _nearest(errors).sum(1, 2)

        batch = max(_PAIRS * method.regions // (BLOCKS * method.leaves), 1)
        return [total + (graph.in_batches(count, batch, search) + _energy(part))]

    return graph.loop(divided.length(0).reshape(), [total], add_region)[0]


def footprint(method: Region) -> Footprint:
    """A search holds the roots in int32, up to four times over while onnxruntime works out their lengths."""
    splits = method.leaves - 1
    stored = FEATURES * (1 + 2 * splits) + (2 * splits if splits > 1 else 0)
    return Footprint(method.regions * stored, 16 * method.regions * (FEATURES + 1))
