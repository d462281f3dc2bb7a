"""The page's changes, without HTTP."""

from math import ceil, floor
from pathlib import Path

import pytest

from edge import EdgeError, Gallery
from edge.imaging.frame import Crop
from edge.imaging.images import read_frame
from edge.sources.capture import Capture
from edge.teaching.changes import changing
from edge.tracking.line import Line
from edge.watch.followed import Followed
from edge.watch.watcher import Settings, Watcher
from edge.web import live
from edge.web.held import Batch
from edge.web.library import PAGE_JOBS, Library
from edge.web.recent import MOST_RECENT, Recent
from tests.edge.footage import jpeg
from tests.edge.web.served import shot
from tests.support import scene


def library_of(path, **settings):
    followed = Followed(path, lambda note: None)
    return Library(followed, Watcher(followed.gallery, Settings(**settings)))


def teach(library, picture, label):
    names = library.teach(picture, label).names
    library.refresh()
    return names


@pytest.fixture
def rig(tmp_path):
    library = library_of(Gallery.create(tmp_path / "rig.msgpack").path)
    library.teach_scene(shot(None), False)
    library.refresh()
    teach(library, shot(1), "nut")
    return library


def test_a_removed_picture_leaves_the_file_and_undo_brings_it_back(gallery):
    library, query = library_of(gallery), scene(1, 7)
    before, picture = Gallery.open(gallery).search(query), library.gallery.pictures()["thing1/0.jpg"]
    library.remove([], "thing1", False)
    assert picture[-200:] not in gallery.read_bytes() and b"thing1" not in gallery.read_bytes()
    library.relabel([], "thing0", "nut")
    assert [library.undo(), library.undo()] == ["renaming thing0", "removing thing1"]
    after = Gallery.open(gallery)
    assert after.search(query) == before and after.pictures()["thing1/0.jpg"] == picture
    assert not after.tables.data.removed


def test_undo_holds_no_superseded_file_open_and_still_restores_every_picture(gallery):
    library = library_of(gallery)
    pictures = dict(library.gallery.pictures())
    library.relabel([], "thing0", "nut")
    for name in list(Gallery.open(gallery).names)[:5]:
        library.remove([name], None, False)
        library.refresh()
    assert not [link for link in Path("/proc/self/fd").iterdir() if f"{gallery} (deleted)" in str(link.resolve())]
    for _ in range(6):
        library.undo()
    assert dict(Gallery.open(gallery).pictures()) == pictures


def test_a_job_is_chosen_until_something_is_taught(tmp_path):
    library = library_of(Gallery.create(tmp_path / "new.msgpack", (0, 0, 0.5, 1)).path)
    assert library.job is None
    for job in sorted(PAGE_JOBS, key="zones".__eq__):
        library.start(job)
        library.refresh()
        assert library.job == job and not library.search(scene(1)).known
        assert library.crop == (None if job == "zones" else (0, 0, 0.5, 1))


def test_undo_never_takes_back_another_programs_change(gallery):
    library = library_of(gallery)
    library.remove(["thing1/0.jpg"], None, False)
    Gallery.open(gallery).add(scene(5), "late")
    assert library.summary()["undo"] is None
    with pytest.raises(EdgeError, match="another program"):
        library.undo()
    assert "late" in Gallery.open(gallery).labels


def test_a_held_button_teaches_views_that_differ_and_is_one_step(gallery):
    library = library_of(gallery)
    batch = Batch(library.path)
    for seed in 5, 5, 6:
        library.stage(batch, jpeg(scene(seed)), "new", None, None, distinct=True)
    assert len(library.teach_batch(batch).names) == 2 and Gallery.open(gallery).labels["new"] == 2
    assert library.undo() == "teaching new" and len(Gallery.open(gallery)) == 9


