"""How well a gallery, at the default least confidence, names what it was taught and nothing else."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor

import numpy as np
from PIL import Image

from benchmarks.bench import Bench, spread
from benchmarks.findings import Findings, Goal
from benchmarks.rig import FRAME, Rig
from edge import Gallery
from edge.errors import stop
from edge.imaging.folders import Photo, label_of
from edge.imaging.images import read_frame
from edge.imaging.kept import kept_picture
from edge.methods import Method
from edge.objects.background import background_of
from edge.recognition.tables import encoder_of
from edge.store.builtin import general
from edge.teaching.learning import learned
from export.build import assemble
from export.evaluation.evaluate import find_queries
from export.evaluation.tables import table
from export.trainers import train
from export.trainers.photos import Photos, every_core

Verdicts = Iterator[tuple[str, bool]]
"""For each query, the row that it counts in, and whether what the row describes came to pass."""

_ROWS: dict[str, tuple[str, float | None, float | None, bool]] = {
    "odd": ("ukbench, even objects stored: impostors accepted", 0.06, 0.02, True),
    "even": ("ukbench, even objects stored: the rest named rightly", 0.92, 0.95, False),
    "foreign": ("Wang's queries accepted by the gardens-point gallery", 0.05, 0.01, True),
    "textureless": ("black, white and noise frames accepted", 0, None, True),
    "wang": ("Wang's own queries known", None, None, False),
    "walk": ("gardens-point's own queries known", 0.80, 0.92, False),
    "late": ("first half of the walk stored: the second half accepted", None, 0.10, True),
    "early": ("first half of the walk stored: the first half known", None, None, False),
    "empty": ("rig: empty frames called empty", 1, None, False),
    "missed": ("rig: objects called empty", 0, None, True),
    "untaught": ("rig: untaught objects accepted", 0.16, 0.05, True),
    "taught": ("rig: taught objects named rightly", 0.50, 0.90, False),
    "untaught, turned": ("rig, turned any way: untaught objects accepted", None, 0.05, True),
    "taught, turned": ("rig, turned any way: taught objects named rightly", None, 0.90, False),
}
"""A title, the floor and the target for `signature`, and whether less is better."""

_OTHERS = ("mrvq", "region")
"""A method from each paper."""


def _textureless_frames() -> list[Photo]:
    random, shape = np.random.default_rng(0), (*FRAME[::-1], 3)
    noises = [random.uniform(0, 255, shape), random.uniform(0, 255, (*shape[:2], 1)), random.normal(20, 10, shape)]
    frames = [np.zeros(shape), np.full(shape, 255.0), *noises]
    return [Photo("", np.full(shape, frame.clip(0, 255), np.uint8)) for frame in frames]


def _sets(bench: Bench, method: str, executor: Executor) -> Verdicts:
    def photos(folder: str) -> list[Photo]:
        found = find_queries([bench.data / folder], stop)
        return spread(found, 20) if bench.quick else found

    def is_even(photo: Photo) -> bool:
        return int(str(label_of(photo.name))[-1]) % 2 == 0

    objects, views, scenes = photos("ukbench/gallery"), photos("ukbench/queries"), photos("wang/queries")
    walk, again = photos("gardens-point/gallery"), photos("gardens-point/queries")
    half = len(walk) // 2
    even, odd = ([view for view in views if is_even(view) == wanted] for wanted in (True, False))
    for stored, questions in (
        ([photo for photo in objects if is_even(photo)], {"even": even, "odd": odd}),
        (photos("wang/gallery"), {"wang": scenes}),
        (walk, {"walk": again, "foreign": scenes}),
        (walk[:half], {"early": again[:half], "late": again[half + 2 :]}),  # two frames on, it is still the same place
    ):
        source = Photos(stored, executor, stop)
        gallery = Gallery.of(assemble(source, train(method, source, {}, seed=0)))
        for row, queries in {**questions, "textureless": _textureless_frames()}.items():
            results = executor.map(gallery.search, (query.picture for query in queries))
            for query, result in zip(queries, results, strict=True):
                yield row, result.label == label_of(query.name) if row == "even" else result.known


def _rigs(bench: Bench, method: Method, count: int) -> Verdicts:
    """Each rig is taught 5 objects from 5 upright shots of one view. It is asked their other views, and 5 others'."""
    random = np.random.default_rng(0)
    objects = find_queries([bench.data / "ukbench/gallery"], stop)
    views = defaultdict(list)
    for view in find_queries([bench.data / "ukbench/queries"], stop):
        views[label_of(view.name)].append(str(view.picture))
    scenes = spread(bench.photos("queries", ("wang", "gardens-point")), count)
    order = random.permutation(len(objects))
    for number, scene in enumerate(scenes):
        with Image.open(str(scene.picture)) as image:
            plain = number % 3 == 2
            rig = Rig((image.resize((1, 1)) if plain else image).convert("RGB").resize(FRAME), random)
        chosen = [objects[n] for n in np.roll(order, -5 * number)[:5]]
        others = [objects[n] for n in random.choice(np.roll(order, -5 * number)[5:], 5, replace=False)]
        encoder = encoder_of(method, background_of([kept_picture(rig.shot(), None)], None))
        shots = {f"{photo.name}#{n}": rig.shot(str(photo.picture)) for photo in chosen for n in range(5)}
        entries = ((name, encoder.entry(encoder.thumbnail(read_frame(shots[name], encoder.side)))) for name in shots)
        kept = {name: kept_picture(shot, None) for name, shot in shots.items()}
        gallery = Gallery.of(learned(encoder.empty().extended(entries).with_pictures(kept)))
        for _ in range(10):
            yield "empty", gallery.search(rig.shot()).empty
        for photo in chosen + others:
            label = label_of(photo.name)
            for path in views[label]:
                for how in ("", ", turned"):
                    result = gallery.search(rig.shot(path, turned=bool(how)))
                    yield "missed", result.empty
                    if photo in chosen:
                        yield f"taught{how}", result.label == label
                    else:
                        yield f"untaught{how}", result.known


def measure(bench: Bench, method: str, rigs: int = 25) -> dict[str, float]:
    """Each row's share. `signature` starts its rigs on the built-in model, and learns as `add` does."""
    verdicts = defaultdict(list)
    with every_core() as executor:
        for row, verdict in _sets(bench, method, executor):
            verdicts[row].append(verdict)
    for row, verdict in _rigs(bench, general() if method == "signature" else bench.method(method), bench.rounds(rigs)):
        verdicts[row].append(verdict)
    return {row: float(np.mean(verdicts[row])) for row in _ROWS}


def goals(shares: dict[str, float]) -> Sequence[Goal]:
    return [Goal(title, shares[row], "{:.1%}", floor, aim, less) for row, (title, floor, aim, less) in _ROWS.items()]


def run(bench: Bench) -> Findings:
    ours, others = goals(measure(bench, "signature")), [measure(bench, method) for method in _OTHERS]
    rows = (
        [goal.what, goal.cell, *(f"{found[row]:.1%}" for found in others)]
        for row, goal in zip(_ROWS, ours, strict=True)
    )
    return Findings([table(["", *(f"`{method}`" for method in ("signature", *_OTHERS))], rows)])
