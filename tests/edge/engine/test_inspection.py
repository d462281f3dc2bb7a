import numpy as np
import pytest

from edge.engine import inspection
from edge.engine.inspection import FEATURES, GRID, POSE_UNIT, REGIONS, SIDE, Normal
from edge.imaging.frame import Frame
from edge.teaching.inspection_alignment import learn_template
from tests.edge.parts import part
from tests.support import same_on_every_backend

UNMOVED = np.array([[[POSE_UNIT, 0, 0], [0, POSE_UNIT, 0]]], np.int32)


def pictures(*arrays):
    return np.array([inspection.part_of(frame.planes, frame.space) for frame in map(Frame.from_rgb, arrays)])


@pytest.mark.parametrize("size", [(640, 480), (160, 120), (127, 301), (1, 1), (3000, 2)])
def test_a_picture_is_the_thumbnail_with_its_chroma_halved(size):
    frame = Frame.from_rgb(np.random.default_rng(0).integers(0, 256, (*size[::-1], 3), np.uint8))
    luma, *chroma = frame.thumbnail((SIDE, SIDE))
    halved = (np.reshape(chroma, (2, SIDE // 2, 2, SIDE // 2, 2)).sum((2, 4)) + 2) // 4
    found = same_on_every_backend(inspection.part_of, frame.planes, frame.space)
    assert found.tolist() == [*luma.ravel(), *halved.ravel()]


@pytest.mark.parametrize(("x", "y", "angle"), [(0.5, 0.5, 0), (0.6, 0.45, 0), (0.47, 0.56, 4), (0.55, 0.5, -11)])
def test_alignment_finds_a_shift_and_a_turn_to_a_fraction_of_a_cell(x, y, angle):
    template = learn_template(pictures(*map(part, range(5))), 256 * 4 // 3, False)
    (pose,), _ = same_on_every_backend(inspection.align, pictures(part(9, x=x, y=y, angle=angle)), template)
    assert pose[:, 2] / POSE_UNIT == pytest.approx([(x - 0.5) * GRID, (y - 0.5) * GRID], abs=0.2)
    assert np.degrees(np.arcsin(pose[0, 1] / POSE_UNIT * 4 / 3)) == pytest.approx(angle, abs=0.7)


def test_the_distortion_is_the_highest_smoothed_mahalanobis_distance():
    random = np.random.default_rng(1)
    description = random.integers(20, 236, (1, FEATURES * (GRID * GRID + 1)), np.uint8)
    cells = description[0, :-FEATURES].reshape(FEATURES, GRID, GRID).astype(int)
    means = (cells + random.integers(-20, 21, cells.shape)).astype(np.uint8)
    whiteners = random.integers(-1000, 1001, (REGIONS, inspection.WEIGHTS, REGIONS), np.int16)
    normal = Normal(means, whiteners, np.zeros(FEATURES + inspection.WEIGHTS, np.int16))
    (distortion,), (heat,) = same_on_every_backend(inspection.judge, description, UNMOVED, normal, 500)

    factors = np.zeros((REGIONS, REGIONS, FEATURES, FEATURES))
    factors[(..., *np.tril_indices(FEATURES))] = whiteners.swapaxes(1, 2) / inspection.WHITENER_UNIT
    squares = (np.einsum("yxij,jyx->yxi", factors.repeat(2, 0).repeat(2, 1), cells - means) ** 2).sum(2)
    binomial = np.eye(GRID) / 2 + (np.eye(GRID, k=1) + np.eye(GRID, k=-1)) / 4
    expected = 64 * np.sqrt(binomial @ squares @ binomial)
    assert distortion == pytest.approx(expected.max(), rel=0.05)
    assert 500 * np.sqrt((heat + 0.5) / inspection.HEAT_LIMIT) == pytest.approx(expected, rel=0.06)


def test_every_kernel_gives_the_same_bytes_on_noise_with_any_tables():
    random = np.random.default_rng(2)

    def noise(shape, dtype=np.uint8):
        return random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)

    parts = noise((3, inspection.PART_BYTES))
    template = inspection.Template(noise((49, GRID, GRID)), noise((3, GRID, GRID), np.int16), 4, 24, 32)
    whole = noise(FEATURES + inspection.WEIGHTS, np.int16)
    normal = Normal(noise((FEATURES, GRID, GRID)), noise((REGIONS, inspection.WEIGHTS, REGIONS), np.int16), whole)
    poses, _ = same_on_every_backend(inspection.align, parts, template)
    same_on_every_backend(inspection.describe, parts, poses, template._replace(reach=0))
    descriptions = same_on_every_backend(inspection.describe, parts, poses, template)
    distortions, _ = same_on_every_backend(inspection.judge, descriptions, poses, normal)
    assert distortions.min() > inspection.MOST_LIMIT
