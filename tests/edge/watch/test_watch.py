"""The command's output and endings, and a gallery that changes under it."""

import errno
import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import edge
from edge.imaging.folders import Photo
from edge.results import Thing
from edge.teaching.enrolment import enrol
from edge.watch import followed
from edge.watch.observation import Observation
from tests.edge.footage import (
    Running,
    blank,
    children,
    encode,
    is_running,
    jpeg,
    lines,
    pipe_holding,
    script,
    status,
    wait_until,
    watch,
)
from tests.support import assert_refused, run, scene

NO_EVENTS = {"events": [], "counts": {}, "directions": {}, "tracks": []}


def recording(folder, images):
    (folder / "a.mjpeg").write_bytes(b"".join(map(jpeg, images)))
    return folder / "a.mjpeg"


def test_a_json_line_is_flushed_for_each_frame_and_equals_the_search(things):
    gallery = edge.Gallery.open(things)
    with Running(things, "--source", "-", "--json", "-k", 3, "--steady", 9, "--crop", "0,0,0.9,1") as running:
        for frame, image in enumerate([scene(1), blank(), scene(2)]):
            line = running.answer(image)
            assert abs(line.pop("time") - time.time()) < 60
            result = gallery.search(jpeg(image), 3, (0, 0, 0.9, 1))
            assert line == {"frame": frame, "event": None, "broken": 0, **NO_EVENTS, **result.as_json()}
        running.stdin.close()
        assert running.ending() == (0, "")


NAME_LETTERS = st.characters(exclude_categories=["Cs"]) | st.just("\udce9")  # a path's stray byte is a low surrogate


@given(st.text(NAME_LETTERS), st.none() | st.text(), st.booleans(), st.integers(0, 2))
def test_any_text_stays_text_in_a_json_line(name, label, known, count):
    result = edge.Result(known, label, [edge.Match(name, label, 7)] * count, not known, 1, 0.25)
    tracks = [Thing((0, 0, 1, 1), (0.5, 0.5), 1, 0, known, label, 0.5, [], track=4)] * count
    seen = Observation(1, 2.5004, result, label, 3, b"", counts={name: 2, "nut": 1}, tracks=tracks)
    assert seen.json_line() == json.dumps(seen.as_json())
    result = edge.Result(known, label, [edge.Match(name, label, 7)] * count, not known)
    line = Observation(1, 2.5, result, label, 3, name).json_line()
    assert json.loads(line) == {
        "frame": 1,
        "time": 2.5,
        "event": label,
        "broken": 3,
        "query": name,
        **NO_EVENTS,
        **result.as_json(),
    }
    assert line.isascii() and line.isprintable()


def test_plain_output_has_a_line_for_each_change(things, tmp_path):
    source = recording(tmp_path, [scene(0)] * 3 + [blank()] * 3 + [scene(1)] * 3)
    assert watch(things, "--source", source, "--frames", 6).stdout == "0.00\tthing0\n0.10\t(unknown)\n"


def test_a_recording_that_rushes_through_a_pipe_says_how_to_get_every_frame(things):
    with pipe_holding(jpeg(blank((16, 16))) * 6) as (reader, writer):
        writer.close()
        result = watch(things, "--source", "-", "--json", stdin=reader)
    answers = lines(result)
    assert answers[-1]["frame"] == 5
    assert ("--every-frame" in result.stderr) == (len(answers) < 3)


def test_a_terminal_gets_one_status_line(things, tmp_path):
    screen, terminal = os.openpty()
    source = recording(tmp_path, [scene(0)] * 5 + [scene(1)])
    with Running(things, "--source", source, stdout=terminal, stderr=terminal) as running:
        assert running.wait(30) == 0
    os.write(terminal, b"\0")
    shown = ""
    while not shown.endswith("\0"):  # a terminal passes text on in its own time
        shown += os.read(screen, 1 << 16).decode()
    os.close(screen)
    os.close(terminal)
    assert shown.count("\n") == 1 and "thing0  frame 0" in shown
    assert "thing1  frame 5" in shown.rpartition("\r\x1b[K")[2]


def test_search_sends_a_video_to_watch(things, tmp_path):
    (tmp_path / "a.mp4").write_bytes(b"\0\0\0\x18ftypisom" + bytes(99))
    assert_refused(run("edge-query", "search", things, "a.mp4", cwd=tmp_path), f"watch {things} --source a.mp4")


