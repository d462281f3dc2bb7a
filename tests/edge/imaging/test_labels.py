import pytest

import edge
from edge.imaging.labels import Labels
from tests.support import assert_refused, run, save_scenes, scene


@pytest.fixture
def gallery(tmp_path):
    gallery = edge.Gallery.create(tmp_path / "g.msgpack")
    gallery.add(scene(0), "nut", "0.jpg")
    return gallery


@pytest.mark.parametrize("typed", [" nut", "nut\t", "\ufeffnut\xa0", "nut\u200b"])
def test_outer_spaces_make_no_second_label(gallery, typed):
    assert gallery.add(scene(1), typed, "1.jpg").names == ["nut/1.jpg"]


@pytest.mark.parametrize(
    ("label", "cause"),
    [
        (" ", "blank"),
        ("/", "blank"),
        ("\u200b", "blank"),
        (" (Unknown)", "cannot be a label"),
        ("Nut ", "only in case"),
    ],
)
def test_a_misleading_label_is_refused_by_add_and_relabel(gallery, label, cause):
    gallery.add(scene(1), "bolt", "1.jpg")
    with pytest.raises(ValueError, match=cause):
        gallery.add(scene(2), label)
    with pytest.raises(ValueError, match=cause):
        gallery.relabel(label="bolt", to=label)
    assert edge.Gallery.open(gallery.path).labels == {"nut": 1, "bolt": 1}


def test_a_whole_label_can_change_its_case(gallery):
    assert gallery.relabel(label="nut", to="Nut") == {"nut/0.jpg": "Nut/0.jpg"}


def test_labels_from_an_older_gallery_go_on_working():
    labels = Labels(["a/0", "A/0", "nut /0"])
    assert [labels.admitted(name) for name in ("a/1", "A/1", " a/1", "nut/1", "1")] == [
        "a/1",
        "A/1",
        "a/1",
        "nut /1",
        "1",
    ]


def test_folders_that_differ_only_in_case_are_refused_and_nothing_is_written(tmp_path):
    photos = save_scenes(tmp_path / "photos", [0, 1], [0])
    (photos / "thing1").rename(photos / "Thing0")
    assert_refused(run("edge-query", "add", tmp_path / "g.msgpack", photos), "only in case", status=2)
    assert not (tmp_path / "g.msgpack").exists()
