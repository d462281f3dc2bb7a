"""The second paper's method: a tree-structured codebook for each region, and the distortion with which it encodes."""

from itertools import pairwise

import numpy as np

from edge.engine.region import BLOCKS, FEATURES, SIDE, SPREAD_LEVELS, Trees, region_layout
from export.luv import CHROMA_ZERO, FROM_LINEAR, TO_RGB

LLOYD_STEPS = 8


def to_luv(thumbnail, tables):
    """(3, pixels) L*, u* and v*, each within a byte, of (3, ...) YCbCr planes."""
    centred = thumbnail.reshape(3, -1) - np.array([[0], [128], [128]], np.int32)
    rgb = np.clip(TO_RGB @ centred + 2**13, 0, 2**22 - 1) >> 14
    mixed = FROM_LINEAR @ tables.linear[rgb].astype(np.int64)
    lightness = tables.lightness[mixed[0] >> 14].astype(np.int64)
    gain = (lightness << 22) // (mixed[1] + 1)
    chroma = np.clip(gain * mixed[2:] + (CHROMA_ZERO[:, None] << 22) + 2**21, 0, 2**30 - 1) >> 22
    return np.vstack([lightness, chroma])


def block_features(thumbnail, tables, side):
    luv = to_luv(thumbnail, tables).reshape(3, SIDE, SIDE)
    corners = [luv[:, row::2, column::2].reshape(3, BLOCKS) for row in (0, 1) for column in (0, 1)]
    total, squares = np.sum(corners, 0), np.sum(np.square(corners), 0)
    spread = tables.spread[np.minimum(4 * squares - total * total, SPREAD_LEVELS - 1)]
    return np.vstack([(total + 2) >> 2, spread]).take(region_layout(side)[0], 1)


def _centroid(blocks):
    return (blocks.sum(1) + blocks.shape[1] // 2) // blocks.shape[1]


def _errors(blocks, codeword):
    return (blocks - codeword[:, None]) ** 2


def _split(blocks):
    """Two parts of (FEATURES, count) blocks: a cut across their widest feature, then Lloyd's iteration."""
    centre = _centroid(blocks)
    widest = blocks[np.argmax(_errors(blocks, centre).sum(1))]
    second = widest > widest.sum() // len(widest)
    if not second.any():
        return blocks, blocks  # all alike, so both children repeat their parent
    for _ in range(LLOYD_STEPS):
        first_error, second_error = (_errors(blocks, _centroid(blocks[:, s])).sum(0) for s in (~second, second))
        moved = second_error < first_error
        if np.array_equal(moved, second) or moved.all() or not moved.any():
            break
        second = moved
    return blocks[:, ~second], blocks[:, second]


def _grow(blocks, leaves):
    """Each node's codeword and distortion, and the node that split t divides into 2t + 1 and 2t + 2."""
    members = []
    codewords = []
    distortions = []
    parents = []
    parts = (blocks,)
    while True:
        for part in parts:
            members.append(part)
            codewords.append(_centroid(part))
            distortions.append(int(_errors(part, codewords[-1]).sum()))
        if len(parents) == leaves - 1:
            return codewords, distortions, parents
        parents.append(max((n for n in range(len(members)) if n not in parents), key=distortions.__getitem__))
        parts = _split(members[parents[-1]])


def _prune(parents, gains):
    """The splits in the reverse of their merging: least added distortion first, ties to the later split."""
    standing, merged = list(reversed(range(len(parents)))), []
    while standing:
        blocked = {(parents[split] - 1) // 2 for split in standing}
        merged.append(min((split for split in standing if split not in blocked), key=gains.__getitem__))
        standing.remove(merged[-1])
    return merged[::-1]


def grow_trees(blocks, starts, leaves):
    regions, shapes = len(starts) - 1, [(FEATURES,), (leaves - 1, 2, FEATURES), (max(leaves - 2, 0),)]
    trees = Trees(*(np.empty((regions, *shape), np.uint8) for shape in shapes))
    curves = np.empty((regions, leaves), np.uint32)
    for region, (start, end) in enumerate(pairwise(starts)):
        codewords, distortions, parents = _grow(blocks[:, start:end].astype(np.int32), leaves)
        gains = [distortions[n] - distortions[2 * t + 1] - distortions[2 * t + 2] for t, n in enumerate(parents)]
        order, book = _prune(parents, gains), [0]
        trees.roots[region] = codewords[0]
        curves[region] = distortions[0] - np.cumsum([0] + [gains[split] for split in order])
        for at, split in enumerate(order):
            slot = book.index(parents[split])
            book[slot] = 2 * split + 1
            book.append(2 * split + 2)
            trees.children[region, at] = codewords[2 * split + 1 : 2 * split + 3]
            if at:
                trees.slots[region, at - 1] = slot
    return trees, curves


def codebooks(trees, region, size):
    """(count, size, FEATURES): one region of many pictures, pruned to a size."""
    books = np.empty((len(trees.roots), size, FEATURES), np.uint8)
    books[:, 0] = trees.roots[:, region]
    for split in range(size - 1):
        slot = trees.slots[:, region, split - 1] if split else 0
        books[np.arange(len(books)), slot] = trees.children[:, region, split, 0]
        books[:, split + 1] = trees.children[:, region, split, 1]
    return books


def distortions(blocks, starts, sizes, trees):
    """(count,): for each picture, the summed squared distance from the query's blocks to their nearest codewords."""
    total = np.zeros(len(trees.roots), np.int64)
    for region, (start, end) in enumerate(pairwise(starts)):
        members = blocks[:, start:end].astype(np.int32)
        for picture, book in enumerate(codebooks(trees, region, int(sizes[region]))):
            total[picture] += np.square(members - book[:, :, None]).sum(1).min(0).sum()
    return total
