"""On a pseudo-terminal, behind a link that comes and goes as a USB port's name does."""

import os
import select
import threading
from contextlib import closing, suppress
from operator import attrgetter

import pytest

import edge
from edge.tracking.events import Event
from edge.watch.observation import Observation
from edge.watch.serial_port import SerialPort, serial_line
from tests.edge.footage import wait_until, watch, y4m
from tests.support import assert_refused, scene


class Board:
    def __init__(self, path):
        self.path = str(path)
        self.plug()

    def plug(self):
        self.ours, self.theirs = os.openpty()
        os.symlink(os.ttyname(self.theirs), self.path)

    def unplug(self):
        os.unlink(self.path)
        os.close(self.ours)
        os.close(self.theirs)

    def line(self):
        line = b""
        while not line.endswith(b"\n"):
            assert select.select([self.ours], [], [], 30)[0], "no line came"
            line += os.read(self.ours, 1)
        return line.decode()


@pytest.fixture
def board(tmp_path):
    board = Board(tmp_path / "ttyACM0")
    yield board
    with suppress(OSError):
        board.unplug()


def arrival(track, label="nut"):
    return Observation(0, 0, None, None, 0, b"", [Event("arrive", track, label, 0.9)])


@pytest.mark.parametrize(
    "event, line",
    [
        (Event("cross", 7, "bolt", 0.934, "right"), "cross,7,right,93,bolt\n"),
        (Event("leave", 8, None, 0.1), "leave,8,,10,\n"),
        (Event("arrive", 9, "écrou, M3\r\ncross,1,,99,\0x", 1), "arrive,9,,100,écrou, M3  cross,1,,99, x\n"),
    ],
)
def test_an_event_is_one_line_whatever_its_label(event, line):
    assert serial_line(event) == line.encode()


@pytest.mark.parametrize("options, kinds", [((), ["arrive", "leave", "arrive"]), (("--on", "leave"), ["leave"])])
def test_a_watch_writes_each_event_that_is_asked_for(things, board, tmp_path, options, kinds):
    (tmp_path / "a.y4m").write_bytes(y4m([scene(0)] * 10 + [scene(1)] * 20))
    result = watch(things, "--source", tmp_path / "a.y4m", "--serial", board.path, *options)
    assert result.returncode == 0, result.stderr
    lines = [board.line().split(",") for _ in kinds]
    assert [line[0] for line in lines] == kinds and lines[0][-1] == "thing0\n"
    assert not select.select([board.ours], [], [], 0)[0]


def test_lines_go_on_after_unplugging_and_none_comes_late(board):
    notes = []
    with closing(SerialPort(board.path, 115_200, attrgetter("events"), notes.append)) as port:
        port(arrival(1))
        assert board.line() == "arrive,1,,90,nut\n"
        board.unplug()
        wait_until(lambda: notes)
        port(arrival(2))
        board.plug()
        wait_until(lambda: notes[1:])
        port(arrival(3))
        assert board.line() == "arrive,3,,90,nut\n"
    assert notes[0].startswith("Lost") and notes[1].endswith("is back. Events dropped meanwhile: 1.")


def test_a_board_that_stops_reading_holds_up_nothing_and_gets_whole_lines(board):
    notes = []
    with closing(SerialPort(board.path, 115_200, attrgetter("events"), notes.append)) as port:
        for track in range(5000):
            port(arrival(track, "a long label" * 4))
        assert "oldest was dropped" in notes[0]
        while not (line := board.line()).startswith("arrive,4999,"):
            assert line.count(",") == 4 and line.endswith("a long label" * 4 + "\n")


def test_a_board_may_talk_back_for_ever(board):
    with closing(SerialPort(board.path, 115_200, attrgetter("events"), pytest.fail)):
        talker = threading.Thread(target=lambda: [os.write(board.ours, bytes(1000)) for _ in range(100)], daemon=True)
        talker.start()
        wait_until(lambda: not talker.is_alive())


def test_a_port_that_cannot_be_opened_is_named(things, tmp_path):
    result = watch(things, "--source", "-", "--serial", tmp_path / "tty", input="YUV4MPEG2 ")
    assert_refused(result, "tty cannot be opened", "/dev/serial/by-id")
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(edge.EdgeError, match="no serial port"):
        SerialPort(str(tmp_path / "notes.txt"), 9600, attrgetter("events"), pytest.fail)
    assert (tmp_path / "notes.txt").read_text() == "mine"
