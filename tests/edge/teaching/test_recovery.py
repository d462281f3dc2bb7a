from pathlib import Path

import pytest

from edge import Gallery, GalleryError
from edge.store.container import Reader
from edge.teaching.recovery import recover
from tests.edge.released import FOLDER
from tests.support import assert_refused, run, scene

NAMES = ["thing0/a.jpg", "thing1/a.jpg", "../thing2/a.jpg"]


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    """A gallery that was taught in three changes, and its file's length after each."""
    gallery, lengths = Gallery.create(tmp_path_factory.mktemp("whole") / "g.msgpack", method="keypoints"), []
    for seed, name in enumerate(NAMES):
        gallery.add(scene(seed), name=name)
        lengths.append(Path(gallery.path).stat().st_size)
    assert Path(gallery.path).read_bytes().count(b"\xa8sections") == 4, "every change is meant to append"
    return gallery, lengths


def damaged(whole, tmp_path, cut=None, flip=None):
    data = bytearray(Path(whole[0].path).read_bytes()[:cut])
    if flip is not None:
        data[flip] ^= 4
    (tmp_path / "g.msgpack").write_bytes(data)
    return str(tmp_path / "g.msgpack")


def test_a_cut_end_gives_the_state_before_and_the_pictures_after(whole, tmp_path):
    path, folder = damaged(whole, tmp_path, cut=-10), tmp_path / "rescued"
    assert_refused(run("edge-query", "info", path), "cut short", "edge-query recover")
    result = run("edge-query", "recover", path, folder)
    assert result.returncode == 0 and "before its last changes" in result.stdout and "1 picture " in result.stdout
    gallery = Gallery.open(folder / "gallery.msgpack")
    assert list(gallery.names) == NAMES[:2] and gallery.info()["taught"] == 2
    assert (folder / "pictures/1.jpg").read_bytes() == whole[0].pictures()[NAMES[2]]
    assert folder.stat().st_mode & 0o077 == 0
    assert_refused(run("edge-query", "recover", path, folder), "exists", "new folder")


@pytest.mark.parametrize("part", ["header", "commit", "old manifest"])
def test_a_flip_that_touches_no_entry_loses_nothing(whole, tmp_path, part):
    path = damaged(whole, tmp_path, flip={"header": 3, "commit": 50, "old manifest": whole[1][0] - 9}[part])
    with pytest.raises(GalleryError, match="No entry or picture" if part == "old manifest" else "recover"):
        Gallery.open(path).info()
    copy, *rest = recover(path, str(tmp_path / "rescued"))
    assert rest == [True, [], []]
    assert Gallery.open(copy).info()["taught"] == 3


def test_a_flip_in_the_newest_manifest_is_never_taken_for_good(whole, tmp_path):
    found = recover(damaged(whole, tmp_path, flip=-1), str(tmp_path / "rescued"))
    assert not found.is_newest and len(Gallery.open(found.gallery)) == 2 and len(found.pictures) == 1


def test_a_flip_in_a_picture_costs_that_entry_alone(whole, tmp_path):
    place = Path(whole[0].path).read_bytes().index(whole[0].pictures()[NAMES[1]])
    path = damaged(whole, tmp_path, flip=place + 900)
    with pytest.raises(GalleryError, match=r"thing1/a.jpg.*Searching still works"):
        Gallery.open(path).info()
    found = recover(path, str(tmp_path / "rescued"))
    assert found.dropped == [NAMES[1]] and Gallery.open(found.gallery).info()["images"] == 2


def test_a_flip_in_the_model_leaves_the_pictures_under_their_labels_and_inside_the_folder(whole, tmp_path):
    block = Reader(whole[0].path).sections["table.weights"].blocks[0]
    found = recover(damaged(whole, tmp_path, flip=block.offset + 9), str(tmp_path / "rescued"))
    names = [str(Path(path).relative_to(tmp_path / "rescued/pictures")) for path in found.pictures]
    assert found.gallery is None and names == [*NAMES[:2], "_./thing2/a.jpg"]


def test_a_released_gallery_with_a_damaged_header_keeps_its_version(tmp_path):
    source = next((FOLDER / "v2").glob("*.msgpack"))
    (tmp_path / "g.msgpack").write_bytes(b"\0" + source.read_bytes()[1:])
    assert (
        Path(recover(str(tmp_path / "g.msgpack"), str(tmp_path / "rescued")).gallery).read_bytes()
        == source.read_bytes()
    )


@pytest.mark.parametrize("data", [b"", b"no gallery"])
def test_a_file_with_nothing_to_save_is_refused_and_leaves_no_folder(tmp_path, data):
    (tmp_path / "g.msgpack").write_bytes(data)
    assert_refused(run("edge-query", "recover", tmp_path / "g.msgpack", tmp_path / "rescued"), "othing")
    assert not (tmp_path / "rescued").exists()
