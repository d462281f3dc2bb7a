"""The distortions of the k nearest pictures, in the graph by the shortcuts of the engine's region_scan.c.

Regions of one codeword are scored exactly from the query's sums. Each of the others, the busy regions, adds a floor.
The pictures with the lowest floors are then searched in full, which bounds the k-th distance. Any other picture is
searched region by region, for as long as its total stays within that bound.
"""

from typing import NamedTuple

import numpy as np

from edge.arrays import Array, Bytes
from edge.engine.region import FEATURES, Trees
from edge.engine.topk import NO_LIMIT
from export.graphs.region_tree import forms, lifted, nearest
from export.graphs.tensors import Tensor, bincount

_PAIRS = 2**17  # of a block and a codeword, in one batch of a search
_DIGITS = 256 ** np.arange(3)  # a region's sum is three bytes
_STEP = 128  # floors are rounded down to a multiple of this, so that float32 holds their sums


class Moments(NamedTuple):
    sums: Tensor
    """(regions, FEATURES) int32."""
    energies: Tensor
    """(regions,) int32: the sum of the blocks' squared lengths."""


def moments(blocks: Tensor, starts: Array) -> Moments:
    members = blocks.graph.constant(np.eye(len(starts) - 1).repeat(np.diff(starts), 0), np.int8)
    wide = blocks.astype(np.float32)
    lengths = (wide.like(np.ones(FEATURES)) @ (wide * wide)).astype(np.float64)
    return Moments((blocks @ members).transpose(1, 0), (lengths @ members.astype(np.float64)).astype(np.int32))


