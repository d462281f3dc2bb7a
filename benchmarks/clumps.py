"""How often things that touch are named as one thing: on real trays, and on real parts pasted against each other."""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from benchmarks.bench import Bench
from benchmarks.findings import Findings
from edge import Frame, Gallery
from edge.arrays import Array, Bytes
from edge.imaging.images import read_frame
from edge.objects.background import Segmentation, scene_size, segment
from edge.results import Point
from export.evaluation.tables import table

_SURE = 0.8


class Part(NamedTuple):
    """One thing in a real scene. mask: its pixels."""

    label: str
    scene: Bytes
    mask: Array
    at: Point


class Set(NamedTuple):
    """marked: scenes of things that really touch, each with the centres of its things."""

    empties: list[Bytes]
    taught: list[Part]
    asked: list[Part]
    marked: list[tuple[Bytes, list[Point]]]


def _gallery(bench: Bench, empties: list[Bytes], parts: list[Part], label: str | None = None) -> Gallery:
    gallery = Gallery.create(bench.new_path())
    for empty in empties:
        gallery.add(Frame(tuple(empty)), background=True)
    for number, part in enumerate(parts):
        gallery.add(Frame(tuple(part.scene)), label or part.label, str(number), at=part.at)
    return gallery


def _found(gallery: Gallery, scene: Bytes) -> Segmentation:
    return segment(gallery.recogniser.data.background, scene)  # type: ignore[attr-defined]


def _part(label: str, found: Segmentation, at: Point | None = None) -> Part:
    region = found.taught(at)
    x, y = found.silhouette(region)
    return Part(label, found.scene, found.mask(region).repeat(2, 0).repeat(2, 1), (x, y))


def _scene(path: object) -> Bytes:
    frame = read_frame(str(path), 384)
    return frame.thumbnail(scene_size(frame.size))


def tray(bench: Bench) -> Set:
    photos = {path: _scene(path) for path in sorted(bench.data.glob("counting/tray/*/*.jpg"))}
    empties = [np.median(list(photos.values()), 0).astype(np.uint8)]
    empty, parts, marked = _gallery(bench, empties, []), defaultdict[str, list[Part]](list), []
    for path, scene in photos.items():
        found, marks = _found(empty, scene), np.loadtxt(path.with_suffix(".txt")).tolist()
        regions = [found.at((x, y)) for _, x, y, _, _ in marks]
        marked.append((scene, [(x, y) for _, x, y, _, _ in marks]))
        for (kind, x, y, _, _), region in zip(marks, regions, strict=True):
            if region and regions.count(region) == 1:
                parts[path.parent.name].append(_part(str(int(kind)), found, (x, y)))
    return Set(empties, parts["teach"], parts["queries"], marked)


def lego(bench: Bench) -> Set:
    empties = list(map(_scene, sorted(bench.data.glob("lego/empty/*.jpg"))))
    empty, halves = _gallery(bench, empties, []), []
    for half in "gallery", "queries":
        photos = sorted(bench.data.glob(f"lego/{half}/*/*.jpg"))
        each = ((path.parent.name, _found(empty, _scene(path))) for path in photos)
        halves.append(
            [_part(label, found) for label, found in each if len(found.regions) == 1 and found.is_whole(found.taught())]
        )
    return Set(empties, halves[0], halves[1], [])


def toys(bench: Bench, steps: tuple[int, int] = (2, 3)) -> Set:
    """Keyed out of their blue ground, on to a grey one. Many have legs or a handle. steps: through each half."""
    ground, halves = np.full((3, 240, 320), 128, np.uint8), []
    empty = _gallery(bench, [ground], [])
    for half, step in zip(("gallery", "queries"), steps, strict=True):
        parts = []
        for path in sorted(bench.data.glob(f"toys/{half}/*/*.jpg"))[::step]:
            if path.parent.name.endswith("1"):
                toy, scene = read_frame(str(path), 384).thumbnail((96, 96)), ground.copy()
                np.copyto(scene[:, 72:168, 112:208], toy, where=toy[1] < 136)
                parts += [_part(path.parent.name, found)] if (found := _found(empty, scene)).regions else []
        halves.append(parts)
    return Set([ground], halves[0], halves[1], [])


def _touching(first: Part, second: Part, radians: float) -> tuple[Bytes, list[Point]] | None:
    """The second is slid in from one side until it lies a little over the first. None if it is then out of view."""
    (rows, columns), (y, x) = first.mask.shape, np.nonzero(second.mask)
    centre = np.argwhere(first.mask).mean(0) - (y.mean(), x.mean())
    for distance in range(max(rows, columns) // 2, 0, -2):
        down, across = np.round(centre + distance * np.array([math.sin(radians), math.cos(radians)])).astype(int)
        inside = (y + down >= 0) & (y + down < rows) & (x + across >= 0) & (x + across < columns)
        if first.mask[y[inside] + down, x[inside] + across].sum() >= math.sqrt(min(len(x), first.mask.sum())):
            if not inside.all():
                return None
            scene = first.scene.copy()
            scene[:, y + down, x + across] = second.scene[:, y, x]
            return scene, [first.at, (second.at[0] + across / columns, second.at[1] + down / rows)]
    return None


def pairs(parts: list[Part], suits: Callable[[float], bool], count: int) -> Iterator[tuple[Bytes, list[Point]]]:
    """suits: is asked about the second one's area over the first one's."""
    random = np.random.default_rng(0)
    every = [(a, b) for a, b in itertools.permutations(parts, 2) if suits(b.mask.sum() / a.mask.sum())]
    chosen = (_touching(every[n][0], every[n][1], random.uniform(0, math.tau)) for n in random.permutation(len(every)))
    return itertools.islice(filter(None, chosen), count)


def _named(gallery: Gallery, scenes: list[tuple[Bytes, list[Point]]], are_several: bool) -> str:
    """Of the objects that hold several of the points, or of those that hold one. In brackets are the sure ones."""
    asked = []
    for scene, points in scenes:
        found, things = _found(gallery, scene), gallery.search(Frame(tuple(scene))).objects
        held = [found.at(point) for point in points]
        counts = map(held.count, found.regions)
        asked += [thing for thing, count in zip(things, counts, strict=True) if count and (count > 1) == are_several]
    known = [thing.confidence for thing in asked if thing.known]
    return f"{len(known)} ({sum(one >= _SURE for one in known)}) of {len(asked)}" if asked else ""


def run(bench: Bench) -> Findings:
    rows = []
    for name, (empties, taught, asked, marked) in (
        (make.__name__, make(bench)) for make in (tray, lego, toys)[: bench.rounds(3)]
    ):
        alike = list(pairs(asked, lambda share: 0.5 <= share <= 1, bench.rounds(100)))
        unlike = list(pairs(asked, lambda share: share < 0.5, bench.rounds(100)))
        first = list({part.label: part for part in reversed(taught)}.values())
        galleries = {
            "one view of each kind": (first, None),
            "all views": (taught, None),
            "all as one label": (taught, "part"),
        }
        for how, (parts, label) in itertools.islice(galleries.items(), bench.rounds(3)):
            gallery = _gallery(bench, empties, parts, label)
            singles = _named(gallery, [(part.scene, [part.at]) for part in asked], False)
            rows.append(
                [f"`{name}`, {how}", singles, *(_named(gallery, each, True) for each in (marked, alike, unlike))]
            )
    heads = ["Known as one thing", "single things", "real clumps", "pasted pairs", "pairs with one under half the size"]
    return Findings([table(heads, rows)])
