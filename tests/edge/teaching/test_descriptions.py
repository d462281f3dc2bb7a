from pathlib import Path

import pytest

from edge import Gallery
from edge.store.schema import write_gallery
from edge.teaching import descriptions
from tests.support import rig_shot, scene


@pytest.fixture
def decoded(monkeypatch):
    calls, frame_for = [], descriptions.frame_for
    monkeypatch.setattr(descriptions, "frame_for", lambda *arguments: calls.append(1) or frame_for(*arguments))
    return calls


def test_a_change_decodes_no_old_picture(things, decoded):
    Gallery.open(things).add(scene(5), "new", "a")
    Gallery.open(things).relabel("new/a", to="other")
    Gallery.open(things).remove("thing0/0.jpg")
    assert len(decoded) == 1


def test_the_features_of_a_picture_leave_the_file_with_it(things, tmp_path):
    gallery = Gallery.open(things)
    before = set(gallery.tables.data.descriptions.values())
    write_gallery(gallery.tables.data.without_pictures(), shared := str(tmp_path / "shared.msgpack"))
    gallery.remove("thing0/0.jpg")
    (gone,) = before - set(gallery.tables.data.descriptions.values())
    assert gone not in Path(things).read_bytes()
    assert not any(record in Path(shared).read_bytes() for record in before)


def test_damaged_features_are_made_again(things, decoded):
    record, whole = next(iter(Gallery.open(things).tables.data.descriptions.values())), Path(things).read_bytes()
    Path(things).write_bytes(whole.replace(record, record[::-1]))
    gallery = Gallery.open(things)
    gallery.remove("thing2/0.jpg")
    assert len(decoded) == 1 and record in gallery.tables.data.descriptions.values()


def test_a_new_empty_scene_makes_them_all_again(tmp_path, decoded):
    gallery = Gallery.create(tmp_path / "g.msgpack")
    for seed in 0, 1:
        gallery.add(rig_shot(seed, 1), str(seed))
    gallery.add(rig_shot(None, 0), background=True)
    assert len(decoded) == 4 and len(gallery.tables.data.descriptions) == 2
    assert gallery.search(rig_shot(1, 2, 70)).label == "1"
