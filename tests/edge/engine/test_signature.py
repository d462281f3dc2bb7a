import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge.engine.signature import (
    BOUNDARIES,
    FEATURES,
    GREY_FEATURES,
    GROUPS,
    HEAD,
    MAX_OFFSET,
    PHASES,
    POWER_STEPS,
    RADIUS,
    SIDE,
    Codebooks,
    features,
    nearest,
    project,
)
from edge.engine.structs import filled
from edge.engine.topk import NO_LIMIT
from edge.errors import UsageError
from edge.methods.signature import GREY_STRAYS
from edge.store.builtin import general
from tests.support import same_on_every_backend

seeds = st.integers(0, 2**32 - 1)
STARTS = dict(zip(GROUPS, np.cumsum([0, *GROUPS.values()]).tolist(), strict=False))
ROWS, COLUMNS = np.indices((SIDE, SIDE))


def values(random, kind, shape, low, high):
    if kind == "extreme":
        return random.choice([low, high], shape)
    if kind == "constant":
        return np.full(shape, random.choice([low, high]))
    return random.integers(low, high + 1, shape) if kind == "any" else random.integers(-2, 3, shape).clip(low, high)


def group(found, name):
    return found[STARTS[name] :][: GROUPS[name]]


def picture(luma, blue=128, red=128):
    return np.array(np.broadcast_arrays(luma, blue, red, ROWS)[:3]).round().clip(0, 255).astype(np.uint8)


def measured(thumbnail):
    """The features, and whether the picture is grey."""
    found, strays = same_on_every_backend(features, thumbnail, general().codebooks)
    return found, strays <= GREY_STRAYS


