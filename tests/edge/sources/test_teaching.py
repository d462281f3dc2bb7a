"""Teaching from videos, cameras and a running watch."""

import os
import re
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from PIL import Image

import edge
from edge.imaging.folders import Found
from edge.sources import sharing
from edge.sources.capture import Source
from edge.sources.selection import Views, distinct_frames
from edge.sources.videos import with_frames
from tests.edge.footage import Running, blank, encode, jpeg, wait_until, y4m
from tests.edge.sources.test_sources import difference
from tests.edge.web.served import Served
from tests.support import assert_refused, command, rig_shot, run, scene


def add(*arguments, **options):
    return run("edge-query", "add", *arguments, **options)


def test_noise_and_shake_make_no_new_view_but_a_small_object_does():
    views, still = Views(), scene(0)
    noisy = np.asarray(still) * 1.03 + np.random.default_rng(0).normal(0, 8, (240, 320, 3))
    with_object = still.copy()
    with_object.paste(scene(1, size=(60, 60)), (20, 20))
    pictures = [still, noisy.clip(0, 255).astype(np.uint8), still.crop((2, 2, 320, 240)), with_object, still]
    assert [views.keep_if_new(picture, None) for picture in pictures] == [True, False, False, True, False]
    views, crop = Views(), edge.Crop(0.5, 0.5, 1, 1)
    assert [views.keep_if_new(picture, crop) for picture in (still, with_object)] == [True, False]


def test_a_video_among_the_images_gives_its_distinct_frames_named_by_time(ffmpeg, tmp_path):
    video = encode([scene(seed) for seed in (0, 1, 2, 0) for _ in range(4)], tmp_path / "walk.mp4")
    scene(3).save(tmp_path / "still.jpg")
    (tmp_path / "bad.mov").write_text("no video" * 99)
    result = add(tmp_path / "g.msgpack", tmp_path / "bad.mov", video, tmp_path / "still.jpg", "--label", "hall")
    assert_refused(result, "bad.mov cannot be read")
    gallery = edge.Gallery.open(tmp_path / "g.msgpack")
    names = ["hall/walk.mp4@0.00", "hall/walk.mp4@0.40", "hall/walk.mp4@0.80", "hall/still.jpg"]
    assert list(gallery.names) == list(gallery.pictures()) == names
    assert [gallery.search(scene(seed)).matches[0].name for seed in range(4)] == names


def test_frames_limits_what_a_source_gives_and_a_pipe_loses_none(gallery, tmp_path):
    stream = b"".join(jpeg(scene(seed)) * 2 for seed in range(50, 55))
    words = command("edge-query", "add", gallery, "--source", "-", "--frames", 3, "--label", "new")
    subprocess.run(words, input=stream, check=True, capture_output=True)
    taught = edge.Gallery.open(gallery)
    assert taught.labels["new"] == 3
    assert [taught.search(jpeg(scene(seed))).matches[0].name for seed in (50, 51, 52)] == list(taught.names)[-3:]


def test_a_camera_teaches_the_empty_scene_and_then_a_thing_named_by_the_time(camera, tmp_path):
    path, belt = tmp_path / "g.msgpack", scene(60)
    camera.show(belt)
    assert add(path, "--source", camera.source, "--background").returncode == 0
    with_part = belt.copy()
    with_part.paste(scene(1, size=(120, 120)), (90, 50))
    camera.show(with_part)
    result = add(path, "--source", camera.source, "--label", "nut", "--frames", 3, "--timeout", 0.4)
    assert re.fullmatch(r"added nut/\d{4}-\d\d-\d\dT[\d:.]+\n", result.stdout)
    assert result.returncode == 0 and "Only 1 of the 3" in result.stderr
    gallery = edge.Gallery.open(path)
    assert gallery.search(belt).empty and gallery.search(with_part).label == "nut"


def test_a_video_of_a_thing_may_start_and_end_with_the_empty_scene(tmp_path):
    gallery = edge.Gallery.create(tmp_path / "g.msgpack")
    gallery.add(rig_shot(None, 0), background=True)
    shots = [Image.fromarray(rig_shot(seed, shot)) for shot, seed in enumerate([None, None, 1, 1, None])]
    (tmp_path / "a.y4m").write_bytes(y4m(shots))
    (tmp_path / "none.y4m").write_bytes(y4m(shots[:2]))
    result = add(gallery.path, tmp_path / "a.y4m", "--label", "nut")
    assert (result.returncode, result.stdout) == (0, "added nut/a.y4m@0.08\nadded nut/a.y4m@0.12\n")
    assert_refused(add(gallery.path, "--source", tmp_path / "none.y4m"), "only the empty scene")


