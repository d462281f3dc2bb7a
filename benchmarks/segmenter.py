"""What each rule and constant of the segmenter is worth. Each is turned off in a copy of the C, which is compiled."""

import ctypes
import re
import shutil
import subprocess
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from unittest import mock

import numpy as np

from benchmarks.bench import Bench
from benchmarks.findings import Findings
from benchmarks.trials import Trial, real, simulated
from edge.engine import segment
from export.evaluation.tables import table

_SOURCES = Path(segment.__file__).with_name("c")
_FLAGS = "-std=c99", "-O2", "-ftree-vectorize", "-march=native", "-DEVQ_PLAIN", "-shared", "-fPIC", "-w"


def _set(constant: str, value: int) -> tuple[str, str]:
    return rf"\b{constant} = \d+", f"{constant} = {value}"


def _swap(text: str, other: str = "") -> tuple[str, str]:
    return re.escape(text), other


WITHOUT = {
    "alignment": _swap("if (!misplaced) return;", "return;"),
    "the test for misplaced edges": _swap("return balance > 0 ? misplaced : 0;", "return misplaced;"),
    "the least step of an edge": _set("FLAT", 0),
    "the greatest step of an edge": _set("STEEP", 1024),
    "the pull towards rest": _swap(" + (edges * distance >> 9)"),
    "the least gain of a pose": _swap("2 * (before - lowest) > misplaced", "1"),
    "changed: by unlike cells": _set("UNLIKE", 999),
    "changed: by exposure": _swap("gain <= 2 * STOP && "),
    "changed: by white balance": _set("MOST_TINT", 9999),
    "changed: by blankness": _swap(" && !blank"),
    "bands of light": _set("BAND", 0),
    "colour fringes": _swap("discount_fringe(work, work->low), discount_fringe(work, work->high);"),
    "the least change": _set("FAINT", 1),
    "deep changes": _set("DEEP", 255),
    "the least tint": _set("TINT", 0),
    "the scene's tint": _set("TINTS", 0),
    "saturation": _swap("least_tint + shading", "least_tint"),
    "the least noise": _set("QUIET", 0),
    "noise by contrast": _swap("contrast * scene.slope", "0"),
    "noise in black cells": _swap("(BLACK >> LEVEL) - levels[x]", "0"),
    "restlessness": _swap("restless[x] >> FINE", "0"),
    "noise in the least change": _swap(" + (noise >> 3)"),
    "noise in the least tint": _swap(" + (noise >> 4)"),
    "crisp edges": _set("CRISP", 100),
    "masking": _set("MASKING", 0),
    "the weave test": _swap("crisp &= (int16_t)(WEAVE * gradient) >= energy[x];"),
    "hidden texture": _swap("hidden = (contrast", "hidden = 0 & (contrast"),
    "filling": _swap("mask[i] = mask[i] >= 3", "mask[i] = work->flags[i] & SURE"),
    "closing": _swap(
        "extremes_around(work, work->low, 1, 1, 0, work->high);", "memcpy(work->high, mask, work->count);"
    ),
    "the majority": _swap("(uint8_t)(sums[x] + sums[x + 1] + sums[x + 2]) >= 5", "row[x]"),
    "splitting": _swap("? split(work, mask, runs, count)", "? 0"),
    "shade in gaps": _set("SHADE", 8),
    "the frame's own gaps": _swap("? 255 : ~GAP", "? 255 : 255"),
    "the fewest cells": _set("FEWEST", 1),
    "thinness": _set("THIN", 0),
    "specks": _set("SPECK", 99999),
    "ghosts": _swap("if (is_ghost(", "if (0 && is_ghost("),
    "taking ghosts in": _swap("|= GHOST", "|= 0"),
    "fragments": _set("FRAGMENT", 9999),
}
"""By rule, the pattern and the replacement that turn it off.

Some earn their place elsewhere. The test for misplaced edges and the least gain of a pose keep a still camera on the
quick path. The tests of a shaken scene need the greatest step and colour fringes.
The rigs of `unknown` need noise in black cells.
"""


def _compiled(folder: Path, pattern: str, replacement: str) -> ctypes.CDLL:
    for part in "segment", "arch":
        shutil.copytree(_SOURCES / part, folder / part)
    edits = 0
    for path in folder.glob("segment/foreground*"):
        text, count = re.subn(pattern, replacement, path.read_text())
        edits += count
        path.write_text(text)
    if not edits:
        raise LookupError(f"The segmenter no longer has {pattern}.")
    subprocess.run(
        ["cc", *_FLAGS, "-include", "string.h", "-o", folder / "a.so", folder / "segment/foreground.c"], check=True
    )
    return ctypes.CDLL(str(folder / "a.so"))


def _scores(trials: list[tuple[str, Trial]], library: ctypes.CDLL | None = None) -> dict[str, float]:
    """By name, the mean of the trials that have it."""
    with ExitStack() as stack:
        if library:
            library.evq_segment.argtypes = segment._segment.argtypes  # type: ignore[attr-defined]
            stack.enter_context(mock.patch.object(segment, "_segment", library.evq_segment))
        each = [(name, trial.run()) for name, trial in trials]
    return {name: float(np.mean([score for other, score in each if other == name])) for name, _ in each}


def _row(rule: str, scores: Mapping[str, float], usual: Mapping[str, float]) -> list[str]:
    changes = {name: 100 * (scores[name] - usual[name]) for name in usual}
    worst = min(changes, key=changes.__getitem__)
    return [rule, f"{np.mean(list(changes.values())):+.1f}", f"{worst} {changes[worst]:+.0f}"]


def run(bench: Bench) -> Findings:
    trials = [*real(bench.data), *simulated(bench.data)] if not bench.quick else [next(simulated(bench.data))]
    usual, rows = _scores(trials), []
    for number, (rule, edit) in enumerate(list(WITHOUT.items())[: 1 if bench.quick else None]):
        rows.append(_row(rule, _scores(trials, _compiled(bench.scratch / f"segmenter{number}", *edit)), usual))
    scores = table(["Trial", "score"], ([name, f"{score:.2f}"] for name, score in usual.items()))
    return Findings([scores, table(["Without", "mean change, points", "worst"], rows)])
