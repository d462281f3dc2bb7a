"""Which gallery images are relevant to each query: those of its label, or those that a truth file lists."""

import csv
import io
import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from edge.arrays import Array
from edge.errors import EdgeError
from edge.imaging.folders import label_of

Relevance = list[Array]
"""For each query, the gallery positions that are relevant to it, ascending. An impostor has none."""

_COLUMNS = ("query", "match")


def relevance(queries: Sequence[str], gallery: Sequence[str], truth: str | os.PathLike[str] | None = None) -> Relevance:
    """What is relevant to each named query: by the truth file if there is one, and by label otherwise."""
    return _by_label(queries, gallery) if truth is None else _by_file(Path(truth), queries, gallery)


def _by_label(queries: Sequence[str], gallery: Sequence[str]) -> Relevance:
    if not any(map(label_of, queries)):
        raise EdgeError(
            "The photos have no labels, so nothing says which matches are right. Put them in a folder for each "
            "label, or give --truth a CSV file with the columns query and match."
        )
    if not any(map(label_of, gallery)):
        raise EdgeError(
            "The gallery has no labels, so nothing says which matches are right. Build it from a folder for each "
            "label, or give --truth a CSV file with the columns query and match."
        )
    members: defaultdict[str | None, list[int]] = defaultdict(list)
    for position, name in enumerate(gallery):
        members[label_of(name)].append(position)
    shared: dict[str | None, Array] = {label: np.array(found) for label, found in members.items() if label}
    return [shared.get(label_of(name), np.empty(0, int)) for name in queries]


def _pairs(path: Path) -> Iterator[tuple[int, str, str]]:
    """The line number, query and match of each row below the header that is not blank."""
    try:
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise EdgeError(f'{path} is not UTF-8 text. In a spreadsheet, save it as "CSV UTF-8".') from None
    for delimiter in ",;\t":  # a spreadsheet's choice depends on its language
        rows = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        try:
            titles = ([cell.strip().lower() for cell in row] for row in rows)
            header = next((row for row in titles if all(column in row for column in _COLUMNS)), None)
            if header is None:
                continue
            for column in _COLUMNS:
                if header.count(column) > 1:
                    raise EdgeError(f"{path} has two columns named {column}. Give each pair a row of its own.")
            for row in rows:
                if any(cell.strip() for cell in row[len(header) :]):
                    raise EdgeError(
                        f"{path}, line {rows.line_num}, has {len(row)} cells under {len(header)} headings. "
                        f"Give each pair a row of its own, and quote a name that holds {delimiter!r}."
                    )
                cells = dict(zip(header, row, strict=False))
                query, match = (cells.get(column, "") for column in _COLUMNS)
                if query.strip() or match.strip():
                    yield rows.line_num, query, match
        except csv.Error as error:
            raise EdgeError(f"{path}, line {rows.line_num}, is not CSV: {error}.") from None
        return
    found = f"begins {text.strip().splitlines()[0][:60]!r}" if text.strip() else "is empty"
    raise EdgeError(f"{path} needs the header line query,match in UTF-8, but it {found}.")


class _Names:
    """Finds an image by its name as someone would type it, on any system."""

    def __init__(self, names: Sequence[str], where: str) -> None:
        self._where, self._names = where, names
        self._positions = {unicodedata.normalize("NFC", name): position for position, name in enumerate(names)}

    def find(self, cell: str) -> int | None:
        name = unicodedata.normalize("NFC", cell)
        return self._positions.get(name, self._positions.get(name.strip().replace("\\", "/").removeprefix("./")))

    def absent(self, cell: str) -> str:
        example = f", whose names are like {self._names[0]!r}" if self._names else ""
        return f"{cell!r} is not {self._where}{example}"


def _by_file(path: Path, queries: Sequence[str], gallery: Sequence[str]) -> Relevance:
    asked, stored = _Names(queries, "among the queries"), _Names(gallery, "in the gallery")
    matches: list[set[int]] = [set() for _ in queries]
    pairs, faults = list(_pairs(path)), []
    if not pairs:
        raise EdgeError(f"{path} lists no pairs below its header.")
    for line, query, match in pairs:
        row, position = asked.find(query), stored.find(match)
        if row is None:
            faults.append(f"line {line}: {asked.absent(query)}")
        elif position is not None:
            matches[row].add(position)
        elif match.strip():  # an empty match says that the query is an impostor
            faults.append(f"line {line}: {stored.absent(match)}")
    if faults:
        count = f" In all, {len(faults):,} of its {len(pairs):,} rows name absent images." if faults[1:] else ""
        raise EdgeError(f"{path}, {faults[0]}.{count}")
    return [np.array(sorted(found), int) for found in matches]
