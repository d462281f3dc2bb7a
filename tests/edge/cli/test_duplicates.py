import json
import shutil

import pytest

from export.build import build
from tests.support import assert_refused, run, scene


def groups(*words, status=0):
    result = run("edge-query", "duplicates", *words, "--json")
    assert result.returncode == status, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def names(*words, **options):
    return [group["names"] for group in groups(*words, **options)]


@pytest.fixture
def album(tmp_path):
    (folder := tmp_path / "album").mkdir()
    for seed in range(3):
        scene(seed).save(folder / f"photo{seed}.jpg")
    scene(0).resize((160, 120)).save(folder / "a-small.jpg", quality=60)
    return folder


@pytest.fixture
def gallery(album):
    build([album], path := album.parent / "album.msgpack", "color")
    return path


def test_a_folders_groups_give_paths_and_sizes_with_the_best_first(album):
    paths = [album / "photo0.jpg", album / "a-small.jpg"]
    assert groups(album) == [
        {
            "names": [path.name for path in paths],
            "paths": list(map(str, paths)),
            "sizes": [[320, 240], [160, 120]],
            "bytes": [path.stat().st_size for path in paths],
        }
    ]
    result = run("edge-query", "duplicates", album)
    assert result.stdout == "photo0.jpg\na-small.jpg\n\n" and "320×240" in result.stderr


def test_a_link_is_no_copy_of_its_target_and_a_damaged_file_is_named(album):
    (album / "link.jpg").symlink_to("photo1.jpg")
    (album / "cut.jpg").write_bytes((album / "photo2.jpg").read_bytes()[:900])
    result = run("edge-query", "duplicates", album)
    assert (result.returncode, result.stdout) == (1, "photo0.jpg\na-small.jpg\n\n")
    assert "cut.jpg" in result.stderr


def test_a_gallery_finds_its_photos_nearby_or_says_what_it_needs(album, gallery, tmp_path):
    assert names(gallery) == [["photo0.jpg", "a-small.jpg"]]
    moved = shutil.move(album, tmp_path / "far" / "away")
    assert_refused(run("edge-query", "duplicates", gallery), "--photos")
    assert names(gallery, "--photos", moved) == [["photo0.jpg", "a-small.jpg"]]


def test_a_graph_gives_the_groups_of_its_gallery(gallery):
    assert run("edge-export", "convert", gallery, graph := gallery.with_suffix(".onnx")).returncode == 0
    assert names(graph) == [["photo0.jpg", "a-small.jpg"]]


def test_another_photo_under_an_entrys_name_is_not_listed(album, gallery):
    shutil.copy(album / "photo2.jpg", album / "photo1.jpg")
    assert names(gallery, status=1) == [["photo0.jpg", "a-small.jpg"]]


def test_within_narrows_a_gallerys_groups_and_is_refused_for_a_folder(album, gallery):
    assert names(gallery, "--within", 0) == []
    assert names(gallery, "--within", 10**6) == [["photo0.jpg", "a-small.jpg"]]
    assert_refused(run("edge-query", "duplicates", album, "--within", 5), "--within", status=2)
