"""Zheng, Lu and Burkhardt, 2006: Tables 1 and 2, and Figures 3 to 6."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from PIL import Image
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from edge.arrays import Array, Bytes
from edge.imaging.frame import Frame
from edge.methods.histogram import Histogram
from export.evaluation.plots import draw_curves
from export.evaluation.scores import Outcome, Scores
from export.evaluation.tables import share, table
from export.evaluation.truth import relevance
from export.papers.corel import Rerun, drawn
from export.trainers.histogram import Settings, parse_sizes, reconstructed, train_on_blocks
from export.trainers.histogram_blocks import to_blocks
from export.trainers.photos import Photos

TRAINING, QUERIES = 2, 5  # photos of each class

TABLE_1 = {
    "vq 64": (25.97, 43.74, 43.57),
    "msvq 32+32": (27.70, 47.08, 47.72),
    "msvq 16+48": (27.53, 46.87, 46.99),
    "msvq 8+56": (27.33, 46.27, 46.20),
    "mrvq 32+32": (27.55, 47.21, 48.22),
    "mrvq 16+48": (27.58, 46.96, 46.98),
    "mrvq 8+56": (27.45, 45.81, 46.10),
}
TABLE_2 = {
    "vq 128,32,32": (26.79, 41.77, 42.16),
    "msvq 64+64,16+16,16+16": (28.67, 44.81, 44.46),
    "mrvq 64+64,16+16,16+16": (28.35, 44.64, 45.23),
}
"""The paper's PSNR of Y, Cb and Cr in dB, by method and --sizes."""

FIGURES = {
    "Figure 3": ["color 64", "vq 64", "msvq 32+32", "mrvq 32+32"],
    "Figure 4": ["msvq 32+32", "msvq 16+48", "msvq 8+56"],
    "Figure 5": ["mrvq 32+32", "mrvq 16+48", "mrvq 8+56"],
    "Figure 6": ["color 128,32,32", *TABLE_2],
}
SYSTEMS = list(dict.fromkeys(system for systems in FIGURES.values() for system in systems))

_CLAIMS = [
    *(
        (better, worse)
        for color, vq, *proposed in (FIGURES["Figure 3"], FIGURES["Figure 6"])
        for better, worse in product(proposed, (color, vq))
    ),
    *zip(FIGURES["Figure 3"], FIGURES["Figure 6"], strict=True),
]
"""Pairs of which the paper says that the first retrieves better."""


class Trial(NamedTuple):
    """One system with one seed."""

    asked: Scores
    """The paper's 50 queries."""
    every: Scores
    """Every photo as a query, which is far steadier."""
    psnr: Array | None
    """(2, 3) in dB: on the training photos, then on all; of Y, Cb and Cr."""


def through_rgb(path: str) -> Bytes:
    """The thumbnail of a photo decoded to RGB first, as a program that does not read a JPEG's own planes has it."""
    with Image.open(path) as image:
        frame = Frame((np.asarray(image.convert("RGB")),), "rgb")
    return frame.thumbnail(Histogram("color", parse_sizes("color", None), None).thumbnail_size(frame.size))


def psnr(method: Histogram, thumbnails: Sequence[Bytes]) -> Array:
    """The mean over pictures for each channel. A picture coded without loss counts as 60 dB."""
    errors = [np.square(reconstructed(method, t) - t.astype(np.float32)).mean((1, 2)) for t in thumbnails]
    return np.mean(10 * np.log10(255**2 / np.maximum(errors, 255**2 / 1e6)), 0)


def _trial(system: str, seed: int, names: Sequence[str], thumbnails: Sequence[Bytes]) -> Trial:
    name, sizes = system.split()
    random = np.random.default_rng(seed)  # so every system draws the same photos
    training, queries = drawn(names, TRAINING, random), drawn(names, QUERIES, random)
    method, quality = Histogram(name, parse_sizes(name, sizes), None), None
    if name != "color":
        blocks = np.concatenate([[to_blocks(plane) for plane in thumbnails[n]] for n in training], 1)
        method = train_on_blocks(name, blocks, Settings(sizes, "exact"), random)
        quality = np.array([psnr(method, some) for some in ([thumbnails[n] for n in training], thumbnails)])
    codes = np.array([method.encode(thumbnail) for thumbnail in thumbnails])
    index = method.index({"histograms": codes})
    outcomes = [
        Outcome.of(query, index.nearest(code, len(names)).positions, relevant, names)
        for query, code, relevant in zip(names, codes, relevance(names, names), strict=True)
    ]
    return Trial(Scores([outcomes[n] for n in queries]), Scores(outcomes), quality)


