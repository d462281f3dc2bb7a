"""A long-running command's terminal: results on stdout, and notes above one live status line on stderr."""

import errno
import os
import select
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from edge.cli.command import printable
from edge.results import UNKNOWN
from edge.watch.observation import Observation

_REFRESH_SECONDS = 0.2
_CLEAR = "\r\x1b[K"


@contextmanager
def until_stopped() -> Iterator[None]:
    """Ctrl-C, SIGTERM, a closed terminal and a closed stdout unwind the block, and are its normal end."""

    def stop(*_: object) -> None:
        for number in before:  # a second signal must not cut short the closing of cameras and children
            signal.signal(number, lambda *_: None)
        raise KeyboardInterrupt

    def swallowed(failure: "sys.UnraisableHookArgs") -> None:
        """A finaliser that was running when the signal came cannot pass it on, so stop again once it is over."""
        if failure.exc_type is KeyboardInterrupt:
            signal.signal(signal.SIGALRM, stop)
            signal.setitimer(signal.ITIMER_REAL, 0.05)
        else:
            report(failure)

    report, sys.unraisablehook = sys.unraisablehook, swallowed
    numbers = [signal.SIGALRM, signal.SIGINT, signal.SIGTERM, signal.SIGHUP]
    if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:  # nohup
        numbers.pop()
    before = {number: signal.getsignal(number) for number in numbers}
    try:
        for number in before:
            signal.signal(number, stop)
        yield
    except (KeyboardInterrupt, BrokenPipeError):
        pass
    finally:
        sys.unraisablehook = report
        for number, handler in before.items():
            signal.signal(number, handler)


class Console:
    """Writes without a buffer, so that a line arrives at once and none is left to block the exit."""

    def __init__(self, busy: bool) -> None:
        """busy: stdout gets a line for every frame, and they may well reach the screen."""
        self._has_status = os.isatty(2) and not busy
        self.is_screen = self._has_status and os.isatty(1)
        self._lock = threading.Lock()
        self._stdout = select.poll()
        self._stdout.register(1, 0)
        self._due, self._since, self._frames, self._rate = 0.0, time.monotonic(), 0, ""
        self._last: Observation | None = None

    def _to_stderr(self, text: str) -> None:
        with self._lock, suppress(OSError):  # a full log is no reason to stop
            os.write(2, text.encode(sys.stderr.encoding, "backslashreplace"))

    def note(self, message: str) -> None:
        """One line for the user, from any thread."""
        self._to_stderr(f"{_CLEAR * self._has_status}{printable(message)}\n")

    def print(self, line: str) -> None:
        if self._has_status:
            self._to_stderr(_CLEAR)
            self._due = 0
        data = f"{line}\n".encode(sys.stdout.encoding, "backslashreplace")
        while data:
            data = data[os.write(1, data) :]

    def show(self, observation: Observation) -> None:
        """Count a frame. Now and then, redraw the status line and see whether stdout still has a reader."""
        self._frames, self._last, now = self._frames + 1, observation, time.monotonic()
        if now < self._due:
            return
        self._due = now + _REFRESH_SECONDS
        if self._stdout.poll(0):  # the next event, whose line would find this out, may be hours away
            raise BrokenPipeError(errno.EPIPE, "stdout is closed")
        if now - self._since >= 1:
            self._rate = f"  {self._frames / (now - self._since):.1f} fps"
            self._frames, self._since = 0, now
        self._draw()

    def _draw(self, end: str = "") -> None:
        if not (self._has_status and self._last):
            return
        frame, result, broken = self._last.frame, self._last.result, self._last.broken
        nearest = f"  nearest {result.matches[0].name} at {result.matches[0].distance:,}" if result.matches else ""
        names = ", ".join(thing.label or UNKNOWN for thing in self._last.things) or result.verdict
        counts = "".join(f"  {count:,} × {label}" for label, count in self._last.counts.items() if self._last.line)
        skipped = f"  {broken:,} broken" * bool(broken)
        line = printable(f"{names}  frame {frame:,}{self._rate}{skipped}{counts or nearest}")
        self._to_stderr(f"{_CLEAR}\x1b[?7l{line}\x1b[?7h{end}")  # with wrapping off, a long line stays one line

    def close(self) -> bool:
        """Leave the last answer on the screen. Returns whether there was one."""
        self._draw("\n")
        return self._last is not None
