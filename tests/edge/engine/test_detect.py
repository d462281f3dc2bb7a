import zlib

import numpy as np
import pytest

from edge.engine import detect
from tests.support import same_on_every_backend


def blotches(rows, columns):
    """YCbCr pixels from integers alone, so that every platform has the same."""
    y, x, channel = np.ogrid[:rows, :columns, :3]
    return ((x // 5 * 37 + y // 3 * 91 + channel * 50) ** 2 % 151 + (x * y + channel) % 97).astype(np.uint8)


def cells_of(pixels):
    return detect.cells_of((pixels,), "ycbcr", pixels.shape[1] // 2, pixels.shape[0] // 2)


def test_cells_and_features_are_the_same_on_every_processor():
    def checksums():
        cells = cells_of(blotches(70, 154))
        return zlib.crc32(cells), zlib.crc32(detect.features_at(cells, np.arange(35 * 77)))

    assert same_on_every_backend(checksums) == (584286301, 3631229678)


def test_the_invariant_features_do_not_change_when_the_picture_turns():
    pixels, centre = np.full((102, 102, 3), 128, np.uint8), np.array([25 * 51 + 25])
    pixels[44:58, 44:58] = blotches(14, 14)
    upright, turned = (detect.features_at(cells_of(np.rot90(pixels, k)), centre)[0] for k in (0, 1))
    change = np.abs(upright - turned)
    assert change[: detect.INVARIANTS].mean() < 0.1 * change[detect.INVARIANTS :].mean()


def test_the_screen_sums_the_linear_features():
    (is_linear, responses), cells = detect.linear_features(), cells_of(blotches(40, 40))
    at, screen = np.arange(400), np.round(responses.sum(3) * 6).astype(np.int8, "C")
    windows = np.lib.stride_tricks.sliding_window_view(cells[1:-1, 1:-1], screen.shape).reshape(400, -1).astype(int)
    assert np.array_equal(same_on_every_backend(detect.screened, cells, at, screen), windows @ screen.ravel())
    predicted = (windows - detect.ZERO) @ responses.reshape(screen.size, -1)
    assert np.abs(predicted - detect.features_at(cells, at)[:, is_linear]).max() < 24


def test_a_basis_function_falls_with_distance_and_ends_at_its_reach():
    random = np.random.default_rng(0)
    samples, centres = (random.integers(0, 256, (count, detect.FEATURES), np.uint8) for count in (9, 8))
    samples[0], samples[1], centres[0] = centres[1], 0, 255
    distances = np.abs(samples[:, None].astype(int) - centres).sum(2)
    values = same_on_every_backend(detect.basis_values, samples, centres)
    assert values == pytest.approx((1 - distances / detect.REACH).clip(0) ** 4, abs=5e-4)
    assert (values[0, 1], values[1, 0]) == (1, 0)