@pytest.mark.parametrize("height, lefts", [(90, [20, 100, 180]), (300, [-60, 20, 100, 180, 260])])
def test_the_ends_of_a_passing_thing_are_not_taught_if_it_is_ever_all_in_view(tmp_path, height, lefts):
    passing, shots = range(-60, 300, 80), []
    for left in passing:
        shots.append(blank())
        shots[-1].paste(scene(1, size=(120, height)), (left, 120 - height // 2))
    gallery = edge.Gallery.create(tmp_path / "g.msgpack")
    gallery.add(blank(), background=True)
    (tmp_path / "a.y4m").write_bytes(y4m(shots, "F1:1 XCOLORRANGE=FULL"))
    photos = distinct_frames(Source(tmp_path / "a.y4m"), pytest.fail, against=gallery.tables)
    assert [photo.name for photo in photos] == [f"a.y4m@{passing.index(left)}.00" for left in lefts]


@pytest.mark.parametrize(
    "lefts, taught",
    [
        pytest.param(range(-100, 300, 6), range(200), id="coming"),
        pytest.param([240, 250, 260, 270, 280, 290, 400, -90, -30, 30, 250], [30], id="one leaves first"),
        pytest.param([-40] * 20 + [30], [-40], id="resting at the edge"),
        pytest.param([-90, -40, -70], [-40], id="never whole"),
    ],
)
def test_a_live_belt_teaches_no_mark_and_no_end_of_a_thing_if_a_better_view_comes(tmp_path, lefts, taught):
    def shot(left, size=(120, 90)):
        picture = blank()
        picture.paste(scene(1, size=size), (left, 75))
        return picture

    gallery = edge.Gallery.create(tmp_path / "g.msgpack")
    gallery.add(blank(), background=True)
    words = command("edge-query", "add", gallery.path, "--source", "-", "--label", "part")
    marks = [shot(150, (14, height)) for height in (14, 20) * 8]
    subprocess.run(words, input=b"".join(map(jpeg, [*marks, *map(shot, lefts)])), check=True, capture_output=True)
    [picture] = edge.Gallery.open(gallery.path).pictures().values()
    assert min(lefts, key=lambda left: difference(picture, shot(left))) in taught


def test_options_of_a_source_are_not_ignored_on_a_video_among_the_images(gallery):
    assert_refused(add(gallery, "a.mp4", "--fps", 1), "go with --source", status=2)


def test_add_works_while_a_watch_holds_the_camera_and_the_watch_learns(gallery, camera, tmp_path):
    with Running(gallery, "--source", camera.source, "--fps", 10) as running:
        assert running.line().endswith("\tthing0\n")
        camera.show(scene(50))
        assert running.line().endswith("\t(unknown)\n")  # so no frame of the old scene is still on its way
        result = add(gallery, "--source", camera.source, "--label", "new")
        assert result.returncode == 0, result.stderr
        wait_until(lambda: running.line().endswith("\tnew\n"))
        aimed = run("edge-query", "watch", "--source", camera.source, "--snapshot", tmp_path / "a.jpg", "--frames", 1)
        assert aimed.returncode == 0 and (tmp_path / "a.jpg").exists()
        running.terminate()
        assert running.ending() == (0, f"Reloaded {gallery}: 10 entries.\n")


def test_the_watch_of_a_pipe_is_found_by_its_gallery(gallery, tmp_path):
    assert_refused(add(gallery, "--source", "watch"), "No watch of")
    with Running(gallery, "--source", "-", "--json") as running:
        assert running.answer(scene(50))["label"] != "new"
        words = command("edge-query", "add", gallery.name, "--source", "watch", "--label", "new")
        with subprocess.Popen(words, cwd=tmp_path, stdout=subprocess.DEVNULL) as teacher:
            wait_until(lambda: running.answer(scene(50))["label"] == "new")
        assert teacher.returncode == 0


def test_a_served_folder_of_photos_can_be_taught_from(gallery, tmp_path):
    (tmp_path / "frames").mkdir()
    scene(50).save(tmp_path / "frames" / "a.jpg")
    with Served(gallery, "--source", "frames", cwd=tmp_path) as served:
        wait_until(lambda: served.get("state")["camera"] == "live")
        result = add(gallery, "--source", "watch", "--label", "new")
        assert result.returncode == 0, result.stderr
    assert edge.Gallery.open(gallery).search(scene(50)).label == "new"


CLIENT = """
import os, socket, sys
os.setuid(int(sys.argv[2]))
connection = socket.socket(socket.AF_UNIX)
connection.connect("\\0" + sys.argv[1])
print(len(connection.recv(1)))
"""


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")
def test_frames_are_shared_only_with_the_same_user(gallery, camera):
    with Running(gallery, "--source", camera.source, "--events") as running:
        running.line()
        words = [sys.executable, "-c", CLIENT, sharing._address(camera.source)[1:]]
        assert [subprocess.check_output([*words, user], timeout=30) for user in ("0", "65534")] == [b"1\n", b"0\n"]


def test_a_source_that_fails_leaves_the_gallery_alone(gallery, camera):
    before = gallery.read_bytes()
    camera.set(stall_after=-1)
    assert_refused(add(gallery, "--source", camera.source, "--timeout", 0.1), "no frame")
    assert_refused(add(gallery, "a.jpg", "--source", camera.source), "either", status=2)
    assert gallery.read_bytes() == before


def test_a_long_video_is_never_in_memory(tmp_path):
    random = np.random.default_rng(0)
    images = [Image.fromarray(random.integers(0, 256, (6, 8, 3), np.uint8)).resize((320, 240)) for _ in range(120)]
    video = tmp_path / "long.y4m"
    video.write_bytes(y4m(images))
    next(distinct_frames(Source(video), pytest.fail))  # imports
    tracemalloc.start()
    try:
        photos = list(with_frames([Found("long.y4m", str(video))], None, pytest.fail, keep=True))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert len(photos) == 120 and peak < video.stat().st_size / 3
    folder = os.path.dirname(photos[0].picture)
    del photos
    assert not os.path.exists(folder)
