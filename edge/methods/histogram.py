"""Index histograms, after Zheng, Lu and Burkhardt: `vq`, `msvq`, `mrvq`, and `color` to compare them with.

The thumbnail is 384×256, or 256×384 if upright, so every picture has 6,144 blocks a channel. The distance is the sum of
absolute differences. With `lookup`, one table maps two pixels to one of 64 codes, and three more each map two codes to
one. A table cannot tell apart the blocks in one of its cells, so each codebook is trained on those cells' centroids.

In a file, the parameters are `sizes`, three lists with a size for each stage, and, except for `color`, `encoder`. Bins
is the sum of all sizes, and stages is 2 for `msvq` and otherwise 1. `color` has no tables.

    table.codebooks    uint8 (bins, 16). A second stage's are offset by 128, and `mrvq`'s means are flat.
    table.means        uint8 (3, 4081), for `mrvq`: the nearest mean for each block sum.
    table.pairs        uint8 (3, stages, 256, 256), with `lookup`: codes under 64.
    table.merges       uint8 (3, stages, 3, 64, 64), with `lookup`: two tables of codes, then one of indices.
    column.histograms  uint16 (entries, bins)
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from edge.arrays import Array, Arrays, Bytes, checked, checked_choice
from edge.engine import histogram as kernels
from edge.engine.histogram import BLOCK_SUMS, CODES, MAX_COUNT, PIXELS, Quantiser
from edge.engine.topk import NO_LIMIT, Ranking
from edge.errors import ImpossibleData, UsageError
from edge.imaging.frame import Size

STAGES = {"color": 1, "vq": 1, "msvq": 2, "mrvq": 2}
ENCODERS = ("lookup", "exact")
MAX_SIZE = 256

# A histogram's share of the copy gap, for each bit of its size. The gap is then 5 to 6% of the greatest distance,
# which is about the closest pair among Wang's images, and holds 95% of copies at JPEG quality 75.
_COPY_GAP_A_BIT = 130


@dataclass(frozen=True, eq=False)
class Histogram:
    """A code is the (bins,) uint16 histograms of Y, Cb and Cr, stage by stage. An entry is its code."""

    name: str
    sizes: Array
    """(3, stages) int32: the bins of each histogram."""
    quantiser: Quantiser | None
    """None for `color`, which counts pixels."""

    even_ratio = 133

    @property
    def encoder(self) -> str:
        return "exact" if self.quantiser is not None and self.quantiser.pairs is None else "lookup"

    @property
    def parameters(self) -> Mapping[str, Any]:
        return {"sizes": self.sizes.tolist(), **({} if self.quantiser is None else {"encoder": self.encoder})}

    @property
    def tables(self) -> Arrays:
        fields = {} if self.quantiser is None else self.quantiser._asdict()
        return {name: table for name, table in fields.items() if name != "sizes" and table is not None}

    @cached_property
    def copy_gap(self) -> int:
        return round(_COPY_GAP_A_BIT * float(np.log2(self.sizes).sum()))

    def serving(self, job: str) -> "Histogram":
        return self

    def thumbnail_size(self, picture: Size) -> Size:
        return (256, 384) if picture[1] > picture[0] else (384, 256)

    def encode(self, thumbnail: Bytes) -> Array:
        if thumbnail.shape not in ((3, 256, 384), (3, 384, 256)):
            raise UsageError(f"A thumbnail for {self.name} is (3, 256, 384) or (3, 384, 256), not {thumbnail.shape}.")
        if self.quantiser is None:
            return kernels.count_colors(thumbnail, self.sizes)
        return kernels.index_blocks(thumbnail, self.quantiser)[1]

    def self_distortion(self, code: Array) -> int:
        return 0

    def entry(self, thumbnail: Bytes) -> Arrays:
        return {"histograms": self.encode(thumbnail)}

    def index(self, columns: Arrays) -> "HistogramIndex":
        return HistogramIndex(checked(columns, "histograms", np.uint16, (None, int(self.sizes.sum())), MAX_COUNT + 1))

    def facts(self, columns: Arrays) -> dict[str, Any]:
        searched = 0 if self.quantiser is None else int(self.sizes[:, int(self.name == "mrvq") :].sum())
        return {
            **self.parameters,
            "sizes": ",".join("+".join(map(str, stages)) for stages in self.sizes.tolist()),
            "multiplications_per_block": round(PIXELS * searched / 3),
            "multiplications_per_query": MAX_COUNT * PIXELS * searched if self.encoder == "exact" else 0,
        }


@dataclass(frozen=True, eq=False)
class HistogramIndex:
    histograms: Array

    def __len__(self) -> int:
        return len(self.histograms)

    def nearest(self, code: Array, k: int) -> Ranking:
        if code.dtype != np.uint16 or code.shape != self.histograms.shape[1:] or code.max() > MAX_COUNT:
            raise UsageError("This code does not come from this gallery's encode.")
        return kernels.scan_histograms(code, self.histograms, k)

    def neighbours(self, position: int, k: int, limit: int = NO_LIMIT) -> Ranking:
        return kernels.scan_histograms(self.histograms[position], self.histograms, k, limit)


def _checked_sizes(sizes: Any, stages: int) -> Array:
    def fits(channel: Any) -> bool:
        listed = isinstance(channel, list | tuple) and len(channel) == stages
        return listed and all(type(size) is int and 1 <= size <= MAX_SIZE for size in channel)

    if not (isinstance(sizes, list | tuple) and len(sizes) == 3 and all(map(fits, sizes))):
        raise ImpossibleData(f"sizes is {sizes!r:.60}, expected 3 lists of {stages} from 1 to {MAX_SIZE}")
    return np.array(sizes, np.int32)


def _check_indices(name: str, highest: Array, sizes: Array) -> None:
    if (highest >= sizes).any():
        raise ImpossibleData(f"{name} holds indices up to {highest.tolist()} for codebooks of {sizes.tolist()}")


def load(name: str, parameters: Mapping[str, Any], tables: Arrays) -> Histogram:
    sizes = _checked_sizes(parameters.get("sizes"), STAGES[name])
    if name == "color":
        return Histogram(name, sizes, None)
    codebooks = checked(tables, "codebooks", np.uint8, (int(sizes.sum()), PIXELS))
    searched, means, pairs, merges = sizes, None, None, None
    if name == "mrvq":
        searched, means = sizes[:, 1:], checked(tables, "means", np.uint8, (3, BLOCK_SUMS))
        _check_indices("means", means.max(1), sizes[:, 0])
    if checked_choice(parameters, "encoder", ENCODERS) == "lookup":
        pairs = checked(tables, "pairs", np.uint8, (*searched.shape, 256, 256), CODES)
        merges = checked(tables, "merges", np.uint8, (*searched.shape, 3, CODES, CODES))
        highest = merges.max((3, 4))
        _check_indices("merges", highest[:, :, :2], np.array(CODES))
        _check_indices("merges", highest[:, :, 2], searched)
    return Histogram(name, sizes, Quantiser(sizes, codebooks, means, pairs, merges))
