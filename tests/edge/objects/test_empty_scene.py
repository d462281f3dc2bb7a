"""Teaching with no picture of the empty scene to hand."""

import itertools
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from edge import Frame, Gallery
from edge.imaging.images import shrunk
from edge.objects.empty_scene import MOST_SAMPLES, Footage
from edge.sources import selection
from edge.sources.capture import Capture, Source
from edge.sources.feed import open_feed
from edge.sources.selection import distinct_frames
from tests.edge.footage import y4m
from tests.edge.objects.belts import belt
from tests.support import assert_refused, run, scene


@pytest.fixture(scope="module")
def plugs(data, ffmpeg):
    with open_feed(Source(data / "rigs/plugs/video.mp4"), pytest.fail) as feed:
        return [np.asarray(shrunk(capture.picture, 384)) for capture in itertools.islice(feed, 0, None, 20)]


def video(path, frames):
    path.write_bytes(y4m(list(map(Image.fromarray, frames)), "F1:1 XCOLORRANGE=FULL"))
    return path


@pytest.mark.slow
@pytest.mark.parametrize("words", [[], ["--source"], ["--crop", "0.1,0.1,0.9,0.9"]])
def test_the_empty_scene_is_worked_out_though_no_frame_shows_it(tmp_path, words):
    ground, path = scene(1000), tmp_path / "g.msgpack"
    frames = [belt((0, 25 * step, 60), (1, 250 - 25 * step, 140), ground=ground, shot=step) for step in range(11)]
    result = run("edge-query", "add", path, "--background", *words, video(tmp_path / "a.y4m", frames))
    assert (result.returncode, result.stdout) == (0, "added a.y4m@0.00 as the empty scene\n")
    gallery = Gallery.open(path)
    assert gallery.search(belt(ground=ground)).empty
    assert len(gallery.search(frames[5]).objects) == 2


@pytest.mark.slow
def test_a_lane_that_is_covered_most_of_the_time_is_cleared_too(tmp_path):
    footage, gallery = Footage(None), Gallery.create(tmp_path / "g.msgpack")
    for step in range(200):
        frame = belt(shot=step % 3)
        for left in range(step * 7 % 80 - 80, 320, 80) if step >= 60 else ():
            frame[100:140, max(left, 0) : max(left + 66, 0)] = 250
        footage.add(Frame.from_rgb(frame))
    assert len(footage.samples) <= MOST_SAMPLES
    gallery.add(footage.picture(footage.empty_scene()), background=True)
    assert len(gallery.search(frame).objects) >= 4


@pytest.mark.slow
@pytest.mark.parametrize("start", [0, 330, 600])
def test_a_real_belt_that_is_busy_half_the_time_comes_out_bare(plugs, start):
    footage = Footage(None)
    for step in range(32):
        footage.add(plugs[(start // 20 + step) % len(plugs)])
    lane = footage.empty_scene()[0, 60:150].reshape(15, 6, -1, 6).mean((1, 3))
    assert lane.max() < 1.4 * np.median(lane)


def test_a_scene_that_seems_to_hold_a_thing_is_said_to(tmp_path):
    railed = belt()
    railed[20:30] = railed[200:215] = 40
    assert not Gallery.create(tmp_path / "a.msgpack").add(railed, background=True).warnings
    assert not Gallery.create(tmp_path / "b.msgpack").add(scene(1000), background=True).warnings
    railed[96:144, 192:256] = 240
    (warning,) = Gallery.create(tmp_path / "c.msgpack").add(railed, background=True).warnings
    assert "seems to hold a thing, at 0.70,0.50" in warning


def test_a_thing_that_only_leaves_is_a_change():
    footage = Footage(None)
    for frame in belt((1, 100, 90)), belt():
        footage.add(frame)
    assert footage.has_changed()


@pytest.mark.parametrize(("parts", "seconds"), [(0, 1), (1, 10)])
def test_a_live_source_is_watched_for_longer_if_something_passes(monkeypatch, tmp_path, parts, seconds):
    clock, notes = SimpleNamespace(now=0), []
    monkeypatch.setattr(selection, "time", SimpleNamespace(monotonic=lambda: clock.now))

    def frames():
        for step in range(99):
            clock.now = step / 2
            yield Capture(step, clock.now, belt(*[(1, step * 40 % 260, 90)] * parts, shot=step))

    feed = SimpleNamespace(live=True, broken=0, source=Source("camera"), settled=frames)
    photo = selection.empty_scene_in(feed, pytest.fail, notes.append, None)
    assert (clock.now, len(notes)) == (seconds, parts)
    gallery = Gallery.create(tmp_path / "g.msgpack")
    gallery.add(photo.picture, background=True)
    assert len(gallery.search(belt((1, 0, 90))).objects) == 1


def test_a_video_from_a_moving_camera_is_refused_as_an_empty_scene(tmp_path):
    walk = video(tmp_path / "a.y4m", [belt(ground=scene(seed)) for seed in range(9)])
    assert_refused(run("edge-query", "add", tmp_path / "g.msgpack", "--background", walk), "no one scene")


def test_the_bare_belt_is_not_taught_from_a_video_even_with_no_empty_scene(tmp_path):
    frames = [belt((1, left, 90)) for left in range(-180, 480, 60)]
    photos = distinct_frames(Source(video(tmp_path / "a.y4m", frames)), pytest.fail)
    assert [photo.name for photo in photos] == [f"a.y4m@{second}.00" for second in (4, 5, 6, 7)]


def test_a_mark_on_the_belt_is_not_taught_from_a_video_of_a_part(tmp_path):
    gallery, marked = Gallery.create(tmp_path / "g.msgpack"), belt()
    gallery.add(belt(), background=True)
    marked[100:114, 100:114] = 20
    source = Source(video(tmp_path / "a.y4m", [marked, belt((1, 150, 90)), belt()]))
    assert [photo.name for photo in distinct_frames(source, pytest.fail, against=gallery.tables)] == ["a.y4m@1.00"]
