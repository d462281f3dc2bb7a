import fcntl
import os
import resource
import select
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from edge import Gallery
from edge.store.container import Commit
from edge.store.schema import write_gallery
from tests.support import assert_refused, run, scene


@pytest.fixture
def things(things):
    """Without its pictures it cannot learn, so an `add` spends its time on the file."""
    write_gallery(Gallery.open(things).tables.data.without_pictures(), things)
    return things


def fork_teacher(path, label, count, dies_writing=False):
    """A child that adds pictures one by one, and sends a byte for each `add` that has returned.

    dies_writing: it is killed in its second `add`, just before it commits.
    """
    confirmations, sink = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            gallery = Gallery.open(path)
            for number in range(count):
                noise = np.random.default_rng([*label.encode(), number]).integers(0, 256, (16, 16, 3), np.uint8)
                gallery.add(noise, label, f"{number}")
                os.write(sink, b"+")
                if dies_writing:
                    Commit.write = lambda *_: signal.raise_signal(signal.SIGKILL)
        finally:
            os._exit(0)
    os.close(sink)
    return child, os.fdopen(confirmations, "rb", buffering=0)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_add_killed_at_200_random_moments_loses_no_confirmed_entry(things):
    random, base = np.random.default_rng(0), Path(things).read_bytes()
    for attempt in range(200):
        if attempt % 10 == 0:  # keeps the gallery small, and so the test quick
            Path(things).write_bytes(base)
            confirmed = set()
        child, confirmations = fork_teacher(things, f"run{attempt}", 1000)
        with confirmations:
            start = time.monotonic()
            assert confirmations.read(1) == b"+"
            time.sleep(random.uniform(0, time.monotonic() - start))  # anywhere in the next add
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)
            confirmed |= {f"run{attempt}/{number}" for number in range(1 + len(confirmations.read()))}
        assert confirmed <= Gallery.open(things).tables.data.pictures.keys()
        Gallery.open(things).info()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_add_killed_while_writing_leaves_the_old_file_and_the_next_clears_up(things):
    child, confirmations = fork_teacher(things, "new", 2, dies_writing=True)
    with confirmations:
        assert confirmations.read() == b"+"
    os.waitpid(child, 0)
    facts = Gallery.open(things).info()
    assert facts["label_counts"]["new"] == 1
    assert facts["bytes"] < sum(path.stat().st_size for path in Path(things).parent.iterdir())
    Path(things).with_name(".things.msgpack.new").write_bytes(b"from a killed remove")
    Gallery.open(things).add(scene(9))
    assert Gallery.open(things).info()["bytes"] == os.path.getsize(things)
    assert os.listdir(Path(things).parent) == ["things.msgpack"]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_two_writers_lose_nothing_and_a_reader_always_gets_a_whole_file(things):
    writers = [fork_teacher(things, label, 25) for label in ("left", "right")]
    working, sizes, query = [pipe for _, pipe in writers], [], scene(1, 5)
    while working:
        gallery = Gallery.open(things)
        assert gallery.search(query).matches[0].label == "thing1"
        sizes.append(len(gallery))
        working = [pipe for pipe in working if not select.select([pipe], [], [], 0)[0] or pipe.read(64)]
    for child, pipe in writers:
        os.waitpid(child, 0)
        pipe.close()
    assert sizes == sorted(sizes)
    assert Gallery.open(things).labels == {"thing0": 3, "thing1": 3, "thing2": 3, "left": 25, "right": 25}


@pytest.mark.parametrize("words", [("add", "new.png"), ("remove", "thing0/0.jpg")])
def test_a_disk_that_fills_up_leaves_the_old_file_and_no_litter(things, taught_once, words):
    before = Path(things).read_bytes()
    scene(7).save(taught_once / "new.png")
    room = len(before) + 1000 if words[0] == "add" else len(before) // 2

    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    result = run("edge-query", words[0], things, words[1], preexec_fn=little_room, cwd=taught_once)
    assert_refused(result, things, "Nothing was changed")
    assert Path(things).read_bytes() == before
    assert os.listdir(Path(things).parent) == ["things.msgpack"]


def test_the_lock_is_taken_as_nfs_demands(things, monkeypatch):
    """NFS turns `flock` into a record lock, which needs a file that is open for writing."""
    monkeypatch.setattr(fcntl, "flock", fcntl.lockf)
    assert Gallery.open(things).add(scene(7), "mug", "a.jpg").names == ["mug/a.jpg"]


def test_a_read_only_gallery_is_searched_but_not_changed(things, taught_once):
    os.chmod(things, 0o444)
    photo = taught_once / "photos/thing0/0.jpg"
    assert run("edge-query", "search", things, photo).returncode == 0
    assert_refused(run("edge-query", "add", things, photo), things, "read-only")


def test_a_change_keeps_the_permissions_and_goes_through_a_link(things, tmp_path):
    os.chmod(things, 0o600)
    link = tmp_path / "current.msgpack"
    link.symlink_to(things)
    Gallery.open(link).add(scene(7), "new")
    assert link.is_symlink()
    assert os.stat(things).st_mode & 0o777 == 0o600
    assert "new" in Gallery.open(things).labels


def test_searching_writes_nothing_and_outlives_its_file(things):
    script = "import edge, numpy, sys; g = edge.Gallery.open(sys.argv[1]); open(sys.argv[1], 'w'); "
    script += "print(len(g.search(numpy.zeros((9, 9, 3), 'u1')).matches))"
    assert subprocess.check_output([sys.executable, "-c", script, things], text=True) == "9\n"
    assert os.listdir(Path(things).parent) == ["things.msgpack"]
