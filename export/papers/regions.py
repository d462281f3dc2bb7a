"""Daptardar and Storer: the systems' curves, precision against codebook size, and the multiplication counts."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from edge.arrays import Array, Bytes
from edge.engine.region import BLOCKS, FEATURES, MAX_LEAVES, SIDE, grow_trees
from export.evaluation import baselines
from export.evaluation.plots import draw_curves
from export.evaluation.scores import Scores
from export.evaluation.tables import share, table
from export.evaluation.truth import relevance
from export.papers.corel import Rerun, drawn
from export.trainers.photos import Photos
from export.trainers.region import Settings, fit_threshold, untrained

QUERIES = 21  # of each class: 210 of Wang's 1,000, as many as the paper took of its 1,500
SIZES = (1, 1.08, 2, 3, 5.41, 8, 16, 32)
_COMPARED = (5.41, 1.08)
_FEATURES = {"the paper's variances": True, "our deviations": False}
_BOTH_WAYS = "codebook + backward"


class Sized(NamedTuple):
    """Region VQ at one query threshold."""

    scores: Scores
    mean_size: float
    executed: float
    """Multiplications a block and gallery image that a search for the top 10 really does."""


@dataclass(frozen=True)
class _Experiment:
    names: Sequence[str]
    thumbnails: Sequence[Bytes]
    queries: Array
    executor: Executor
    advance: Callable[[], object]

    def scores(self, distances: Array) -> Scores:
        """Of (queries, gallery) distances, with each query left out of its own ranking."""
        others = distances.astype(float)
        others[np.arange(len(self.queries)), self.queries] = np.inf
        asked = [self.names[query] for query in self.queries]
        self.advance()
        return Scores.of_distances(others, asked, self.names, relevance(asked, self.names))

    def other_systems(self, raw_variance: bool) -> dict[str, Scores]:
        method = untrained(Settings(regions=1, raw_variance=raw_variance))
        features = [method.blocks(thumbnail) for thumbnail in self.thumbnails]

        def distances(system: baselines.System) -> Array:
            entries = np.array(list(self.executor.map(system.entry, features)))
            return np.array(list(self.executor.map(lambda n: system.distances(entries, features[n]), self.queries)))

        found, scores = {}, {}
        for name, system in baselines.SYSTEMS.items():
            found[name] = distances(system)
            scores[name] = self.scores(found[name])
        return {**scores, _BOTH_WAYS: self.scores(found["codebook"] + found["backward"])}

    def region(self, raw_variance: bool) -> dict[float, Sized]:
        """Each photo's trees are grown once. Only the queries' threshold changes with the size."""
        full = untrained(Settings(MAX_LEAVES, raw_variance=raw_variance))
        entries = list(self.executor.map(full.entry, self.thumbnails))
        index = full.index({column: np.array([entry[column] for entry in entries]) for column in entries[0]})
        asked = [self.thumbnails[query] for query in self.queries]
        curves = np.array([grow_trees(full.blocks(thumbnail), full.starts, MAX_LEAVES)[1] for thumbnail in asked])

        def distances(code: Array) -> Array:
            ranking = index.nearest(code, len(index))
            return ranking.distances[np.argsort(ranking.positions)]

        def sized(size: float) -> Sized:
            method = full if size == MAX_LEAVES else fit_threshold(full, curves, size)
            codes = [method.encode(thumbnail) for thumbnail in asked]
            mean_size = np.mean([method.unpack(code)[1] for code in codes])
            executed = np.mean(list(self.executor.map(index.multiplications, codes[::5]))) / (BLOCKS * len(index))
            scores = self.scores(np.array(list(self.executor.map(distances, codes))))
            return Sized(scores, float(mean_size), float(executed))

        return {size: sized(size) for size in SIZES}


def _quality(runs: Sequence[Scores]) -> list[str]:
    return [f"{share(scores.figures['map'])} / {share(scores.figures['precision_at_20'])}" for scores in runs]


def _figure(systems: Mapping[str, Mapping[str, Scores]], sizes: Mapping[str, Mapping[float, Sized]]) -> Figure:
    figure = Figure((9, 7), layout="constrained")
    for (top, bottom), features in zip(figure.subplots(2, 2).T, _FEATURES, strict=True):
        shown = {name: scores.curve() for name, scores in systems[features].items() if name != _BOTH_WAYS}
        draw_curves(top, shown, f"With {features}")
        top.legend(fontsize="small")
        for key, name in (("precision_at_20", "P@20"), ("map", "mAP")):
            points = [(run.mean_size, run.scores.figures[key]) for run in sizes[features].values()]
            bottom.plot(*zip(*points, strict=True), "o-", label=name, markersize=4)
        bottom.set(xscale="log", xlabel="mean codebook size", ylim=(0.3, 0.8))
        bottom.set_xticks([1, 2, 4, 8, 16, 32], ["1", "2", "4", "8", "16", "32"])
        bottom.minorticks_off()
        bottom.grid(alpha=0.25)
        bottom.legend(fontsize="small")
    return figure


def rerun(photos: Photos, progress: bool = False) -> Rerun:
    """Every system twice: on the paper's features, and on the scaled deviations that `region` uses by default."""
    read = dict(photos.map(lambda _, frame: frame.thumbnail((SIDE, SIDE)), SIDE, "reading"))
    names = [photos.photos[position].name for position in read]
    queries = drawn(names, QUERIES, np.random.default_rng(0))
    steps = len(_FEATURES) * (len(SIZES) + len(baselines.SYSTEMS) + 1)
    bar = tqdm(desc="minimum distortion", total=steps, leave=False, disable=None if progress else True)
    with bar, threadpool_limits(1):  # the work is on every core already
        experiment = _Experiment(names, list(read.values()), queries, photos.executor, bar.update)
        sizes = {features: experiment.region(raw) for features, raw in _FEATURES.items()}
        systems = {
            features: {f"region {size}": sizes[features][size].scores for size in _COMPARED}
            | experiment.other_systems(raw)
            for features, raw in _FEATURES.items()
        }
    counts = {f"region {size}": FEATURES * size for size in _COMPARED}
    counts |= {name: system.multiplications for name, system in baselines.SYSTEMS.items()}
    counts[_BOTH_WAYS] = counts["codebook"] + counts["backward"]
    ours = list(sizes.values())[-1]
    by_system = ([name, f"{n:g}", *_quality([run[name] for run in systems.values()])] for name, n in counts.items())
    by_size = (
        [
            size,
            f"{FEATURES * ours[size].mean_size:.2f}",
            f"{ours[size].executed:.3f}",
            *_quality([runs[size].scores for runs in sizes.values()]),
        ]
        for size in SIZES
    )
    tables = {
        "The systems: mAP / P@20": table(["", "multiplications a block", *_FEATURES], by_system),
        "Codebook size: mAP / P@20": table(["mean size", "multiplications a block", "executed", *_FEATURES], by_size),
    }
    return Rerun(tables, _figure(systems, sizes))
