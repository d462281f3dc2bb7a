import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from edge.kernels.foreground import cut_out, foreground, scene_map
from edge.kernels.laplacian import laplacian_energy
from tests.support import same_on_every_backend

side = st.sampled_from([16, 32, 48, 80, 384])
seed = st.integers(0, 2**32)


def blocks(random, width, height, values):
    small = random.choice(values, (3, height // 8, width // 8)).astype(np.uint8)
    return np.ascontiguousarray(small.repeat(8, 1).repeat(8, 2))


@given(seed, side, side, st.integers(1, 3), st.sampled_from([[0, 255], range(256), range(100, 140)]))
def test_the_foreground_is_the_same_on_every_backend(seed, width, height, count, values):
    random = np.random.default_rng(seed)
    empties = [blocks(random, width, height, values) for _ in range(count)]
    scene = empties[-1].copy()
    scene[0] = np.minimum(scene[0] * random.uniform(0.4, 2.2), 255)
    for _ in range(random.integers(4)):
        x, y, size = random.integers((0, 0, 1), (width, height, 30))
        scene[:, y : y + size, x : x + size] = random.integers(0, 256, (3, 1, 1))
    same_on_every_backend(foreground, scene, np.stack([scene_map(empty) for empty in empties]))


@given(seed, side, side, st.integers(1, 40), st.integers(1, 40), st.integers(32, 128), st.booleans())
def test_cutting_out_is_the_same_on_every_backend(seed, scene_width, scene_height, width, height, exposure, turned):
    random = np.random.default_rng(seed)
    scene = random.choice([0, 1, 90, 128, 254, 255], (3, scene_height, scene_width)).astype(np.uint8)
    mask = (random.random((scene_height // 4, scene_width // 4)) < 0.8).astype(np.uint8)
    first = random.integers(-30 << 16, (scene_width << 16, scene_height << 16))
    grid = (*first.tolist(), *(random.integers(-3 << 16, 3 << 16, 4) * [1, turned, turned, 1]).tolist())
    same_on_every_backend(cut_out, scene, mask, grid, exposure, (width, height))


def test_an_object_is_masked_with_its_holes_and_the_exposure_is_measured():
    empty = np.full((3, 64, 64), 128, np.uint8)
    scene = empty.copy()
    scene[0] = 160
    scene[0, 16:48, 8:40] = 20
    scene[0, 24:40, 16:32] = 160
    mask, exposure = same_on_every_backend(foreground, scene, scene_map(empty)[None])
    expected = np.zeros((16, 16), np.uint8)
    expected[4:12, 2:10] = 1
    np.testing.assert_equal(mask, expected)
    assert exposure == round(64 * 164 / 132)


def test_a_straight_cut_copies_the_inside_and_greys_the_outside():
    scene = np.random.default_rng(0).integers(0, 256, (3, 32, 32), np.uint8)
    mask = np.zeros((8, 8), np.uint8)
    mask[2:6, 2:6] = 1
    result = same_on_every_backend(cut_out, scene, mask, (0, 0, 1 << 16, 0, 0, 1 << 16), 64, (32, 32))
    np.testing.assert_equal(result[:, 10:22, 10:22], scene[:, 10:22, 10:22])
    result[:, 8:24, 8:24] = 128
    assert (result == 128).all()


@given(seed, side, side, st.sampled_from([[0, 255], range(256)]))
def test_structure_is_the_same_on_every_backend(seed, width, height, values):
    same_on_every_backend(laplacian_energy, blocks(np.random.default_rng(seed), width, height, values))


def test_even_shading_has_no_structure_and_a_chessboard_has_the_most():
    shading = np.ascontiguousarray(np.broadcast_to(np.arange(0, 256, 2, dtype=np.uint8), (3, 128, 128)))
    board = (np.indices((3, 16, 16)).sum(0) % 2 * 255).astype(np.uint8)
    assert same_on_every_backend(laplacian_energy, shading) == 0
    assert same_on_every_backend(laplacian_energy, board) == 1020**2
