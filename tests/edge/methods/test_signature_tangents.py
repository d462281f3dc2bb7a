import numpy as np

from edge.imaging.images import read_frame
from edge.methods.signature_tangents import discounting, warped_shapes
from edge.store.builtin import general
from tests.support import scene


def test_discounting_brings_a_moved_picture_nearer_than_it_does_another_picture():
    def shape(thumbnail):
        return general().describe(np.ascontiguousarray(thumbnail))[:288].astype(np.float32)

    own, other = (read_frame(scene(seed), 128).thumbnail((128, 128)) for seed in (0, 1))
    metric = discounting(warped_shapes(own, general().codebooks)[:, :288] - shape(own))
    moved = np.pad(own, ((0, 0), (0, 0), (0, 8)), "edge")[..., 8:]
    steps = np.array([shape(moved), shape(other)]) - shape(own)
    kept = np.linalg.norm(steps @ metric, axis=1) / np.linalg.norm(steps, axis=1)
    assert kept[0] < 0.7 * kept[1]