def test_a_narrower_crop_leaves_nothing_outside_it_in_the_file_until_it_is_undone(rig):
    pictures, before = dict(rig.gallery.pictures()), rig.search(shot(1, 1))
    whole = [*pictures.values(), *rig.gallery.tables.data.background.pictures]
    rig.set({"crop": [0.03, 0.02, 0.95, 0.9]})
    assert rig.search(shot(1, 1)).label == "nut" and rig.search(shot(None, 2)).empty
    data = Gallery.open(rig.path).tables.data
    for old, new in zip(whole, [*data.pictures.values(), *data.background.pictures], strict=True):
        assert old not in Path(rig.path).read_bytes()
        (width, height), kept = read_frame(old, 384).size, read_frame(new, 384)
        left, top, right, bottom = data.crop
        across, down = ceil(right * width) - floor(left * width), ceil(bottom * height) - floor(top * height)
        assert kept.size == (across, down)
    rig.undo()
    rig.refresh()
    assert dict(rig.gallery.pictures()) == pictures and rig.search(shot(1, 1)).label == before.label == "nut"


def test_a_crop_that_would_lose_something_is_refused_with_the_reason(rig, gallery):
    with pytest.raises(EdgeError, match="cuts off the thing in nut/"):
        rig.set({"crop": [0.6, 0.6, 1, 1]})
    rig.set({"crop": [0.03, 0.02, 0.95, 0.9]})
    teach(rig, shot(2), "bolt")
    with pytest.raises(EdgeError, match="only what was inside the crop"):
        rig.set({"crop": None})
    assert Gallery.open(rig.path).crop == (0.03, 0.02, 0.95, 0.9)
    with changing(str(gallery)) as change:
        change.save(change.tables.data.without_pictures())
    with pytest.raises(EdgeError, match="does not keep the pictures"):
        library_of(gallery).set({"crop": [0, 0, 0.5, 0.5]})


def test_what_is_set_on_the_page_replaces_the_options_and_holds_for_any_watch(gallery):
    library = library_of(gallery, line=Line(0, 0, 1, 1), threshold=5, crop=Crop(0, 0, 0.9, 0.9))
    with pytest.raises(EdgeError, match="Save the crop first"):
        teach(library, jpeg(scene(5)), "new")
    library.set({"line": [0.5, 0, 0.5, 1], "min_confidence": 0.8, "crop": None})
    assert library.watcher.settings == Settings() and library.summary()["min_confidence"] == 0.8
    assert Watcher(Gallery.open(gallery), Settings()).see(Capture(0, 0, scene(0)), 0).line == (0.5, 0, 0.5, 1)


def pass_by(library, outputs, seed):
    for number, picture in enumerate([shot(seed)] * 6 + [shot(None)] * 4):
        observation = library.watcher.see(Capture(number, number, picture), 0.5)
        for output in outputs:
            output(observation)


def test_naming_a_recent_thing_takes_its_like_off_the_list(rig):
    rig.watcher.gallery, recent = rig.gallery, Recent(rig)
    for seed in 4, 1, 4, 9:
        pass_by(rig, [recent], seed)
    third, _, second = recent.listing()
    assert second["label"] is None and second["matches"][0]["label"] == "nut"
    teach(rig, recent.get(second["id"]).frame, "bolt")
    assert [each["id"] for each in recent.listing()] == [third["id"]]


def test_an_id_from_before_a_restart_names_no_recent_thing(rig):
    rig.watcher.gallery, before, after = rig.gallery, Recent(rig), Recent(rig)
    pass_by(rig, [before, after], 4)
    assert after.listing() and after.get(before.listing()[0]["id"]) is None


def test_with_nobody_watching_nothing_is_encoded_and_little_is_kept(rig, monkeypatch):
    shot(None), shot(4)  # they are cached
    monkeypatch.setattr("PIL.Image.Image.save", lambda *_, **__: pytest.fail("a picture was encoded"))
    rig.watcher.gallery, recent = rig.gallery, Recent(rig)
    for _ in range(MOST_RECENT + 2):
        pass_by(rig, [recent, live.Live(None, True)], 4)
    assert len(recent.listing()) == MOST_RECENT
