"""One self-contained page of an inspection's figures, with its mistakes as pictures."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from edge.gallery import Gallery
from edge.imaging.drawing import annotated
from edge.imaging.images import shrunk
from export.evaluation.inspection import Judged, figures
from export.evaluation.plots import svg
from export.evaluation.report import data_url, write_page

_SIDE = 320  # pixels
_MOST_SHOWN, _EXAMPLES = 60, 12


def _histogram(judged: Sequence[Judged]) -> str:
    figure = Figure((9, 2.8), layout="constrained")
    axes, edges = figure.subplots(), np.geomspace(1 / 4, 4, 49)
    for is_good, label, colour in (True, "good parts", "#1a7f37"), (False, "bad parts", "#c4232d"):
        anomalies = np.clip([one.anomaly for one in judged if one.is_good == is_good], edges[0], edges[-1])
        axes.hist(anomalies, edges.tolist(), label=label, color=colour, alpha=0.6)
    axes.axvline(1, color="black", label="the limit")
    axes.set(xscale="log", xlabel="anomaly", ylabel="photos")
    axes.set_xticks([0.25, 0.5, 1, 2, 4], ["0.25", "0.5", "1", "2", "4 or more"])
    axes.minorticks_off()
    axes.legend(frameon=False)
    return svg(figure)


def write_inspection_report(
    path: str, title: str, notes: Sequence[str], gallery: Gallery, judged: Sequence[Judged]
) -> None:
    def picture(one: Judged) -> str:
        return data_url(annotated(shrunk(one.path, _SIDE), one.result.objects, crop=gallery.crop, whole=one.result))

    ordered = sorted(judged, key=lambda one: one.anomaly)
    groups = [
        ("Bad parts that passed", "wrong", [one for one in ordered if one.passed and not one.is_good], _MOST_SHOWN),
        (
            "Good parts that were rejected",
            "wrong",
            [one for one in ordered[::-1] if one.is_good and not one.passed],
            _MOST_SHOWN,
        ),
        ("Bad parts that were caught", "right", [one for one in ordered if not (one.is_good or one.passed)], _EXAMPLES),
    ]
    values = {"figures": figures(judged), "histogram": _histogram(judged), "groups": groups, "picture": picture}
    write_page(path, "inspection.html", [gallery.path or ""], title=title, notes=notes, **values)
