import math

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from edge.engine.segment import BRIGHTEST, Drift, Region, cells_of, cut_object, find_objects
from tests.support import same_on_every_backend

side = st.sampled_from([16, 48, 80, 144, 384])
seed = st.integers(0, 2**32)


def blocks(random, width, height, values):
    small = random.choice(values, (3, height // 8, width // 8)).astype(np.uint8)
    return np.ascontiguousarray(small.repeat(8, 1).repeat(8, 2))


def disturbed(random, empty, moves=True):
    """With other light, noise, perhaps a shift, and anything from no things to confetti."""
    _, height, width = empty.shape
    scene = np.roll(empty, random.integers(-5, 6, 2) * random.integers(2) * moves, (1, 2)).astype(float)
    for _ in range(random.choice([0, 2, 6, 40, 150])):
        x, y, wide, tall = random.integers((0, 0, 1, 1), (width, height, *random.choice([12, 12, 60], 2)))
        scene[:, y : y + tall, x : x + wide] += random.normal(0, random.choice([8, 90]), (3, 1, 1))
    scene[0] *= random.uniform(0.5, 1.5) + random.uniform(0, 0.2) * np.sin(np.arange(height) / 9)[:, None]
    return np.ascontiguousarray((scene + random.normal(0, random.choice([0, 2]), scene.shape)).clip(0, 255), np.uint8)


@given(seed, side, side, st.integers(1, 3), st.sampled_from([[0, 255], range(256), range(110, 140), [128]]))
def test_objects_and_drift_are_the_same_on_every_backend(seed, width, height, count, values):
    random = np.random.default_rng(seed)
    empties = [blocks(random, width, height, values) for _ in range(count)]
    looks, frames = np.stack(list(map(cells_of, empties))), [disturbed(random, empties[-1]) for _ in range(2)]

    def watched():
        drift = Drift(np.zeros((4, height // 2, width // 2), np.int16))
        found = [find_objects(frame, looks, drift, 100) for frame in frames]
        return found, drift.planes, drift.pose, find_objects(frames[0], looks)

    same_on_every_backend(watched)


@given(
    seed, side, side, st.integers(1, 40), st.integers(1, 40), st.integers(16, 256), st.sampled_from([0, 0, 1, 8, 13])
)
def test_cutting_out_is_the_same_on_every_backend(seed, scene_width, scene_height, width, height, gain, turn):
    random = np.random.default_rng(seed)
    scene = random.choice([0, 1, 90, 128, 254, 255], (3, scene_height, scene_width)).astype(np.uint8)
    labels = np.zeros((scene_height // 2, scene_width // 2), np.uint8)
    for number in (2, 1, 2, 1):
        x, y, wide, tall = random.integers((0, 0, 1, 1), (*labels.shape[::-1], 99, 99))
        labels[y : y + tall, x : x + wide] = number
    y, x = np.nonzero(labels == 1)
    region = Region(1, 0, x.min(), y.min(), x.max() + 1, y.max() + 1, gain, 0, 0, 0, 0, 0)
    cos, sin = (round(256 * wave(turn * math.pi / 8)) for wave in (math.cos, math.sin))
    same_on_every_backend(cut_object, scene, labels, region, (width, height), cos, sin)


def test_a_look_is_the_logarithm_of_brightness_and_colour_over_luma():
    luma = np.arange(256).reshape(16, 16)
    scene = np.array([luma, np.full_like(luma, 255), np.full_like(luma, 100)], np.uint8).repeat(2, 1).repeat(2, 2)
    brightness, blue, red = cells_of(scene)
    assert abs(brightness - 256 * np.log2(1 + luma / 8)).max() < 3 and brightness.max() == BRIGHTEST
    assert abs(blue - 128 * 127 / (luma + 32)).max() < 2 and abs(red + 128 * 28 / (luma + 32)).max() < 2


def ring():
    empty = np.full((3, 96, 128), 128, np.uint8)
    scene = empty.copy()
    scene[0] = 160
    scene[0, 16:56, 8:48] = 20
    scene[0, 28:44, 20:36] = 160
    return scene, cells_of(empty)[None]


def test_an_object_keeps_its_hole_and_the_exposure_is_measured():
    labels, (region,), state = same_on_every_backend(find_objects, *ring())
    assert (state, region[2:6]) == ("ok", (4, 8, 24, 28))
    assert labels[9:27, 5:9].all() and not labels[15:21, 11:17].any()
    assert region.cells == np.count_nonzero(labels)
    assert region.gain == round(64 * 136 / 168)


def test_a_cut_out_shows_the_belt_through_a_hole_in_the_taught_light_and_is_grey_outside():
    scene, looks = ring()
    labels, (region,), _ = find_objects(scene, looks)
    luma = same_on_every_backend(cut_object, scene, labels, region._replace(gain=32), (64, 64))[0]
    assert (luma[32, 32], luma[32, 12], luma[0, 0]) == (80, 10, 128)
