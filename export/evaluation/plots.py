"""Line plots as SVG text, the same from run to run."""

import io
from collections.abc import Mapping

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from edge.arrays import Array

Curves = Mapping[str, tuple[Array, Array]]
"""Recall and precision, by the name for the legend."""


def draw_curves(axes: Axes, curves: Curves, title: str = "") -> None:
    """Precision against recall."""
    for number, (name, (recall, precision)) in enumerate(curves.items()):
        axes.plot(recall, precision, "--" if number // 10 else "-", label=name, linewidth=1.4, clip_on=False)
    axes.set(xlabel="recall", ylabel="precision", xlim=(0, 1), ylim=(0, 1), title=title)
    axes.grid(alpha=0.25)


def svg(figure: Figure) -> str:
    """One `<svg>` element, to save as a file or to put in a page."""
    text = io.StringIO()
    with matplotlib.rc_context({"svg.hashsalt": "edge-vq", "svg.fonttype": "none"}):
        figure.savefig(text, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    return "<svg" + text.getvalue().partition("<svg")[2]
