import io
import os
import unicodedata
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from edge import EdgeError, Gallery
from tests.support import assert_refused, run, scene


def test_a_taught_thing_is_named_and_a_forgotten_one_is_not(things):
    gallery = Gallery.open(things)
    assert not gallery.search(scene(7, 1)).known
    assert gallery.add(scene(7), "mug", "a.jpg").names == ["mug/a.jpg"]
    for reader in (gallery, Gallery.open(things)):
        assert reader.search(scene(7, 1)).label == "mug"
        assert reader.search(scene(7)).matches[0].name == "mug/a.jpg" and reader.search(scene(7)).confidence > 0.99
    assert gallery.remove("thing0/1.jpg", label="mug") == ["thing0/1.jpg", "mug/a.jpg"]
    assert not Gallery.open(things).search(scene(7, 1)).known
    assert sorted(gallery.pictures()) == sorted(gallery.names)
    assert gallery.search(gallery.pictures()["thing2/1.jpg"]).matches[0].name == "thing2/1.jpg"


def test_a_kept_picture_shows_nothing_outside_the_crop_and_has_384_pixels(tmp_path):
    room = Image.new("RGB", (1920, 1080), "magenta")
    room.paste(scene(0, size=(968, 548)).convert("L"), (476, 266))
    gallery = Gallery.create(tmp_path / "g.msgpack", (0.25, 0.25, 0.75, 0.75))
    gallery.add(room, "part", "a.jpg")
    gallery.add(room.transpose(Image.Transpose.ROTATE_180), background=True)
    for jpeg in (gallery.pictures()["part/a.jpg"], *gallery.tables.data.background.pictures):
        kept = np.asarray(Image.open(io.BytesIO(jpeg)), int)
        assert kept.shape == (216, 384, 3)
        assert np.ptp(kept, axis=2).max() < 8  # grey throughout


def test_a_kept_picture_stands_for_its_original_under_any_crop_that_it_covers(tmp_path):
    gallery = Gallery.create(tmp_path / "g.msgpack", (0.5, 0, 1, 1))
    pair = Image.new("RGB", (1280, 480))
    pair.paste(scene(0), (640, 0))
    pair.paste(scene(1), (960, 240))
    gallery.add(pair, "pair", "a.jpg")
    kept, corner = gallery.pictures()["pair/a.jpg"], (0.75, 0.5, 1, 1)
    assert gallery.search(kept).label == "pair"
    assert abs(gallery.thumbnail(kept, corner).astype(int) - gallery.thumbnail(pair, corner)).mean() < 3
    with pytest.raises(EdgeError, match=r"kept with the crop 0\.5,0,1,1"):
        gallery.search(kept, crop=(0.4, 0, 1, 1))


def test_relabelled_entries_answer_with_their_new_label_and_keep_their_pictures(things):
    gallery = Gallery.open(things)
    before = dict(gallery.pictures())
    assert gallery.relabel("thing0/1.jpg", to="thing1") == {"thing0/1.jpg": "thing1/1 (2).jpg"}
    moved = gallery.relabel(label="thing2", to="mug")
    assert list(moved.values()) == ["mug/0.jpg", "mug/1.jpg", "mug/2.jpg"]
    for reader in (gallery, Gallery.open(things)):
        assert reader.labels == {"thing0": 2, "thing1": 4, "mug": 3}
        assert reader.search(scene(2, 5)).label == "mug"
        assert reader.pictures()["thing1/1 (2).jpg"] == before["thing0/1.jpg"]
        assert reader.pictures()["thing1/1.jpg"] == before["thing1/1.jpg"]


def test_the_relabel_command_says_what_it_did_and_changes_nothing_if_an_entry_is_absent(things):
    before = Path(things).read_bytes()
    assert_refused(run("edge-query", "relabel", things, "thing0/0.jpg", "ghost.jpg", "--to", "a"), "ghost.jpg")
    for words, to in (((), "mug"), (("thing0/0.jpg",), "")):
        with pytest.raises(ValueError, match="label"):
            Gallery.open(things).relabel(*words, to=to)
    assert Path(things).read_bytes() == before
    result = run("edge-query", "relabel", things, "thing0/0.jpg", "thing1/0.jpg", "--to", "thing1")
    assert result.stdout == "relabelled thing0/0.jpg as thing1/0 (2).jpg\nthing1/0.jpg has that label already\n"


@pytest.mark.parametrize("label", ["a/b", "..", "two  words", '<b>&"é', "日本語", "$(x)\n\x1b[0m"])
def test_a_label_is_any_text(things, label):
    Gallery.open(things).add(scene(7), label)
    assert Gallery.open(things).search(scene(7)).label == label
    assert len(Gallery.open(things).remove(label=unicodedata.normalize("NFD", label))) == 1


def test_the_same_picture_is_not_added_twice(things, taught_once):
    before = Path(things).read_bytes()
    with pytest.raises(EdgeError, match=r"already, as thing0/0\.jpg"):
        Gallery.open(things).add(taught_once / "photos/thing0/0.jpg", "thing0")
    assert Path(things).read_bytes() == before


def test_another_picture_under_a_name_in_use_gets_a_new_name(things):
    gallery = Gallery.open(things)
    old = gallery.pictures()["thing0/0.jpg"]
    enrolment = gallery.add(scene(0, 8), "thing0", "0.jpg")
    assert enrolment.names == ["thing0/0 (2).jpg"]
    assert "thing0/0 (2).jpg" in enrolment.warnings[0]
    assert gallery.pictures()["thing0/0.jpg"] == old


def test_removing_what_is_absent_removes_nothing(things):
    gallery, before = Gallery.open(things), Path(things).read_bytes()
    with pytest.raises(EdgeError, match=r"no entry named ghost\.jpg"):
        gallery.remove("thing0/0.jpg", "ghost.jpg")
    with pytest.raises(EdgeError, match="no label thing"):
        gallery.remove(label="thing")
    with pytest.raises(EdgeError, match="no empty scene"):
        gallery.remove("thing0/0.jpg", background=True)
    assert Path(things).read_bytes() == before


def test_labels_that_look_alike_are_warned_of(things):
    gallery = Gallery.open(things)
    assert gallery.add(scene(7), "mug").warnings == []
    (warning,) = gallery.add(scene(1, 7), "twin").warnings
    assert "twin" in warning and "thing1" in warning


def test_an_open_gallery_changes_its_own_file_and_never_starts_another(things, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    gallery = Gallery.open("things.msgpack")
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    gallery.add(scene(7), "mug")
    assert len(gallery) == len(Gallery.open(things)) == 10
    Path(things).unlink()
    with pytest.raises(EdgeError, match="no longer there"):
        gallery.add(scene(8), "cup")
    with pytest.raises(EdgeError, match="no label"):
        gallery.add(scene(8), "cup", background=True)


def test_two_open_galleries_that_take_turns_lose_no_picture(things):
    first, second = Gallery.open(things), Gallery.open(things)
    for number, gallery in enumerate((first, first, second, first)):
        gallery.add(scene(5 + number), "new", str(number))
    stored = Gallery.open(things)
    assert stored.labels["new"] == 4 and dict(stored.pictures()) == dict(first.pictures())
    assert len(stored.tables.data.descriptions) == len(stored)


def test_an_open_gallery_adds_nothing_to_a_file_that_has_since_been_cut_short(things):
    gallery = Gallery.open(things)
    os.truncate(things, length := os.path.getsize(things) - 200)
    with pytest.raises(EdgeError, match="cut short"):
        gallery.add(scene(5), "new")
    assert os.path.getsize(things) == length
