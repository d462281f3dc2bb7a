import dataclasses
import itertools
import shutil

import numpy as np
import pytest
from PIL import Image, ImageDraw

from edge import EdgeError, Frame, Gallery
from edge.imaging.images import read_frame, to_image
from edge.store.data import MOST_LOOKS
from edge.store.schema import write_gallery
from tests.support import rig_shot, scene


@pytest.fixture(scope="module", params=["background first", pytest.param("background last", marks=pytest.mark.slow)])
def rig_file(request, tmp_path_factory):
    gallery = Gallery.create(tmp_path_factory.mktemp("rig") / "rig.msgpack")
    lessons = [(rig_shot(seed, shot), {"label": f"part{seed}"}) for seed in range(3) for shot in range(2)]
    lessons.insert(
        0 if request.param == "background first" else len(lessons), (rig_shot(None, 0), {"background": True})
    )
    for picture, options in lessons:
        gallery.add(picture, **options)
    return gallery.path


@pytest.fixture
def rig(rig_file, tmp_path):
    return Gallery.open(shutil.copy(rig_file, tmp_path))


def test_the_empty_scene_is_nothing_there_whatever_the_exposure(rig):
    for shot in range(1, 12):
        result = rig.search(rig_shot(None, shot))
        assert (result.empty, result.known, result.label, len(result.matches)) == (True, False, None, 6)
    shaken = np.roll(rig_shot(None, 1), 3, axis=1)[:, 3:]
    assert rig.search(shaken).empty


def test_objects_are_named_wherever_and_however_they_lie_and_strangers_are_not(rig):
    for seed in (0, 1, 2, 4, 5, 6):  # the third scene and the fourth are look-alikes by chance
        for angle in (0, 35, 170, 260):
            result = rig.search(rig_shot(seed, angle + 5, angle))
            assert (result.empty, result.label) == (False, f"part{seed}" if seed < 3 else None)


