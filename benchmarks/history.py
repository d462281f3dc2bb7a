"""The size of a year's counts of a busy belt, and the time to chart them."""

import os
import time
from functools import partial

import numpy as np

from benchmarks.bench import Bench
from benchmarks.findings import Findings, Goal, goals_table
from benchmarks.measure import race
from edge.store.history import History, Series, minute_of
from edge.watch.counts import Counts
from edge.web.counts import chart

_SERIES = [Series(f"part {label}", direction) for label in range(10) for direction in ("left", "right")]


def run(bench: Bench) -> Findings:
    """Ten labels cross both ways in every minute, up to 200 times."""
    days, now, random = 3 if bench.quick else 365, minute_of(time.time()), np.random.default_rng(0)
    history, counts = History(str(bench.scratch / "belt.msgpack")), Counts()
    for first in range(now - 1440 * days, now, 1440):
        keys = [(minute, series) for minute in range(first, first + 1440) for series in _SERIES]
        history.add("camera", dict(zip(keys, random.integers(1, 200, len(keys)).tolist(), strict=True)))
    counts.show(has_line=True)
    spans = {"the year": ("day", 365), "the last hour": ("minute", 60)}
    seconds = race({name: partial(chart, counts, history, *span) for name, span in spans.items()}, bench.rounds(3))
    goals = [Goal("a year's file", os.path.getsize(history.path) / 1e6, "{:.0f} MB", floor=50, at_most=True)]
    goals += [Goal(f"the chart of {name}", taken, "{:.3f} s", floor=1, at_most=True) for name, taken in seconds.items()]
    return Findings([goals_table(goals)])
