"""`serve` as a service that runs for months."""

import ctypes
import os
import signal

import pytest

from tests.edge.footage import jpeg, status, wait_until, y4m
from tests.edge.watch.test_serial_port import Board
from tests.edge.web.served import Served
from tests.support import scene


@pytest.mark.parametrize("source", [(), ("--source", "-", "--timeout", 600)], ids=["no camera", "a silent camera"])
def test_sigterm_ends_it_whichever_thread_receives_it(gallery, source):
    with Served(gallery, *source) as served:
        if source:
            served.stdin.write(jpeg(scene(0)))
            wait_until(lambda: "frame" in served.get("state"))
        served.get("gallery")
        wait_until(lambda: status(served.pid)[0] == "S")
        other = max(set(map(int, os.listdir(f"/proc/{served.pid}/task"))) - {served.pid})
        assert ctypes.CDLL(None).tgkill(served.pid, other, signal.SIGTERM) == 0
        assert served.wait(10) == 0


@pytest.mark.slow
def test_a_lost_camera_returns_with_its_counts_though_the_serial_port_is_unplugged(gallery, tmp_path):
    (clip := tmp_path / "clip.y4m").write_bytes(y4m([scene(0)] * 5 + [scene(1)] * 5))
    board = Board(tmp_path / "ttyACM0")
    with Served(gallery, "--source", clip, "--serial", board.path, "--every-frame") as served:
        before = wait_until(lambda: (count := served.get("state").get("counts", {}).get("thing0", 0)) > 3 and count)
        board.unplug()
        clip.rename(tmp_path / "away")
        wait_until(lambda: served.get("state") == {"camera": "lost"})
        (tmp_path / "away").rename(clip)
        assert wait_until(lambda: served.get("state").get("counts"))["thing0"] >= before
