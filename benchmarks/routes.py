"""`watch --route` on Gardens Point: a gallery of one walk, followed by another by day and a third at night."""

from collections.abc import Sequence

import numpy as np

import edge
from benchmarks.bench import Bench
from benchmarks.findings import Findings, Goal
from edge.imaging.images import read_frame
from edge.tracking.routes import SAME_PLACE
from export.build import build
from export.evaluation.tables import share, table

_WALKS: dict[str, Sequence[int]] = {
    "the same speed": range(200),
    "double speed": range(0, 200, 2),
    "five times the speed": range(0, 200, 5),
    "backwards": range(199, -1, -1),
    "three jumps": [*range(50), *range(120, 170), *range(60, 110), *range(170, 200)],
    "a new speed of 0 to 3 at every frame": np.cumsum(np.random.default_rng(0).integers(0, 4, 110)).tolist(),
    "the same, at every fourth": np.cumsum(np.random.default_rng(0).integers(0, 4, 27).repeat(4)).tolist(),
}
_GOALS = {"day": (0.97, 0.99), "night": (0.70, 0.90)}


def run(bench: Bench) -> Findings:
    folder, path = bench.data / "gardens-point", bench.scratch / "route.msgpack"
    build([folder / "gallery"], path)
    gallery = edge.Gallery.open(path)
    frames = {
        light: [read_frame(photo, 128) for photo in sorted((folder / half).iterdir())]
        for light, half in (("day", "queries"), ("night", "queries-night"))
    }

    def followed(light: str, walk: Sequence[int], route: bool) -> tuple[float, float]:
        """The shares of frames that are placed rightly, and that are known."""
        results = [seen.result for seen in edge.watch(gallery, (frames[light][at] for at in walk), k=1, route=route)]
        found = np.array([gallery.names.index(result.matches[0].name) for result in results])
        return float(np.mean(abs(found - walk) <= SAME_PLACE)), float(np.mean([result.known for result in results]))

    def cell(light: str, name: str, walk: Sequence[int]) -> str:
        placed, known = followed(light, walk, name in _WALKS)
        bounds = _GOALS[light] if name in ("the same speed", "double speed") else (None, None)
        return f"{Goal(name, placed, '{:.3f}', *bounds).cell} / {share(known)}"

    walks = {"without `--route`": range(200), **_WALKS}
    rows = ([name, *(cell(light, name, walk) for light in frames)] for name, walk in walks.items())
    return Findings([table(["top-1 / known", *frames], rows)])