@pytest.mark.parametrize("grain", [1, 2, 4, 32])
@pytest.mark.parametrize("kind", ["any", "extreme"])
def test_features_are_the_same_everywhere_for_any_picture_and_tables(kind, grain):
    random = np.random.default_rng(grain)
    thumbnail = values(random, kind, (3, SIDE // grain, SIDE // grain), 0, 255).repeat(grain, 1).repeat(grain, 2)
    boundaries = values(random, kind, (BOUNDARIES, 2 * PHASES), -128, 127).astype(np.int8)
    codebooks = Codebooks(
        boundaries, random.integers(0, 128, POWER_STEPS, np.uint8)
    )  # no root hides a count that is off
    same_on_every_backend(features, thumbnail.astype(np.uint8), codebooks)
    same_on_every_backend(
        features, (thumbnail // 16 + 120).astype(np.uint8), general().codebooks._replace(powers=codebooks.powers)
    )


@pytest.mark.parametrize("colour", [(0, 0, 0), (255, 255, 255), (0, 255, 255), (255, 0, 255), (90, 128, 128)])
def test_a_flat_picture_has_its_colour_and_no_edges(colour):
    found, grey = measured(picture(*colour))
    assert grey == (colour[1:] == (128, 128))
    assert group(found, "textureless")[:30].reshape(3, 10).argmax(1).tolist() == [round(level / 28) for level in colour]
    assert not group(found, "fine edges").any()


@pytest.mark.parametrize(("slope", "orientation"), [((0, 1), 0), ((-1, 1), 2), ((1, 0), 4), ((1, 1), 6), ((-1, 2), 1)])
def test_stripes_count_towards_their_own_orientation(slope, orientation):
    found, _ = measured(picture(128 + 127 * np.sin((slope[0] * COLUMNS + slope[1] * ROWS) / 5)))
    assert (group(found, "fine edges").reshape(16, 8).argmax(1) == orientation).all()
    assert not group(found, "textureless").any()


def test_the_hardest_edges_overflow_nothing():
    for bars in COLUMNS // 2, ROWS // 2, COLUMNS // 2 + ROWS // 2, (COLUMNS + ROWS) // 2, (COLUMNS + ROWS) // 4:
        assert group(measured(picture(bars % 2 * 255))[0], "fine edges").max() > 60


def test_grey_is_neutral_or_the_purple_of_infrared_and_depends_on_luma_alone():
    luma = 120 + 80 * np.sin(COLUMNS / 4) * np.cos(ROWS / 7)
    neutral, grey = measured(picture(luma, 129, 126))
    infrared, also_grey = measured(picture(luma, 128 + luma / 8, 128 + luma / 6))
    assert grey and also_grey
    assert np.array_equal(neutral[:GREY_FEATURES], infrared[:GREY_FEATURES])
    assert not measured(picture(luma, 128 - luma / 8, 128 + luma / 6))[1]  # orange
    assert not measured(picture(120, 143, 148))[1]  # a bare purple wall
    assert not measured(picture(luma, 128, np.where((ROWS // 12 == 2) & (COLUMNS < 12), 150, 128)))[1]  # a red thing


@pytest.mark.parametrize("cast", [(0, 0), (-4, -5), (5, -3), (-5, 5), (20, 20)])
def test_a_slight_cast_and_a_coloured_timestamp_leave_a_picture_grey(cast):
    luma = 120 + 80 * np.sin(COLUMNS / 4) * np.cos(ROWS / 7)
    cb, cr = (128 + luma * slope / 128 for slope in cast)
    for stamp in (ROWS < 0), (ROWS < 16) & (COLUMNS > 60), (ROWS >= 112):
        assert measured(picture(luma, np.where(stamp, 20, cb), np.where(stamp, 160, cr)))[1]


def test_a_thumbnail_of_another_shape_is_refused_before_a_kernel_reads_it():
    with pytest.raises(UsageError, match="expected uint8"):
        features(np.zeros((3, 64, 64), np.uint8), general().codebooks)


kinds = st.sampled_from(["any", "extreme", "constant", "small"])


@settings(max_examples=25)
@given(seeds, kinds, kinds, st.sampled_from([32, GREY_FEATURES, FEATURES]), st.sampled_from([0, 9, MAX_OFFSET]))
def test_a_projection_points_along_the_exact_sums(seed, feature_kind, weight_kind, count, offset):
    random = np.random.default_rng(seed)
    found = values(random, feature_kind, FEATURES, 0, 127).astype(np.uint8)
    weights = values(random, weight_kind, (64, count), -128, 127).astype(np.int8)
    offsets = values(random, weight_kind, 64, -offset, offset).astype(np.int32)
    code = same_on_every_backend(project, found, weights, offsets)
    sums = (weights.astype(np.int64) @ found[:count] + offsets).astype(float)
    length = max(np.linalg.norm(sums), 1)
    assert np.abs(code - RADIUS * sums / length).max() < 1 + RADIUS / length  # a whole root is coarse for tiny sums


def test_sums_of_zero_give_a_signature_of_zeros():
    arguments = np.zeros(32, np.uint8), np.ones((64, 32), np.int8), np.zeros(64, np.int32)
    assert not same_on_every_backend(project, *arguments).any()


@given(seeds, kinds, st.integers(0, 600), st.sampled_from([1, 10, 700]), st.sampled_from([0, 0.02, 0.5, None]))
def test_the_scan_is_exact_whatever_it_skips(seed, kind, count, k, share):
    random = np.random.default_rng(seed)
    entries = values(random, kind, (count + 1, 64), -128, 127)
    entries[random.random(count + 1) < 0.7, HEAD:] = entries[0, HEAD:]  # so the head often decides alone
    entries[random.random(count + 1) < 0.05] = entries[0]
    distances = ((entries[1:] - entries[0]) ** 2).sum(1).tolist()
    limit = sorted(distances)[int(share * count)] if count and share is not None else NO_LIMIT
    *columns, code = (part.astype(np.int8) for part in (entries[1:, :HEAD], entries[1:, HEAD:], entries[0]))
    gallery = filled("evq_gallery", {"entries": {"columns": columns, "count": count}})
    found = same_on_every_backend(nearest, gallery, code, k, limit)
    expected = sorted((distance, at) for at, distance in enumerate(distances) if distance <= limit)[:k]
    assert list(zip(found.distances.tolist(), found.positions.tolist(), strict=True)) == expected
