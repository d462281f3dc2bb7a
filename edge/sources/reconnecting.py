"""A network or USB camera that is connected again whenever it drops."""

import threading
import time
from collections.abc import Callable, Generator
from contextlib import ExitStack
from typing import Protocol

from edge.errors import Note, PictureError
from edge.imaging.images import Picture
from edge.sources.capture import Pictures, SourceError
from edge.sources.pipes import Pipe

_RETRY_SECONDS = 0.5
_LONGEST_SILENCE = 30  # seconds after which a connection counts as dead, however long the timeout


class Connection(Protocol):
    pipe: Pipe
    """Where the frames come from."""
    finite: bool
    """It was a recording, or said that it was over, so its end is no loss."""

    def frames(self) -> Pictures: ...


Connect = Callable[[ExitStack], Connection]


class Reconnecting:
    """The frames of one connection after another. It fails once no frame has come for `timeout` seconds.

    lost: a connection has dropped, and no other has given a frame yet. finite: it began as a recording.
    """

    def __init__(self, connect: Connect, name: str, timeout: float, given_up: threading.Event, on_note: Note) -> None:
        self.lost = self.finite = False
        self._connect, self._name, self._timeout = connect, name, timeout
        self._given_up, self._on_note = given_up, on_note
        self._worked, self._deadline = False, 0.0

    def frames(self) -> Generator[Picture | PictureError, None, None]:
        while not self._given_up.is_set():
            try:
                with ExitStack() as stack:
                    connection = self._connect(stack)
                    yield from self._frames_of(connection)
                if connection.finite or not self._worked:
                    return
            except SourceError:
                if not self._worked:  # a wrong address or password will not mend itself
                    raise
            if not self._given_up.is_set():
                self._wait_to_retry()

    def _frames_of(self, connection: Connection) -> Pictures:
        if self.lost:
            connection.pipe.timeout = min(self._deadline - time.monotonic(), _LONGEST_SILENCE)
        try:
            for picture in connection.frames():
                if not isinstance(picture, PictureError):
                    if self.lost:
                        self._on_note(f"{self._name} is back.")
                    self.finite |= connection.finite and not self._worked
                    self._worked, self.lost = True, False
                    # A camera that loses its power closes nothing, so half of the time is kept for connecting again.
                    connection.pipe.timeout = min(self._timeout / 2, _LONGEST_SILENCE)
                yield picture
        finally:
            if not self.lost:
                self._deadline = time.monotonic() + self._timeout - connection.pipe.waited

    def _wait_to_retry(self) -> None:
        if not self.lost:
            self.lost = True
            self._on_note(f"Lost {self._name}. Connecting again.")
        if time.monotonic() >= self._deadline:
            raise SourceError(
                f"{self._name} did not come back within {self._timeout:g} s. Check it, or allow longer with --timeout."
            )
        self._given_up.wait(min(_RETRY_SECONDS, self._timeout / 10))
