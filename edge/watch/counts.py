"""The running totals of a watch, and keeping those of a live source in its history."""

import os
import re
import threading
import time
import zlib
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import TypeVar

from edge.errors import EdgeError, Note
from edge.results import UNKNOWN
from edge.sources.addresses import public_name
from edge.store.history import History, Series, minute_of
from edge.tracking.events import Event

WRITE_SECONDS = 3.0
"""At least, between two writes of the history. A sudden end loses at most this much."""

_MOST_UNWRITTEN = 5000  # minutes of a series that wait for a disk; beyond that, only their totals do
_Key = TypeVar("_Key")


def source_key(where: str) -> str:
    """A source's name in the history. A stream's path may hold a password, so it appears only as a short checksum."""
    if "://" not in where:
        return os.path.abspath(where) if os.path.exists(where) else where.removesuffix(":0")
    path = re.sub(r"^[^/?]*", "", where.partition("://")[2].rpartition("@")[2]).strip("/")
    path = re.sub(r"(?i)(pass\w*|pwd|token|key|auth|secret)=[^&;/]*", "", path)
    return public_name(where) + f"#{zlib.crc32(os.fsencode(path)) & 0xFFFF:04x}" * bool(path)


class Counts:
    """Crossings and arrivals are kept apart, so drawing or removing a line loses neither. Any thread may use it.

    totals: by label, the crossings, or with no line the arrivals. directions: the crossings by label and direction.
    Both are replaced and never changed, so an observation keeps its own.
    """

    def __init__(self) -> None:
        self.totals: dict[str, int] = {}
        self.directions: dict[str, dict[str, int]] = {}
        self.history: History | None = None
        self.source: str | None = None
        self.has_line = False
        self._counts, self._unwritten = Counter[Series](), Counter[tuple[int | None, Series]]()
        self._lock, self._disk = threading.Lock(), threading.RLock()  # the loop never waits for the second
        self._closing, self._is_failing = threading.Event(), False

    def show(self, has_line: bool) -> None:
        with self._lock:
            self.has_line = has_line
            self._publish()

    def add(self, events: Iterable[Event]) -> None:
        """Count those of a frame's events that are to be counted."""
        kinds = "cross" if self.has_line else "arrive", "change"
        counted = [Series(e.label or UNKNOWN, e.direction or "", e.zone or "") for e in events if e.kind in kinds]
        if counted:
            with self._lock:
                self._counts.update(counted)
                if self.source:
                    minute = minute_of(time.time())
                    self._unwritten.update((minute, series) for series in counted)
                self._publish()

    def keep(self, history: History, source: str, on_note: Note) -> None:
        """Go on from a source's stored totals, and store what comes until `close`."""
        self.history, self.source, self._on_note = history, source, on_note
        self.write()
        threading.Thread(target=self._keep_writing, name="edge-history", daemon=True).start()

    def write(self) -> None:
        """Store the new counts, and take up what others have done to the history, such as a reset."""
        with self._disk:
            if not (self.history and self.source):
                return
            with self._lock:
                batch = self._unwritten.copy()
            try:
                if batch:
                    self.history.add(self.source, batch)
                    self._is_failing = False
                    with self._lock:
                        self._unwritten -= batch
                stored = self.history.totals(self.source)
            except EdgeError as error:
                self._fail(error)
                return
            with self._lock:
                for (_, series), count in self._unwritten.items():
                    stored[series] += count
                if stored != self._counts:
                    self._counts = stored
                    self._publish()

    def rename(self, labels: Mapping[str, str]) -> None:
        """labels: each new one by its old."""

        def renamed(series: Series) -> Series:
            return series._replace(label=labels.get(series.label, series.label))

        if not labels:
            return
        with self._disk:
            with self._lock:
                self._counts = _summed((renamed(series), count) for series, count in self._counts.items())
                self._unwritten = _summed(((at, renamed(series)), n) for (at, series), n in self._unwritten.items())
                self._publish()
            try:
                if self.history:
                    self.history.rename(labels)
            except EdgeError as error:
                self._fail(error)

    def reset(self) -> None:
        """Count from nothing, and clear the history. If that cannot be written, it raises and nothing changes."""
        with self._disk:
            if self.history:
                self.history.reset(self.source)
            with self._lock:
                self._counts, self._unwritten = Counter(), Counter()
                self._publish()

    def close(self) -> None:
        self._closing.set()
        self.write()

    def _keep_writing(self) -> None:
        while not self._closing.wait(WRITE_SECONDS):
            self.write()

    def _fail(self, error: EdgeError) -> None:
        if not self._is_failing:
            self._is_failing = True
            self._on_note(f"{error} Counting goes on, and is stored as soon as it can be.")
        with self._lock:
            if len(self._unwritten) > _MOST_UNWRITTEN:
                self._unwritten = _summed(((None, series), count) for (_, series), count in self._unwritten.items())

    def _publish(self) -> None:
        shown = [(series, count) for series, count in self._counts.items() if bool(series.direction) == self.has_line]
        directions: dict[str, dict[str, int]] = {}
        for series, count in shown if self.has_line else ():
            directions.setdefault(series.label, {})[series.direction] = count
        self.totals, self.directions = dict(_summed((series.label, count) for series, count in shown)), directions


def _summed(pairs: Iterable[tuple[_Key, int]]) -> Counter[_Key]:
    totals = Counter[_Key]()
    for key, count in pairs:
        totals[key] += count
    return totals
