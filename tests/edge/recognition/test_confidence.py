import dataclasses
import itertools
import json

import numpy as np
import pytest
from PIL import Image, ImageDraw

from edge import Gallery
from edge.engine.topk import NO_LIMIT
from edge.errors import GalleryError, UsageError, stop
from edge.imaging.folders import Photo
from edge.recognition.confidence import confidence
from edge.recognition.tables import encoder_of
from edge.store.builtin import general
from edge.store.schema import write_gallery
from edge.teaching.enrolment import enrol
from tests.support import assert_refused, run, scene


def blank_frames(seed):
    random, shape = np.random.default_rng(seed), (240, 320, 3)
    wall = np.linspace(120, 200, 320)[None, :, None] * [1, 0.95, 0.85] + random.normal(0, 3, shape)
    frames = np.zeros(shape), np.full(shape, 255), random.uniform(0, 255, shape), wall, random.normal(12, 3, shape)
    return [frame.clip(0, 255).astype(np.uint8) for frame in frames]


def on_belt(belt, colour, side):
    frame = np.full((240, 320, 3), belt, np.uint8)
    frame[100 : 100 + side, 140 : 140 + side] = colour
    return frame


def holding(pictures, method=None):
    """A gallery of named pictures that has learned nothing from them."""
    empty = Gallery.of(encoder_of(method or general()).empty())
    entries = ((name, empty.tables.encoder.entry(empty.thumbnail(picture))) for name, picture in pictures)
    return Gallery.of(empty.tables.data.extended(entries))


def test_confidence_falls_smoothly_from_a_copy_to_an_impostor():
    steps = [confidence(gap, NO_LIMIT, 8000) for gap in range(0, 80_000, 50)]
    assert (steps[0], steps[160], steps[-1]) == (1000, 500, 0)
    assert all(0 <= higher - lower <= 12 for higher, lower in itertools.pairwise(steps))


@pytest.mark.parametrize("gap", [-5, 0, 3000, NO_LIMIT])
def test_a_tie_with_another_label_is_never_sure(gap):
    assert confidence(gap, gap, NO_LIMIT) <= 500


def test_blank_frames_are_unknown_until_one_is_taught(things):
    gallery = Gallery.open(things)
    assert max(gallery.search(frame).confidence for frame in blank_frames(0)) < 0.1
    gallery.add(blank_frames(0)[1], "snow")
    assert [gallery.search(frame).label for frame in blank_frames(1)] == [None, "snow", None, None, None]


@pytest.mark.parametrize("first", [3, 6, 9])
def test_a_black_frame_is_not_the_white_one_whatever_else_was_taught(tmp_path, first):
    photos = [Photo(f"thing{seed}/{view}", scene(seed, view)) for seed in range(first, first + 3) for view in range(3)]
    gallery = Gallery(enrol(str(tmp_path / "g.msgpack"), [*photos, Photo("snow/0", blank_frames(0)[1])], stop)[0])
    assert gallery.search(blank_frames(1)[0]).confidence < 0.1


def test_a_black_frame_is_not_the_dim_part_that_was_taught_on_black():
    gallery = holding([("part/0", on_belt(5, 60, 20))])
    assert [gallery.search(frame).known for frame in (blank_frames(0)[0], on_belt(5, 60, 20))] == [False, True]


def test_a_white_part_on_a_grey_belt_is_not_the_red_one_of_its_shape():
    gallery = holding([("red/0", on_belt(60, (255, 120, 120), 90))])
    known = [gallery.search(on_belt(60, colour, 90)).known for colour in ((250, 120, 120), 160, 240)]
    assert known == [True, False, False]


def test_another_label_lowers_the_confidence_however_many_views_come_before_it():
    views = [(f"a/{n}", scene(0, 1)) for n in range(40)]
    alone, few, many = (
        holding(each) for each in (views, [views[0], ("b/0", scene(0, 1))], [*views, ("b/0", scene(0, 1))])
    )
    assert alone.search(scene(0, 2)).confidence > 0.9
    assert few.search(scene(0, 2)).confidence == many.search(scene(0, 2), k=1).confidence < 0.3


def test_the_neighbouring_frames_of_a_walk_are_no_impostors():
    walk = holding((f"{view}.jpg", scene(0, view)) for view in range(1, 9))
    assert walk.search(scene(0, 0)).confidence > 0.9
    assert not walk.search(scene(5)).known


