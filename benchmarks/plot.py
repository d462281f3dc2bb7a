"""The plot of quality against cost, which draws on the last runs of `quality` and `frame`."""

from collections.abc import Mapping

from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from benchmarks.peers import PEERS, SHRUNK
from export.evaluation.plots import svg

Figures = Mapping[str, Mapping[str, float]]
"""By measure, then by system."""

TEACHER, LABELS = "signature --teacher", "signature --learn-labels"
_PEERS = (*PEERS, *SHRUNK)


def _value(values: Mapping[str, float], system: str) -> float:
    """How a signature was learned changes its answers but not its cost."""
    return values[system if system in values else system.partition(" --")[0]]


def plot(figures: Figures) -> str | None:
    """Mean mAP against a frame's time, once both have been measured."""
    if "mean" not in figures or "frame" not in figures:
        return None
    figure = Figure((7.5, 4), layout="constrained")
    axes = figure.subplots()
    seconds = figures["frame"]
    for system in ("signature", TEACHER, *_PEERS):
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
