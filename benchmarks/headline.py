"""The README's table of the jobs. Each figure is read from the page of figures, so that the two cannot disagree."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from benchmarks.blocks import rows_of
from export.evaluation.tables import table


class Cell(NamedTuple):
    """Where a figure stands: the part's block, the first cell of its row, and its column's heading."""

    part: str
    row: str
    column: str = "measured"

    def read(self, blocks: Mapping[str, str], pattern: str = r"[\d.]+%?") -> str:
        """The first text in the cell that matches the pattern, or a dash if the figure has not been published."""
        for text in blocks.get(self.part, "").split("\n\n"):
            headings, *rows = rows_of(text) or [[]]
            for row in rows:
                if row[0] == self.row and self.column in headings:
                    found = re.search(pattern, row[headings.index(self.column)])
                    return found[0] if found else "–"
        return "–"


class Row(NamedTuple):
    """theirs: the peer's figure on the same data. speed: the peer's time for a frame over ours."""

    job: str
    measure: str
    peer: str
    ours: Cell
    theirs: Cell
    speed: Cell


_FRAME = Cell("frame", "MobileNet's time over ours, RGB")
ROWS = [
    Row(
        "[Name what it sees](docs/guides/teach-kinds.md)",
        "Top-1 from five photos a label, over seven sets",
        "MobileNet",
        Cell("fewshot", "top-1"),
        Cell("backbone", "mean", "MobileNet with ridge"),
        _FRAME,
    ),
    Row(
        "",
        "mAP on kinds of scene, with no labels",
        "MobileNet",
        Cell("quality", "signature", "wang"),
        Cell("quality", "MobileNet", "wang"),
        _FRAME,
    ),
    Row(
        "[Count things on a belt](docs/guides/count-and-sort.md)",
        "F1 of boxes in four clips",
        "MOG2",
        Cell("clips", "`watch`", "mean"),
        Cell("clips", "MOG2", "mean"),
        Cell("objects", "MOG2's time over ours, RGB"),
    ),
    Row(
        "[Count things that touch](docs/guides/count-things-that-touch.md)",
        "F1 on trays of touching things",
        "MobileNet",
        Cell("detection", "`tray`, touching", "F1"),
        Cell("detection", "`tray`, touching", "MobileNet's F1"),
        Cell("detecting", "`tray`", "from RGB"),
    ),
    Row(
        "[Watch places](docs/guides/watch-places.md)",
        "Top-1 on parking bays, taught from one frame",
        "MobileNet",
        Cell("zones", "40 bays taught from one frame: other days", "nearest is right"),
        Cell("zones", "the same bays on other days, by MobileNet 96 with ridge regression", "nearest is right"),
        Cell("zones", "from RGB", "against MobileNet"),
    ),
    Row(
        "[Check parts](docs/guides/check-parts.md)",
        "AUROC from 20 good parts, over six sets",
        "PaDiM",
        Cell("inspection", "mean, 20 pictures", "AUROC"),
        Cell("inspection", "mean, 20 pictures", "PaDiM's AUROC"),
        Cell("inspecting", "a part, aligned", "from RGB"),
    ),
    Row(
        "[Find cards and covers](docs/guides/cards-and-covers.md)",
        "Books named in phone photos",
        "ORB",
        Cell("covers", "phone photos", "keypoints"),
        Cell("covers", "phone photos", "ORB with LSH"),
        Cell("locating", "ORB's time over ours"),
    ),
]


def jobs(blocks: Mapping[str, str]) -> str:
    """In every measure more is better, so a peer with more is said to win."""
    rows = []
    for row in ROWS:
        ours, theirs = row.ours.read(blocks), row.theirs.read(blocks)
        wins = ours[0].isdigit() and theirs[0].isdigit() and float(theirs.rstrip("%")) > float(ours.rstrip("%"))
        peer = f"**{row.peer} wins, {theirs}**" if wins else f"{row.peer} {theirs}"
        rows.append([row.job, row.measure, ours, peer, row.speed.read(blocks, r"[\d.]+×")])
    return table(["Job", "Measure", "edge-vq", "Best peer", "Our speed"], rows, 2)
