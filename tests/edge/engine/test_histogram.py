import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from edge.engine.histogram import (
    BLOCK_SUMS,
    CODES,
    MAX_COUNT,
    PIXELS,
    Quantiser,
    count_colors,
    index_blocks,
    scan_histograms,
)
from edge.engine.topk import NO_LIMIT
from tests.oracles import histogram as oracle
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
def test_indices_and_counts_are_the_oracles_on_every_backend(seed, kind, stages, lookup, rows, columns):
    random = np.random.default_rng(seed)
    quantiser = random_quantiser(random, kind, *stages, lookup)
    thumbnail = random_bytes(random, kind, (3, 4 * rows, 4 * columns))
    found = same_on_every_backend(index_blocks, thumbnail, quantiser)
    np.testing.assert_equal(found, oracle.index_blocks(thumbnail, quantiser))


@settings(max_examples=12)
@given(seeds, kinds, st.integers(1, 999), st.lists(st.integers(1, 256), min_size=3, max_size=3))
def test_color_counts_are_the_oracles(seed, kind, pixels, sizes):
    planes = random_bytes(np.random.default_rng(seed), kind, (3, 1, pixels))
    sizes = np.array(sizes, np.int32)[:, None]
    np.testing.assert_array_equal(count_colors(planes, sizes), oracle.count_colors(planes, sizes))


@settings(max_examples=25)
@given(seeds, st.integers(3, 200) | st.just(1536), st.integers(0, 140), st.integers(1, 20), st.booleans())
def test_the_scan_ranks_by_l1_distance(seed, bins, count, k, extreme):
    random = np.random.default_rng(seed)
    query = np.zeros(bins, np.uint16) if extreme else random.integers(0, MAX_COUNT + 1, bins, np.uint16)
    histograms = random.integers((MAX_COUNT - 1) * extreme, MAX_COUNT + 1, (count, bins), np.uint16)
    every = oracle.distances(query, histograms).tolist()
    limit = int(random.choice([NO_LIMIT, *every[:1]]))
    positions, distances = same_on_every_backend(scan_histograms, query, histograms, k, limit)
    expected = sorted((distance, at) for at, distance in enumerate(every) if distance <= limit)[:k]
    assert list(zip(distances.tolist(), positions.tolist(), strict=True)) == expected
