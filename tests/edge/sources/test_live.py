"""A live source stays fresh for a slow reader, ends when it stalls, and is let go."""

import gc
import itertools
import json
import os
import subprocess
import sys
import threading
import time
from contextlib import closing
from types import SimpleNamespace

import pytest

import edge
from edge.sources import feed
from tests.edge.footage import (
    children,
    encode,
    jpeg,
    pipe_holding,
    wait_until,
    watch,
    yuv420,
)
from tests.edge.sources.test_sources import SCENES
from tests.support import assert_refused, scene


def test_a_stalled_pipe_ends_with_a_message(things):
    with pipe_holding(jpeg(SCENES[0]) + jpeg(SCENES[1])[:500]) as (pipe, _):
        result = watch(things, "--source", "-", "--json", "--timeout", "0.5", stdin=pipe)
    assert_refused(result, "Standard input gave no frame for 0.5 s")
    assert json.loads(result.stdout)["label"] == "thing0"


WRITER = """
import itertools, os, sys, time
frame, log = open(sys.argv[1], "rb").read(), os.open(sys.argv[3], os.O_WRONLY | os.O_CREAT)
with open(sys.argv[2], "wb") as pipe:
    start = time.monotonic()
    for number in itertools.count():
        time.sleep(max(0, start + number / 30 - time.monotonic()))
        pipe.write(frame)
        pipe.flush()
        os.write(log, b".")
"""


@pytest.fixture
def fifo(tmp_path):
    """Starts a process that writes a frame to a FIFO 30 times a second. Gives the FIFO and a count of frames."""
    writers = []

    def start(frame):
        paths = [tmp_path / name for name in ("frame", "fifo", "log")]
        paths[0].write_bytes(frame)
        os.mkfifo(paths[1])
        writers.append(subprocess.Popen([sys.executable, "-c", WRITER, *paths], stderr=subprocess.DEVNULL))
        wait_until(paths[2].exists)  # so that a slow start does not count as a stall
        return paths[1], lambda: paths[2].stat().st_size

    yield start
    for writer in writers:
        writer.kill()
        writer.wait()


def spin(seconds):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        pass


@pytest.mark.parametrize(
    "frame, options, work",
    [
        (jpeg(scene(0, size=(64, 48))), {}, time.sleep),
        (yuv420(scene(0, size=(640, 480))), {"size": (640, 480)}, spin),
    ],
    ids=["small frames, a reader that waits", "large frames, a reader that computes"],
)
def test_a_reader_of_2_frames_a_second_keeps_up_with_30(things, fifo, frame, options, work):
    path, written = fifo(frame)
    early = os.open(path, os.O_RDONLY)  # lets the writer fill the pipe before the watch starts
    time.sleep(0.4)
    with closing(edge.watch(things, path, **options)) as observations:
        frames = [next(observations).frame]

        def keeps_up():
            work(0.5)
            newest = written() - 1
            frames.append(next(observations).frame)
            return len(frames) > 3 and frames[-1] >= max(newest - 2, frames[-2] + 8)

        wait_until(keeps_up)  # the machine may hold up any few frames, but a backlog would only grow
    os.close(early)


def test_a_reader_of_one_frame_in_15_is_never_more_than_2_behind(things):
    """A write returns only when the pipe has room, so this depends on no clock."""
    frame, (read, write) = yuv420(scene(0, size=(1280, 720))), os.pipe()
    observations = edge.watch(things, f"/dev/fd/{read}", size=(1280, 720), range="full", timeout=600)
    with open(read, "rb"), open(write, "wb") as pipe, closing(observations):
        first = threading.Thread(target=lambda: (pipe.write(frame), pipe.flush()))
        first.start()
        assert next(observations).frame == 0
        first.join()
        for last in range(15, 91, 15):
            pipe.write(frame * 15)
            pipe.flush()
            assert last - 2 <= next(observations).frame <= last


def test_every_frame_gives_a_slow_reader_all_and_its_pauses_are_no_stall(things):
    frame = jpeg(scene(0, size=(32, 24)))
    with pipe_holding(frame) as (reader, writer):
        observations = edge.watch(things, f"/dev/fd/{reader.fileno()}", every_frame=True, timeout=1)
        first = next(observations).frame
        time.sleep(1.2)
        writer.write(frame * 20)
        writer.close()
        assert [first] + [observation.frame for observation in observations] == list(range(21))


def test_the_cap_slows_a_live_source_and_keeps_it_fresh(things, fifo):
    path, written = fifo(jpeg(SCENES[0]))
    with closing(edge.watch(things, path, fps=5)) as observations:
        start = time.monotonic()
        for _ in range(6):
            next(observations)
        assert time.monotonic() - start >= 1
        wait_until(lambda: -next(observations).frame + written() < 4)  # counted once the frame is in


def test_a_live_source_of_only_broken_frames_counts_as_stalled(things, monkeypatch):
    monkeypatch.setattr(feed, "time", SimpleNamespace(time=time.time, monotonic=itertools.count().__next__))
    with pipe_holding(b"\xff\xd8\xff\xd9" * 99) as (pipe, _), pytest.raises(edge.EdgeError, match="only broken"):
        next(edge.watch(things, f"/dev/fd/{pipe.fileno()}", every_frame=True))


def test_a_live_source_that_never_ends_a_frame_counts_as_stalled(things, fifo):
    with pytest.raises(edge.EdgeError, match="no frame for"):
        next(edge.watch(things, fifo(b"\xff\xd8\xff" + bytes(99))[0], timeout=1))


def test_dropping_the_iterator_lets_go_of_everything(ffmpeg, things, tmp_path, fifo):
    video, pipe = encode(SCENES * 9, tmp_path / "a.mp4"), fifo(jpeg(SCENES[0]))[0]

    def held():
        return {*children(os.getpid()), *threading.enumerate(), *os.listdir("/proc/self/fd")}

    gc.collect()  # what earlier tests left may go at any time
    before = held()
    for source in video, pipe:
        for _ in edge.watch(things, source):
            assert held() - before
            break
        assert held() <= before
