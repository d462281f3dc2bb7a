import json
import os

import pytest

from edge import Result
from edge.errors import UsageError
from edge.imaging.folders import Photo
from edge.teaching.enrolment import enrol
from edge.tracking.events import Event
from edge.watch.hooks import Hook, hook_words
from edge.watch.observation import Observation
from tests.edge.footage import Running, children, is_running, jpeg, lines, script, wait_until, watch
from tests.support import scene


def arrival(label):
    return Observation(0, 0, Result(True, label, []), label, 0, b"", reported=[Event("arrive", 1, label, 1.0)])


def test_the_label_reaches_the_hook_as_data_and_its_output_stays_out_of_stdout(tmp_path):
    label = "$(touch hit); `touch hit` 'ü' \"*\" -x"
    enrol(str(tmp_path / "g.msgpack"), [Photo(f"{label}/a", scene(0)), Photo("b/b", scene(1))], pytest.fail)
    (tmp_path / "a.mjpeg").write_bytes(jpeg(scene(0)) * 4 + jpeg(scene(1)) * 4)
    hook = script(tmp_path / "my hook", 'echo noise; printf "%s\\n" "$1" "$2" "$EDGE_LABEL" "$EDGE_EVENT" >> log')
    arguments = "--source", "a.mjpeg", "--json", "--hook", f"'{hook}' $HOME {{label}}"
    assert len(lines(watch("g.msgpack", *arguments, cwd=tmp_path))) == 8
    log = (tmp_path / "log").read_text().splitlines()
    assert log[:3] == ["$HOME", label, label] and log[5] == "b" and len(log) == 8
    assert json.loads(log[3])["frame"] == 2
    assert not (tmp_path / "hit").exists()


@pytest.mark.parametrize(
    "command, cause",
    [
        ("", "no program"),
        ("./absent", "no program"),
        ("echo 'a", "no closing quotation"),
        ("sh -c 'echo {label}'", "a word by itself"),
        ("echo {label} >> log", "not run by a shell"),
    ],
)
def test_a_hook_that_cannot_work_is_refused_at_the_start(command, cause):
    with pytest.raises(UsageError, match=cause):
        hook_words(command)


def test_a_hanging_hook_does_not_hold_up_the_loop(things, tmp_path):
    hook = script(tmp_path / "hook", "sleep 600")
    with Running(things, "--source", "-", "--json", "--steady", 1, "--hook", hook, "--hook-timeout", 600) as running:
        assert [running.answer(scene(n % 2))["event"] for n in range(24)] == ["thing0", "thing1"] * 12
        wait_until(lambda: len(children(running.pid)) == 1)
        running.terminate()
        status, notes = running.ending()
    assert status == 0 and "cannot keep up" in notes


def test_waiting_events_are_bounded_and_the_newest_are_kept(tmp_path):
    hook = script(tmp_path / "hook", f'cd "{tmp_path}"; echo $EDGE_LABEL >> log; until [ -e go ]; do sleep .02; done')
    with Hook([str(hook)], 30, 2, lambda note: None) as run:
        run(arrival("first"))
        wait_until((tmp_path / "log").exists)
        for number in range(50):
            run(arrival(str(number)))
        (tmp_path / "go").touch()
    assert (tmp_path / "log").read_text().split() == ["first", "48", "49"]


def test_failures_are_reported_without_a_flood_and_leave_no_zombie():
    notes, before = [], children(os.getpid())
    with Hook(["false"], 30, 99, notes.append) as run:
        for label in ["a\0b", *"cdefghij"]:
            run(arrival(label))
    assert len(notes) == 3 and "could not start" in notes[0] and "c ended with status 1" in notes[1]
    assert children(os.getpid()) == before


@pytest.mark.parametrize(
    "ending, timeout, notes_expected", [("wait", 0.1, 2), ("", 600, 0)], ids=["hangs", "leaves a child"]
)
def test_nothing_that_a_hook_starts_outlives_it(tmp_path, ending, timeout, notes_expected):
    pids, notes = tmp_path / "pids", []
    hook = script(tmp_path / "hook", f'trap "" TERM; sleep 600 & echo $! >> "{pids}"; {ending}')

    class Patient(Hook):
        def _finish(self, *details):  # the timeout starts once the hook has its child and the source has ended
            wait_until(lambda: self._closing and pids.exists() and pids.read_text())
            super()._finish(*details)

    with Patient([str(hook)], timeout, 99, notes.append) as run:
        for label in "abcdefghijklmnopqrstuvwxyz":
            run(arrival(label))
    assert len(notes) == notes_expected
    wait_until(lambda: not any(map(is_running, pids.read_text().split())))
