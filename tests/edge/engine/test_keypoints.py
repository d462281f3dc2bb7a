import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge.engine.keypoints import (
    BITS,
    ENTRY_POINTS,
    FEATURES,
    LONGEST,
    NEIGHBOURS,
    STORED_BYTES,
    VALUES,
    Vocabulary,
    bits_of,
    describe,
    detect,
    features,
    inside,
    invert,
    neighbours,
    orient,
    seeds,
    verify,
)
from edge.methods.keypoints_index import Query
from edge.store.builtin import general_keypoints
from tests.support import BYTE_KINDS, random_bytes, same_on_every_backend, scene

seed = st.integers(0, 2**32 - 1)


def planes(image):
    return np.asarray(image.convert("YCbCr")).transpose(2, 0, 1)


def extracted(luma, room, coarseness, vocabulary):
    pyramid, blobs = detect(luma, room, coarseness)
    angles = orient(pyramid, blobs)
    return blobs, angles, features(pyramid, blobs, angles), describe(pyramid, blobs, angles, vocabulary)


def matched(stored, counts, points):
    file, bits = invert(stored, counts), bits_of(points)
    matches = neighbours(file, points, bits)
    votes, best = seeds(stored, points, matches, np.arange(len(points)) % 7 == 6)
    position, point = divmod(int(matches.ids.flat[best[votes.argmax()]]), ENTRY_POINTS)
    fit = verify(points, bits, stored[position, : counts[position]], int(best[position]) // NEIGHBOURS, point)
    covered = inside(points, [(900.5, -40), (7000, 800), (5000, 6000.25), (100, 3000)])
    return tuple(file), bits, tuple(matches), covered, votes, best, tuple(fit)


@settings(max_examples=20)
@given(seed, st.sampled_from(BYTE_KINDS), st.integers(1, 90), st.integers(1, 90), st.integers(1, 6), st.integers(0, 8))
def test_points_are_the_same_on_every_backend(seed, kind, width, height, grain, coarseness):
    random = np.random.default_rng(seed)
    luma = random_bytes(random, kind, (height, width)).repeat(grain, 0).repeat(grain, 1)[: height + 30, : width + 30]
    vocabulary = Vocabulary(*(random.integers(-(2**15), 2**15, shape, np.int16) for shape in ((BITS, FEATURES), BITS)))
    same_on_every_backend(extracted, luma, 70, coarseness, vocabulary)


@pytest.mark.parametrize("shape", [(LONGEST, 19), (40, LONGEST)])
def test_the_longest_planes_are_the_same_on_every_backend(shape):
    luma = random_bytes(np.random.default_rng(0), "extreme", shape)
    assert len(same_on_every_backend(extracted, luma, 200, 0, general_keypoints().vocabulary)[0]) == 200


@pytest.mark.parametrize("radius", [2, 3, 7])
def test_a_blob_is_found_at_its_place_and_scale(radius):
    y, x = np.mgrid[:120, :160]
    luma = (40 + 150 * np.exp(-((x - 70.25) ** 2 + (y - 51.5) ** 2) / (2 * radius**2))).astype(np.uint8)
    x, y, scale, _ = detect(luma, 1, 0)[1][0]
    assert (x / 16, y / 16) == pytest.approx((70.25, 51.5), abs=radius / 8)
    assert 2 ** (scale / 16) == pytest.approx(radius, rel=0.2)


@settings(max_examples=15)
@given(seed, st.sampled_from(BYTE_KINDS), st.integers(1, 12))
def test_any_stored_bytes_match_the_same_on_every_backend(seed, kind, entries):
    random = np.random.default_rng(seed)
    stored = random_bytes(random, kind, (entries, ENTRY_POINTS, STORED_BYTES))
    copied = stored.reshape(-1, STORED_BYTES)[random.integers(ENTRY_POINTS, size=60)].astype(int)
    values = (np.unpackbits(copied[:, VALUES:].astype(np.uint8), axis=1) - 0.5) * 2000 + random.normal(
        0, 700, (60, BITS)
    )
    places = np.column_stack([copied[:, :2] * 32, copied[:, 2] % 77 - 4, copied[:, 3]])
    points = np.column_stack([places, values])[places[:, 3].argsort()].astype(np.int16)
    same_on_every_backend(matched, stored, random.integers(1, ENTRY_POINTS + 1, entries).astype(np.uint8), points)


def test_a_turned_view_verifies_the_same_on_every_backend():
    method = general_keypoints()
    entries = [method.entry(planes(scene(number))) for number in range(3)]
    stored, counts = (np.stack([entry[name] for entry in entries]) for name in ("points", "counts"))
    points = Query.unpacked(method.encode(planes(scene(1, 1).rotate(40, 2)))).points
    *_, votes, _, (homography, inliers, _) = same_on_every_backend(matched, stored, counts, points)
    assert votes.argmax() == 1 and len(inliers) > 40
    assert np.degrees(np.arctan2(homography[1], homography[0])) == pytest.approx(40, abs=1)
