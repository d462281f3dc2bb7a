import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from edge.engine.segment import MEASURES, ONE, Region, outline, outline_distances
from tests.support import same_on_every_backend

NO_LIMIT = 2**31 - 1


def measure(mask):
    y, x = np.nonzero(mask)
    box = [int(edge) for edge in (x.min(), y.min(), x.max() + 1, y.max() + 1)]
    region = Region(2, len(x), *box, 64, *(int(terms.sum()) for terms in (x, y, x * x, x * y, y * y)))
    return same_on_every_backend(lambda: outline(mask.astype(np.uint8) + 1, region))


def polygon(sides, radius, degrees=0):
    image = Image.new("1", (160, 120))
    ImageDraw.Draw(image).regular_polygon((80, 60, radius), sides, degrees, 1)
    return np.asarray(image)


@given(st.integers(0, 999), st.integers(1, 192), st.integers(1, 192), st.sampled_from([0, 0.02, 0.5, 1]))
def test_any_mask_measures_the_same_on_every_backend(seed, rows, columns, share):
    mask = np.random.default_rng(seed).random((rows, columns)) < share
    mask[-1, 0] = True
    radius, area, *harmonics = measure(mask).tolist()
    assert radius >= 1 and 0 <= area <= 2 * ONE and all(0 <= harmonic <= ONE for harmonic in harmonics)


def test_a_disc_has_its_radius_and_no_harmonic():
    radius, area, *harmonics = measure(polygon(90, 40)).tolist()
    assert radius == pytest.approx(16 * 40.5 / math.sqrt(2), rel=0.02)
    assert area == pytest.approx(ONE, rel=0.01) and max(harmonics) < ONE / 40


@pytest.mark.parametrize("sides", [3, 4, 5, 6])
def test_a_polygon_shows_in_its_own_harmonic_however_it_is_turned(sides):
    measures = np.array([measure(polygon(sides, 30, degrees)) for degrees in range(0, 90, 13)])
    assert (measures[:, sides] > ONE / 6).all() and (measures[:, 2:sides] < ONE / 12).all()
    assert np.ptp(measures, axis=0).max() < ONE / 12


def test_a_long_thin_seam_that_joins_a_part_hardly_shows():
    seamed = polygon(6, 20).copy()
    seamed[60:62, 80:130] = True
    assert abs(measure(seamed) - measure(polygon(6, 20))).max() < ONE / 8


@given(st.integers(0, 999), st.sampled_from([0, 900, NO_LIMIT]))
def test_distances_are_the_same_on_every_backend_and_within_the_limit(seed, most):
    random = np.random.default_rng(seed)
    appearances = random.integers(0, most, 9, np.uint32, endpoint=True)
    measures = random.integers(0, 2049, MEASURES, np.int16)
    tolerances = random.integers(0, [2049] * MEASURES + [2**13] * MEASURES + [most + 1, 257], (9, 16)).astype(np.int32)
    tolerances[0] = 0
    found = same_on_every_backend(lambda: outline_distances(appearances.copy(), measures, tolerances, 400))
    assert found[0] == appearances[0] and found.max() <= NO_LIMIT


def test_a_measure_costs_nothing_within_its_dead_zone_and_then_its_square_up_to_a_bound():
    tolerances = np.array([[100] * MEASURES + [2**16 // 16] * MEASURES + [256, 0]], np.int32)  # a spread of 16

    def distance(radius):
        measures = np.array([radius] + [100] * (MEASURES - 1), np.int16)
        return outline_distances(np.array([1000], np.uint32), measures, tolerances, 0)[0]

    assert [distance(radius) for radius in (100, 124, 134, 66, 900)] == [1000, 1000, 1100, 1100, 1000 + 56**2]


def test_a_damaged_tolerance_gives_a_distance_within_the_limit():
    tolerances = np.random.default_rng(0).choice([-(2**31), -1, 0, 2**31 - 1], (200, 16)).astype(np.int32)
    found = outline_distances(np.full(200, 1000, np.uint32), np.full(MEASURES, 500, np.int16), tolerances, 0)
    only_adds = (tolerances[:, -2] >= 0) & (tolerances[:, -1] <= 0)
    assert found.max() <= NO_LIMIT and found[only_adds].min() >= 1000
