"""How well the detector finds and names things, whether its confidence is true, and what its constants are worth."""

import io
import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import numpy as np
from PIL import Image

from benchmarks.bench import Bench
from benchmarks.findings import Findings
from benchmarks.fomo import Fomo, Found
from edge import Gallery
from edge.arrays import Array
from edge.imaging.folders import Photo
from edge.imaging.images import shrunk
from edge.imaging.marks import Mark, MarkReader
from edge.results import Thing
from edge.sources.capture import Source
from edge.sources.feed import open_feed
from edge.teaching import detector, detector_fit, detector_views
from export.evaluation.tables import share, table

_WITHOUT = {
    "nothing": (detector_views, "ZOOM", detector_views.ZOOM),
    "things pasted against others": (detector_views, "MOST_PASTED", 0),
    "more than one scale": (detector_views, "MOST_LEVELS", 1),
    "the features of upright things": (detector_fit, "UPRIGHT_WEIGHT", 1e-3),
    "half of the basis functions": (detector_fit, "CENTRES", detector_fit.CENTRES // 2),
    "a cold prior": (detector_fit, "PRIOR", 0),
    "the test for another scene": (detector_fit, "STRANGE_GROUND", 9),
}
_PEER = "MobileNet's F1", "MobileNet's named"
_SLANT = 2.2  # how much smaller things are at the top of a slanted picture


class Shot(NamedTuple):
    """optional: marks that count neither way."""

    image: Image.Image
    marks: Sequence[Mark]
    optional: Sequence[Mark] = ()


def shots_in(folder: Path) -> list[Shot]:
    return [Shot(Image.open(path).convert("RGB"), MarkReader().marks_of(path)) for path in sorted(folder.glob("*.jpg"))]


def _slanted(shot: Shot) -> Shot:
    """As a camera would see it from low down."""

    def moved(x: float, y: float) -> tuple[float, float]:
        depth = _SLANT - (_SLANT - 1) * y
        return 0.5 + (x - 0.5) / depth, y / depth

    def mark(label: str, x: float, y: float, width: float, height: float) -> Mark:
        across, down = (
            moved(x + width, y)[0] - moved(x, y)[0],
            moved(x, y + height / 2)[1] - moved(x, y - height / 2)[1],
        )
        return Mark(label, *moved(x, y), across, down)

    (width, height), lean = shot.image.size, (_SLANT - 1) / shot.image.height
    back = _SLANT, lean * width / 2, (1 - _SLANT) * width / 2, 0, _SLANT, 0, 0, lean
    ground = tuple(np.median(np.asarray(shot.image), (0, 1)).astype(int).tolist())
    image = shot.image.transform(
        (width, height), Image.Transform.PERSPECTIVE, back, Image.Resampling.BICUBIC, 1, ground
    )
    return Shot(image, [mark(*each) for each in shot.marks])


def _rig(folder: Path) -> list[Shot]:
    """The frames that have a box. A box may hold several people, and a shadow."""
    boxes, shots = json.loads((folder / "truth.json").read_text())["boxes"], []
    with open_feed(Source(folder / "video.mp4"), print) as feed:
        for each in feed:
            if rows := boxes.get(str(each.frame)):
                marks = [Mark("person", (a + c) / 2, (b + d) / 2, c - a, d - b) for a, b, c, d, _ in rows]
                needed, optional = (
                    [m for m, row in zip(marks, rows, strict=True) if row[4] == kind] for kind in (1, 0)
                )
                shots.append(Shot(shrunk(each.picture, 640), needed, optional))
    return shots


def _sets(bench: Bench) -> Iterator[tuple[str, list[Shot], list[Shot]]]:
    """Each with its taught and its asked pictures."""
    tray = {name: shots_in(bench.data / "counting/tray" / name) for name in ("teach", "queries", "queries-touching")}
    both = tray["queries"] + tray["queries-touching"]
    yield "`tray`", tray["teach"], tray["queries"]
    yield "`tray`, touching", tray["teach"], tray["queries-touching"]
    yield (
        "`marbles`",
        shots_in(bench.data / "counting/marbles/teach"),
        shots_in(bench.data / "counting/marbles/queries"),
    )
    yield "`tray`, from one picture", tray["teach"][:1], both
    yield (
        f"`tray`, warped to shrink {_SLANT}× with distance",
        list(map(_slanted, tray["teach"])),
        list(map(_slanted, both)),
    )
    for name in [] if bench.quick else ["pedestrians", "bus-station"]:
        shots = _rig(bench.data / "rigs" / name)
        halves = shots[: len(shots) // 2], shots[len(shots) // 2 :]
        for (own, other), when in zip((halves, halves[::-1]), ("early", "late"), strict=True):
            yield f"`{name}`, from six {when} frames", [own[at * (len(own) - 1) // 5] for at in range(6)], other


def taught(shots: Sequence[Shot]) -> Gallery:
    additions = detector.Additions(detector.started("detector", None), "unsaved")
    for number, shot in enumerate(shots):
        additions.add(Photo(str(number), shot.image), shot.marks)
    return Gallery.of(additions.made())


def jpeg_of(image: Image.Image) -> bytes:
    image.save(file := io.BytesIO(), "JPEG", quality=90)
    return file.getvalue()


def radius_of(shots: Sequence[Shot]) -> float:
    """A typical thing's, in pixels."""
    sizes = [(mark.width * image.width + mark.height * image.height) / 4 for image, marks, _ in shots for mark in marks]
    return float(np.median(sizes))


def _outcomes(found: Iterable[Sequence[Thing | Found]], shots: Sequence[Shot]) -> Array:
    """For each found thing: whether it lies within a free mark's radius, whether it has its label, its confidence."""
    rows = []
    for own, shot in zip(found, shots, strict=True):
        things = sorted(own, key=lambda thing: -thing.confidence)
        marks, size = [*shot.marks, *shot.optional], shot.image.size
        places = np.array([(0, *mark[1:]) for mark in marks]).reshape(-1, 5) * (0, *size, *size)
        nearest = detector_fit.matched(np.reshape([thing.centre for thing in things], (-1, 2)) * size, places)
        for thing, at in zip(things, nearest.tolist(), strict=True):
            if at < len(shot.marks):
                rows.append((at >= 0, at >= 0 and marks[at].label == thing.label, thing.confidence))
    return np.array(rows, float).reshape(-1, 3)


def _scores(outcomes: Array, shots: Sequence[Shot]) -> tuple[float, float]:
    """F1, and the share of marks that were found under their own label."""
    marks = sum(len(shot.marks) for shot in shots)
    return 2 * outcomes[:, 0].sum() / (len(outcomes) + marks), outcomes[:, 1].sum() / marks


def _peer_scores(bench: Bench, own: Sequence[Shot], asked: Sequence[Shot]) -> tuple[float, float]:
    """Its threshold is nine tenths of the one that is best on the taught pictures."""
    peer = Fomo(str(bench.model), [shot[:2] for shot in own], radius_of(own))
    on_own, on_asked = (_outcomes((peer.peaks(shot.image) for shot in shots), shots) for shots in (own, asked))
    best = max(np.arange(0.2, 0.7, 0.025), key=lambda least: _scores(on_own[on_own[:, 2] > least], own)[0])
    return _scores(on_asked[on_asked[:, 2] > 0.9 * best], asked)


def run(bench: Bench) -> Findings:
    sets, others = list(_sets(bench)), [photo.picture for photo in bench.photos("queries", ["wang"])[::10]]
    rows, worth, everything = [], [], []
    for what, (module, name, value) in list(_WITHOUT.items())[: bench.rounds(len(_WITHOUT))]:
        figures: list[list[float]] = []
        for title, own, asked in sets:
            with mock.patch.object(module, name, value):
                gallery = taught(own)
            outcomes = _outcomes((gallery.search(shot.image).objects for shot in asked), asked)
            strays = [len(gallery.search(photo).objects) for photo in others]
            figures.append([*_scores(outcomes, asked), strays.count(0) / len(strays), sum(strays) / len(strays)])
            if what == "nothing":
                info = gallery.info()
                shares = *figures[-1][:3], *_peer_scores(bench, own, asked)
                rows.append([title, info["marks"], info["scales"], *map(share, shares)])
                everything.append(outcomes)
        f1, named, _, strays = np.mean(figures, 0).tolist()
        worth.append([what, share(f1), share(named), f"{strays:.1f}"])
    found = np.concatenate(everything)
    bands = {
        f"{low} to {high}": found[(found[:, 2] > low) & (found[:, 2] <= high)]
        for low, high in ((0, 0.6), (0.6, 0.8), (0.8, 1))
    }
    calibration = ([band, len(own), share(own[:, 2].mean()), share(own[:, 1].mean())] for band, own in bands.items())
    return Findings(
        [
            table(["", "marks", "scales", "F1", "named", "other photos that count nothing", *_PEER], rows),
            table(["confidence", "things", "its mean", "right"], calibration),
            table(["without", "mean F1", "named", "things in another photo"], worth),
        ]
    )
