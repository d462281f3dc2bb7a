"""Reading a pipe without waiting for ever, and without falling behind its writer."""

import fcntl
import os
import selectors
import sys
import threading
import time
from collections.abc import Generator, Iterable, Iterator
from contextlib import suppress
from typing import Any, Generic, TypeVar

from edge.errors import PictureError
from edge.sources.capture import Stalled

T = TypeVar("T")

_GLANCE = 0.1  # seconds between looks at whether the pipe was given up


class Pipe:
    """A descriptor as a stream. Reads raise Stalled once `timeout` has been spent waiting for one frame.

    given_up: once any thread sets it, reads find the end of the stream.
    """

    def __init__(self, descriptor: int, name: str, timeout: float, given_up: threading.Event) -> None:
        self.descriptor, self.name, self.timeout, self.given_up = descriptor, name, timeout, given_up
        self.waited = 0.0
        self._selector = selectors.PollSelector()
        self._selector.register(descriptor, selectors.EVENT_READ)
        if sys.platform == "linux":
            # A thread waits 5 ms for a busy interpreter after each read, so one read should take a whole frame.
            with suppress(OSError):
                fcntl.fcntl(descriptor, fcntl.F_SETPIPE_SZ, 1 << 20)

    def timed(self, pictures: Iterable[T]) -> Iterator[T]:
        """The pictures that are parsed from this pipe. Each that is not broken starts the timeout again."""
        for picture in pictures:
            if not isinstance(picture, PictureError):
                self.waited = 0
            yield picture

    def wait(self) -> bool:
        """Wait for bytes, or for their end. False if the pipe was given up."""
        while not self.given_up.is_set():
            if self.waited > self.timeout:
                raise Stalled(self.name, self.timeout)
            start = time.monotonic()
            ready = self._selector.select(_GLANCE)
            # Any longer and it was this process that stood still, after Ctrl-Z for instance.
            self.waited += min(time.monotonic() - start, 2 * _GLANCE)
            if ready:
                return True
        return False

    def readinto(self, buffer: Any, /) -> int:
        return os.readv(self.descriptor, [buffer]) if self.wait() else 0


class Latest(Generic[T]):
    """Passes items between threads, keeping only the last."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._item: T
        self._count, self._ended = 0, False
        self._error: Exception | None = None

    def put(self, item: T) -> None:
        with self._changed:
            self._item = item
            self._count += 1
            self._changed.notify_all()

    def end(self, error: Exception | None = None) -> None:
        """No more will come. Followers get the last item, then the error."""
        with self._changed:
            self._ended, self._error = True, error
            self._changed.notify_all()

    def fill(self, items: Iterator[T]) -> None:
        try:
            for item in items:
                self.put(item)
            self.end()
        except Exception as error:
            self.end(error)

    def _wait_past(self, count: int) -> None:
        while self._count == count and not self._ended:
            self._changed.wait(0.5)  # in steps: a signal that another thread receives does not end this one's wait

    def settle(self) -> None:
        """Wait for a first item, and then for the end of the rush of old ones that a full pipe lets go."""
        with self._changed:
            self._wait_past(0)
            deadline = time.monotonic() + 0.25
            while not self._ended and time.monotonic() < deadline and self._changed.wait(0.015):
                pass

    def follow(self, from_next: bool = False) -> Iterator[T]:
        """At each step, the newest item that this follower has not had."""
        had = self._count if from_next else 0
        while True:
            with self._changed:
                self._wait_past(had)
                if self._count == had:
                    break
                had, item = self._count, self._item
            yield item
        if self._error:
            raise self._error


def newest(items: Iterator[T], given_up: threading.Event) -> Generator[T, None, None]:
    """The newest item at each step, while a thread takes them all as fast as they come, until given_up is set."""
    latest: Latest[T] = Latest()
    thread = threading.Thread(target=latest.fill, args=(items,), name="edge-frames", daemon=True)
    thread.start()
    try:
        latest.settle()
        yield from latest.follow()
    finally:
        given_up.set()
        thread.join()
