import json
import os
import subprocess
import sys

import pytest
from PIL import Image

from edge import EdgeError, Gallery
from edge.methods import FAMILIES
from export.build import build
from tests.support import assert_refused, rig_shot, run, save_scenes, scene


@pytest.fixture
def photos(tmp_path):
    return save_scenes(tmp_path / "photos", range(3), range(2))


@pytest.fixture
def output(tmp_path):
    return tmp_path / "gallery.msgpack"


@pytest.mark.parametrize("method", FAMILIES)
def test_every_method_stores_its_crop_finds_its_photos_and_can_be_taught(method, tmp_path, output):
    def beside_clutter(seed, view, clutter):
        image = scene(clutter, size=(640, 240))
        image.paste(scene(seed, view), (320, 0))
        return image

    for seed in range(3):
        (tmp_path / f"thing{seed}").mkdir()
        beside_clutter(seed, 0, 50 + seed).save(tmp_path / f"thing{seed}/a.jpg", quality=95)
    built = build([tmp_path], output, method, crop=(0.5, 0, 1, 1))
    gallery = Gallery.open(output)
    assert list(gallery.names) == list(built.names) == [f"thing{seed}/a.jpg" for seed in range(3)]
    assert gallery.search(tmp_path / "thing1/a.jpg").label == "thing1"
    assert gallery.search(beside_clutter(1, 1, 52)).matches[0].label == "thing1"
    assert gallery.search(scene(2, 1), crop=(0, 0, 1, 1)).matches[0].label == "thing2"
    gallery.add(scene(7) if method == "keypoints" else beside_clutter(7, 0, 50), "new")  # it takes a photo whole
    assert Gallery.open(output).search(beside_clutter(7, 0, 51)).label == "new"


def test_the_command_summarises_and_the_same_seed_gives_the_same_file(photos, output, tmp_path):
    result = run("edge-export", "build", photos, "-o", output, "--method", "region", "--threshold", 5)
    assert result.returncode == 0, result.stderr
    assert "codewords on average" in result.stdout and "multiplications a block" in result.stdout
    build([photos], tmp_path / "again.msgpack", "region", threshold=5)
    assert output.read_bytes() == (tmp_path / "again.msgpack").read_bytes()
    Gallery.open(output).add(scene(7))
    assert json.loads(run("edge-query", "info", output, "--json").stdout)["threshold"] == 5


def test_an_unreadable_photo_is_named_once_and_the_rest_are_written(photos, output):
    (photos / "thing0/cut.jpg").write_bytes((photos / "thing0/0.jpg").read_bytes()[:2000])
    assert_refused(run("edge-export", "build", photos, "-o", output, "--method", "region"), "cut.jpg")
    assert len(Gallery.open(output)) == 6


def test_bad_input_gets_one_line_and_writes_nothing(photos, output, tmp_path):
    (tmp_path / "bare").mkdir()
    assert_refused(run("edge-export", "build", tmp_path / "bare", "-o", output), "bare")
    assert_refused(run("edge-export", "build", photos, "-o", output, "--leaves", 4), "--leaves", status=2)
    for sources, path, word in (
        ([tmp_path / "absent"], output, "absent"),
        ([photos], tmp_path / "gallery.zip", "gallery.zip"),
        ([photos], tmp_path / "no/folder.msgpack", "folder.msgpack"),
    ):
        with pytest.raises(EdgeError, match=word):
            build(sources, path, "region")
    assert sorted(os.listdir(tmp_path)) == ["bare", "photos"]


def test_a_file_that_is_no_gallery_is_not_overwritten(photos, tmp_path):
    output = tmp_path / "v1. final.msgpack"
    output.write_bytes(b"\x81\xa4mine\x01")
    with pytest.raises(EdgeError, match=r"final\.msgpack is not an edge-vq gallery.*not overwritten"):
        build([photos], output, "region")
    assert output.read_bytes() == b"\x81\xa4mine\x01"


INTERRUPTED = """
import signal, sys, export.cli, export.trainers.photos
export.trainers.photos.tqdm.update = lambda bar: signal.raise_signal(signal.SIGINT)
sys.exit(export.cli.main())
"""


def test_an_interrupted_build_leaves_the_old_file(photos, output):
    """Ctrl-C comes when the first photo is done and the others are under way."""
    build([photos], output, "region")
    before = output.read_bytes()
    save_scenes(photos, [3], [0])
    words = [sys.executable, "-c", INTERRUPTED, "build", photos, "-o", output, "--method", "region"]
    assert_refused(subprocess.run(words, capture_output=True, text=True), "Interrupted.", status=130)
    assert output.read_bytes() == before


@pytest.mark.parametrize("method", ["signature", "region", "mrvq"])
def test_a_taught_empty_scene_cuts_the_objects_out_of_built_photos_too(method, tmp_path, output):
    for seed in range(3):
        (tmp_path / f"photos/part{seed}").mkdir(parents=True)
        Image.fromarray(rig_shot(seed, 0)).save(tmp_path / f"photos/part{seed}/a.png")
    Gallery.create(output).add(rig_shot(None, 0), background=True)
    with pytest.raises(EdgeError, match="the empty scene"):
        build([tmp_path / "photos"], output, method)
    build([output, tmp_path / "photos"], output, method)
    gallery = Gallery.open(output)
    assert gallery.search(rig_shot(None, 1)).empty
    assert [gallery.search(rig_shot(seed, 1, 120)).label for seed in range(3)] == ["part0", "part1", "part2"]


def test_one_source_needs_no_list_and_an_impossible_threshold_spoils_no_file(photos, output, monkeypatch):
    monkeypatch.chdir(photos.parent)
    assert len(build("photos", output, "region").names) == 6
    for threshold in (-1, 0.5, 2**31):
        with pytest.raises(ValueError, match="threshold"):
            build(photos, output, "region", threshold=threshold)
    assert len(Gallery.open(output)) == 6


def test_photos_of_the_empty_scene_do_not_become_entries(tmp_path, output):
    for name, seed, shot in (("empty/a", None, 0), ("part/a", 0, 0), ("part/missed", None, 1)):
        path = tmp_path / f"photos/{name}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(rig_shot(seed, shot)).save(path)
    words = [tmp_path / "photos", "-o", output, "--method", "region", "--background", tmp_path / "photos/empty"]
    assert_refused(run("edge-export", "build", *words), "part/missed.png", "only the empty scene")
    assert list(Gallery.open(output).names) == ["part/a.png"]


@pytest.mark.parametrize("command", ["build", "compare"])
def test_a_second_crop_is_refused_with_a_pointer_to_zones(command):
    result = run("edge-export", command, "--crop", "0,0,0.5,1", "--crop", "0.5,0,1,1")
    assert_refused(result, "--crop", "only once", "edge-query zone", status=2)


def test_folders_that_differ_only_in_case_are_refused_and_nothing_is_written(photos, output):
    (photos / "thing1").rename(photos / "Thing0")
    assert_refused(run("edge-export", "build", photos, "-o", output), "only in case", status=2)
    assert not output.exists()
