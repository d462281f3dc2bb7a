import io
import unicodedata
from pathlib import Path

import pytest
from PIL import Image

from edge import EdgeError, Gallery
from tests.support import scene


def test_a_taught_thing_is_named_and_a_forgotten_one_is_not(things):
    gallery = Gallery.open(things)
    assert not gallery.search(scene(7, 1)).known
    assert gallery.add(scene(7), "mug", "a.jpg").names == ["mug/a.jpg"]
    for reader in (gallery, Gallery.open(things)):
        assert reader.search(scene(7, 1)).label == "mug"
        assert reader.search(scene(7)).matches[0] == ("mug/a.jpg", "mug", 0)
    assert gallery.remove("thing0/1.jpg", label="mug") == ["thing0/1.jpg", "mug/a.jpg"]
    assert not Gallery.open(things).search(scene(7, 1)).known
    assert sorted(gallery.pictures()) == sorted(gallery.names)
    assert gallery.search(scene(2, 1)).matches[0].name == "thing2/1.jpg"


def test_the_kept_picture_is_whole_and_gives_the_cropped_part_384_pixels(tmp_path):
    for name, crop, size in (("a", None, (384, 288)), ("b", (0.25, 0.25, 0.75, 0.75), (768, 576))):
        gallery = Gallery.create(tmp_path / f"{name}.msgpack", crop)
        gallery.add(scene(0, size=(1280, 960)), name="big")
        assert Image.open(io.BytesIO(gallery.pictures()["big"])).size == size


@pytest.mark.parametrize("label", ["a/b", "/", "..", " two  words ", '<b>&"é', "日本語", "$(x)\n\x1b[0m"])
def test_a_label_is_any_text(things, label):
    Gallery.open(things).add(scene(7), label)
    assert Gallery.open(things).search(scene(7)).label == label
    assert len(Gallery.open(things).remove(label=unicodedata.normalize("NFD", label))) == 1


def test_the_same_picture_is_not_added_twice(things, taught_once):
    before = Path(things).read_bytes()
    with pytest.raises(EdgeError, match=r"already, as thing0/0\.jpg"):
        Gallery.open(things).add(taught_once / "photos/thing0/0.jpg", "other")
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
