"""CSV that a spreadsheet opens safely."""

import csv
import io
from collections.abc import Iterable, Iterator


def _cell(value: object) -> object:
    """A spreadsheet would run text that starts as a formula does, so that gets an apostrophe."""
    is_formula = isinstance(value, str) and (value.lstrip().startswith(tuple("=+-@")) or value.startswith(("\t", "\r")))
    return f"'{value}" if is_formula else value


def csv_lines(rows: Iterable[Iterable[object]]) -> Iterator[str]:
    """A line for each row, without its line end. Pass numbers as numbers."""
    line = io.StringIO()
    writer = csv.writer(line)
    for row in rows:
        line.seek(0)
        line.truncate()
        writer.writerow(map(_cell, row))
        yield line.getvalue().removesuffix("\r\n")
