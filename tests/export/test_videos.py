"""Galleries built from videos."""

import csv
import os
import subprocess

import pytest

import edge
from edge.sources.originals import Originals
from export.build import build
from tests.edge.footage import encode, wait_until
from tests.support import command, run, save_scenes, scene


def test_videos_and_folders_are_built_together(ffmpeg, tmp_path):
    for seed, place in enumerate(["east", "west"], 5):
        (tmp_path / place).mkdir()
        encode([scene(seed)] * 5 + [scene(seed + 10)] * 5, tmp_path / place / "walk.mp4")
    sources = [save_scenes(tmp_path, [0], [0]) / "thing0", tmp_path / "east/walk.mp4", tmp_path / "west/walk.mp4"]
    result = run("edge-export", "build", *sources, "-o", tmp_path / "g.msgpack", "--method", "region")
    assert result.returncode == 0, result.stderr
    gallery = edge.Gallery.open(tmp_path / "g.msgpack")
    found = [gallery.search(scene(seed)).matches[0].name for seed in (0, 5, 15, 6, 16)]
    assert found[:3] == ["thing0/0.jpg", "walk.mp4@0.00", "walk.mp4@0.50"]
    assert sorted(found) == sorted(gallery.names)
    find = Originals(gallery, list(map(str, sources)), [], pytest.fail).picture
    assert [gallery.search(find(name)).matches[0].name for name in found] == found


def test_a_walk_as_video_finds_places_as_well_as_its_stills(ffmpeg, data, tmp_path):
    walks = data / "gardens-point"
    with open(walks / "truth.csv") as file:
        truth = {(int(query[5:8]), int(match[5:8])) for query, match in list(csv.reader(file))[1:]}
    for walk in "gallery", "queries":
        words = ["ffmpeg", "-v", "error", "-framerate", "10", "-i", "Image%03d.jpg", "-pix_fmt", "yuv420p"]
        subprocess.run([*words, tmp_path / f"{walk}.mp4"], cwd=walks / walk, check=True)

    def top1(built, watched, position):
        build([built], tmp_path / "g.msgpack")
        observations = list(edge.watch(tmp_path / "g.msgpack", watched, k=1))
        assert len(observations) == 200
        return sum((each.frame, position(each.result.matches[0].name)) in truth for each in observations) / 200

    stills = top1(walks / "gallery", walks / "queries", lambda name: int(name[5:8]))
    videos = top1(tmp_path / "gallery.mp4", tmp_path / "queries.mp4", lambda name: round(10 * float(name[12:])))
    print(f"top-1: stills {stills}, videos {videos}")
    assert stills > 0.7 and videos >= stills - 0.05


def test_a_build_that_is_stopped_leaves_no_frames_behind(ffmpeg, tmp_path):
    encode([scene(seed) for seed in range(40)], tmp_path / "walk.mp4")
    (scratch := tmp_path / "scratch").mkdir()
    words = command("edge-export", "build", tmp_path / "walk.mp4", "-o", tmp_path / "g.msgpack")
    with subprocess.Popen(words, env={**os.environ, "TMPDIR": str(scratch)}) as process:
        wait_until(lambda: any(scratch.glob("*/*.jpg")))
        process.terminate()
    assert process.returncode == 143 and not any(scratch.iterdir())