def test_each_entry_is_listed_once_with_its_best_turn(rig):
    code = rig.tables.encoder.code_of(
        rig.tables.encoder.stored_views(rig.thumbnail(rig_shot(1, 9, 90)))[0]
    )  # with no outline
    every = rig.tables.method.index(rig.tables.encoder.codes(rig.tables.data.columns)).nearest(
        rig.tables.encoder.appearance(code), 1000
    )
    best = {}
    for position, distance in zip(every.positions // 16, every.distances, strict=True):
        best.setdefault(rig.names[position], distance)
    assert [(match.name, match.distance) for match in rig.rank(code, 4)] == list(best.items())[:4]


def part(corners, colour, shot):
    """A plain polygon on a dark belt, anywhere and turned any way."""
    random, frame = np.random.default_rng(shot), Image.new("RGB", (320, 240), (60, 60, 60))
    if corners:
        circle = (*random.integers((80, 70), (240, 170)).tolist(), 45)
        ImageDraw.Draw(frame).regular_polygon(circle, corners, int(random.integers(360)), fill=colour)
    return (np.asarray(frame) + random.normal(0, 2, (240, 320, 3))).clip(0, 255).astype(np.uint8)


def parts_gallery(path, parts):
    gallery = Gallery.create(path)
    gallery.add(part(0, None, 0), background=True)
    for (label, (corners, colour)), shot in itertools.product(parts.items(), range(3)):
        gallery.add(part(corners, colour, shot), label)
    return gallery


def test_a_white_part_does_not_lend_its_label_to_its_shape_in_other_colours(tmp_path):
    gallery = parts_gallery(tmp_path / "g.msgpack", {colour: (5, colour) for colour in ("white", "red")})
    answers = [gallery.search(part(5, colour, 9)).label for colour in ("white", "red", "yellow", "blue")]
    assert answers == ["white", "red", None, None]


def test_parts_of_one_colour_are_told_apart_by_their_shape(tmp_path):
    gallery = parts_gallery(tmp_path / "g.msgpack", {str(corners): (corners, "#b2b4b8") for corners in (3, 6)})
    assert [gallery.search(part(corners, "#b2b4b8", 9)).label for corners in (3, 6)] == ["3", "6"]


def test_a_covered_lens_glare_and_noise_are_neither_empty_nor_known(rig):
    for levels in (0, 1), (255, 256), (0, 256):
        result = rig.search(np.random.default_rng(0).integers(*levels, (480, 640, 3), np.uint8))
        assert (result.empty, result.known) == (False, False)


def test_the_empty_scene_cannot_be_taught_as_a_thing_or_cropped_otherwise(rig):
    with pytest.raises(EdgeError, match="only the empty scene"):
        rig.add(rig_shot(None, 3), "late")
    with pytest.raises(EdgeError, match="stored crop"):
        rig.search(rig_shot(0, 3), crop=(0, 0, 0.5, 0.5))


def test_forgetting_the_background_keeps_the_entries(rig):
    rig.remove(background=True)
    assert not rig.search(rig_shot(None, 1)).empty
    assert rig.search(rig_shot(2, 1)).matches[0].name == rig.names[5]


def test_several_empty_scenes_are_learned_up_to_the_limit(tmp_path):
    gallery = Gallery.create(tmp_path / "rig.msgpack")
    for seed in range(MOST_LOOKS):
        gallery.add(
            Image.new("RGB", (64, 48), tuple(30 + 200 * (seed >> bit & 1) for bit in range(3))), background=True
        )
    assert "already" in gallery.add(Image.new("RGB", (64, 48), (32, 32, 32)), background=True).warnings[0]
    assert gallery.search(Image.new("RGB", (64, 48), (220, 29, 29))).empty
    with pytest.raises(EdgeError, match="limit"):
        gallery.add(scene(3), background=True)


def test_entries_with_no_picture_stay_as_they_are_and_the_empty_scene_is_still_told(things):
    write_gallery(dataclasses.replace(Gallery.open(things).tables.data, pictures={}), things)
    gallery = Gallery.open(things)
    before = gallery.search(scene(1, 5))
    assert "build again" in gallery.add(rig_shot(None, 0), background=True).warnings[0]
    assert Gallery.open(things).search(scene(1, 5)) == before
    assert Gallery.open(things).search(rig_shot(None, 1)).empty


def test_things_taught_before_their_own_empty_scene_are_cut_out_again(tmp_path):
    gallery = Gallery.create(tmp_path / "rig.msgpack")
    gallery.add(scene(999), background=True)
    for seed in range(3):
        gallery.add(rig_shot(seed, 0), f"part{seed}")
    gallery.add(rig_shot(None, 0), background=True)
    assert [gallery.search(rig_shot(seed, 1, 40)).label for seed in range(3)] == ["part0", "part1", "part2"]


def test_cut_out_entries_with_no_picture_outlast_a_new_empty_scene_and_need_the_old(rig):
    write_gallery(dataclasses.replace(Gallery.open(rig.path).tables.data, pictures={}), rig.path)
    before = rig.search(rig_shot(1, 5)).matches
    rig.add(Image.new("RGB", (64, 48), "magenta"), background=True)
    assert rig.tables.data.background.looks.shape[0] == 2
    assert rig.search(rig_shot(1, 5)).matches[0].name == before[0].name
    with pytest.raises(EdgeError, match="Remove those too"):
        rig.remove(background=True)
    assert len(rig.remove(*rig.names, background=True)) == 6


@pytest.mark.parametrize("taught_in, asked_in", list(itertools.product(["YCbCr", "RGB"], repeat=2)))
def test_a_videos_colour_that_rgb_cannot_hold_is_no_object(tmp_path, taught_in, asked_in):
    planes = np.full((3, 240, 320), [[[90]], [[105]], [[122]]], np.uint8)
    planes[:, 170:, :60] = [[[35]], [[100]], [[124]]]  # dark grass, with less than no blue
    pictures = {"YCbCr": Frame(tuple(planes)), "RGB": to_image(Frame(tuple(planes)), 320)}
    gallery = Gallery.create(tmp_path / "g.msgpack")
    gallery.add(pictures[taught_in], background=True)
    assert gallery.search(pictures[asked_in]).empty
    kept = read_frame(gallery.tables.data.background.pictures[0], 320).thumbnail((320, 240))
    assert abs(kept.astype(int) - read_frame(pictures[taught_in], 320).thumbnail((320, 240))).mean() < 0.1
