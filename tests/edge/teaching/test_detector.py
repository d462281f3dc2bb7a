import dataclasses
import shutil

import numpy as np
import pytest
from PIL import Image

from edge import Gallery
from edge.errors import EdgeError, GalleryError, PictureError, UsageError
from edge.store.schema import write_gallery
from tests.edge.trays import named_right, tray
from tests.support import same_on_every_backend


def taught(path, seeds=(0, 1, 2), crop=None, **options):
    gallery = Gallery.create(path, crop, "detector")
    for seed in seeds:
        image, marks = tray(seed, **options)
        gallery.add(image, name=f"{seed}.jpg", marks=marks)
    return gallery


@pytest.fixture(scope="module")
def trays(tmp_path_factory):
    return taught(tmp_path_factory.mktemp("detector") / "trays.msgpack")


@pytest.fixture
def own(trays, tmp_path):
    return Gallery.open(shutil.copy(trays.path, tmp_path))


@pytest.mark.parametrize("seed", [10, 11, 12])
def test_things_that_touch_are_each_found_named_and_boxed(trays, seed):
    image, marks = tray(seed, 30)
    result = trays.search(image)
    assert len(result.objects) == named_right(result.objects, marks) == 30
    assert result.tally == {label: sum(mark[0] == label for mark in marks) for label in ("pill", "washer")}
    assert np.median([t.box[2] - t.box[0] for t in result.objects]) == pytest.approx(22 / 320, abs=0.002)
    assert np.median([t.confidence for t in result.objects]) > 0.8


def test_one_marked_picture_is_enough(tmp_path):
    image, marks = tray(10)
    things = taught(tmp_path / "one.msgpack", [0]).search(image).objects
    assert len(things) == named_right(things, marks) == 14


def test_a_full_tray_is_counted_after_sparse_ones(trays):
    image, marks = tray(10, 95)
    assert abs(len(things := trays.search(image).objects) - 95) <= 2 and named_right(things, marks) >= 92


@pytest.mark.parametrize("size", [(160, 120), (1280, 960)])
def test_the_same_view_gives_the_same_count_at_any_resolution_and_turned(trays, size):
    image = tray(10)[0].resize(size, Image.Resampling.BILINEAR)
    assert trays.search(image).tally == trays.search(image.rotate(90, expand=True)).tally
    assert len(trays.search(image).objects) == 14


def test_things_of_many_sizes_are_found_once_each(tmp_path):
    gallery = taught(tmp_path / "sizes.msgpack", radii=(6, 26))
    image, marks = tray(10, 16, radii=(6, 26))
    things = gallery.search(image).objects
    assert gallery.info()["scales"] == 3
    assert abs(len(things) - 16) <= 1 and named_right(things, marks) >= 14


def test_a_frame_holds_over_a_thousand_things(tmp_path):
    options = {"size": (1000, 750), "radii": (7, 7)}
    gallery = taught(tmp_path / "many.msgpack", [0], count=100, **options)
    result = gallery.search(tray(10, 1200, **options)[0])
    assert abs(len(result.objects) - 1200) <= 6 and result.scene == "ok"


def test_an_empty_tray_and_a_picture_of_something_else_count_nothing(trays):
    empty = trays.search(tray(10, 0)[0])
    assert (empty.empty, empty.scene, empty.as_json()["objects"], empty.as_json()["tally"]) == (True, "ok", [], {})
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 256, (30, 40, 3), np.uint8)).resize((320, 240))
    assert (trays.search(noise).scene, trays.search(noise).objects) == ("changed", ())


@pytest.mark.parametrize("size", [(320, 240), (97, 131), (1, 1), (700, 3), (2, 300)])
def test_plain_and_vector_code_answer_alike(trays, size):
    same_on_every_backend(lambda: trays.search(tray(10)[0].resize(size)).as_json())


def test_plain_and_vector_code_learn_alike():
    from edge.imaging.kept import kept_picture
    from edge.imaging.marks import Mark
    from edge.teaching.detector import started, with_marks

    image, marks = tray(0)
    data = started("detector", None).with_pictures({"a": kept_picture(image, None)})
    same_on_every_backend(lambda: with_marks(data, {"a": [Mark(*mark) for mark in marks]}).method.tables)


