"""Several objects in a frame: where each is, what it is, and which one is taught."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image, ImageDraw

from edge import EdgeError, Gallery
from edge.engine.segment import MOST_OBJECTS
from export.build import build
from export.firmware.folder import exportable
from export.firmware.memory import ram_bytes
from tests.edge.objects.belts import BELT, belt, box_of, labels, taught
from tests.support import assert_refused, run, scene

THREE = (2, 20, 30), (0, 130, 150), (1, 230, 60)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return taught(tmp_path_factory.mktemp("several") / "belt.msgpack")


@pytest.fixture
def gallery(original, tmp_path):
    return Gallery.open(shutil.copy(original.path, tmp_path))


@pytest.mark.slow
@pytest.mark.parametrize("crop", [None, (0.05, 0.1, 0.95, 0.9)])
def test_each_object_is_named_and_placed_in_fractions_of_the_uncropped_picture(tmp_path, crop):
    result = taught(tmp_path / "g.msgpack", crop=crop).search(belt(*THREE))
    assert (labels(result), result.scene, result.empty) == (["part2", "part0", "part1"], "ok", False)
    for thing, (_, left, top) in zip(sorted(result.objects, key=lambda thing: thing.centre), THREE, strict=True):
        assert thing.box == pytest.approx(box_of(left, top), abs=0.015)
        assert thing.centre == pytest.approx(((left + 32) / 320, (top + 24) / 240), abs=0.01)
        assert thing.area == pytest.approx(64 * 48 / (320 * 240), rel=0.15)


def test_the_answer_is_the_largest_objects_and_an_untaught_one_is_listed_too(gallery):
    ground = BELT.copy()
    ground.paste(scene(7, size=(100, 80)), (190, 130))
    result = gallery.search(belt((1, 30, 40), ground=ground))
    assert [thing.label for thing in result.objects] == [None, "part1"]
    assert (result.known, result.matches) == (False, result.objects[0].matches)
    keys = json.loads(json.dumps(result.as_json()))["objects"][1].keys()
    assert keys == {"box", "centre", "area", "angle", "known", "label", "confidence"}


def test_search_names_the_further_objects_beside_its_usual_lines(gallery, tmp_path):
    ground = BELT.copy()
    ground.paste(scene(7, size=(100, 80)), (190, 130))
    Image.fromarray(belt((1, 32, 48), ground=ground)).save(photo := tmp_path / "a.png")
    result = run("edge-query", "search", gallery.path, photo, "-k", 1)
    assert (len(result.stdout.splitlines()), result.stderr) == (2, f"{photo} also shows part1 at 0.20,0.30.\n")


@pytest.mark.parametrize("angle", [0, 30, -60])
def test_the_angle_is_clockwise_from_level(gallery, angle):
    ground, reach = BELT.copy(), 70 * np.exp(1j * np.radians(angle))
    ImageDraw.Draw(ground).line((160 - reach.real, 120 - reach.imag, 160 + reach.real, 120 + reach.imag), "navy", 16)
    assert gallery.search(belt(ground=ground)).objects[0].angle == pytest.approx(angle, abs=1.5)


def test_parts_with_a_small_gap_stay_apart(gallery):
    assert labels(gallery.search(belt((0, 90, 100), (1, 164, 100)))) == ["part0", "part1"]


def test_a_part_may_cover_half_the_picture(gallery):
    ground = BELT.copy()
    ground.paste((110, 110, 106), (44, 32, 276, 208))
    (thing,) = gallery.search(belt(ground=ground)).objects
    assert thing.box == pytest.approx(box_of(44, 32, 232, 176), abs=0.015)
    assert thing.area == pytest.approx(0.53, abs=0.03)


@pytest.mark.parametrize(("rows", "state", "count"), [(10, "ok", 200), (15, "crowded", MOST_OBJECTS)])
def test_confetti_is_counted_up_to_the_limit_and_past_that_the_scene_is_crowded(gallery, rows, state, count):
    frame = belt()
    for x, y in np.ndindex(20, rows):
        frame[16 * y + 4 :, 16 * x + 4 :][:8, :8] = 250, 20, 20
    result = gallery.search(frame)
    assert (result.scene, len(result.objects)) == (state, count)


@pytest.mark.parametrize("frame", [belt(light=0.03), belt(light=3), scene(5)], ids=["covered", "glare", "elsewhere"])
def test_a_frame_that_does_not_show_the_scene_says_so(gallery, frame):
    result = gallery.search(frame)
    assert (result.scene, result.empty, result.known, result.objects) == ("changed", False, False, ())


def test_objects_in_a_160_by_120_frame_take_under_150_kib_on_a_chip(tmp_path):
    gallery = Gallery.create(tmp_path / "g.msgpack")
    gallery.add(Image.fromarray(belt()).reduce(2), background=True)
    gallery.add(Image.fromarray(belt((1, 100, 90))).reduce(2), "part")
    assert ram_bytes(exportable(gallery.stored), 160, 120, 3) <= 150 * 1024


def test_threads_that_search_at_once_get_their_own_answers(gallery):
    frames = [belt(*THREE[: count % 4], shot=count) for count in range(24)]
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(gallery.search, frames)) == list(map(gallery.search, frames))


def test_the_largest_whole_object_is_taught_and_add_says_which(gallery):
    ground = BELT.copy()
    ground.paste(scene(8, size=(90, 120)), (0, 60))
    (warning,) = gallery.add(belt((7, 192, 96), ground=ground), "new").warnings
    assert "2 objects, and the one at 0.70,0.50 was taught" in warning
    assert gallery.search(belt((7, 50, 150))).label == "new"


def test_a_piece_within_the_box_of_a_part_at_the_edge_is_not_taught_in_its_place(gallery):
    ground = BELT.copy()
    for box in (100, 140, 120, 240), (100, 220, 200, 240), (150, 160, 186, 196):
        ground.paste("navy", box)
    assert "2 objects, and the one at 0.41," in gallery.add(belt(ground=ground), "new").warnings[0]


def test_a_seam_is_not_taught_in_the_place_of_a_part_at_the_edge(gallery):
    ground = BELT.copy()
    ground.paste("black", (40, 30, 46, 130))
    assert "the one at 0.70,0.90" in gallery.add(belt((7, 192, 192), ground=ground), "new").warnings[0]


@pytest.mark.slow
def test_a_point_chooses_the_object_and_outlasts_a_new_empty_scene_and_retraining(tmp_path):
    path, photo = tmp_path / "g.msgpack", tmp_path / "three.png"
    Image.fromarray(belt(*THREE)).save(photo)
    Gallery.create(path, (0.03, 0.05, 1, 1)).add(belt(), background=True)
    for seed, left, top in THREE:
        at = f"{(left + 10) / 320},{(top + 10) / 240}"
        assert run("edge-query", "add", path, "--label", f"part{seed}", "--at", at, photo).returncode == 0
    Gallery.open(path).add(scene(3), background=True)
    build([path], path)
    later = Gallery.open(path).search(belt((0, 30, 60), (1, 120, 40), (2, 220, 150)))
    assert [thing.matches[0].label for thing in sorted(later.objects, key=lambda thing: thing.centre)] == [
        "part0",
        "part1",
        "part2",
    ]


def test_a_point_on_nothing_or_outside_the_picture_is_refused(gallery, tmp_path):
    with pytest.raises(EdgeError, match=r"no object lies there. Try 0.70,0.50"):
        gallery.add(belt((7, 192, 96)), "new", at=(0.2, 0.2))
    Image.fromarray(belt((7, 192, 96))).save(photo := tmp_path / "a.png")
    for at in "224,120", "0.5", "nan,0":
        assert_refused(run("edge-query", "add", gallery.path, photo, "--at", at), "two fractions", status=2)
    assert len(Gallery.open(gallery.path)) == 3


def test_add_and_search_give_each_remedy_once(gallery, tmp_path):
    for seed in 7, 8:
        Image.fromarray(np.asarray(belt((seed, 192, 96), (seed + 2, 30, 40)))).save(tmp_path / f"two{seed}.png")
        Image.new("RGB", BELT.size, "magenta").save(tmp_path / f"other{seed}.png")
    said = run("edge-query", "add", gallery.path, "--label", "new", *tmp_path.glob("two*")).stderr
    assert (said.count("shows 2 objects"), said.count("--at X,Y")) == (2, 1)
    said = run("edge-query", "search", gallery.path, *tmp_path.glob("other*")).stderr
    assert (said.count("matched whole"), said.count("--background")) == (2, 1)
