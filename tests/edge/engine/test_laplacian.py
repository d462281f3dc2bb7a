import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from edge.engine.signature import laplacian_energy
from tests.edge.engine.test_segment import blocks, seed, side
from tests.support import same_on_every_backend


@given(seed, side, side, st.sampled_from([[0, 255], range(256)]))
def test_structure_is_the_same_on_every_backend(seed, width, height, values):
    same_on_every_backend(laplacian_energy, blocks(np.random.default_rng(seed), width, height, values))


def test_even_shading_has_no_structure_and_a_chessboard_has_the_most():
    shading = np.ascontiguousarray(np.broadcast_to(np.arange(0, 256, 2, dtype=np.uint8), (3, 128, 128)))
    board = (np.indices((3, 16, 16)).sum(0) % 2 * 255).astype(np.uint8)
    assert same_on_every_backend(laplacian_energy, shading) == 0
    assert same_on_every_backend(laplacian_energy, board) == 1020**2