@pytest.mark.parametrize("paired", [True, False])
def test_a_growing_red_patch_on_a_grey_scene_changes_the_answer_little_by_little(paired):
    method, grey = dataclasses.replace(general(), paired=paired), scene(0, size=(640, 480)).convert("L").convert("RGB")
    alone, among_colour = (holding([("place/0", grey), *more], method) for more in ([], [("other/0", scene(1))]))
    results = []
    for side in range(0, 52, 4):
        query = grey.copy()
        ImageDraw.Draw(query).rectangle((300, 220, 300 + side, 220 + side), (220, 30, 30))
        results.append(alone.search(query))
        assert among_colour.search(query).matches[0] == results[-1].matches[0]
    assert all(result.label == "place" for result in results)
    assert np.abs(np.diff([result.gap for result in results])).max() < 1200


def test_a_least_confidence_or_a_threshold_decides_in_place_of_the_default(things):
    gallery = Gallery.open(things)
    near, far = gallery.search(scene(1, 7)), gallery.search(scene(9))
    assert (near.known, far.known, gallery.threshold) == (True, False, None)
    assert gallery.search(scene(9), min_confidence=far.confidence).label == far.matches[0].label
    assert not gallery.search(scene(9), min_confidence=far.confidence + 0.001).known
    assert [gallery.search(scene(9), threshold=far.gap + step).known for step in (-1, 0)] == [False, True]
    for wrong in {"min_confidence": 1.5}, {"min_confidence": float("nan")}, {"threshold": 5, "min_confidence": 0.5}:
        with pytest.raises(UsageError):
            gallery.search(scene(9), **wrong)


def test_a_stored_least_confidence_outlasts_teaching_and_gives_way_to_a_flag(things, tmp_path):
    def answer(*flags):
        return json.loads(run("edge-query", "search", things, tmp_path / "stranger.png", "--json", *flags).stdout)

    scene(9).save(tmp_path / "stranger.png")
    assert not answer()["known"] and answer("--no-unknown")["known"] and 0 <= answer()["confidence"] < 0.4
    assert run("edge-query", "add", things, "--min-confidence", 0).returncode == 0
    Gallery.open(things).add(scene(4), "new")
    assert answer()["known"] and not answer("--min-confidence", 0.5)["known"]
    assert (Gallery.open(things).info()["min_confidence"], Gallery.open(things).info()["threshold"]) == (0, None)
    assert_refused(run("edge-query", "search", things, "x.png", "--min-confidence", 80), "from 0 to 1", status=2)
    assert_refused(
        run("edge-query", "search", things, "x.png", "--no-unknown", "--threshold", 5), "not allowed", status=2
    )


@pytest.mark.parametrize("settings", [{"threshold": -1}, {"min_confidence": "high"}, {"min_confidence": 2}])
def test_an_impossible_stored_setting_is_refused(settings, things):
    write_gallery(Gallery.open(things).tables.data.with_settings(**settings), things)
    with pytest.raises(GalleryError, match="min_confidence"):
        Gallery.open(things)


def test_one_plain_part_accepts_no_other_shape(tmp_path):
    def shot(outline, turn=0):
        image = Image.new("RGB", (320, 240), (170, 170, 165))
        points = np.array(outline) @ [1, 1j] * np.exp(1j * turn) + 160 + 120j
        ImageDraw.Draw(image).polygon(points.view(float).tolist(), (70, 72, 75))
        return image

    bolt = [(-45, -8), (30, -8), (30, -18), (45, -18), (45, 18), (30, 18), (30, 8), (-45, 8)]
    plate, hexagon = (
        [(-35, -22), (35, -22), (35, 22), (-35, 22)],
        [(30 * np.cos(a), 30 * np.sin(a)) for a in np.arange(6) * np.pi / 3],
    )
    gallery = Gallery.create(tmp_path / "g.msgpack")
    gallery.add(Image.new("RGB", (320, 240), (170, 170, 165)), background=True)
    for turn in range(3):
        gallery.add(shot(bolt, turn), "bolt")
    found = [
        [gallery.search(shot(outline, turn)).known for turn in (0.5, 4, 5.3)] for outline in (bolt, plate, hexagon)
    ]
    assert found == [[True] * 3, [False] * 3, [False] * 3]
