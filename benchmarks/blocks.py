"""The docs' blocks of figures, which lie between the lines `<!-- bench PART -->` and `<!-- /bench -->`.

A marker such as `<!-- bench frame 1,3 -->` takes only the part's first and third tables.
"""

import re
from collections.abc import Sequence

from export.evaluation.tables import table

_BLOCK = re.compile(r"(<!-- bench (?P<part>\w+)(?: (?P<chosen>[\d,]+))? -->\n)(?P<text>.*?)(<!-- /bench -->)", re.S)
_BOUNDS = {"floor", "target"}
_BOUNDS_IN_A_CELL = re.compile(r" \((?:floor|target) [^)]*\)| ?\*\*floor missed\*\*(?:: )?|; the target is .*")


def blocks_of(page: str) -> dict[str, str]:
    return {found["part"]: found["text"] for found in _BLOCK.finditer(page)}


def rows_of(text: str) -> list[list[str]]:
    """The cells of a Markdown table, headings first and without the rule. Other text has none."""
    lines = [line for line in text.splitlines() if line.startswith("|")]
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines[:1] + lines[2:]]


def without_bounds(text: str) -> str:
    """A table as users see it. Floors and targets are the project's own business, so only the terminal shows them."""
    rows = [row for row in rows_of(text) if row[0].strip("*") not in _BOUNDS]
    if not rows:
        return text
    columns = [n for n, heading in enumerate(rows[0]) if heading not in _BOUNDS]
    headings, *body = ([_BOUNDS_IN_A_CELL.sub("", row[n]) for n in columns] for row in rows)
    return table(headings, body)


def filled(page: str, part: str, tables: Sequence[str]) -> str:
    """The page with these tables in the part's block. A page with no such block stays as it is."""

    def block(found: re.Match[str]) -> str:
        if found["part"] != part:
            return found[0]
        chosen = [tables[int(n) - 1] for n in found["chosen"].split(",")] if found["chosen"] else tables
        return found[1] + "\n\n".join(chosen) + "\n<!-- /bench -->"

    return _BLOCK.sub(block, page)