def test_a_crop_leaves_out_what_lies_outside_and_keeps_whole_picture_positions(tmp_path):
    gallery = taught(tmp_path / "crop.msgpack", crop=(0.5, 0, 1, 1), count=30)
    image, marks = tray(10, 30)
    things, inside = gallery.search(image).objects, [mark for mark in marks if mark[1] > 0.54]
    assert named_right(things, inside) == len(inside) > 5 and min(thing.centre[0] for thing in things) >= 0.5
    with pytest.raises(UsageError, match="stored crop"):
        gallery.search(image, crop=(0, 0, 1, 1))


def test_a_least_confidence_makes_things_unknown(trays):
    things = trays.search(tray(10)[0]).objects
    least = sorted(thing.confidence for thing in things)[-1]
    strict = trays.search(tray(10)[0], min_confidence=least)
    assert strict.tally["(unknown)"] == sum(thing.confidence < least for thing in things) > 0


def test_a_label_can_be_renamed_merged_and_removed(own):
    image, before = tray(10)[0], own.search(tray(10)[0]).tally
    assert own.relabel(label="pill", to="tablet") == {"pill": "tablet"}
    assert own.search(image).tally == {"tablet": before["pill"], "washer": before["washer"]}
    assert own.remove(label="washer") == ["washer"]
    assert own.search(image).tally == {"tablet": before["pill"]}
    own.relabel("0.jpg", to="other")
    assert set(own.labels) == {"other", "tablet"}
    with pytest.raises(GalleryError, match="no label washer"):
        own.remove(label="washer")


def test_without_its_pictures_it_finds_nothing_and_can_learn_again(own):
    own.remove(*own.names)
    image, marks = tray(10)
    assert (Gallery.open(own.path).search(image).objects, own.labels) == ((), {})
    own.add(image, marks=marks)
    assert len(own.search(image).objects) == 14


def test_the_same_picture_with_other_marks_corrects_them(own):
    image, marks = tray(0)
    with pytest.raises(PictureError, match="already, as 0"):
        own.add(image, marks=marks)
    assert own.add(image, marks=marks[:-1]).names == ["0.jpg"]
    assert own.add(own.pictures()["0.jpg"], marks=marks[:-2]).names == ["0.jpg"]
    assert (len(own), own.info()["marks"]) == (3, 40)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "has no marks"),
        ({"marks": [("pill", 160, 120, 22, 22)]}, "as fractions"),
        ({"marks": [("pill", 0.5, 0.5)]}, "as fractions"),
        ({"marks": [("pill", 0.5, 0.5, 0.002, 0.002)]}, "pixels across"),
        ({"marks": [("Pill", 0.5, 0.5, 0.1, 0.1)]}, "only in case"),
        ({"marks": [(" ", 0.5, 0.5, 0.1, 0.1)]}, "blank"),
    ],
)
def test_bad_marks_change_nothing(own, options, cause):
    with pytest.raises(EdgeError, match=cause):
        own.add(tray(10)[0], **options)
    assert len(Gallery.open(own.path)) == 3


@pytest.mark.parametrize(
    "marks", [[(0.5, 0.5, 1, 1)], [(0, 0, 0.1, 0.1)], [(0.5, 0.5, 0.9, 0.02), (0.2, 0.2, 0.03, 0.03)]]
)
def test_odd_marks_on_a_blank_picture_still_give_a_gallery(tmp_path, marks):
    gallery, blank = Gallery.create(tmp_path / "odd.msgpack", method="detector"), Image.new("L", (200, 150), 90)
    gallery.add(blank, marks=[("x", *mark) for mark in marks])
    assert Gallery.open(gallery.path).labels == {"x": len(marks)} and len(gallery.search(blank).objects) <= 2


def test_a_shared_gallery_answers_alike_but_cannot_learn(trays, tmp_path):
    write_gallery(trays.stored.data.without_pictures(), path := str(tmp_path / "shared.msgpack"))
    image, marks = tray(10)
    assert Gallery.open(path).search(image) == trays.search(image)
    with pytest.raises(GalleryError, match="does not keep"):
        Gallery.open(path).add(image, marks=marks)


@pytest.mark.parametrize("table", ["centres", "weights", "levels", "screen"])
def test_a_file_with_a_table_of_the_wrong_size_is_refused(trays, tmp_path, table):
    data = trays.stored.data
    model = dataclasses.replace(data.method, **{table: getattr(data.method, table)[..., :-1].copy()})
    write_gallery(dataclasses.replace(data, method=model), path := str(tmp_path / "bad.msgpack"))
    with pytest.raises(GalleryError, match=table):
        Gallery.open(path)
