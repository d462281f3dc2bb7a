import os
import signal

import pytest

from edge import EdgeError, Gallery
from export.build import build
from export.trainers import photos as streaming
from tests.support import assert_refused, run, save_scenes, scene

distributed = pytest.importorskip("distributed")
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def workers():
    """Two worker processes on loopback. One that dies is started again."""
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        yield cluster


@pytest.fixture
def photos(workers, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # where the workers are not
    save_scenes(tmp_path / "photos", range(4), range(10))
    return "photos"


@pytest.mark.parametrize("method", ["signature", "mrvq"])
def test_a_cluster_stores_the_same_bytes_as_one_machine(workers, photos, tmp_path, method):
    Gallery.create("taught.msgpack").add(scene(7), "mug", "a.jpg")
    (tmp_path / "photos/thing0/cut.jpg").write_bytes(b"\xff\xd8\xff")
    for name, scheduler in (("local", None), ("spread", workers.scheduler_address)):
        errors = []
        build(["taught.msgpack", photos], f"{name}.msgpack", method, on_error=errors.append, scheduler=scheduler)
        assert ["cut.jpg" in str(error) for error in errors] == [True]
    assert (tmp_path / "spread.msgpack").read_bytes() == (tmp_path / "local.msgpack").read_bytes()


def test_a_build_survives_a_killed_worker(workers, photos, tmp_path, monkeypatch):
    build(photos, "local.msgpack", "color")
    marker = tmp_path / "killed"

    def dies_once(work, side, crop, jobs):
        if any(position == 20 for position, _ in jobs) and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return streaming._run(work, side, crop, jobs)  # the worker's own, which is not patched

    monkeypatch.setattr(streaming, "_run", dies_once)
    build(photos, "spread.msgpack", "color", scheduler=workers.scheduler_address)
    assert marker.exists()
    assert (tmp_path / "spread.msgpack").read_bytes() == (tmp_path / "local.msgpack").read_bytes()


def test_workers_that_lack_the_photos_fail_the_build(workers, photos, tmp_path, monkeypatch):
    monkeypatch.setattr(streaming, "_portable", lambda path: f"{tmp_path}/not-mounted/{path}")
    with pytest.raises(EdgeError, match=r"On a worker.*not-mounted"):
        build(photos, "g.msgpack", "color", on_error=print, scheduler=workers.scheduler_address)
    assert not os.path.exists("g.msgpack")


def test_the_command_retrains_on_a_cluster_and_refuses_a_wrong_address_in_one_line(workers, photos):
    build(photos, "g.msgpack", "color")
    Gallery.open("g.msgpack").remove(label="thing0")
    words = "edge-export", "build", "g.msgpack", photos, "-o", "g.msgpack", "--scheduler"
    assert run(*words, workers.scheduler_address).returncode == 0
    assert len(Gallery.open("g.msgpack")) == 30
    assert_refused(run(*words, "nonsense://127.0.0.1:1"), "No Dask scheduler")
