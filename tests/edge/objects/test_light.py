"""What a day does to a scene: shadows, flicker, dusk, a bump, and things that stop or leave."""

import numpy as np
import pytest
from PIL import Image, ImageFilter

from edge import Gallery
from edge.objects.adaptive import AdaptiveBackground
from tests.edge.objects.belts import BELT, belt, box_of, labels, taught
from tests.support import scene

Y, X = np.indices((240, 320))
LIGHTS = {
    "a passer's shadow": 1 - 0.3 / (1 + np.exp((np.hypot(X, (Y - 120) / 1.4) - 75) / 7)),
    "bands of flicker": 1 + 0.25 * np.sin(Y / 240 * 6 * np.pi + 1),
    "dusk from one side": 1 - 0.4 * X / 320,
    "half the exposure": 0.5,
}


@pytest.fixture(scope="module")
def gallery(tmp_path_factory):
    return taught(tmp_path_factory.mktemp("light") / "belt.msgpack")


@pytest.mark.parametrize("light", LIGHTS)
def test_light_is_no_object_and_hides_none(gallery, light):
    assert gallery.search(belt(light=LIGHTS[light])).empty
    assert labels(gallery.search(belt((0, 90, 40), (1, 210, 130), light=LIGHTS[light]))) == ["part0", "part1"]


def test_a_parts_own_soft_shadow_changes_neither_its_name_nor_its_box(gallery):
    ground = BELT.copy()
    ground.paste((105, 105, 102), (112, 90, 176, 138))
    (thing,) = gallery.search(belt((1, 100, 80), ground=ground.filter(ImageFilter.GaussianBlur(2.5)))).objects
    assert (thing.label, thing.box) == ("part1", pytest.approx(box_of(100, 80), abs=0.02))


def test_a_pale_part_that_is_no_darker_than_a_shadow_is_found_by_its_edges(gallery):
    ground = BELT.copy()
    ground.paste((128, 128, 124), (100, 80, 180, 130))
    (thing,) = gallery.search(belt(ground=ground)).objects
    assert thing.area == pytest.approx(80 * 50 / (320 * 240), rel=0.1)


def test_a_plain_thing_is_found_on_a_texture_that_has_its_grey(tmp_path):
    speckle = np.random.default_rng(0).integers(50, 200, (60, 80), np.uint8)
    ground = Image.fromarray(speckle).resize((320, 240), Image.Resampling.NEAREST).convert("RGB")
    gallery = Gallery.create(tmp_path / "g.msgpack")
    gallery.add(ground, background=True)
    gallery.add(belt((0, 90, 40), ground=ground), "part")
    assert gallery.search(ground).empty
    ground.paste((120, 120, 120), (100, 80, 180, 130))
    (thing,) = gallery.search(ground).objects
    assert thing.area == pytest.approx(80 * 50 / (320 * 240), rel=0.2)


@pytest.mark.slow
@pytest.mark.parametrize("degrees", [-3, 1, 3])
def test_a_bumped_camera_sees_the_same_scene(tmp_path, degrees):
    wide = scene(1000, size=(400, 300))
    gallery = taught(tmp_path / "g.msgpack", wide.crop((40, 30, 360, 270)))
    bumped = wide.rotate(degrees, Image.Resampling.BICUBIC, translate=(3, -2)).crop((40, 30, 360, 270))
    assert gallery.search(belt(ground=bumped)).empty
    assert labels(gallery.search(belt((2, 60, 120), ground=bumped))) == ["part2"]


def watched(gallery, frame_at, seconds, rate):
    adaptive = AdaptiveBackground()
    for number in range(seconds * rate):
        adaptive.advance(1 / rate)
        yield gallery.search(frame_at(number / rate), adaptive=adaptive)


@pytest.mark.slow
@pytest.mark.parametrize("rate", [1, 4])
def test_a_patch_of_sun_that_grows_slowly_is_learned_while_a_part_that_stops_stays(gallery, rate):
    patch = (X > 200) & (X < 270) & (Y > 50) & (Y < 140)

    def frame_at(seconds):
        return belt((1, 40, 100), light=1 + patch * seconds / 200, shot=int(seconds))

    assert len(gallery.search(frame_at(60)).objects) == 2
    assert {tuple(labels(result)) for result in watched(gallery, frame_at, 60, rate)} == {("part1",)}


def test_a_thing_that_was_in_the_taught_scene_leaves_no_ghost(tmp_path):
    gallery = taught(tmp_path / "g.msgpack", Image.fromarray(belt((5, 30, 30))))
    (thing,) = gallery.search(belt((0, 200, 150))).objects
    assert thing.box == pytest.approx(box_of(200, 150), abs=0.015)


def test_a_ghost_on_a_cluttered_ground_is_taken_in_while_a_part_that_stops_there_stays(tmp_path):
    ground, gallery = scene(1000), Gallery.create(tmp_path / "g.msgpack")
    gallery.add(belt((5, 120, 80), ground=ground), background=True)
    results = list(watched(gallery, lambda seconds: belt(*[(1, 140, 100)] * (seconds > 2), ground=ground), 30, 1))
    assert results[2].empty
    for result in results[3:]:
        assert [thing.box for thing in result.objects] == [pytest.approx(box_of(140, 100), abs=0.02)]


def test_a_covered_lens_teaches_the_background_nothing(gallery):
    results = list(watched(gallery, lambda seconds: belt(light=0.02 if seconds < 20 else 1), 22, 1))
    assert [result.scene for result in results] == ["changed"] * 20 + ["ok"] * 2
    assert results[20].empty


def test_one_adaptive_background_serves_a_gallery_that_is_replaced(gallery, tmp_path):
    adaptive, other = AdaptiveBackground(), taught(tmp_path / "g.msgpack", scene(1000), crop=(0.2, 0, 0.8, 1))
    for each, frame in (gallery, belt()), (other, belt(ground=scene(1000))), (gallery, belt()):
        adaptive.advance(1)
        assert each.search(frame, adaptive=adaptive).empty
