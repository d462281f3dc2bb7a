"""Putting findings into the docs, between the lines `<!-- bench PART -->` and `<!-- /bench -->`."""

import json
import os
import platform
import re
from pathlib import Path

from benchmarks import UNTIMED, headline
from benchmarks.findings import Findings
from edge.engine import backend

ROOT = Path(__file__).parents[1]


def machine() -> str:
    """What the timings were taken on."""
    facts = Path("/proc/cpuinfo")
    named = re.search(r"^(?:model name|Model)\s*: (.+)", facts.read_text(), re.M) if facts.exists() else None
    processor = named[1] if named else platform.machine()
    return f"{processor}, {os.cpu_count()} cores, Python {platform.python_version()}, `{backend.name}` kernels."


def _fill(root: Path, name: str, text: str) -> None:
    block = re.compile(rf"(<!-- bench {name} -->\n).*?(<!-- /bench -->)", re.S)
    for page in (root / "README.md", *(root / "docs").rglob("*.md")):
        filled, count = block.subn(lambda found: f"{found[1]}{text}\n{found[2]}", page.read_text("utf-8"))
        if count:
            page.write_text(filled, "utf-8")


def publish(part: str, findings: Findings, root: Path = ROOT) -> None:
    """Write a part's tables, and redo the headline table and the plot, which draw on several parts' last runs."""
    _fill(root, part, "\n\n".join(findings.tables))
    if part not in UNTIMED:
        _fill(root, "machine", machine())
    kept = root / "benchmarks" / "headline.json"
    figures = json.loads(kept.read_text("utf-8")) if kept.exists() else {}
    for measure, values in findings.headline.items():
        figures[measure] = {system: float(f"{value:.5g}") for system, value in values.items()}
    kept.write_text(json.dumps(figures, indent=2, sort_keys=True) + "\n", "utf-8")
    _fill(root, "headline", headline.summary(figures))
    if plot := headline.plot(figures):
        (root / "docs" / "quality-cost.svg").write_text(plot, "utf-8")
