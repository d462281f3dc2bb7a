"""One round of `search --like --unlike`, in which the first ten matches are marked by their true labels.

The marked entries are left out of both scores (the residual collection), or repeating them would count as a gain.
"""

import numpy as np

from benchmarks.bench import Bench
from benchmarks.covers import taught
from benchmarks.findings import Findings
from edge import Gallery
from edge.arrays import Array
from edge.imaging.folders import label_of
from edge.recognition.feedback import refined
from edge.recognition.tables import encoder_of
from edge.store.builtin import general
from export.evaluation.tables import table

MARKED = 10


def _scores(relevant: Array) -> tuple[float, float]:
    """Average precision, and precision at ten."""
    ranks = np.flatnonzero(relevant) + 1
    return float(np.mean(np.arange(1, len(ranks) + 1) / ranks)), float(relevant[:10].mean())


def one_round(bench: Bench, name: str) -> dict[str, Array]:
    """The built-in model, which has seen no labels."""
    stored = bench.photos("gallery", [name])
    gallery = Gallery.of(taught(stored, encoder_of(general()).empty()))
    ranker, codes = gallery.ranker, [gallery.encode(photo.picture) for photo in stored]
    labels = np.array([label_of(photo.name) for photo in stored])
    scores: dict[str, list[tuple[float, float]]] = {}
    for photo in bench.photos("queries", [name]):
        query, relevant = gallery.encode(photo.picture), labels == label_of(photo.name)
        first = ranker.nearest(query, len(stored)).positions
        marked = first[:MARKED]
        liked, unliked = ([codes[at] for at in marked if relevant[at] == wanted] for wanted in (True, False))
        rounds = {"--like": (liked, []), "--unlike": ([], unliked), "both": (liked, unliked)}
        orders = {title: refined(ranker, query, *given, len(stored)).positions for title, given in rounds.items()}
        if relevant[first[MARKED:]].any():
            for title, order in ({"no feedback": first} | orders).items():
                scores.setdefault(title, []).append(_scores(relevant[order[~np.isin(order, marked)]]))
    return {title: np.mean(found, 0) for title, found in scores.items()}


def run(bench: Bench) -> Findings:
    rows = [[title, f"{ap:.3f}", f"{top:.1%}"] for title, (ap, top) in one_round(bench, "wang").items()]
    return Findings([table(["Wang, without the ten marked", "mAP", "right in the next ten"], rows)])
