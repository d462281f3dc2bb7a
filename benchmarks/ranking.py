"""The exact ten nearest signatures, against FAISS's indexes and against only reading as many bytes."""

import dataclasses
from collections.abc import Callable
from typing import Any

import faiss
import numpy as np

from benchmarks.bench import Bench, name_of, spread
from benchmarks.findings import Findings, Goal, duration, goals_table
from benchmarks.measure import race
from edge import Gallery
from edge.arrays import Array, Arrays
from edge.engine.signature import HEAD
from edge.errors import EdgeError
from edge.store.data import GalleryData
from export.evaluation.tables import table

_INDEXES = ("Flat", "SQ8", "PQ64x4fs")
_READ = "plain read"
_REAL = 50_000


def _blends(real: Array, random: np.random.Generator) -> Array:
    """Each signature turned by 20° to 45° towards another, at its own length: new points with the same statistics."""
    angle = np.radians(random.uniform(20, 45, (len(real), 1))).astype(np.float32)
    mixed = np.cos(angle) * real + np.sin(angle) * random.permutation(real)
    mixed *= np.linalg.norm(real, axis=1, keepdims=True) / np.linalg.norm(mixed, axis=1, keepdims=True)
    return np.rint(mixed).clip(-127, 127).astype(np.int8)


def _signatures(columns: Arrays) -> Array:
    return np.hstack([columns["heads"], columns["tails"]])


def million(bench: Bench) -> GalleryData:
    """50,000 signatures of views of real photos, then blends of those."""
    real, count, random = bench.gallery("signature", _REAL), bench.sized(1_000_000), np.random.default_rng(0)
    signatures = _signatures(real.columns)
    blends = (_blends(signatures.astype(np.float32), random) for _ in range(count // len(signatures) - 1))
    heads, tails = map(np.ascontiguousarray, np.hsplit(np.concatenate([signatures, *blends]), [HEAD]))
    columns = {"heads": heads, "tails": tails}
    return dataclasses.replace(real, names=list(map(name_of, range(count))), columns=columns)


def _faiss_index(recipe: str, training: Array, vectors: Array) -> Any:
    index = faiss.index_factory(vectors.shape[1], recipe)
    index.train(training)
    index.add(vectors)
    return index


def _measure(bench: Bench, data: GalleryData, count: int, codes: Array) -> tuple[dict[str, float], dict[str, float]]:
    """Seconds a query, one query a call, and each FAISS index's share of the true ten nearest."""
    columns = {name: column[:count] for name, column in data.columns.items()}
    ours, signatures = data.method.index(columns), _signatures(columns)
    vectors, queries = signatures.astype(np.float32), codes.astype(np.float32)
    training = _signatures({name: column[:_REAL] for name, column in data.columns.items()}).astype(np.float32)
    indexes = {recipe: _faiss_index(recipe, training, vectors) for recipe in _INDEXES}

    def searches(index: Any) -> Callable[[], list[tuple[Array, Array]]]:
        return lambda: [index.search(query[None], 10) for query in queries]

    exact, recalls = [ours.nearest(code, 10) for code in codes], {}
    for recipe, index in indexes.items():
        pairs = list(zip(exact, searches(index)(), strict=True))
        recalls[recipe] = float(np.mean([np.isin(true.positions, found) for true, (_, found) in pairs]))
        if recipe == "Flat" and any((true.distances != distances).any() for true, (distances, _) in pairs):
            raise EdgeError("FAISS's flat index and our scan disagree, so their times cannot be compared.")
    contenders: dict[str, Callable[[], object]] = {
        "ours": lambda: [ours.nearest(code, 10) for code in codes],
        **{recipe: searches(index) for recipe, index in indexes.items()},
        _READ: lambda: [signatures.max() for _ in codes],
    }
    return {name: total / len(codes) for name, total in race(contenders, bench.rounds(3)).items()}, recalls


def run(bench: Bench) -> Findings:
    faiss.omp_set_num_threads(1)
    data, rows = million(bench), []
    codes = np.array([Gallery.of(data).encode(photo.picture) for photo in spread(bench.photos("queries"), 32)])
    for count in map(bench.sized, (1_000, 10_000, 100_000, 1_000_000)):
        seconds, recalls = _measure(bench, data, count, codes)
        cells = {name: duration(time) for name, time in seconds.items()}
        cells |= {recipe: f"{cells[recipe]} ({recalls[recipe]:.2f})" for recipe in _INDEXES[1:]}
        rows.append([f"{count:,}", *cells.values()])
    over = {name: time / seconds["ours"] for name, time in seconds.items()}
    goals = [
        Goal(f"`Flat`'s time over ours, {count:,} signatures", over["Flat"], floor=3),
        Goal("`SQ8`'s", over["SQ8"], floor=1.3),
        Goal("`PQ64x4fs`'s, which is inexact", over["PQ64x4fs"], "{:.2f}×", target=1),
        Goal("a plain read's", over[_READ], "{:.2f}×"),
    ]
    headings = ["top 10 of", "ours, exact", "`Flat`", "`SQ8` (recall)", "`PQ64x4fs` (recall)", _READ]
    return Findings([table(headings, rows), goals_table(goals)])
