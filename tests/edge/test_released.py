import json
import shutil
from pathlib import Path

import pytest

from edge import Gallery
from edge.methods import FAMILIES
from edge.store.container import FORMAT_VERSION
from edge.teaching.changes import changing
from tests.edge.released import FOLDER, answers, on_belt, picture

FILES = sorted(str(path.relative_to(FOLDER).with_suffix("")) for path in FOLDER.glob("v*/*.jsonl"))


def test_every_method_has_a_released_gallery():
    assert {f"v2/{method}.msgpack" for method in FAMILIES} <= set(FILES)


def released(name):
    if name.endswith(".onnx") or "backbone" in name:
        pytest.importorskip("onnxruntime")
    return FOLDER / name


def recognised(answer):
    """What was found, without the keys that later versions add."""
    return answer["empty"], answer["matches"]


@pytest.mark.parametrize("name", FILES)
def test_a_released_gallery_opens_whole_and_answers_as_it_did(name):
    gallery = Gallery.open(released(name))
    then, now = [json.loads(line) for line in (FOLDER / f"{name}.jsonl").read_text().splitlines()], answers(gallery)
    if name == "v1/signature-taught-rig.msgpack":  # it is cut out again on opening, which moves its distances
        assert [answer["label"] for answer in now] == [answer["label"] for answer in then]
    else:
        assert list(map(recognised, now)) == list(map(recognised, then))
    # The last query is a grey copy, which a confidence may doubt where the fitted threshold did not.
    named = [(old["label"], new["label"]) for old, new in zip(then[:-1], now[:-1], strict=True) if old["known"]]
    assert named and all(old == new for old, new in named)
    assert gallery.info()["label_counts"] == {"thing0": 2, "thing1": 2, "thing2": 2, "café": 1}


@pytest.mark.parametrize("name", [name for name in FILES if name.endswith(".msgpack")])
def test_only_a_change_migrates_a_released_gallery_and_it_loses_nothing(name, tmp_path):
    path = Path(shutil.copy(released(name), tmp_path))
    gallery = Gallery.open(path)
    kept, before, facts = dict(gallery.pictures()), answers(gallery), gallery.info()
    assert list(kept) == (list(gallery.names) if "taught" in name else ["café/taught.png"])
    assert path.read_bytes() == (FOLDER / name).read_bytes()
    with changing(str(path)) as change:
        change.save(change.tables.data)
    migrated = Gallery.open(path)
    assert (answers(migrated), migrated.pictures()) == (before, kept)
    assert migrated.info() == facts | {"format_version": FORMAT_VERSION, "bytes": path.stat().st_size}


@pytest.mark.parametrize("name", [name for name in FILES if name.endswith(".msgpack")])
def test_a_released_gallery_can_be_taught_and_keeps_its_taught_picture(name, tmp_path):
    gallery = Gallery.open(shutil.copy(released(name), tmp_path))
    kept = gallery.pictures()["café/taught.png"]
    gallery.add(picture(4), "new")
    assert gallery.search(picture(4)).label == "new"
    assert gallery.pictures()["café/taught.png"] == kept


@pytest.fixture
def rig(tmp_path):
    return Gallery.open(shutil.copy(FOLDER / "v1/region-rig.msgpack", tmp_path))


def two_things():
    frame = on_belt(3)
    frame[140:180, 190:240] = 200, 40, 40
    return frame


def test_a_version_1_rig_whose_entries_all_keep_a_picture_is_cut_out_again_on_opening(rig, monkeypatch):
    data = rig.tables.data
    taught = data.without(set(data.names) - set(data.pictures))
    monkeypatch.setattr("edge.store.migration.data_in", lambda file: taught)
    assert [thing.label for thing in Gallery.open(rig.path).search(two_things()).objects] == ["café", None]


def test_a_version_1_rig_finds_several_objects_once_its_built_entries_are_gone(rig):
    assert not rig.search(two_things()).objects
    rig.remove(*(name for name in rig.names if name not in rig.pictures()))
    assert [thing.label for thing in Gallery.open(rig.path).search(two_things()).objects] == ["café", None]


def test_a_version_1_rig_learns_another_empty_scene_and_still_knows_its_things(rig):
    other = on_belt(None)
    other[:, 128:] = 200
    assert not rig.search(other).empty
    rig.add(other, background=True)
    again = Gallery.open(rig.path)
    assert again.search(other).empty and again.search(on_belt(1, 3)).label == "thing1"