def _psnr_table(published: Mapping[str, Sequence[float]], trials: Mapping[str, Sequence[Trial]]) -> str:
    def cell(values: Sequence[float] | Array, form: str = ".2f") -> str:
        return " / ".join(format(value, form) for value in values)

    rows = []
    for system, theirs in published.items():
        ours = np.array([trial.psnr for trial in trials[system]])
        training, every = ours.mean(0)
        rows.append([system, cell(theirs), cell(every), cell(ours[:, 1].std(0), ".2f"), cell(training)])
    return table(["", "the paper", "ours, all photos", "deviation by seed", "ours, training photos"], rows)


def _maps(scores: Sequence[Scores]) -> Array:
    return np.array([each.figures["map"] for each in scores])


def _pooled(trials: Sequence[Trial]) -> Scores:
    return Scores([outcome for trial in trials for outcome in trial.asked.outcomes])


def _retrieval_table(trials: Mapping[str, Sequence[Trial]]) -> str:
    def spread(maps: Array) -> str:
        return f"{maps.mean():.3f} ± {maps.std():.3f}"

    rows = (
        [
            system,
            spread(_maps([trial.asked for trial in runs])),
            share(_pooled(runs).figures["precision_at_20"]),
            spread(_maps([trial.every for trial in runs])),
        ]
        for system, runs in trials.items()
    )
    return table(["", "mAP", "P@20", "mAP, every photo a query"], rows)


def _claims_table(trials: Mapping[str, Sequence[Trial]]) -> str:
    rows = []
    for better, worse in _CLAIMS:
        first, second = trials[better], trials[worse]
        leads = _maps([trial.asked for trial in first]) - _maps([trial.asked for trial in second])
        steady = _maps([trial.every for trial in first]) - _maps([trial.every for trial in second])
        recall = np.linspace(0.05, 0.95, 19)
        above = np.interp(recall, *_pooled(first).curve()) > np.interp(recall, *_pooled(second).curve())
        seeds = f"{np.count_nonzero(leads > 0)} of {len(leads)}"
        rows.append([better, worse, f"{leads.mean():+.3f}", seeds, f"{above.mean():.0%}", f"{steady.mean():+.3f}"])
    headings = ["said to be better", "than", "lead in mAP", "seeds ahead", "of the curve above", "lead, every photo"]
    return table(headings, rows, text_columns=2)


def rerun(photos: Photos, seeds: int, progress: bool = False) -> Rerun:
    """The paper's protocol with each seed. As there, a query is in the gallery and counts as relevant to itself."""
    read = dict(photos.map(lambda position, _: through_rgb(str(photos.photos[position].picture)), 384, "reading"))
    names, thumbnails = [photos.photos[position].name for position in read], list(read.values())
    jobs = list(product(SYSTEMS, range(seeds)))
    trials: dict[str, list[Trial]] = {system: [] for system in SYSTEMS}
    with threadpool_limits(1):  # the trials are on every core already
        results = photos.executor.map(lambda job: _trial(job[0], job[1], names, thumbnails), jobs)
        shown = tqdm(results, "index histograms", len(jobs), leave=False, disable=None if progress else True)
        for (system, _), trial in zip(jobs, shown, strict=True):
            trials[system].append(trial)
    figure = Figure((9, 7), layout="constrained")
    for axes, (title, systems) in zip(figure.subplots(2, 2).flat, FIGURES.items(), strict=True):
        draw_curves(axes, {system: _pooled(trials[system]).curve() for system in systems}, title)
        axes.legend()
    tables = {
        "Table 1: PSNR of Y / Cb / Cr, in dB": _psnr_table(TABLE_1, trials),
        "Table 2: with more codewords for luma": _psnr_table(TABLE_2, trials),
        "Retrieval": _retrieval_table(trials),
        "The paper's comparisons": _claims_table(trials),
    }
    return Rerun(tables, figure)
