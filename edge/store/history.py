"""A gallery's live counts, minute by minute, in SQLite under the user's state folder. See docs/events.md."""

import datetime
import itertools
import os
import re
import time
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

import msgpack

from edge.errors import EdgeError, UsageError
from edge.imaging.folders import label_of
from edge.spreadsheet import csv_lines

if TYPE_CHECKING:
    import sqlite3

MINUTES = {"minute": 1, "hour": 60, "day": 1440}
"""The periods that counts are added up by."""

_EPOCH = datetime.datetime(1970, 1, 1)
_HOURS_AT_ONCE = 30 * 24  # that are read under one lock, so that a slow reader never holds up a watch
_TABLES = """
CREATE TABLE IF NOT EXISTS series (id INTEGER PRIMARY KEY, label, direction, zone, source, total INTEGER DEFAULT 0);
CREATE TABLE IF NOT EXISTS hours (hour INTEGER, series INTEGER, total INTEGER, minutes BLOB,
    PRIMARY KEY (hour, series)) WITHOUT ROWID;
"""
_SERIES = "SELECT id FROM series WHERE (label, direction, zone, source) = (?, ?, ?, ?)"
_TOTALS = "SELECT label, direction, zone, sum(total) FROM series WHERE source = ? GROUP BY 1, 2, 3 ORDER BY min(id)"
_HOUR = "SELECT minutes FROM hours WHERE (hour, series) = (?, ?)"
_BY_MINUTE = "SELECT hour, series, minutes FROM hours WHERE hour >= ? AND hour < ?"
_BY_PERIOD = "SELECT hour * 60 / ?1 * ?1, series, sum(total) FROM hours WHERE hour >= ?2 AND hour < ?3 GROUP BY 1, 2"


class Series(NamedTuple):
    """What is counted: a crossing has a direction, a zone's change has a zone, and an arrival has neither."""

    label: str
    direction: str = ""
    zone: str = ""


class Row(NamedTuple):
    """minute: the first of its period, as `minute_of` counts them."""

    minute: int
    series: Series
    source: str
    total: int


