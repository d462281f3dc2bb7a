"""CSV that a spreadsheet opens safely."""

import csv
from collections.abc import Iterable, Iterator
from types import SimpleNamespace


def _cell(value: object) -> object:
    """A spreadsheet would run text that starts as a formula does, so that gets an apostrophe."""
    is_formula = isinstance(value, str) and (value.lstrip().startswith(tuple("=+-@")) or value.startswith(("\t", "\r")))
    return f"'{value}" if is_formula else value


def csv_lines(rows: Iterable[Iterable[object]]) -> Iterator[str]:
    """A line for each row, without its line end. Pass numbers as numbers."""
    writer = csv.writer(SimpleNamespace(write=str))  # `writerow` returns what `write` does
    return (writer.writerow(map(_cell, row)).removesuffix("\r\n") for row in rows)