def test_a_plain_search_does_not_import_the_camera():
    check = "import sys, edge, edge.cli.search; assert 'edge.watch.loop' not in sys.modules; edge.watch"
    subprocess.run([sys.executable, "-c", check], check=True)


@pytest.fixture(scope="module")
def long_video(ffmpeg, tmp_path_factory):
    """More than the pipes hold, so that its ffmpeg is still there when the watch is stopped."""
    path = tmp_path_factory.mktemp("long") / "long.mp4"
    return encode([scene(0, size=(160, 120))] * 600, path, "-preset", "ultrafast", "-pix_fmt", "yuv420p")


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, "closed stdout"])
def test_each_way_to_stop_is_clean_and_leaves_no_process(things, long_video, tmp_path, ending):
    hook = script(tmp_path / "hook", f'sleep 600 & echo $! > "{tmp_path}/pid"; wait')
    arguments = things, "--source", long_video, "--json", "--hook", hook, "--hook-timeout", 600
    with Running(*arguments, preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL)) as running:
        sleeper = wait_until(lambda: (tmp_path / "pid").exists() and (tmp_path / "pid").read_text().strip())
        started = children(running.pid)
        assert len(started) == 2
        running.stdout.close() if ending == "closed stdout" else running.send_signal(ending)
        assert running.ending() == (0, "")
    assert not any(os.path.exists(f"/proc/{pid}") for pid in started)
    wait_until(lambda: not is_running(sleeper))


def test_a_script_may_end_with_its_iterator_open(things, long_video):
    program = "import edge, sys; seen = edge.watch(*sys.argv[1:]); next(seen)"
    result = subprocess.run([sys.executable, "-c", program, things, long_video], capture_output=True, timeout=60)
    assert (result.returncode, result.stderr) == (0, b"")


def test_a_closed_stdout_is_noticed_between_events(things, camera):
    with Running(things, "--source", camera.source, "--events") as running:
        assert running.line().endswith("\tthing0\n")
        running.stdout.close()
        assert running.ending() == (0, "")
    assert camera.asked()["closed"]


def test_a_stdout_that_was_never_open_or_is_full_gets_one_line(things, tmp_path):
    arguments = things, "--source", recording(tmp_path, [blank()]), "--json"
    assert_refused(watch(*arguments, preexec_fn=lambda: os.close(1)), "closed")
    with open("/dev/full", "w") as full, Running(*arguments, stdout=full) as running:
        assert running.ending() == (1, f"{os.strerror(errno.ENOSPC)}.\n")


def test_a_watch_that_waits_for_a_frame_can_be_stopped(things):
    with Running(things, "--source", "-", "--json", "--timeout", 600) as running:
        running.answer(scene(0))
        wait_until(lambda: status(running.pid)[0] == "S")
        running.send_signal(signal.SIGINT)
        assert running.ending() == (0, "")


def test_the_old_gallery_answers_until_its_replacement_is_whole(gallery, tmp_path, monkeypatch):
    monkeypatch.setattr(followed, "_LOOK_EVERY", 0)
    newer = shutil.copy(gallery, tmp_path / "newer.msgpack")
    edge.Gallery.open(newer).add(scene(50), "new")
    content, notes = newer.read_bytes(), []
    observations = edge.watch(gallery, recording(tmp_path, [scene(50)] * 20), on_note=notes.append)

    def answers(count):
        return {next(observations).result.matches[0].label == "new" for _ in range(count)}

    assert answers(1) == {False}
    half = len(content) // 2
    for partial in b"", content[:half], content[:half] + bytes(len(content) - half):
        gallery.write_bytes(partial)  # in place, as cp and scp do
        assert answers(1) == {False} and notes == []
    assert answers(3) == {False} and len(notes) == 1 and notes[0].startswith("Keeping the old gallery")
    gallery.unlink()
    assert answers(3) == {False}
    gallery.write_bytes(content)
    os.utime(gallery, (0, 0))  # from a machine whose clock is behind
    assert answers(3) == {True} and notes[-1].endswith("10 entries.")


def test_the_clock_on_the_wall_may_jump(things, camera, monkeypatch):
    jumps = iter([2e9, 1e3, 3e9, 0.0] * 99)
    monkeypatch.setattr(time, "time", lambda: next(jumps))
    observations = edge.watch(things, camera.source, fps=20, steady=3)
    assert [next(observations).event for _ in range(5)] == [None, None, "thing0", None, None]
    observations.close()


