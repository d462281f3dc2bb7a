"""Running a user's command for each event, beside the loop and never in its way."""

import os
import shlex
import shutil
import signal
import subprocess
import threading
from collections import deque
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, suppress

from edge.errors import Note, UsageError
from edge.results import UNKNOWN
from edge.tracking.events import Event
from edge.watch.log import RateLimitedLog
from edge.watch.observation import Observation

PLACEHOLDER = "{label}"
_MOST_MATCHES = 10  # the environment has a size limit
_GRACE = 1  # seconds from SIGTERM to SIGKILL


def hook_words(command: str) -> list[str]:
    """A command's words, split by the shell's rules for quotes. Nothing in them is expanded."""
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise UsageError(f"The hook cannot be split into words: {str(error).lower()}.") from None
    if not words or not shutil.which(words[0]):
        raise UsageError(f"The hook {' '.join(words[:1])!r} is no program. Give its path, and chmod +x it.")
    if any(PLACEHOLDER in word and word != PLACEHOLDER for word in words):
        raise UsageError(f"In a hook, {PLACEHOLDER} must be a word by itself. A script can read $EDGE_LABEL.")
    if operators := {"|", "||", "&&", ";", "&", ">", ">>", "<"}.intersection(words):
        raise UsageError(f"A hook is not run by a shell, so {min(operators)} would do nothing. Put it in a script.")
    return words


def _signal_group(process: "subprocess.Popen[bytes]", number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, number)


class Hook(AbstractContextManager["Hook"]):
    """An output that runs for each reported event, one at a time and in order.

    Past `backlog` waiting events, the oldest is dropped.
    Leaving the block waits for those that are due. Leaving it by an exception stops them.
    """

    def __init__(self, words: list[str], timeout: float, backlog: int, on_note: Note) -> None:
        self._words, self._timeout = words, timeout
        self._failures, self._drops = RateLimitedLog(on_note), RateLimitedLog(on_note)
        self._waiting: deque[tuple[Event, str]] = deque(maxlen=backlog)
        self._lock, self._runner = threading.Lock(), ThreadPoolExecutor(1, "edge-hook")
        self._closing = self._stopped = False
        self._running: subprocess.Popen[bytes] | None = None

    def __call__(self, observation: Observation) -> None:
        for event in observation.reported:
            result = observation.result._replace(matches=observation.result.matches[:_MOST_MATCHES])
            line = observation._replace(result=result, event=event.label).json_line()
            with self._lock:
                if len(self._waiting) == self._waiting.maxlen:
                    oldest, _ = self._waiting[0]
                    self._drops(f"The hook cannot keep up, so it was not run for {oldest.label or UNKNOWN}.")
                else:
                    self._runner.submit(self._run_next)
                self._waiting.append((event, line))

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._closing, done = True, self._runner.submit(self._runner.shutdown, wait=False)
        try:
            if error is None:
                done.result()
        finally:
            with self._lock:
                self._waiting.clear()
                self._stopped = True
            for number in signal.SIGTERM, signal.SIGKILL:
                if running := self._running:
                    _signal_group(running, number)
                wait([done], _GRACE)

    def _run_next(self) -> None:
        with self._lock:
            if not self._waiting:
                return
            event, line = self._waiting.popleft()
            self._running = self._start(event, line)
        if self._running:
            self._finish(self._running, event.label or UNKNOWN)
            self._running = None

    def _start(self, event: Event, line: str) -> "subprocess.Popen[bytes] | None":
        label = event.label or ""
        words = [label if word == PLACEHOLDER else word for word in self._words]
        environment = {
            **os.environ,
            "EDGE_LABEL": label,
            "EDGE_KIND": event.kind,
            "EDGE_TRACK": str(event.track or ""),
            "EDGE_ZONE": event.zone or "",
            "EDGE_DIRECTION": event.direction or "",
            "EDGE_EVENT": line,
        }
        try:
            # Its output goes to stderr, so that it cannot break into the JSON lines.
            return subprocess.Popen(words, stdin=subprocess.DEVNULL, stdout=2, env=environment, start_new_session=True)
        except (OSError, ValueError) as error:
            self._failures(f"The hook for {label or UNKNOWN} could not start: {error}.")
            return None

    def _finish(self, process: "subprocess.Popen[bytes]", label: str) -> None:
        try:
            if (status := process.wait(self._timeout)) and not self._stopped:
                self._failures(f"The hook for {label} ended with status {status}.")
        except subprocess.TimeoutExpired:
            self._failures(f"The hook for {label} was stopped after {self._timeout:g} s. See --hook-timeout.")
            _signal_group(process, signal.SIGTERM)
            with suppress(subprocess.TimeoutExpired):
                process.wait(_GRACE)
            with self._lock:
                if self._closing and self._waiting:  # each of the rest might hold up the exit as long
                    self._drops(f"The hook was not run for the last {len(self._waiting):,} events.")
                    self._waiting.clear()
        _signal_group(process, signal.SIGKILL)  # and with it, whatever it left running
        process.wait()
