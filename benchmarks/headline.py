"""The README's table and its plot of quality against cost."""

from collections.abc import Callable, Mapping

from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from benchmarks.findings import duration, megabytes
from benchmarks.peers import PEERS, SHRUNK
from export.evaluation.plots import svg
from export.evaluation.tables import share, table

Figures = Mapping[str, Mapping[str, float]]
"""By measure, then by system."""

TEACHER, LABELS = "signature --teacher", "signature --learn-labels"
_PEERS = (*PEERS, *SHRUNK)
_COLUMNS = ("signature", TEACHER, *_PEERS)

_ROWS: dict[str, tuple[str, Callable[[float], str]]] = {
    "wang": ("mAP, kinds of scene (wang)", share),
    "grocery": ("mAP, products (grocery)", share),
    "ukbench": ("mAP, objects (ukbench)", share),
    "gardens-point": ("mAP, places (gardens-point)", share),
    "night": ("mAP, the same places at night", share),
    "frame": ("VGA frame to top 10 of 10,000", duration),
    "jpeg": ("VGA JPEG to top 10", duration),
    "large jpeg": ("12 MP JPEG to top 10", duration),
    "cold start": ("cold start, one search", duration),
    "memory": ("peak memory", megabytes),
    "installed": ("installed size", megabytes),
    "entry": ("bytes an image", "{:,.0f}".format),
}


def _value(values: Mapping[str, float], system: str) -> float:
    """How a signature was learned changes its answers but not its cost."""
    return values[system if system in values else system.partition(" --")[0]]


def summary(figures: Figures) -> str:
    """A row for each measure that has been taken, with its best in bold."""
    rows = []
    for measure, (title, form) in _ROWS.items():
        if measure in figures:
            measured = [system for system in _COLUMNS if system not in SHRUNK or system in figures[measure]]
            values = [_value(figures[measure], system) for system in measured]
            best = form((max if form is share else min)(values))
            cells = [f"**{cell}**" if cell == best else cell for cell in map(form, values)]
            rows.append([title, *cells, *[""] * (len(_COLUMNS) - len(cells))])
    return table(["", "edge-vq", "with `--teacher`", *_PEERS], rows)


def plot(figures: Figures) -> str | None:
    """Mean mAP against a frame's time, once both have been measured."""
    if "mean" not in figures or "frame" not in figures:
        return None
    figure = Figure((7.5, 4), layout="constrained")
    axes = figure.subplots()
    seconds = {**figures.get("method frame", {}), **figures["frame"]}
    for system in (*_COLUMNS, "region", "mrvq"):
        if system not in figures["mean"] or system.partition(" --")[0] not in seconds:
            continue
        point = 1e3 * _value(seconds, system), figures["mean"][system]
        colour = "0.35" if system in _PEERS else "C0"
        axes.plot(*point, "s" if system in _PEERS else "o", color=colour)
        offset = (7, 2) if system != "signature" else (7, -9)  # the signatures lie close together
        axes.annotate(system, point, xytext=offset, textcoords="offset points", color=colour)
    axes.set(xscale="log", ylim=(0, 1), ylabel="mean mAP on four sets")
    axes.set_xlabel("ms from a 640×480 RGB frame to the top 10 of 10,000, one thread")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.minorticks_off()
    axes.margins(x=0.2)
    axes.grid(alpha=0.25)
    return svg(figure)
