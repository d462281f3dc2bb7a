"""Minimum-distortion retrieval with a tree-structured codebook a region, after Daptardar and Storer.

Each 2×2 block of a 128×128 thumbnail has six features in CIE LUV: three means and three spreads. A query grows its own
trees, and a region's size is the least whose distortion a block is within `query_threshold`. The query's sizes serve
for every picture, since otherwise busy pictures would match everything. To compare two stored pictures, one's leaves
stand in for its lost blocks, or with one or two leaves its roots.

In a file, the parameters are `regions`, `leaves`, `raw_variance` and `query_threshold` (-1 for a fixed size). A column
whose rows would be empty is left out.

    table.linear     uint16 (256,): an sRGB sample's light, up to 16,383.
    table.lightness  uint8 (4096,): L*, up to 100, of each luminance.
    column.roots     uint8 (entries, regions, 6): the codebook of size 1.
    column.children  uint8 (entries, regions, leaves - 1, 2, 6): of each split, one codeword replaces and one is added.
    column.slots     uint8 (entries, regions, leaves - 2): from the second split on, the codeword that it replaces.
    column.used      uint8 (entries, bytes): a bit for each split, highest first, set if the picture as a query uses it.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from edge.arrays import Array, Arrays, Bytes, checked, checked_choice, checked_integer
from edge.engine import region as kernels
from edge.engine.region import BLOCKS, FEATURES, MAX_LEAVES, SIDE, Trees
from edge.engine.topk import NO_LIMIT, Ranking
from edge.errors import ImpossibleData, UsageError
from edge.imaging.frame import Size

REGION_COUNTS = (1, 4, 9, 16)
FIXED_SIZE = -1
"""The query threshold that no codebook meets, so that every query uses every leaf."""
MAX_THRESHOLD = FEATURES * 255**2

# The copy gap a block, by regions. For the compact export it is about that of the closest pairs among Wang's images,
# and half of the copies at half size and JPEG quality 50 lie outside it. The others rest on fewer measurements.
_SMALL_TREE_GAPS = {1: 2, 4: 7, 9: 15, 16: 17}
_LARGE_TREE_GAPS = {1: 15, 4: 20, 9: 35, 16: 35}
_PROBES = 16  # stored pictures with which `facts` counts multiplications


@dataclass(frozen=True, eq=False)
class Region:
    """A code is (FEATURES × BLOCKS + regions,) uint8: the blocks' features, then each region's codebook size."""

    regions: int
    leaves: int
    query_threshold: int
    """A query's region takes the smallest codebook whose mean squared error a block is at most this."""
    raw_variance: bool
    linear: Array
    lightness: Bytes

    name, even_ratio = "region", 108

    @property
    def parameters(self) -> Mapping[str, Any]:
        return {key: getattr(self, key) for key in ("regions", "leaves", "query_threshold", "raw_variance")}

    @property
    def tables(self) -> Arrays:
        return {"linear": self.linear, "lightness": self.lightness}

    @property
    def copy_gap(self) -> int:
        return (_LARGE_TREE_GAPS if self.leaves > 2 else _SMALL_TREE_GAPS)[self.regions] * BLOCKS

    @property
    def starts(self) -> Array:
        """(regions + 1,) int32: where each region's blocks begin."""
        return kernels.region_layout(math.isqrt(self.regions))[1]

    def serving(self, job: str) -> "Region":
        return self

    def thumbnail_size(self, picture: Size) -> Size:
        return SIDE, SIDE

    @property
    def colour_tables(self) -> kernels.Tables:
        return kernels.Tables(self.linear, self.lightness, kernels.spread_table(self.raw_variance))

    def blocks(self, thumbnail: Bytes) -> Bytes:
        """(FEATURES, BLOCKS) features, region by region, and row by row within one."""
        return kernels.block_features(thumbnail, self.colour_tables, math.isqrt(self.regions))

    def sizes(self, curves: Array) -> Bytes:
        """(regions,) codebook sizes, from the training distortions that `grow_trees` gives."""
        too_coarse = curves[:, : self.leaves - 1] > np.diff(self.starts)[:, None] * np.int64(self.query_threshold)
        return (1 + too_coarse.sum(1)).astype(np.uint8)

    def encode(self, thumbnail: Bytes) -> Array:
        blocks = self.blocks(thumbnail)
        grown = self.leaves if self.leaves > 2 else 1  # between sizes 1 and 2, the root alone decides
        return np.concatenate([blocks.reshape(-1), self.sizes(kernels.grow_trees(blocks, self.starts, grown)[1])])

    def unpack(self, code: Array) -> tuple[Bytes, Bytes]:
        """A code's blocks and sizes."""
        if code.dtype == np.uint8 and code.shape == (FEATURES * BLOCKS + self.regions,):
            blocks, sizes = code[: -self.regions], code[-self.regions :].copy()
            if all(1 <= size <= self.leaves for size in sizes.tolist()):
                return blocks.reshape(FEATURES, BLOCKS), sizes
        raise UsageError("This code does not come from this gallery's encode.")

    def self_distortion(self, code: Array) -> int:
        blocks, sizes = self.unpack(code)
        own = kernels.grow_trees(blocks, self.starts, self.leaves if sizes.max() > 1 else 1)[0]
        ranking, _ = kernels.scan_trees(blocks, self.starts, sizes, Trees(*(part[None] for part in own)), 1)
        return int(ranking.distances[0])

    def entry(self, thumbnail: Bytes) -> Arrays:
        trees, curves = kernels.grow_trees(self.blocks(thumbnail), self.starts, self.leaves)
        used = np.packbits(np.arange(1, self.leaves) < self.sizes(curves)[:, None])
        return {name: row for name, row in {**trees._asdict(), "used": used}.items() if row.size}

    def index(self, columns: Arrays) -> "RegionIndex":
        roots = checked(columns, "roots", np.uint8, (None, self.regions, FEATURES))

        def column(name: str, *row: int) -> Bytes:
            shape = (len(roots), *row)
            return checked(columns, name, np.uint8, shape) if all(row) else np.empty(shape, np.uint8)

        splits = self.leaves - 1
        children = column("children", self.regions, splits, 2, FEATURES)
        slots = column("slots", self.regions, max(splits - 1, 0))
        if slots.size and (slots.max(0) > np.arange(1, splits)).any():
            raise ImpossibleData("slots names a codeword that its tree does not have yet")
        return RegionIndex(self, Trees(roots, children, slots), column("used", -(-self.regions * splits // 8)))

    def facts(self, columns: Arrays) -> dict[str, Any]:
        index = self.index(columns)
        if not len(index):
            return dict(self.parameters)
        mean_size = 1 + int(np.count_nonzero(np.unpackbits(index.used))) / (len(index) * self.regions)
        probes = np.unique(np.linspace(0, len(index) - 1, _PROBES).astype(int))
        work = [index.multiplications(index.stand_in(position)) for position in probes.tolist()]
        return {
            **self.parameters,
            "mean_size": round(mean_size, 2),
            "multiplications_per_block": round(FEATURES * round(mean_size, 2), 2),
            "multiplications_per_query": sum(work) // len(work),
        }


@dataclass(frozen=True, eq=False)
class RegionIndex:
    method: Region
    trees: Trees
    used: Bytes
    """(count, bytes): a bit for each split of each region, set if the picture as a query would use it."""

    def __len__(self) -> int:
        return len(self.trees.roots)

    def _scan(self, code: Array, trees: Trees, k: int, limit: int = NO_LIMIT) -> tuple[Ranking, int]:
        blocks, sizes = self.method.unpack(code)
        return kernels.scan_trees(blocks, self.method.starts, sizes, trees, k, limit)

    def nearest(self, code: Array, k: int) -> Ranking:
        return self._scan(code, self.trees, k)[0]

    def multiplications(self, code: Array, k: int = 10) -> int:
        """How many multiplications `nearest` spends on codewords for this query, on the kernels in use."""
        return self._scan(code, self.trees, k)[1]

    def stand_in(self, position: int) -> Array:
        """A code for a stored picture, whose blocks are gone: its leaves, each as often as it had blocks.

        A node is the mean of its children, weighted by their blocks, so its place between them gives their shares.
        """
        regions, leaves = self.method.regions, self.method.leaves
        roots, children, slots = (part[position].astype(np.int64) for part in self.trees)
        book, counts = np.zeros((regions, leaves, FEATURES), np.int64), np.zeros((regions, leaves), np.int64)
        book[:, 0], counts[:, 0], every = roots, np.diff(self.method.starts), np.arange(regions)
        for split in range(leaves - 1):
            slot = every, slots[:, split - 1] if split else 0
            first, second = children[:, split, 0], children[:, split, 1]
            length = np.maximum(((second - first) ** 2).sum(1), 1)
            along = np.clip(((book[slot] - first) * (second - first)).sum(1), 0, length)
            counts[:, split + 1] = (counts[slot] * along + length // 2) // length
            counts[slot] -= counts[:, split + 1]
            book[slot], book[:, split + 1] = first, second
        blocks = np.repeat(book.reshape(-1, FEATURES).T.astype(np.uint8), counts.reshape(-1).astype(np.intp), axis=1)
        used = np.unpackbits(self.used[position])[: regions * (leaves - 1)].reshape(regions, leaves - 1)
        return np.concatenate([blocks.reshape(-1), (1 + used.sum(1)).astype(np.uint8)])

    def neighbours(self, position: int, k: int, limit: int = NO_LIMIT) -> Ranking:
        if self.method.leaves <= 2:  # two leaves make a worse stand-in than their root: copies may split differently
            starts = self.method.starts
            blocks = np.repeat(self.trees.roots[position].T, np.diff(starts), axis=1)
            return kernels.scan_trees(blocks, starts, np.ones(self.method.regions, np.uint8), self.trees, k, limit)[0]
        code, own = self.stand_in(position), Trees(*(part[position][None] for part in self.trees))
        baseline = int(self._scan(code, own, 1)[0].distances[0])
        positions, distances = self._scan(code, self.trees, k, min(baseline + limit, NO_LIMIT))[0]
        gaps = np.maximum(distances, np.uint32(baseline)) - np.uint32(baseline)  # another tree may fit it better
        order = np.lexsort((positions, gaps))
        return Ranking(positions[order], gaps[order])


def load(name: str, parameters: Mapping[str, Any], tables: Arrays) -> Region:
    return Region(
        checked_choice(parameters, "regions", REGION_COUNTS),
        checked_integer(parameters, "leaves", 1, MAX_LEAVES),
        checked_integer(parameters, "query_threshold", FIXED_SIZE, MAX_THRESHOLD),
        checked_choice(parameters, "raw_variance", (True, False)),
        checked(tables, "linear", np.uint16, (256,), kernels.LINEAR_LEVELS),
        checked(tables, "lightness", np.uint8, (kernels.LUMINANCE_LEVELS,), kernels.LIGHTEST + 1),
    )
