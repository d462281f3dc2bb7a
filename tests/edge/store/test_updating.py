import dataclasses
import os
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

from edge import Gallery, GalleryError
from edge.imaging.folders import Photo
from edge.imaging.kept import kept_picture
from edge.store import spool
from edge.store.container import BLOCK, Commit, Reader, Revision, Writer, read_sections
from edge.store.schema import write_gallery
from edge.teaching.changes import changing
from edge.teaching.enrolment import enrol
from edge.watch import followed
from tests.support import rig_shot, scene


def noted(path, **settings):
    with changing(path) as change:
        change.save(change.tables.data.with_settings(**settings))


@pytest.fixture
def heavy(things):
    """Each of its nine pictures takes 4 MB, since bytes may follow a JPEG's end."""
    data = Gallery.open(things).tables.data
    write_gallery(data.with_pictures({name: jpeg + bytes(4 << 20) for name, jpeg in data.pictures.items()}), things)
    return things


def test_teaching_and_relabelling_append_little_and_leave_the_rest_in_place(heavy):
    before, gallery = os.stat(heavy), Gallery.open(heavy)
    gallery.add(scene(7), "mug", "a.jpg")
    gallery.relabel(label="thing0", to="cup")
    assert os.path.samestat(before, os.stat(heavy))
    assert 0 < os.path.getsize(heavy) - before.st_size < 2 << 20
    assert Gallery.open(heavy).info()["label_counts"] == {"cup": 3, "thing1": 3, "thing2": 3, "mug": 1}


def test_removing_and_checking_hold_one_picture_at_a_time(heavy):
    tracemalloc.start()
    try:
        Gallery.open(heavy).info()
        with changing(heavy) as change:
            change.save(change.tables.data.without(["thing0/0.jpg"]))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < os.path.getsize(heavy) / 2


def test_only_the_blocks_of_an_array_that_differ_are_written_again(tmp_path):
    path, rows = tmp_path / "rows.msgpack", np.random.default_rng(0).integers(0, 256, (400, 5000), np.uint8)
    with path.open("wb") as file:
        Writer(file).finish({}, {"model": rows[::-1], "rows": rows[:-1]}).write(file)
    before, changed = path.stat().st_size, rows.copy()
    changed[100, 0] ^= 1
    with path.open("r+b") as file:
        file.seek(before)
        Writer(file, Reader(str(path))).finish({}, {"model": rows[::-1], "rows": changed}).write(file)
    assert path.stat().st_size - before < 3 * BLOCK
    np.testing.assert_equal(read_sections(str(path))[1], {"model": rows[::-1], "rows": changed})


def test_a_removed_picture_or_empty_scene_leaves_the_file(tmp_path):
    path = tmp_path / "rig.msgpack"
    gallery = Gallery.create(path)
    gallery.add(rig_shot(None, 0), background=True)
    for seed, label in enumerate(("private", "nut")):
        gallery.add(rig_shot(seed, 0), label, "a.jpg")
    picture, (empty,) = gallery.pictures()["private/a.jpg"], gallery.tables.data.background.pictures
    assert picture[-200:] in path.read_bytes() and empty[-200:] in path.read_bytes()
    gallery.remove(label="private")
    assert picture[-200:] not in path.read_bytes() and b"private" not in path.read_bytes()
    gallery.remove(background=True)
    assert empty[-200:] not in path.read_bytes()


def test_a_picture_that_is_replaced_leaves_the_file(things):
    with changing(things) as change:
        old = change.tables.data.pictures["thing0/0.jpg"]
        change.save(change.tables.data.with_pictures({"thing0/0.jpg": old[:-200]}))
    assert old not in Path(things).read_bytes()


def test_superseded_data_never_grows_past_the_rest(things):
    first, sizes = os.path.getsize(things), []
    for number in range(60):
        noted(things, note=f"{number:>20000}")
        sizes.append(os.path.getsize(things))
    assert max(sizes) < 2 * first + 50_000 < first + 60 * 20_000


def test_settings_outlast_every_change(things):
    noted(things, camera={"exposure": 5000, "gains": [1.5, 2.0]}, line=[0, 0, 1, 1])
    gallery = Gallery.open(things)
    gallery.add(scene(7), "mug")
    gallery.relabel(label="mug", to="cup")
    gallery.remove(label="cup")
    noted(things, line=None)
    settings = Gallery.open(things).tables.data.settings
    assert settings["camera"] == {"exposure": 5000, "gains": [1.5, 2.0]} and "line" not in settings


def test_settings_that_could_not_be_read_back_change_nothing(things):
    before = Path(things).read_bytes()
    with pytest.raises(ValueError, match="map key"):
        noted(things, counts={1: 2})
    assert Path(things).read_bytes() == before


def test_a_backup_that_is_a_hard_link_stays_as_it_was(things, tmp_path):
    os.link(things, tmp_path / "backup.msgpack")
    Gallery.open(things).add(scene(7), "mug")
    assert (len(Gallery.open(things)), len(Gallery.open(tmp_path / "backup.msgpack"))) == (10, 9)


def test_an_open_gallery_still_reads_its_pictures_after_they_were_removed(things):
    early, pictures = Gallery.open(things), dict(Gallery.open(things).pictures())
    Gallery.open(things).remove(label="thing1")
    assert early.pictures() == pictures


def test_a_picture_is_never_read_from_another_gallery_copied_over_the_file(things, tmp_path):
    early = Gallery.open(things)
    other = dataclasses.replace(early.tables.data, pictures=dict.fromkeys(early.names, bytes(30_000)))
    write_gallery(other, str(tmp_path / "other.msgpack"))
    Path(things).write_bytes((tmp_path / "other.msgpack").read_bytes())
    with pytest.raises(GalleryError, match="checksum"):
        early.pictures()["thing0/0.jpg"]


def test_a_watch_reloads_at_the_commit_and_not_while_a_change_is_appended(things, monkeypatch):
    monkeypatch.setattr(followed, "_LOOK_EVERY", 0)
    notes, seen, write = [], [], Commit.write
    watched = followed.Followed(things, notes.append)

    def look_first(commit, file):
        seen.append((watched.reloaded(), len(Gallery.open(things)), Revision.of(things).start))
        write(commit, file)

    monkeypatch.setattr(Commit, "write", look_first)
    Gallery.open(things).add(scene(7), "mug")
    ((reloaded, count, start),) = seen
    assert (reloaded, count) == (False, 9) and start != Revision.of(things).start
    assert watched.reloaded() and len(watched.gallery) == 10 and len(notes) == 1


def test_pictures_that_wait_on_the_disk_are_taught_whole_and_only_once(things, tmp_path, monkeypatch):
    monkeypatch.setattr(spool, "_IN_MEMORY", 1)
    errors, photos = [], [Photo(f"mug/{number}.jpg", scene(7, number % 2)) for number in range(3)]
    tables, _ = enrol(things, photos, errors.append)
    assert ["already, as mug/0.jpg" in str(error) for error in errors] == [True]
    for pictures in (tables.data.pictures, Gallery.open(things).pictures()):
        assert [pictures[name] for name, _ in photos[:2]] == [kept_picture(photo, None) for _, photo in photos[:2]]
    assert os.listdir(tmp_path) == ["things.msgpack"]