def state_folder() -> str:
    return os.path.join(os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state"), "edge-vq")


def minute_of(seconds: float) -> int:
    """Unix time as minutes since 1970 on the local clock, so that a day starts at the user's midnight."""
    return int(seconds + time.localtime(seconds).tm_gmtoff) // 60


def minute_from(text: str) -> int:
    """The same, of a date or a date and time in ISO 8601."""
    try:
        when = datetime.datetime.fromisoformat(text.strip())
        when = when.astimezone().replace(tzinfo=None) if when.tzinfo else when
    except (ValueError, OverflowError):
        raise UsageError(f"A date is written as 2027-01-31 or '2027-01-31 06:00', not {text[:40]!r}.") from None
    return (when - _EPOCH) // datetime.timedelta(minutes=1)


def time_text(minute: int, by: str) -> str:
    return (_EPOCH + datetime.timedelta(minutes=minute)).isoformat(" ", "minutes")[: 10 if by == "day" else None]


def renamed_labels(before: Sequence[str], after: Sequence[str]) -> dict[str, str]:
    """From a gallery's names before and after a change, the new label of each that has gone wholly into one other."""
    if before is after or len(before) != len(after):
        return {}
    moves, left = dict[str | None, set[str | None]](), set(map(label_of, after))
    for old, new in zip(before, after, strict=True):
        if label_of(old) not in left:
            is_same_picture = os.path.basename(new).startswith(os.path.splitext(os.path.basename(old))[0])
            moves.setdefault(label_of(old), set()).add(label_of(new) if is_same_picture else None)
    return {old: new for old, (new, *others) in moves.items() if old and new and not others}


def _storable(text: str) -> str:
    """A path or a label may hold bytes that are not UTF-8."""
    return re.sub("[\ud800-\udfff]", "\ufffd", text)


class History:
    """Each call opens the file anew, so any thread or process may use it. The first `add` makes the file.

    A failure raises EdgeError.
    """

    def __init__(self, gallery: str) -> None:
        path = os.path.realpath(gallery)
        name = f"{os.path.basename(path)[:50]}-{zlib.crc32(os.fsencode(path)):08x}.sqlite"
        self.path = os.path.join(state_folder(), "history", name)

    @contextmanager
    def _opened(self, to_write: bool = False) -> Iterator["sqlite3.Connection"]:
        import sqlite3  # a watch of a recording needs none of its memory

        try:
            if to_write:
                os.makedirs(state_folder(), 0o700, exist_ok=True)
                os.makedirs(os.path.dirname(self.path), 0o700, exist_ok=True)
                if not os.path.exists(self.path):
                    os.close(os.open(self.path, os.O_CREAT, 0o600))
            with closing(sqlite3.connect(self.path)) as database, database:
                if to_write:
                    database.executescript(f"BEGIN IMMEDIATE; {_TABLES}")
                yield database
        except (OSError, sqlite3.Error, ValueError) as error:
            cause = getattr(error, "strerror", None) or error
            remedy = " edge-query history --reset starts another." * (type(error) is sqlite3.DatabaseError)
            raise EdgeError(f"The history in {self.path} cannot be used: {cause}.{remedy}") from None

    @property
    def _exists(self) -> bool:
        return os.path.isfile(self.path) and os.path.getsize(self.path) > 0

    def _read(self, query: str, *values: object) -> list[Any]:
        if not self._exists:
            return []
        with self._opened() as database:
            return database.execute(query, values).fetchall()

    def add(self, source: str, counts: Mapping[tuple[int | None, Series], int]) -> None:
        """counts: by minute and series. Those with no minute go only into the totals."""
        by_series: dict[Series, list[tuple[int | None, int]]] = {}
        for (minute, series), count in counts.items():
            by_series.setdefault(series, []).append((minute, count))
        with self._opened(to_write=True) as database:
            run = database.execute
            for series, added in by_series.items():
                key, hours = tuple(map(_storable, (*series, source))), dict[int, list[int]]()
                found = run(_SERIES, key).fetchone()
                number = found[0] if found else run("INSERT INTO series VALUES (NULL, ?, ?, ?, ?, 0)", key).lastrowid
                run("UPDATE series SET total = total + ? WHERE id = ?", (sum(count for _, count in added), number))
                for minute, count in added:
                    if minute is not None:
                        if (hour := minute // 60) not in hours:
                            stored = run(_HOUR, (hour, number)).fetchone()
                            hours[hour] = msgpack.unpackb(stored[0]) if stored else [0] * 60
                        hours[hour][minute % 60] += count
                for hour, minutes in hours.items():
                    run("REPLACE INTO hours VALUES (?, ?, ?, ?)", (hour, number, sum(minutes), msgpack.packb(minutes)))

    def totals(self, source: str) -> Counter[Series]:
        return Counter({Series(*series): total for *series, total in self._read(_TOTALS, _storable(source))})

    def rows(self, by: str, since: int = 0, source: str | None = None) -> Iterator[Row]:
        """In order of time, for one source or for each. Periods with nothing are left out."""
        step, hour = MINUTES[by], since // 60
        while first := self._read("SELECT hour FROM hours WHERE hour >= ? ORDER BY hour LIMIT 1", hour):
            end = first[0][0] // 24 * 24 + _HOURS_AT_ONCE
            whole = end if step == 1 else max(hour, -(-since // 60))  # from here on, the hours' totals will do
            found = self._read(_BY_PERIOD, step, whole, end)
            for start, number, minutes in self._read(_BY_MINUTE, hour, whole):
                each = enumerate(msgpack.unpackb(minutes), 60 * start)
                found += [(minute // step * step, number, count) for minute, count in each if count and minute >= since]
            names = {row[0]: (Series(*row[1:4]), row[4]) for row in self._read("SELECT * FROM series")}
            wanted = {number for number, (_, its) in names.items() if source is None or its == _storable(source)}
            totals = Counter[tuple[int, Series, str]]()  # after a renaming, two series may have one name
            for minute, number, count in found:
                if number in wanted:
                    totals[minute, *names[number]] += count
            yield from (Row(*key, count) for key, count in sorted(totals.items()))
            hour = end

    def rename(self, labels: Mapping[str, str]) -> None:
        """labels: each new one by its old."""
        if labels and self._exists:
            with self._opened(to_write=True) as database:
                pairs = [(_storable(new), _storable(old)) for old, new in labels.items()]
                database.executemany("UPDATE series SET label = ? WHERE label = ?", pairs)

    def reset(self, source: str | None = None) -> None:
        """Forget the counts of one source. With none, remove the whole file, even a damaged one."""
        if self._exists and source is None:
            os.unlink(self.path)
        elif self._exists and source:
            with self._opened(to_write=True) as database:
                database.execute("DELETE FROM series WHERE source = ?", (_storable(source),))
                database.execute("DELETE FROM hours WHERE series NOT IN (SELECT id FROM series)")


def history_csv(rows: Iterable[Row], by: str) -> Iterator[str]:
    cells = ((time_text(row.minute, by), *row.series, row.source, row.total) for row in rows)
    return csv_lines(itertools.chain([("time", *Series._fields, "source", "count")], cells))
