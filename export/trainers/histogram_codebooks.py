"""Codebooks for 4×4 blocks by Lloyd's algorithm, and the tables that stand in for searching them."""

import numpy as np

from edge.arrays import Array, Bytes
from edge.engine.histogram import BLOCK_SUMS, CODES, PIXELS

_ROUNDING_STEPS = 8


def _nearest(vectors: Array, codewords: Array) -> Array:
    return ((codewords * codewords).sum(1) - 2 * vectors @ codewords.T).argmin(1)


def _sums(cells: Array, vectors: Array, count: int) -> Array:
    """(count, dimensions): the sum of the vectors in each cell."""
    return np.stack([np.bincount(cells, column, count) for column in vectors.T], 1)


def lloyd(vectors: Array, weights: Array, size: int, random: np.random.Generator) -> Array:
    """(size, dimensions) codewords for distinct vectors. If those are too few, flat codewords make up the number."""
    from sklearn.cluster import KMeans  # a second to import, which the other methods need not pay

    if len(vectors) <= size:
        flat = np.linspace(0, 255, size - len(vectors))[:, None]
        return np.vstack([vectors, np.repeat(flat, vectors.shape[1], 1)])
    clusters = KMeans(size, n_init=1, max_iter=40, tol=1e-5, random_state=int(random.integers(2**31)))
    return clusters.fit(vectors, sample_weight=weights).cluster_centers_


def whole_codewords(vectors: Array, weights: Array, codewords: Array) -> Bytes:
    """Codewords in whole numbers. Rounding makes close ones equal, so Lloyd's steps go on, reseeding the idle."""
    codewords = np.rint(codewords)
    for _ in range(_ROUNDING_STEPS):
        cells = _nearest(vectors, codewords)
        counts = np.bincount(cells, weights, len(codewords))
        busy = counts > 0
        codewords[busy] = np.rint(_sums(cells, vectors * weights[:, None], len(codewords))[busy] / counts[busy, None])
        whole = np.rint(vectors)
        gains = weights * (((vectors - codewords[cells]) ** 2).sum(1) - ((vectors - whole) ** 2).sum(1))
        seeds = np.argsort(-gains, kind="stable")[: min(np.count_nonzero(~busy), np.count_nonzero(gains > 0))]
        if not len(seeds):
            break
        codewords[np.flatnonzero(~busy)[: len(seeds)]] = whole[seeds]
    return codewords.astype(np.uint8)


def searched_codebook(blocks: Bytes, size: int, random: np.random.Generator) -> Bytes:
    """(size, PIXELS) codewords for a full search of (count, PIXELS) blocks."""
    distinct, weights = np.unique(np.ascontiguousarray(blocks).view(f"V{PIXELS}"), return_counts=True)
    vectors = distinct.view(np.uint8).reshape(-1, PIXELS).astype(np.float32)
    return whole_codewords(vectors, weights, lloyd(vectors, weights, size, random).astype(np.float32))


def mean_codebook(blocks: Bytes, size: int, random: np.random.Generator) -> tuple[Bytes, Bytes]:
    """(size, PIXELS) flat codewords in rising order, and the nearest one for each sum of a block."""
    sums, weights = np.unique(blocks.sum(1), return_counts=True)
    means = sums[:, None] / PIXELS
    levels = np.sort(whole_codewords(means, weights, lloyd(means, weights, size, random)), 0)
    table = np.abs(np.arange(BLOCK_SUMS) - PIXELS * levels.astype(np.int32)).argmin(0)
    return np.repeat(levels, PIXELS, 1), table.astype(np.uint8)


def lookup_codebook(blocks: Bytes, size: int, random: np.random.Generator) -> tuple[Bytes, Bytes, Bytes]:
    """(size, PIXELS) codewords, with the `pairs` and `merges` that lead to them.

    A table cannot tell apart the vectors in one of its cells, so each codebook is trained on the cells' centroids.
    """
    codes = blocks.reshape(-1, 4, 4).astype(np.intp)
    vectors = codes[..., None].astype(np.float32)  # (blocks, rows, columns, pixels that a code covers)
    codewords, tables = np.arange(256.0)[:, None], []
    for axis, count in ((2, CODES), (1, CODES), (2, CODES), (1, size)):
        first, second = (np.arange(start, codes.shape[axis], 2) for start in (0, 1))
        cells = codes.take(second, axis) * len(codewords) + codes.take(first, axis)
        vectors = np.concatenate([vectors.take(first, axis), vectors.take(second, axis)], -1)
        centroids = np.hstack([np.tile(codewords, (len(codewords), 1)), np.repeat(codewords, len(codewords), 0)])
        weights = np.bincount(cells.reshape(-1), minlength=len(centroids))
        seen = weights > 0
        sums = _sums(cells.reshape(-1), vectors.reshape(cells.size, -1), len(centroids))
        centroids[seen] = sums[seen] / weights[seen, None]
        codewords = lloyd(centroids[seen], weights[seen], count, random)
        if vectors.shape[-1] == PIXELS:
            codewords = whole_codewords(centroids[seen], weights[seen], codewords).astype(np.float64)
        tables.append(_nearest(centroids, codewords).astype(np.uint8))
        codes = tables[-1][cells].astype(np.intp)
    # Joining has put the pixels in this order: lower half, right half, lower row, right pixel.
    codebook = codewords.reshape(size, 2, 2, 2, 2).swapaxes(2, 3).reshape(size, PIXELS).astype(np.uint8)
    return codebook, tables[0].reshape(256, 256), np.reshape(tables[1:], (3, CODES, CODES))
