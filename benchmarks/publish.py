"""Putting findings into the docs, without their floors and targets."""

import json
import os
import platform
import re
from pathlib import Path

from benchmarks import UNTIMED, headline
from benchmarks.blocks import blocks_of, filled, without_bounds
from benchmarks.findings import Findings
from benchmarks.plot import plot
from edge.engine import backend

ROOT = Path(__file__).parents[1]


def machine() -> str:
    """What the timings were taken on."""
    facts = Path("/proc/cpuinfo")
    named = re.search(r"^(?:model name|Model)\s*: (.+)", facts.read_text(), re.M) if facts.exists() else None
    processor = named[1] if named else platform.machine()
    return f"{processor}, {os.cpu_count()} cores, Python {platform.python_version()}, `{backend.name}` kernels."


def publish(part: str, findings: Findings, root: Path = ROOT) -> None:
    """Write a part's tables on the page of figures, if it has a block there, and redo the README's table from that."""
    page, readme = root / "docs" / "benchmarks.md", root / "README.md"
    text = page.read_text("utf-8")
    if part in blocks_of(text):
        text = filled(text, part, list(map(without_bounds, findings.tables)))
        page.write_text(text if part in UNTIMED else filled(text, "machine", [machine()]), "utf-8")
        readme.write_text(filled(readme.read_text("utf-8"), "headline", [headline.jobs(blocks_of(text))]), "utf-8")
    if findings.plotted:
        _redraw(findings, root)


def _redraw(findings: Findings, root: Path) -> None:
    kept = root / "benchmarks" / "plot.json"
    figures = json.loads(kept.read_text("utf-8")) if kept.exists() else {}
    for measure, values in findings.plotted.items():
        figures[measure] = {system: float(f"{value:.5g}") for system, value in values.items()}
    kept.write_text(json.dumps(figures, indent=2, sort_keys=True) + "\n", "utf-8")
    if drawing := plot(figures):
        (root / "docs" / "quality-cost.svg").write_text(drawing, "utf-8")