def _by_roots(roots: Bytes, query: Moments, counts: Array, chosen: Tensor) -> Tensor:
    """The distortion in the chosen regions, which have one codeword. Every partial sum fits int32."""
    count, regions = roots.shape[:2]
    stored = chosen.graph.constant(roots.reshape(count, -1).T)
    wide, weights = stored.reshape(regions, FEATURES, count).astype(np.int32), chosen.astype(np.int32)
    sums = (query.sums * weights.unsqueeze(1)).reshape(1, -1)
    dots = sums.like(_DIGITS) @ ((sums // _DIGITS[:, None] % 256).astype(np.uint8) @ stored)
    return (weights * counts) @ (wide * wide).sum(1) - dots + ((query.energies * weights).sum() - dots)


def _endings(trees: Trees) -> Bytes:
    """(count × regions, 2 splits): the codebook size at which each child gives way to its own, or 255."""
    count, regions, splits = trees.children.shape[:3]
    endings = np.full((count * regions, 2 * splits), 255, np.uint8)
    book, every = np.zeros((count * regions, splits + 1), np.uint8), np.arange(count * regions)
    book[:, 1] = 1
    for split in range(1, splits):
        slot = every, trees.slots[:, :, split - 1].reshape(-1)
        endings[every, book[slot]] = split + 2
        book[slot], book[:, split + 1] = 2 * split, 2 * split + 1
    return endings


def _tails(blocks: Tensor) -> tuple[Tensor, Tensor]:
    """(FEATURES, 256) each: in steps, the summed squares by which blocks fall short of each value, and pass it."""
    bins = blocks.astype(np.int32) + 256 * np.arange(FEATURES)[:, None]
    counts = bincount(bins.reshape(-1), 256 * FEATURES).reshape(FEATURES, 256).transpose(1, 0)

    def tail(reverse: int) -> Tensor:
        behind = counts.op("CumSum", 0, exclusive=1, reverse=reverse)
        distances = behind.op("CumSum", 0, reverse=reverse)
        squares = (distances + distances - behind).op("CumSum", 0, reverse=reverse)
        return (squares // _STEP).astype(np.float32).transpose(1, 0)

    return tail(0), tail(1)


class _Busy:
    """A query's busy regions, the smallest codebook first, against the stored trees."""

    def __init__(self, blocks: Tensor, sizes: Tensor, starts: Array, trees: Trees, energies: Tensor) -> None:
        self.graph = blocks.graph
        self.count, self.regions, self.splits = trees.children.shape[:3]
        self.blocks, self.lifted, self.energies = blocks, lifted(blocks), energies
        self.sizes, self.starts = sizes.astype(np.int64), self.graph.constant(starts, np.int64)
        self.children = self.graph.constant(np.moveaxis(trees.children, 0, -1).reshape(-1, FEATURES, self.count))
        self.endings = self.graph.constant(_endings(trees)) if self.splits > 1 else None
        self.order = sizes.smallest(self.regions)[1][sizes.equals(1).sum() :]
        self.trips = self.order.length(0).reshape()
        (self.floors,) = self.graph.loop(self.trips, [], lambda trip: [self._floors(self.order.take(trip))])
        """(busy regions, count) int32."""

    def _part(self, blocks: Tensor, region: Tensor) -> Tensor:
        return blocks[:, self.starts.take(region) : self.starts.take(region + 1)]

    def _floors(self, region: Tensor) -> Tensor:
        """No codewords within a box can do better than the box's sides allow."""

        def box(split: Tensor | int) -> list[Tensor]:
            row = 2 * (region * self.splits + split)
            first, second = (self.children.take(at).astype(np.int32) for at in (row, row + 1))
            return [first.minimum(second), first.maximum(second)]

        def widen(trip: Tensor, low: Tensor, high: Tensor) -> list[Tensor]:
            lower, higher = box(trip + 1)
            return [low.minimum(lower), high.maximum(higher)]

        sides = self.graph.loop(self.sizes.take(region) - 2, box(0), widen)
        short_of, past = (
            tail.like(np.full(FEATURES, _STEP)) @ tail.take_along(side, 1)
            for tail, side in zip(_tails(self._part(self.blocks, region)), sides, strict=True)
        )
        return (short_of + past).astype(np.int32)

    def _distortions(self, region: Tensor, positions: Tensor) -> Tensor:
        """Of one or more pictures, by the nearest codeword to every block."""
        size, blocks, first = self.sizes.take(region), self._part(self.lifted, region), 2 * self.splits * region
        children, length = self.children[first : first + 2 * size - 2], blocks.length(1)

        def search(batch: Tensor) -> Tensor:
            books = children.take(batch, 2).transpose(2, 0, 1)
            if self.endings is not None:
                gone = self.endings.take(batch * self.regions + region)[:, : 2 * size - 2].astype(np.int64) <= size
                books = books.op("GatherND", gone.astype(np.int32).smallest(size)[1].unsqueeze(2), batch_dims=1)
            return nearest(forms(books) @ blocks).sum(1, 2)

        found = self.graph.in_batches(positions, size.like(_PAIRS) // (size * length), search)
        return found.astype(np.int32) + self.energies.take(region)

    def searched(self, positions: Tensor, floors: Tensor, bound: Tensor) -> Tensor:
        """Some pictures' distances, from their floors. One that passes the bound is left at that."""

        def add_region(trip: Tensor, totals: Tensor) -> list[Tensor]:
            alive = (totals <= bound).nonzero()

            def raised() -> Tensor:
                chosen = positions.take_along(alive)
                rise = self._distortions(self.order.take(trip), chosen) - self.floors.take(trip).take_along(chosen)
                return totals.put(alive, totals.take_along(alive) + rise)

            return [self.graph.only_if(alive.length(0) > 0, raised, totals)]

        return self.graph.loop(self.trips, [floors], add_region)[0]


def scan_trees(blocks: Tensor, sizes: Tensor, starts: Array, trees: Trees, k: Tensor) -> Tensor:
    """As `Builder.distances`. blocks: (FEATURES, BLOCKS) uint8. sizes: (regions,) int32."""
    query, (count, _, splits) = moments(blocks, starts), trees.children.shape[:3]
    total = _by_roots(trees.roots, query, np.diff(starts), sizes.equals(1))
    if not splits:
        return total

    def with_busy_regions() -> Tensor:
        busy = _Busy(blocks, sizes, starts, trees, query.energies)
        floors = total + busy.floors.sum(0)
        lowest, likely = floors.smallest((k + 16 + 4 * splits).minimum(count))  # larger trees have looser floors
        found = busy.searched(likely, lowest, total.like(NO_LIMIT))
        bound = found.smallest(k)[0][-1:]
        others = (floors.put(likely, found.maximum(NO_LIMIT)) <= bound).nonzero()
        return floors.put(likely, found).put(others, busy.searched(others, floors.take_along(others), bound))

    return blocks.graph.only_if((sizes > 1).any(), with_busy_regions, total)
