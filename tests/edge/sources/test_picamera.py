"""Against the stand-in in stand_in/picamera2.py, not a real camera."""

import sys
from contextlib import closing

import pytest

import edge
from edge.sources import picamera
from edge.sources.capture import CameraSettings, Exposure, Source
from edge.sources.feed import open_feed
from edge.teaching.changes import changing
from tests.edge.footage import Running
from tests.edge.sources.test_sources import difference
from tests.support import run, scene


@pytest.mark.parametrize("pi5", [False, True])
@pytest.mark.parametrize("size", [None, (400, 200)])
def test_the_camera_gives_its_whole_view_whatever_the_size_and_padding(things, camera, size, pi5):
    camera.set(pi5=pi5)
    camera.show(scene(2))
    observation = next(edge.watch(things, camera.source, size=size))
    assert observation.result.matches[0].name == "thing2/0.jpg"
    assert observation.picture.size == (size or (640, 480))
    assert difference(observation.picture, scene(2)) < 1.5
    assert camera.asked()["mode"] == [1640, 1232]
    assert camera.asked()["closed"]


def test_the_cap_slows_the_sensor_too(things, camera):
    next(edge.watch(things, camera.source, fps=10))
    assert camera.asked()["FrameDurationLimits"] == [100_000, 100_000]


@pytest.mark.parametrize("mono", [False, True])
def test_a_locked_exposure_can_be_given_again(things, camera, monkeypatch, mono):
    monkeypatch.setattr(picamera, "_SETTLING_SECONDS", 0)
    camera.set(mono=mono)
    notes = []
    next(edge.watch(things, camera.source, lock_exposure=True, on_note=notes.append))
    locked = camera.asked()
    assert (locked["ExposureTime"], locked["AnalogueGain"]) == (8333, 2.5)
    assert (locked.get("AwbEnable"), locked.get("ColourGains")) == ((None, None) if mono else (False, [1.75, 1.5]))
    (camera.folder / "log.jsonl").unlink()
    printed = notes[0].rpartition("--exposure ")[2]
    next(edge.watch(things, camera.source, exposure=Exposure(*map(float, printed.split(",")))))
    assert camera.asked() == locked


def test_a_camera_with_a_motor_focuses_unless_told_where(things, camera):
    camera.set(sharp_at=6.5)
    next(edge.watch(things, camera.source))
    assert camera.asked()["lens"] == 6.5
    next(edge.watch(things, camera.source, focus=0))
    assert (camera.asked()["lens"], camera.asked()["AfMode"]) == (0, 0)


@pytest.mark.parametrize("sharp_at, said", [(6.5, "--focus 6.5 --exposure 8333,"), (None, "nothing to focus on")])
def test_focus_is_locked_with_the_exposure(things, camera, monkeypatch, sharp_at, said):
    monkeypatch.setattr(picamera, "_SETTLING_SECONDS", 0)
    camera.set(sharp_at=sharp_at)
    notes = []
    next(edge.watch(things, camera.source, lock_exposure=True, on_note=notes.append))
    assert (camera.asked()["AfMode"], camera.asked()["lens"]) == (0, sharp_at or 1)
    assert said in notes[0]


@pytest.mark.parametrize("hertz, microseconds", [(50, 10_000), (60, 8333)])
def test_flicker_has_twice_the_frequency_of_the_mains(things, camera, hertz, microseconds):
    next(edge.watch(things, camera.source, flicker=hertz))
    assert (camera.asked()["AeFlickerMode"], camera.asked()["AeFlickerPeriod"]) == (1, microseconds)


def test_a_running_camera_is_locked_afresh_and_let_go(camera, monkeypatch):
    monkeypatch.setattr(picamera, "_SETTLING_SECONDS", 0)
    camera.set(sharp_at=2)
    with open_feed(Source(camera.source, lock_exposure=True, flicker=50), lambda note: None) as feed:
        frames = iter(feed)
        next(frames)
        camera.set(sharp_at=5, needs_microseconds=20_000)
        assert feed.camera.lock() == CameraSettings(Exposure(20_000, 2.5, 1.75, 1.5), 5, 50)
        assert next(frames).frame == 1
        assert feed.camera.unlock() == feed.camera.settings == CameraSettings(flicker=50)
        assert [camera.asked()[name] for name in ("ExposureTime", "AwbEnable", "AfMode")] == [0, True, 2]


def test_a_stalled_camera_ends_and_still_closes(things, camera):
    camera.set(stall_after=0)
    with pytest.raises(edge.EdgeError, match=r"gave no frame for 0.2 s"):
        list(edge.watch(things, camera.source, timeout=0.2))
    assert camera.asked()["closed"]


def test_a_busy_camera_names_the_remedy(things, camera):
    with closing(edge.watch(things, camera.source)) as owner:
        next(owner)
        with pytest.raises(edge.EdgeError, match=r"busy. Stop the program"):
            next(edge.watch(things, camera.source))


@pytest.mark.parametrize("settings, remedy", [({"cameras": 0}, "--list-cameras"), ({"usb": True}, "/dev/video0")])
def test_a_missing_camera_names_the_remedy(things, camera, settings, remedy):
    camera.set(**settings)
    with pytest.raises(edge.EdgeError, match=remedy):
        next(edge.watch(things, camera.source))


def test_a_missing_picamera2_names_the_remedy(things, monkeypatch):
    monkeypatch.setitem(sys.modules, "picamera2", None)
    with pytest.raises(edge.EdgeError, match=r"apt install python3-picamera2.*--system-site-packages"):
        next(edge.watch(things, "picamera"))


def test_a_gallery_keeps_the_settings_that_it_was_taught_with(camera, tmp_path):
    gallery = tmp_path / "g.msgpack"

    def add(*options):
        result = run("edge-query", "add", gallery, "--source", camera.source, *options)
        assert result.returncode == 0, result.stderr

    def watched(**options):
        (camera.folder / "log.jsonl").unlink()
        next(edge.watch(gallery, camera.source, **options))
        return [camera.asked()[name] for name in ("ExposureTime", "lens", "AeFlickerPeriod")]

    camera.set(sharp_at=4)
    add("--label", "a", "--lock-exposure", "--flicker", 50)
    camera.set(sharp_at=9, needs_microseconds=500)
    assert watched() == [8333, 4, 10_000]
    assert watched(focus=2) == [8333, 2, 10_000]
    assert watched(auto_exposure=True) == [0, 9, 10_000]
    camera.show(scene(1))
    add("--label", "b", "--flicker", 60)
    assert camera.asked()["ExposureTime"] == 8333
    assert watched() == [8333, 4, 8333]
    assert "--exposure 8333,2.5,1.75,1.5 --focus 4 --flicker 60" in run("edge-query", "info", gallery).stdout


@pytest.mark.parametrize("stored", [7, {"exposure": [1, 2]}, {"exposure": "1234"}, {"focus": "near"}, {"flicker": 1}])
def test_impossible_stored_settings_are_refused(things, stored):
    with changing(things) as change:
        change.save(change.tables.data.with_settings(camera=stored))
    with pytest.raises(edge.GalleryError, match="impossible camera settings"):
        next(edge.watch(things, "picamera"))


def test_teaching_through_a_running_watch_cannot_lock_its_camera(things, camera):
    camera.show(scene(50))
    with Running(things, "--source", camera.source) as running:
        running.line()
        result = run("edge-query", "add", things, "--source", camera.source, "--lock-exposure", "--label", "new")
    assert result.returncode == 0 and "was not locked" in result.stderr
    assert "camera" not in edge.Gallery.open(things).info()
