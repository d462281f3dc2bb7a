import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge.engine.region import (
    BLOCKS,
    FEATURES,
    Tables,
    Trees,
    block_features,
    grow_trees,
    region_layout,
    scan_trees,
    spread_table,
)
from edge.engine.topk import NO_LIMIT
from tests.oracles import region as oracle
from tests.support import BYTE_KINDS, random_bytes, same_on_every_backend

seeds, kinds, sides = st.integers(0, 2**32 - 1), st.sampled_from(BYTE_KINDS), st.integers(1, 4)


def random_trees(random, kind, count, regions, leaves):
    slots = random.integers(0, np.arange(2, leaves), (count, regions, max(leaves - 2, 0))).astype(np.uint8)
    children = random_bytes(random, kind, (count, regions, leaves - 1, 2, FEATURES))
    return Trees(random_bytes(random, kind, (count, regions, FEATURES)), children, slots)


def assert_ranks_as_the_oracle(query, trees, k, limit=NO_LIMIT):
    positions, distances = same_on_every_backend(lambda: scan_trees(*query, trees, k, limit)[0])
    every = oracle.distortions(*query, trees).tolist()
    expected = sorted((distance, at) for at, distance in enumerate(every) if distance <= limit)[:k]
    assert list(zip(distances.tolist(), positions.tolist(), strict=True)) == expected


@settings(max_examples=12)
@given(seeds, kinds, sides, st.booleans(), st.booleans())
def test_block_features_are_the_oracles_on_every_backend_with_any_tables(seed, kind, side, raw_variance, extreme):
    random = np.random.default_rng(seed)
    linear = random.choice([0, 1, 16383], 256) if extreme else random.integers(0, 16384, 256)
    lightness = random.choice([0, 100], 4096) if extreme else random.integers(0, 101, 4096)
    tables = Tables(linear.astype(np.uint16), lightness.astype(np.uint8), spread_table(raw_variance))
    arguments = random_bytes(random, kind, (3, 128, 128)), tables, side
    np.testing.assert_array_equal(same_on_every_backend(block_features, *arguments), oracle.block_features(*arguments))


def test_the_spread_is_six_deviations_or_the_variance():
    variance = np.arange(2**15) / 16
    np.testing.assert_array_equal(spread_table(False), np.minimum(np.floor(6 * np.sqrt(variance) + 0.5), 255))
    np.testing.assert_array_equal(spread_table(True), np.minimum(np.floor(variance + 0.5), 255))


@settings(max_examples=10)
@given(seeds, kinds, st.sampled_from([(1, 32), (1, 1), (2, 5), (3, 2), (3, 3), (4, 2)]))
def test_trees_are_the_oracles_on_every_backend(seed, kind, shape):
    blocks = random_bytes(np.random.default_rng(seed), kind, (FEATURES, BLOCKS))
    arguments = blocks, region_layout(shape[0])[1], shape[1]
    trees, curves = same_on_every_backend(grow_trees, *arguments)
    np.testing.assert_equal((trees, curves), oracle.grow_trees(*arguments))
    assert (np.diff(curves.astype(np.int64)) <= 0).all()


def test_a_tree_finds_clusters_and_gives_up_the_closest_pair_first():
    levels = np.repeat([10, 20, 100, 200], BLOCKS // 4).astype(np.uint8)
    trees, curves = same_on_every_backend(grow_trees, np.tile(levels, (FEATURES, 1)), region_layout(1)[1], 5)
    many = Trees(*(part[None] for part in trees))
    books = [sorted(oracle.codebooks(many, 0, size)[0, :, 0].tolist()) for size in range(1, 6)]
    assert books[:4] == [[83], [15, 150], [15, 100, 200], [10, 20, 100, 200]]
    assert set(books[4]) == set(books[3])
    assert curves[0, 2:].tolist() == [BLOCKS // 2 * FEATURES * 25, 0, 0]


def test_pruning_goes_by_added_distortion_not_by_the_order_of_growing():
    """The scattered half has more distortion and is split first, but the two tight clusters gain more by it."""
    blocks = np.zeros((FEATURES, BLOCKS), np.uint8)
    blocks[:, ::2] = np.random.default_rng(0).integers(200, 240, (FEATURES, BLOCKS // 2))
    blocks[0, 1::4] = 40
    trees, _ = same_on_every_backend(grow_trees, blocks, region_layout(1)[1], 4)
    assert trees.children[0, 1, :, 0].tolist() == [0, 40]


@settings(max_examples=25)
@given(seeds, kinds, sides, st.sampled_from([1, 2, 3, 7]), st.sampled_from([0, 1, 3, 4, 25, 41]), st.integers(1, 50))
def test_a_scan_that_abandons_finds_what_the_full_search_does(seed, kind, side, leaves, count, k):
    random, starts = np.random.default_rng(seed), region_layout(side)[1]
    blocks, trees = random_bytes(random, kind, (FEATURES, BLOCKS)), random_trees(random, kind, count, side**2, leaves)
    sizes = np.where(random.random(side**2) < 0.5, 1, random.integers(1, leaves + 1, side**2)).astype(np.uint8)
    limit = int(random.choice([NO_LIMIT, *oracle.distortions(blocks, starts, sizes, trees)[:2]]))
    assert_ranks_as_the_oracle((blocks, starts, sizes), trees, k, limit)


@pytest.mark.parametrize("size", [1, 2, 32])
def test_the_greatest_distance_fits_int32(size):
    trees = Trees(*(np.zeros_like(part) for part in random_trees(np.random.default_rng(0), "any", 5, 1, 32)))
    query = np.full((FEATURES, BLOCKS), 255, np.uint8), region_layout(1)[1], np.array([size], np.uint8)
    ranking = same_on_every_backend(lambda: scan_trees(*query, trees, 5)[0])
    assert ranking.distances.tolist() == [BLOCKS * FEATURES * 255**2] * 5


def test_a_floor_that_is_exact_abandons_no_match_across_batches():
    """Each picture's children are alike, so that its box is a point, and many pictures tie."""
    random, starts = np.random.default_rng(1), region_layout(3)[1]
    trees = random_trees(random, "any", 300, 9, 2)
    trees.roots[:], trees.children[:] = 0, random.integers(90, 160, (300, 1, 1, 1, 1))
    query = random_bytes(random, "any", (FEATURES, BLOCKS)), starts, np.array([1, 2] + [1] * 7, np.uint8)
    assert_ranks_as_the_oracle(query, trees, 20)
