"""Whole pictures and zones while the light changes: a state must stay, unless the place has changed too."""

import itertools
import json
from collections.abc import Callable

import numpy as np
from PIL import Image

import edge
from benchmarks.bench import Bench
from edge.arrays import Array, Bytes
from edge.imaging.images import read_frame
from edge.results import Zone
from edge.tracking.zones import sight_of
from export.evaluation.tables import table

_ACROSS = np.linspace(0, 1, 320)[:, None]
_LIGHTS: dict[str, Callable[[Array, float], Array]] = {
    "sweeps": lambda rgb, at: rgb * (1 - 0.6 * np.exp(-(((_ACROSS - 1.8 * at + 0.4) / 0.2) ** 2))),
    "fades out": lambda rgb, at: rgb * np.clip(abs(at - 0.5) * 2.5 - 0.25, 0.02, 1),
    "turns to infrared": lambda rgb, at: (
        (rgb @ [0.8, 0.4, -0.2])[..., None] * [1, 1, 1] * (1 - 2 * (_ACROSS - 0.5) ** 2) if 0.2 < at < 0.8 else rgb
    ),
}
"""From a picture, and how far the change has come from 0 to 1. At both ends the light is as it was."""


def _leaves(gallery: edge.Gallery, first: Bytes, second: Bytes, light: str) -> bool:
    """The second picture takes the first one's place half way through the change."""
    noise = np.random.default_rng(0).normal(0, 2, (4, 240, 320, 1))
    shares = [0, 0, 0, 0, *np.linspace(0, 1, 21).tolist()]
    lit = (_LIGHTS[light](first if at < 0.5 else second, at) + noise[n % 4] for n, at in enumerate(shares))
    seen = edge.watch(gallery, (frame.clip(0, 255).astype(np.uint8) for frame in lit), fps=5)
    return any(event.kind == "leave" for each in seen for event in each.events)


def _whole(bench: Bench) -> str:
    stays, leaves = ({light: list[bool]() for light in _LIGHTS} for _ in range(2))
    for name in ("grocery", "hands", "toys", "meter-digits", "wang")[: bench.rounds(5)]:
        folders = sorted((bench.data / name / "gallery").iterdir())
        paths = [sorted(folder.iterdir())[:3] for folder in folders[:: len(folders) // 10][: 2 * bench.rounds(5)]]
        kinds = [[np.asarray(Image.open(path).convert("RGB").resize((320, 240))) for path in each] for each in paths]
        gallery = edge.Gallery.create(bench.new_path())
        for (label, views), view in itertools.product(enumerate(kinds[::2]), range(3)):
            gallery.add(views[view], str(label))
        for at, light in itertools.product(range(1, len(kinds), 2), _LIGHTS):
            taught, other = kinds[at - 1][0], kinds[at][0]
            stays[light].append(not _leaves(gallery, taught, taught, light))
            if not gallery.search(other).known:
                leaves[light].append(_leaves(gallery, taught, other, light))
    rows = ([light, *(f"{sum(each[light])} of {len(each[light])}" for each in (stays, leaves))] for light in _LIGHTS)
    return table(["A photo, while a simulated light", "arrives once", "leaves if an untaught one replaces it"], rows)


def _bays(bench: Bench) -> str:
    truth = json.loads((bench.data / "parking/truth.json").read_text())
    names, taken = sorted(truth["frames"])[: 2 * bench.rounds(15)], list[bool]()
    frames = {name: read_frame(str(bench.data / "parking/frames" / name), 960) for name in names}
    for pair, (bay, corners) in itertools.product(itertools.pairwise(names), truth["zones"].items()):
        if len({truth["frames"][name].get(bay) for name in pair} - {None}) == 2:
            before, now = (sight_of(Zone(False, None, 0, corners, []), frames[name]) for name in pair)
            taken.append(now.is_relit(before) or now.is_dark_after(before))
    return f"Of {len(taken)} real changes of a parking bay, {sum(taken)} pass for a change of light."


def findings(bench: Bench) -> list[str]:
    return [_whole(bench), _bays(bench)]
