"""The papers' methods on our kernels, against the same work in float32 numpy and BLAS."""

from collections.abc import Callable
from itertools import pairwise
from typing import cast

import numpy as np

from benchmarks.bench import Bench, spread
from benchmarks.findings import Findings, Goal, duration
from benchmarks.measure import over, race
from edge.arrays import Array, Bytes
from edge.engine.histogram import Quantiser
from edge.engine.region import Trees, grow_trees
from edge.errors import EdgeError
from edge.gallery import Gallery
from edge.imaging.images import read_frame
from edge.methods.histogram import Histogram
from edge.methods.region import RegionIndex
from export.evaluation.tables import table
from export.trainers.histogram_blocks import to_blocks
from export.trainers.region import fit_threshold

_BATCH = 256  # codewords a product, which then stays in the cache


def _full_search(quantiser: Quantiser) -> Callable[[Bytes], Array]:
    """Mean-removed VQ's histograms, with one matrix product a channel."""
    levels = [quantiser.codebook(channel, 0)[:, 0].astype(np.float32) for channel in range(3)]
    shapes = [quantiser.codebook(channel, 1).astype(np.float32) - 128 for channel in range(3)]
    halves = [np.square(codebook).sum(1) / 2 for codebook in shapes]
    by_sum, ones = cast(Bytes, quantiser.means), np.ones(16, np.float32)

    def encode(thumbnail: Bytes) -> Array:
        histograms = []
        for channel, plane in enumerate(thumbnail):
            blocks = to_blocks(plane).astype(np.float32)
            means = by_sum[channel][(blocks @ ones).astype(np.intp)]
            blocks -= levels[channel][means, None]
            indices = (blocks @ shapes[channel].T - halves[channel]).argmax(1)
            histograms += [np.bincount(found, minlength=32) for found in (means, indices)]
        return np.concatenate(histograms)

    return encode


def _encoding(bench: Bench) -> tuple[float, float]:
    method = cast(Histogram, bench.method("mrvq"))
    thumbnails = [read_frame(pixels, 384).thumbnail((384, 256)) for pixels in bench.frames]
    full_search = _full_search(cast(Quantiser, method.quantiser))
    seconds = race({"ours": over(method.encode, thumbnails), "BLAS": over(full_search, thumbnails)}, bench.rounds(15))
    return seconds["ours"], seconds["BLAS"]


def _pruned(trees: Trees, region: int, size: int) -> Array:
    """(pictures, size, 6) float32: one region's codebooks."""
    books = trees.roots[:, region, None].astype(np.float32)
    for split in range(size - 1):
        first, second = trees.children[:, region, split].swapaxes(0, 1)
        books[np.arange(len(books)), trees.slots[:, region, split - 1] if split else 0] = first
        books = np.concatenate([books, second[:, None]], 1)
    return books


def _every_block(index: RegionIndex, code: Array) -> Callable[[], Array]:
    """The top 10 by the distance of every block to every codeword. Pruning the trees is done ahead, untimed."""
    blocks, sizes = index.method.unpack(code)
    forms = []
    for region, size in enumerate(sizes.tolist()):
        books = _pruned(index.trees, region, size)
        forms.append(np.concatenate([-2 * books, np.square(books).sum(2, keepdims=True)], 2))

    def search() -> Array:
        totals = np.zeros(len(index), np.float32)
        for form, (start, end) in zip(forms, pairwise(index.method.starts), strict=True):
            lifted = np.vstack([blocks[:, start:end], np.ones(end - start)], dtype=np.float32)
            size = form.shape[1]
            for at in range(0, len(form), _BATCH // size):
                part = form[at : at + _BATCH // size]
                errors = (part.reshape(-1, len(lifted)) @ lifted).reshape(len(part), size, -1)
                totals[at : at + len(part)] += (errors.min(1) if size > 1 else errors[:, 0]) @ lifted[-1]
        return np.argpartition(totals, 10)[:10]

    return search


def _ranking(bench: Bench, system: str, mean_size: float) -> tuple[float, float]:
    """Seconds a query, over queries whose own mean size is the nominal one."""
    index = cast(RegionIndex, Gallery.of(bench.gallery(system)).tables.index)
    method = index.method
    thumbnails = [read_frame(photo.picture, 128).thumbnail((128, 128)) for photo in spread(bench.photos("queries"), 16)]
    curves = np.array([grow_trees(method.blocks(small), method.starts, method.leaves)[1] for small in thumbnails])
    codes = list(map(fit_threshold(method, curves, mean_size).encode, thumbnails))
    plain = [_every_block(index, code) for code in codes]
    if index.nearest(codes[0], 1).positions[0] not in plain[0]():
        raise EdgeError("BLAS and our kernels disagree on the nearest image, so their times cannot be compared.")
    contenders = {"ours": lambda: [index.nearest(code, 10) for code in codes], "BLAS": lambda: [go() for go in plain]}
    seconds = race(contenders, bench.rounds(3))
    return seconds["ours"] / len(codes), seconds["BLAS"] / len(codes)


def run(bench: Bench) -> Findings:
    count = bench.sized(10_000)
    measured = [
        ("`mrvq` encoding of 384×256", _encoding(bench), 4, 8),
        (f"`region` top 10 of {count:,}, mean size 1.08", _ranking(bench, "region", 1.08), 40, 150),
        (f"`region` top 10 of {count:,}, mean size 5.41", _ranking(bench, "region 5.41", 5.41), 6, 20),
    ]
    rows = (
        [what, duration(ours), duration(blas), Goal(what, blas / ours, floor=floor, target=target).cell]
        for what, (ours, blas), floor, target in measured
    )
    return Findings([table(["", "ours", "numpy and BLAS", "ratio"], rows)])