def test_the_snapshot_shows_the_crop_and_needs_no_gallery(tmp_path):
    source, snapshot = recording(tmp_path, [blank()]), tmp_path / "aim.jpg"
    for _ in range(2):
        assert watch("--source", source, "--crop", "0.25,0.25,0.75,0.5", "--snapshot", snapshot).returncode == 0
    with Image.open(snapshot) as image:
        assert image.size == (320, 240)
        outside, inside, edge_ = (np.array(image.getpixel((160, y))) for y in (20, 90, 58))
    assert np.abs(outside - 45).max() < 4 and np.abs(inside - 90).max() < 4 and edge_[0] > 200 > 120 > edge_[2]


def test_the_snapshot_shows_the_stored_crop_and_follows_the_scene(tmp_path, camera):
    enrol(str(tmp_path / "g.msgpack"), [Photo("a", scene(0))], pytest.fail, crop=edge.Crop(0.5, 0, 1, 1))
    snapshot = tmp_path / "aim.jpg"

    def halves():
        with Image.open(snapshot) as image:
            return [round(image.getpixel((x, 240))[0] / 5) * 5 for x in (100, 500)]

    with Running(tmp_path / "g.msgpack", "--source", camera.source, "--snapshot", snapshot):
        wait_until(snapshot.exists)
        camera.show(blank())
        wait_until(lambda: halves() == [45, 90])


def test_the_snapshot_replaces_no_photo(things, tmp_path):
    scene(0).save(tmp_path / "mine.jpg")
    source = recording(tmp_path, [blank()])
    assert_refused(watch(things, "--source", source, "--snapshot", tmp_path / "mine.jpg"), "left alone")
    assert_refused(watch(things, "--source", source, "--snapshot", things), ".jpg", status=2)
    assert_refused(watch("--source", source, "--snapshot", tmp_path / "absent" / "a.jpg"), "Cannot write")
    assert_refused(watch("--source", source), "give a gallery", status=2)


def strangers(seeds):
    return [scene(seed) for seed in seeds for _ in range(4)]


def test_unknown_frames_are_saved_once_each_up_to_a_cap_that_outlasts_a_restart(things, tmp_path):
    folder = tmp_path / "unknown"
    options = "--threshold", 0, "--save-unknown", folder, "--max-unknown", 3
    source = recording(tmp_path, strangers([50, 51, 50]))
    assert watch(things, "--source", source, *options).stderr == ""
    assert sorted(os.listdir(folder)) == ["a.mjpeg@0.07.jpg", "a.mjpeg@0.13.jpg"]
    result = watch(things, "--source", recording(tmp_path, strangers([52, 53, 54])), *options)
    assert len(os.listdir(folder)) == 3 and result.stderr.count("--max-unknown") == 1
    gallery = edge.Gallery.create(tmp_path / "later.msgpack")
    gallery.add(folder / "a.mjpeg@0.13.jpg", "later")
    assert gallery.search(scene(51)).label == "later"


def test_known_empty_and_passing_frames_are_not_saved(tmp_path):
    def on_belt(seed):
        belt = scene(60)
        belt.paste(scene(seed, size=(140, 140)), (90, 50))
        return belt

    gallery = edge.Gallery.create(tmp_path / "g.msgpack")
    gallery.add(scene(60), background=True)
    gallery.add(on_belt(0), "part")
    source = recording(tmp_path, [scene(60)] * 4 + [blank()] + [on_belt(0)] * 4)
    found = lines(watch(gallery.path, "--source", source, "--json", "--save-unknown", tmp_path / "unknown"))
    assert [(line["empty"], line["known"]) for line in found[3:6]] == [(True, False), (False, False), (False, True)]
    assert os.listdir(tmp_path / "unknown") == []


def test_a_disk_that_takes_no_more_does_not_stop_the_loop(things, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")  # Python would leave cut files of it for the next tests
    source, folder = recording(tmp_path, strangers([50, 51, 52])), tmp_path / "unknown"
    arguments = things, "--source", source, "--json", "--threshold", 0, "--save-unknown", folder
    result = watch(*arguments, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)))
    assert len(lines(result)) == 12
    assert result.stderr.count("\n") == 1 and os.strerror(errno.EFBIG) in result.stderr
    assert os.listdir(folder) == []
