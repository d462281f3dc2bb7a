"""The kept counts on the page: the numbers of a chart, the download, and the reset."""

import asyncio
import itertools
import os
import time
from collections import Counter
from typing import Any

from aiohttp import web

from edge.errors import UsageError
from edge.store.history import MINUTES, History, history_csv, minute_of, time_text
from edge.watch.counts import Counts
from edge.web.parsing import number, send_file

MOST_PERIODS = 1500
MOST_LABELS = 6
"""Of a chart. The rest are added up, with no label."""


def chart(counts: Counts, history: History, by: str, periods: int) -> dict[str, Any]:
    """What `counts.totals` adds up, in each of the last periods. The labels with the most come first."""
    step = MINUTES[by]
    first = (minute_of(time.time()) // step - periods + 1) * step
    found: dict[str, list[int]] = {}
    for minute, series, _, total in history.rows(by, first, counts.source):
        if bool(series.direction) == counts.has_line and (at := (minute - first) // step) < periods:
            found.setdefault(series.label, [0] * periods)[at] += total
    most = Counter({label: sum(totals) for label, totals in found.items()}).most_common(MOST_LABELS)
    labels: list[dict[str, Any]] = [{"label": label, "counts": found.pop(label)} for label, _ in most]
    labels += [{"label": None, "counts": list(map(sum, zip(*found.values(), strict=True)))}] * bool(found)
    return {"times": [time_text(first + at * step, by) for at in range(periods)], "labels": labels}


def _by(request: web.Request) -> str:
    if (by := request.query.get("by", "hour")) not in MINUTES:
        raise UsageError(f"by is one of {', '.join(MINUTES)}.")
    return by


def routes(counts: Counts, gallery: str) -> list[web.RouteDef]:
    history = History(gallery)

    async def charted(request: web.Request) -> web.Response:
        if (periods := number(request, "periods", 1) or 24) > MOST_PERIODS:
            raise UsageError(f"A chart has at most {MOST_PERIODS:,} periods.")
        return web.json_response(await asyncio.to_thread(chart, counts, history, _by(request), periods))

    async def download(request: web.Request) -> web.StreamResponse:
        """As `edge-query history` prints it, with the mark by which Excel knows UTF-8."""
        by, stem = _by(request), os.path.splitext(os.path.basename(gallery))[0]
        lines = itertools.chain("\ufeff", (f"{line}\r\n" for line in history_csv(history.rows(by), by)))
        await asyncio.to_thread(counts.write)
        name, kind = f"{stem}-by-{by}.csv", "text/csv; charset=utf-8"
        return await send_file(request, name, kind, lambda: "".join(itertools.islice(lines, 2000)).encode())

    async def reset(request: web.Request) -> web.Response:
        await asyncio.to_thread(counts.reset if counts.source else history.reset)
        return web.json_response({})

    return [
        web.get("/api/history", charted, allow_head=False),
        web.get("/api/history.csv", download, allow_head=False),
        web.post("/api/reset", reset),
    ]
