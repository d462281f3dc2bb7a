from concurrent.futures import ThreadPoolExecutor
from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from edge.engine import backend, thumbnail
from edge.engine.thumbnail import shrink
from edge.imaging.frame import Frame, Space
from tests.support import same_on_every_backend

SPACES = get_args(Space)
VIEWS = {
    "packed": lambda pixels: pixels[:, :, :3].copy(),
    "padded pixels": lambda pixels: pixels[:, :, 1:],
    "bgr": lambda pixels: pixels[:, :, :3].copy()[:, :, ::-1],
    "upside down": lambda pixels: pixels[::-1, :, :3],
    "mirrored bgr": lambda pixels: pixels[:, ::-1, 2::-1],
    "turned": lambda pixels: np.rot90(pixels[:, :, :3]),
    "every third": lambda pixels: pixels[::3, ::3, :3],
    "cropped": lambda pixels: pixels[:, pixels.shape[1] // 3 :, :3],
    "channels first": lambda pixels: pixels.transpose(2, 0, 1)[:3].copy().transpose(1, 2, 0),
    "grey": lambda pixels: np.broadcast_to(pixels[:, :, :1].copy(), (*pixels.shape[:2], 3)),
    "one colour": lambda pixels: np.broadcast_to(pixels[0, 0, :3].copy(), (*pixels.shape[:2], 3)),
}
sizes = st.tuples(st.integers(1, 150), st.integers(1, 150))


def noise(*shape):
    return np.random.default_rng(shape).integers(0, 256, shape, np.uint8)


@pytest.mark.parametrize("view", VIEWS)
def test_any_strides_give_what_a_copy_gives(view):
    for rows, columns, size in [(1, 1, (5, 3)), (9, 7, (32, 32)), (70, 201, (64, 40)), (130, 67, (33, 17))]:
        pixels = VIEWS[view](noise(rows, columns, 4))
        expected = shrink((pixels.copy(),), "rgb", size)
        for planes in [(pixels,), tuple(pixels.transpose(2, 0, 1))]:
            np.testing.assert_array_equal(same_on_every_backend(shrink, planes, "rgb", size), expected)


@given(sizes, sizes, sizes, st.sampled_from(SPACES))
def test_backends_agree_on_planes_of_any_size(luma, chroma, size, space):
    planes = noise(*luma), noise(*chroma), noise(*chroma)[::-1]
    assert same_on_every_backend(shrink, planes, space, size).shape == (3, size[1], size[0])


@pytest.mark.parametrize("shape", [(2, 20_000), (20_000, 2), (480, 640), (700, 900)])
def test_backends_agree_on_frames_and_panoramas(shape):
    same_on_every_backend(shrink, (noise(*shape, 3),), "rgb", (128, 128))


@pytest.mark.parametrize("space", SPACES)
def test_extreme_colours_do_not_overflow(space):
    corners = (255 * np.indices((2, 2, 2)).reshape(3, 1, 8).transpose(1, 2, 0)).astype(np.uint8)
    large = corners.repeat(5, 0).repeat(20, 1)
    small = same_on_every_backend(shrink, (large,), space, (32, 2))
    np.testing.assert_array_equal(small[:, :1, ::4], shrink((corners,), space, (8, 1)))


def test_a_pixel_counts_by_the_area_covered():
    row = np.array([[0, 90, 240]], np.uint8)
    assert same_on_every_backend(shrink, (row,) * 3, "ycbcr", (2, 1))[0].tolist() == [[30, 190]]


def test_it_is_within_rounding_of_the_exact_average():
    plane = noise(75, 100)
    exact = plane.repeat(16, 0).repeat(16, 1).reshape(16, 75, 16, 100).mean((1, 3))
    assert np.abs(shrink((plane,) * 3, "ycbcr", (16, 16))[0] - exact).max() < 2


def test_rgb_becomes_the_ycbcr_of_jpeg():
    pixels = noise(32, 32, 3)
    expected = np.asarray(Image.fromarray(pixels).convert("YCbCr")).transpose(2, 0, 1)
    assert np.abs(shrink((pixels,), "rgb", (32, 32)).astype(int) - expected).max() <= 1


@pytest.mark.parametrize(
    ("space", "red"),
    [("bt601-limited", (81, 90, 240)), ("bt709", (54, 99, 255)), ("bt709-limited", (63, 102, 240))],
)
def test_red_is_the_same_in_every_space(space, red):
    found = shrink((np.array([[red]], np.uint8),), space, (1, 1)).ravel()
    assert np.abs(found - np.array([76, 85, 255])).max() <= 1


def test_backends_agree_on_the_layouts_of_cameras():
    padded = Frame.from_yuv420(noise(128 * 64 * 3 // 2), 96, 64, 128).planes
    yuyv, pairs, neutral = noise(64, 192), noise(32, 48, 2), np.full((1, 1), 128, np.uint8)
    nv12, grey = (padded[0], pairs[..., 0], pairs[..., 1]), (padded[0], neutral, neutral)
    for planes in [padded, (yuyv[:, ::2], yuyv[:, 1::4], yuyv[:, 3::4]), nv12, grey]:
        same_on_every_backend(shrink, planes, "ycbcr", (32, 32))


def from_no_memory(*arguments):
    thumbnail.workspace.resize(0)
    return shrink(*arguments)


def test_the_memory_that_the_kernel_asks_for_is_enough():
    for shape, size in [((1, 1), (70, 70)), ((300, 333), (1, 1)), ((65, 33), (64, 32))]:
        same_on_every_backend(from_no_memory, (noise(*shape, 3),), "rgb", size)
        same_on_every_backend(from_no_memory, (noise(*shape),) * 3, "ycbcr", size)


def test_threads_do_not_disturb_each_other():
    pictures = [(noise(100 + 9 * i, 200 - 7 * i, 3),) for i in range(8)]
    expected = [shrink(planes, "rgb", (64, 64)) for planes in pictures]
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda planes: shrink(planes, "rgb", (64, 64)), pictures * 20))
    np.testing.assert_array_equal(found, expected * 20)


def test_address_is_numpys_own():
    array = noise(5, 7)
    for view in [array, array[2:], np.frombuffer(b"read only", np.uint8), array[:0]]:
        assert backend.address(view) == view.ctypes.data


def test_an_array_with_gaps_is_refused_before_c_reads_it():
    for view in [noise(5, 7)[2:, 3:], noise(5, 7)[::-1]]:
        with pytest.raises(ValueError, match="contiguous"):
            backend.address(view)
