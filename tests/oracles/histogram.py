"""The first paper's index histograms: each 4×4 block is vector-quantised in one or two stages."""

import numpy as np


def looked_up(blocks, pairs, merges):
    """Hierarchical table look-up: pixels pair up to 1×2, then to 2×2, 2×4 and 4×4."""
    pixels = blocks.reshape(-1, 4, 4)
    codes = pairs[pixels[:, :, 1::2], pixels[:, :, ::2]]
    codes = merges[0][codes[:, 1::2], codes[:, ::2]]
    codes = merges[1][codes[:, :, 1], codes[:, :, 0]]
    return merges[2][codes[:, 1], codes[:, 0]]


def index_blocks(thumbnail, quantiser):
    sizes, _, means, pairs, merges = quantiser
    rows, columns = thumbnail.shape[1] // 4, thumbnail.shape[2] // 4
    indices, counts = np.empty((*sizes.shape, rows, columns), np.uint8), []
    for channel, plane in enumerate(thumbnail):
        blocks = plane.reshape(rows, 4, columns, 4).swapaxes(1, 2).reshape(-1, 16).astype(np.int32)
        for stage in range(sizes.shape[1]):
            codebook, searched = quantiser.codebook(channel, stage), stage - (means is not None)
            if searched < 0:
                found = means[channel][blocks.sum(1)]
            elif pairs is not None:
                found = looked_up(blocks, pairs[channel, searched], merges[channel, searched])
            else:
                found = np.square(blocks[:, None] - codebook).sum(2).argmin(1)
            indices[channel, stage] = found.reshape(rows, columns)
            counts.append(np.bincount(found, minlength=len(codebook)))
            blocks = np.clip(blocks - codebook[found] + 128, 0, 255)
    return indices, np.concatenate(counts)


def count_colors(thumbnail, sizes):
    binned = thumbnail.reshape(3, -1).astype(np.int32) * sizes >> 8
    pixels = np.concatenate([np.bincount(binned[channel], minlength=sizes[channel, 0]) for channel in range(3)])
    return (pixels + 8) // 16


def distances(query, histograms):
    return np.abs(histograms.astype(np.int32) - query).sum(1)
