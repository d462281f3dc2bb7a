import os
import sys

import pytest

from edge.errors import EdgeError
from edge.imaging.folders import LeftOutWarning, find_photos, label_of
from tests.support import run, scene

needs_any_bytes = pytest.mark.skipif(sys.platform == "darwin", reason="macOS allows no such names")


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def touch(*paths):
    for path in paths:
        os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
        open(path, "wb").close()


def fail(error):
    raise AssertionError(error)


def names(*sources, on_error=fail):
    return [found.name for found in find_photos(sources, on_error)]


def test_a_name_is_the_path_below_the_source_and_its_folder_is_the_label():
    touch("p/kitchen/day1/a.JPG", "p/b.Jpeg", "p/buses/c.HEIC", "p/folder.jpg/d.png")
    found = names("p/")
    assert found == ["b.Jpeg", "buses/c.HEIC", "folder.jpg/d.png", "kitchen/day1/a.JPG"]
    assert list(map(label_of, found)) == [None, "buses", "folder.jpg", "kitchen/day1"]


def test_with_several_sources_each_leads_with_its_own_name(monkeypatch):
    touch("cats/1.jpg", "dogs/1.jpg", "loose.dat")
    monkeypatch.chdir("cats")
    assert names(".", "../dogs/", "../loose.dat") == ["cats/1.jpg", "dogs/1.jpg", "loose.dat"]


def test_litter_and_other_files_are_left_out_in_silence():
    touch("p/a.jpg", "p/._a.jpg", "p/.DS_Store", "p/Thumbs.db", "p/desktop.ini", "p/notes.txt", "p/a.jpg.xmp")
    folders = ["__MACOSX", "@eaDir/a.jpg", "#recycle", "$RECYCLE.BIN", ".Trashes", ".@__thumb", "@Recycle"]
    touch(*(f"p/{folder}/b.jpg" for folder in folders))
    os.mkfifo("p/pipe.jpg")
    assert names("p") == ["a.jpg"]


def test_pictures_in_formats_that_are_not_read_are_counted():
    touch("p/a.jpg", "p/b.jxl", "p/deep/c.NEF", "p/d.dng", "raw/e.cr3")
    with pytest.warns(LeftOutWarning, match="Left out 1 JPEG XL file and 2 camera RAW files in p"):
        assert names("p") == ["a.jpg"]
    with pytest.raises(EdgeError, match="only 1 camera RAW file,"):
        names("raw")


def test_a_command_says_once_what_it_left_out_and_still_succeeds():
    touch("p/b.jxl")
    scene(0).save("p/a.jpg")
    result = run("edge-query", "add", "g.msgpack", "p")
    assert (result.returncode, result.stderr) == (
        0,
        "Left out 1 JPEG XL file in p. Convert them to JPEG to use them.\n",
    )


def test_what_is_given_by_name_is_never_litter():
    touch(".hidden/a.jpg", ".b")
    assert names(".hidden", ".b") == [".hidden/a.jpg", ".b"]


def test_sources_of_one_name_share_their_label_and_lose_no_photo():
    touch("old/cats/1.jpg", "new/cats/1.jpg", "new/cats/1 (2).jpg")
    assert dict(find_photos(["old/cats", "new/cats"], fail)) == {
        "cats/1.jpg": "old/cats/1.jpg",
        "cats/1 (2).jpg": "new/cats/1 (2).jpg",
        "cats/1 (3).jpg": "new/cats/1.jpg",
    }
    assert names("old/cats/1.jpg", "new/cats/1.jpg") == ["1.jpg", "1 (2).jpg"]


def test_a_photo_that_several_sources_hold_is_listed_once():
    touch("p/cats/1.jpg")
    assert names("p/cats", "p", "./p/cats/", "p/cats/1.jpg") == ["cats/1.jpg"]


@needs_any_bytes
def test_accents_are_composed_and_both_spellings_are_kept():
    touch("p/cafe\u0301/a.jpg", "p/caf\u00e9/a.jpg")
    assert names("p") == ["caf\u00e9/a.jpg", "caf\u00e9/a (2).jpg"]


@needs_any_bytes
def test_any_file_name_gives_valid_text_and_a_path_that_opens():
    touch(b"p/caf\xe9.jpg", b"p/caf\xe8.jpg", "p/a\nb\x1b[2J.jpg", "p/-k \\*'\".jpg", f"p/{'x' * 251}.jpg")
    found = dict(find_photos(["p"], fail))
    assert list(found) == ["-k \\*'\".jpg", "a\nb\x1b[2J.jpg", "caf\\xe8.jpg", "caf\\xe9.jpg", f"{'x' * 251}.jpg"]
    assert all(map(os.path.isfile, found.values()))


def test_links_are_followed_but_never_round_a_loop():
    touch("p/zebras/1.jpg", "elsewhere/2.jpg", "beside.jpg")
    links = {"p/alias": "zebras", "p/zebras/self": ".", "p/zebras/up": "..", "p/out": "..", "p/knot": "knot"}
    links |= {"p/more": "../elsewhere", "elsewhere/back": "../p", "p/3.jpg": "../beside.jpg"}
    for link, target in links.items():
        os.symlink(target, link)
    assert names("p") == ["3.jpg", "more/2.jpg", "zebras/1.jpg"]


def test_a_broken_link_to_a_photo_is_named():
    touch("p/a.jpg")
    os.symlink("gone.jpg", "p/b.jpg")
    os.symlink("c.jpg", "p/c.jpg")
    errors = []
    assert names("p", on_error=errors.append) == ["a.jpg"]
    assert [str(error).split()[0] for error in errors] == ["p/b.jpg", "p/c.jpg"]


def test_a_folder_that_cannot_be_read_is_named_and_the_rest_is_found(monkeypatch):
    touch("p/a.jpg", "p/private/b.jpg")
    scandir, errors = os.scandir, []

    def refusing(folder):  # permissions would not stop root, whom CI may run as
        if folder == "p/private":
            raise PermissionError(13, "Permission denied")
        return scandir(folder)

    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", refusing)
        assert names("p", on_error=errors.append) == ["a.jpg"]
        with pytest.raises(EdgeError, match="p/private cannot be read"):
            names("p/private")
    assert list(map(str, errors)) == ["p/private cannot be read: Permission denied."]


def test_a_missing_or_empty_source_is_refused():
    touch("p/notes.txt")
    with pytest.raises(EdgeError, match="p holds no photos"):
        names("p")
    with pytest.raises(EdgeError, match="gone does not exist"):
        names("gone")
