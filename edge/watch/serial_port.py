"""A line for each event on a serial port, for a microcontroller. docs/outputs.md has the line."""

import errno
import os
import re
import select
import termios
import threading
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from edge.errors import EdgeError, Note, require
from edge.tracking.events import Event
from edge.watch.log import RateLimitedLog
from edge.watch.observation import Observation

_BACKLOG = 1000
_GLANCE = 0.25  # seconds between looks at an idle, full or unplugged port
_CLOSING_SECONDS = 5
_REMEDIES = {
    errno.ENOENT: "`ls /dev/serial/by-id` lists the ports.",
    errno.EACCES: "Join the dialout group with `sudo usermod -aG dialout $USER`, and log in again.",
}


def serial_line(event: Event) -> bytes:
    """The label comes last, so that it may hold commas. Nothing in it can end the line."""
    label = re.sub("[\x00-\x1f\x7f-\x9f\u2028\u2029]", " ", event.label or "")
    who = event.zone or event.track
    return f"{event.kind},{who},{event.direction or ''},{round(100 * event.confidence)},{label}\n".encode()


class SerialPort:
    """A thread writes the lines, and opens the port again after it was unplugged.

    Events meanwhile are dropped, since a machine that acts late acts on the wrong thing.
    """

    def __init__(self, path: str, baud: int, events_of: Callable[[Observation], Sequence[Event]], on_note: Note):
        serial = require("serial", "serial", "--serial")
        self._path, self._events_of, self._log = path, events_of, RateLimitedLog(on_note)
        self._port: Any = serial.Serial(None, baud, timeout=0, write_timeout=_CLOSING_SECONDS)
        self._port.port = path
        try:
            self._port.open()
        except (OSError, ValueError, termios.error) as error:
            number = getattr(error, "errno", None) or 0
            cause = os.strerror(number) if number else f"it is no serial port that runs at {baud} baud"
            raise EdgeError(f"{path} cannot be opened: {cause}. {_REMEDIES.get(number, '')}".rstrip()) from None
        self._waiting: deque[bytes] = deque(maxlen=_BACKLOG)
        self._wake, self._closing, self._dropped = threading.Event(), False, 0
        self._thread = threading.Thread(target=self._work, name="edge-serial", daemon=True)
        self._thread.start()

    def __call__(self, observation: Observation) -> None:
        for event in self._events_of(observation):
            if len(self._waiting) == _BACKLOG:
                self._log(f"{self._path} is not taking its lines, so the oldest was dropped.")
            self._waiting.append(serial_line(event))
            self._wake.set()

    def close(self) -> None:
        """Wait a little for the lines that are due."""
        self._closing = True
        self._wake.set()
        self._thread.join(_CLOSING_SECONDS)
        if self._waiting:
            self._log(f"{self._path} did not take the last {len(self._waiting):,} lines.")
            self._waiting.clear()

    def _work(self) -> None:
        last = False
        while not last:
            self._wake.wait(_GLANCE)
            self._wake.clear()
            last = self._closing
            if not self._port.is_open:
                self._reopen()
            if self._port.is_open:
                self._write()
        self._port.close()

    def _reopen(self) -> None:
        self._dropped += len(self._waiting)
        self._waiting.clear()
        with suppress(OSError, termios.error):
            self._port.open()
        if self._port.is_open:
            self._log(f"{self._path} is back. Events dropped meanwhile: {self._dropped:,}.")
            self._dropped = 0

    def _write(self) -> None:
        try:
            # Reading finds out about an unplugged port, and a board whose replies nobody reads would stop.
            while self._port.read(4096) and not self._waiting and not self._closing:
                pass
            while self._waiting:
                if select.select([], [self._port], [], _GLANCE)[1] and self._waiting:
                    self._port.write(self._waiting.popleft())
        except OSError:
            self._port.close()  # at once, or the board would come back under another name
            self._log(f"Lost {self._path}. Its events are dropped until it is back.")
