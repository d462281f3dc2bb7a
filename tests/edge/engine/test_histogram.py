import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from edge.engine.histogram_encode import BLOCK_SUMS, CODES, PIXELS, Quantiser, count_colors, index_blocks
from edge.engine.histogram_scan import MAX_COUNT, scan_histograms
from edge.engine.topk import NO_LIMIT
from tests.support import BYTE_KINDS, random_bytes, same_on_every_backend

seeds, kinds = st.integers(0, 2**32 - 1), st.sampled_from(BYTE_KINDS)


def random_quantiser(random, kind, stages, mean_first, lookup):
    sizes = random.choice([1, 2, 7, 32, 33, 256], (3, stages)).astype(np.int32)
    codebooks, means, pairs, merges = random_bytes(random, kind, (int(sizes.sum()), PIXELS)), None, None, None
    if mean_first:
        means = (random.integers(0, 256, (3, BLOCK_SUMS)) % sizes[:, :1]).astype(np.uint8)
    if lookup:
        searched = sizes[:, int(mean_first) :]
        pairs = random.integers(0, CODES, (*searched.shape, 256, 256), np.uint8)
        merges = random.integers(0, CODES, (*searched.shape, 3, CODES, CODES), np.uint8)
        merges[:, :, 2] = random.integers(0, 256, (CODES, CODES)) % searched[:, :, None, None]
    return Quantiser(sizes, codebooks, means, pairs, merges)


@settings(max_examples=25)
@given(
    seeds,
    kinds,
    st.sampled_from([(1, False), (2, False), (2, True)]),
    st.booleans(),
    st.integers(1, 3),
    st.sampled_from([1, 5, 8, 24, 96, 99, 104]),
)
def test_indices_and_counts_are_the_same_on_every_backend(seed, kind, stages, lookup, rows, columns):
    random = np.random.default_rng(seed)
    quantiser = random_quantiser(random, kind, *stages, lookup)
    thumbnail = random_bytes(random, kind, (3, 4 * rows, 4 * columns))
    _, counts = same_on_every_backend(index_blocks, thumbnail, quantiser)
    assert counts.sum() == rows * columns * quantiser.sizes.size


def test_the_full_search_finds_the_nearest_codeword_at_each_stage():
    random = np.random.default_rng(0)
    quantiser, thumbnail = random_quantiser(random, "any", 2, False, False), random_bytes(random, "any", (3, 8, 32))
    indices, _ = same_on_every_backend(index_blocks, thumbnail, quantiser)
    for channel, row, column in np.ndindex(3, 2, 8):
        block = thumbnail[channel, 4 * row : 4 * row + 4, 4 * column : 4 * column + 4].reshape(-1).astype(int)
        for stage in range(2):
            codebook = quantiser.codebook(channel, stage)
            nearest = ((block - codebook) ** 2).sum(1).argmin()
            assert indices[channel, stage, row, column] == nearest
            block = np.clip(block - codebook[nearest] + 128, 0, 255)


@settings(max_examples=12)
@given(seeds, kinds, st.integers(1, 999), st.lists(st.integers(1, 256), min_size=3, max_size=3))
def test_color_counts_are_the_same_on_every_backend(seed, kind, pixels, sizes):
    planes = random_bytes(np.random.default_rng(seed), kind, (3, 1, pixels))
    same_on_every_backend(count_colors, planes, np.array(sizes, np.int32)[:, None])


@settings(max_examples=25)
@given(seeds, st.integers(3, 200) | st.just(1536), st.integers(0, 140), st.integers(1, 20), st.booleans())
def test_the_scan_ranks_by_l1_distance(seed, bins, count, k, extreme):
    random = np.random.default_rng(seed)
    query = np.zeros(bins, np.uint16) if extreme else random.integers(0, MAX_COUNT + 1, bins, np.uint16)
    histograms = random.integers((MAX_COUNT - 1) * extreme, MAX_COUNT + 1, (count, bins), np.uint16)
    every = np.abs(histograms.astype(np.int32) - query).sum(1).tolist()
    limit = int(random.choice([NO_LIMIT, *every[:1]]))
    positions, distances = same_on_every_backend(scan_histograms, query, histograms, k, limit)
    expected = sorted((distance, at) for at, distance in enumerate(every) if distance <= limit)[:k]
    assert list(zip(distances.tolist(), positions.tolist(), strict=True)) == expected
