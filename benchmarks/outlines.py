"""What size, outline and colour add to appearance: each gallery as it is taught, and with its outlines erased."""

import dataclasses
import random
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from benchmarks.bench import Bench
from benchmarks.findings import Findings, Goal
from edge import Gallery
from edge.arrays import Bytes
from edge.engine.segment import COLUMN
from edge.errors import stop
from edge.imaging.folders import Photo, label_of
from edge.teaching.enrolment import enrol
from export.evaluation.evaluate import find_queries
from export.evaluation.tables import share, table

_BELT, _STEEL = (190, 190, 185), (80, 82, 86)
_COLOURS = [(200, 30, 30), (30, 60, 190), (220, 180, 20), (30, 140, 50), (230, 110, 20), (120, 40, 150), (20, 150, 160)]
_SHAPES = [(sides, hole) for sides in (3, 4, 5, 6, 48) for hole in (0, 0.35)]
_DRAWS = 3
_GOALS = {
    ("lego, 5 photos", "top1"): (0.72, 0.85),
    ("lego, 20 photos", "top1"): (0.85, 0.95),
    ("lego, 5 photos", "wrong"): (0.12, 0.05),
    ("lego, 20 photos", "wrong"): (0.12, 0.05),
}
"""The floor and the target, by row and figure."""


class Shares(NamedTuple):
    """Of the queries whose label was taught, and then of the others."""

    top1: float
    named: float
    wrong: float
    impostors: float


def _part(noise: np.random.Generator, sides: int, hole: float, radius: float, colour: tuple[int, int, int]) -> Bytes:
    """Anywhere, turned any way, and up to 4% larger or smaller, as perspective makes it."""
    image, centre = Image.new("RGB", (640, 480), _BELT), noise.uniform((150, 130), (490, 350)).tolist()
    draw, radius = ImageDraw.Draw(image), radius * noise.uniform(0.96, 1.04)
    draw.regular_polygon((*centre, radius), sides, noise.uniform(0, 360), colour)
    if hole:
        draw.regular_polygon((*centre, hole * radius), 48, fill=_BELT)
    return (np.asarray(image.reduce(2)) + noise.normal(0, 2, (240, 320, 1))).clip(0, 255).astype(np.uint8)


def _shares(bench: Bench, empties: Iterable[Photo], taught: Iterable[Photo], asked: Sequence[Photo]) -> list[Shares]:
    """With outlines, and without."""
    path = bench.new_path()
    enrol(path, empties, stop, background=True)
    data = enrol(path, taught, lambda refused: None)[0].data
    erased = dataclasses.replace(data, columns={**data.columns, COLUMN: np.zeros_like(data.columns[COLUMN])})
    found = []
    for gallery in map(Gallery.of, (data, erased)):
        answers, labels = [(label_of(name), gallery.search(picture, 1)) for name, picture in asked], gallery.labels
        ours = [
            (r.matches[0].label == own, r.label == own, r.label not in (None, own))
            for own, r in answers
            if own in labels
        ]
        others = [result.known for own, result in answers if own not in labels]
        found.append(Shares._make([*np.mean(ours, 0), np.mean(others or np.nan)]))
    return found


def _generated(bench: Bench, in_colours: bool, seed: int) -> list[Shares]:
    """Five kinds are taught from five views, or from three colours. All the kinds are asked, in other colours."""
    noise = np.random.default_rng(seed)
    kinds = [(*shape, radius) for shape in _SHAPES for radius in (38, 50)]
    colours = random.Random(seed).sample(_COLOURS, len(_COLOURS)) if in_colours else [_STEEL] * 9

    def views(kinds: Iterable[tuple[int, float, int]], colours: Sequence[tuple[int, int, int]]) -> list[Photo]:
        return [Photo(f"{kind}/{n}", _part(noise, *kind, colour)) for kind in kinds for n, colour in enumerate(colours)]

    belt = Photo("belt", Image.new("RGB", (320, 240), _BELT))
    return _shares(bench, [belt], views(random.Random(seed).sample(kinds, 5), colours[:-4]), views(kinds, colours[-4:]))


def _lego(bench: Bench, shots: int, seed: int) -> list[Shares]:
    folders = sorted((bench.data / "lego" / "gallery").iterdir())
    drawn = (random.Random(seed).sample(sorted(folder.iterdir()), shots) for folder in folders)
    taught = [Photo(f"{path.parent.name}/{path.name}", path) for paths in drawn for path in sorted(paths)]
    return _shares(
        bench, find_queries([bench.data / "lego" / "empty"], stop), taught, bench.photos("queries", ["lego"])
    )


def run(bench: Bench) -> Findings:
    seeds = range(bench.rounds(_DRAWS))
    draws = {
        "grey polygons, 5 views": [_generated(bench, False, seed) for seed in seeds],
        "polygons in new colours, 3 taught": [_generated(bench, True, seed) for seed in seeds],
        **{f"lego, {shots} photos": [_lego(bench, shots, seed) for seed in seeds] for shots in (5, 20)},
    }
    rows = []
    for name, each in draws.items():
        cells = [name]
        for field, (ours, without) in zip(Shares._fields, np.mean(each, 0).T, strict=True):
            floor, target = _GOALS.get((name, field), (None, None))
            goal = Goal(field, ours, "{:.3f}", floor, target, at_most=field == "wrong")
            cells.append("" if np.isnan(ours) else f"{goal.cell} / {share(without)}")
        rows.append(cells)
    return Findings([table(["With outlines / without", "top-1", "named", "wrong", "impostors accepted"], rows)])
