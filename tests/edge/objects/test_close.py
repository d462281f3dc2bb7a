"""Things that lie close together, and marks that are no things."""

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter

from edge import EdgeError, Gallery
from tests.edge.objects.belts import BELT, belt, labels, taught


def pills(places, colour="white", side=22):
    """Discs with soft shadows, at these lefts and tops."""
    ground = BELT.copy()
    for fill, offset in ((115, 115, 110), 1), (colour, 0):
        for left, top in np.add(places, offset).tolist():
            ImageDraw.Draw(ground).ellipse((left, top, left + side - 1, top + side - 1), fill)
        ground = ground.filter(ImageFilter.GaussianBlur(0.4 + offset))
    return belt(ground=ground)


def rows_of(count, pitch):
    return [(15 + n % 11 * pitch + n // 11 % 2 * pitch // 2, 50 + n // 11 * pitch * 7 // 8) for n in range(count)]


@pytest.fixture(scope="module")
def gallery(tmp_path_factory):
    gallery = taught(tmp_path_factory.mktemp("close") / "belt.msgpack")
    for place in (40, 40), (151, 90), (230, 171):
        gallery.add(pills([place]), "pill")
    return gallery


@pytest.mark.parametrize("colour", ["white", "orange", "#333"])
def test_fifty_five_pills_that_nearly_touch_are_fifty_five_objects(gallery, colour):
    result = gallery.search(pills(rows_of(55, 26), colour))
    assert (result.scene, len(result.objects)) == ("ok", 55)
    assert max(thing.area for thing in result.objects) < 1.5 * min(thing.area for thing in result.objects)


def test_six_parts_on_a_tray_are_each_named(gallery):
    frame = belt(*[(n % 3, 50 + n % 3 * 68, 60 + n // 3 * 52) for n in range(6)])
    assert labels(gallery.search(frame)) == ["part0", "part0", "part1", "part1", "part2", "part2"]


def test_a_small_thing_beside_a_large_one_is_its_own(gallery):
    ground = BELT.copy()
    ground.paste("navy", (169, 110, 181, 122))
    assert labels(gallery.search(belt((1, 100, 90), ground=ground))) == ["part1", None]


@pytest.mark.parametrize("count", [2, 3, 14, 55])
def test_pills_that_overlap_are_never_one_sure_pill(gallery, count):
    single = gallery.search(pills([(90, 90)])).objects[0]
    heaps = [thing for thing in gallery.search(pills(rows_of(count, 18))).objects if thing.area > 1.5 * single.area]
    assert single.label == "pill" and heaps and not any(thing.known for thing in heaps)


def test_a_label_of_many_sizes_names_no_pair_that_touches_but_names_its_own_waisted_parts(tmp_path):
    gallery = taught(tmp_path / "g.msgpack")
    for side, length in (44, 0), (40, 40), (56, 10), (46, 26), (38, 52):
        gallery.add(pills([(90 + step, 90) for step in range(length + 1)], "orange", side), "bean")
    places = [[(90, 90), (90 + across, 90 + down)] for across, down in ((38, 0), (0, 39), (28, 28))]
    assert [labels(gallery.search(pills(pair, "orange", 44))) for pair in places] == [[None]] * 3
    gallery.add(pills(places[0], "navy", 44), "peanut")
    assert [labels(gallery.search(pills(pair, "navy", 44))) for pair in places] == [["peanut"]] * 3


@pytest.mark.parametrize("light", [0.85, 0.6])
def test_a_round_speck_of_shadow_is_no_object_but_a_paler_or_a_darker_or_a_larger_spot_is(gallery, light):
    down, across = np.indices((240, 320))
    radius = np.hypot(across - 160, down - 120)
    frame = belt(light=np.where(radius < 7, light, 1))
    assert gallery.search(frame).empty
    with pytest.raises(EdgeError):
        gallery.add(frame, "speck", at=(0.5, 0.5))
    for size, other in (7, 1 / light), (7, 0.4), (11, light):
        assert len(gallery.search(belt(light=np.where(radius < size, other, 1))).objects) == 1


def test_a_streak_of_shadow_is_no_object_and_cannot_be_taught_but_a_dark_wire_is_one(gallery):
    shade, ground = np.ones((240, 320)), BELT.copy()
    shade[180:184, 100:150] = 0.75
    frame = belt((1, 100, 80), light=shade)
    assert labels(gallery.search(frame)) == ["part1"]
    with pytest.raises(EdgeError, match="no object lies there"):
        gallery.add(frame, "speck", at=(0.4, 0.754))
    ground.paste("black", (100, 180, 150, 184))
    assert len(gallery.search(belt(ground=ground)).objects) == 1


@pytest.mark.parametrize("sheen", [0, 0.15, -0.15])
def test_a_belts_weave_is_no_object_when_it_has_moved(gallery, sheen):
    down, across = np.indices((240, 320))
    radius = np.hypot(across - 160, down - 120)
    weave = np.where((down // 2 + across // 2) % 2, 0.1, -0.1) * (radius < 50)
    assert gallery.search(belt(light=1 + weave + sheen * np.exp(-((radius / 60) ** 2)))).empty


def test_soft_pale_grains_are_found_on_a_lit_ground_of_nearly_their_colour(tmp_path):
    ground, gallery = Image.new("RGB", BELT.size, (0, 220, 255)), Gallery.create(tmp_path / "g.msgpack")
    gallery.add(belt(ground=ground), background=True)
    for left, colour in (40, (0, 150, 255)), (120, (0, 160, 255)), (200, (0, 0, 240)):
        ImageDraw.Draw(ground).ellipse((left, 100, left + 34, 114), colour)
    assert len(gallery.search(belt(ground=ground.filter(ImageFilter.GaussianBlur(2)))).objects) == 3
