"""Inspection on six real sets: what it catches, what it withstands, and what its constants are worth."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import numpy as np
from PIL import Image, ImageDraw

from benchmarks import inspection_backbone, padim
from benchmarks.bench import Bench, spread
from benchmarks.findings import Findings
from edge import Frame, Gallery, Result
from edge.arrays import Array, Bytes
from edge.engine import inspection as engine
from edge.errors import stop
from edge.imaging.folders import Photo
from edge.teaching import inspection, inspection_fit
from edge.teaching.changes import Lesson
from edge.teaching.inspection_alignment import learn_template
from export.evaluation.inspection import auroc
from export.evaluation.tables import share, table

_SHOTS = 20
_CHOICES: dict[str, Sequence[object]] = {
    "SHRINKAGE": (0.03, 0.1, 0.3),
    "OVERLAP": (0, 0.2, 0.5),
    "RIDGE": (0.005, 0.02, 0.08),
    "NOISE": (1, 2, 4),
    "USUAL_SPREAD": (0.1, 0.15, 0.2),
    "GAUSSIAN_LIMIT": (257, 400, 450),
    "WHOLE_LIMIT": (3, 3.5, 4),
    "MARGIN": (1.05, 1.1, 1.2),
    "PART_PLAY": ((0, 0, 0), (1 / 8, 0, 0.01), (1 / 4, 0, 0.03)),
    "SURFACE_PLAY": ((1, 0.06, 0), (2, 0.12, 0.03), (3, 0.18, 0.03)),
}
_DEVIATIONS, _MOST_REJECTED = (1.2, 1.4, 1.6, 1.8, 2, 2.5), 0.05
_SPOTS = 0.01, 0.02, 0.04, 0.08  # of the picture's width


class Parts(NamedTuple):
    """taught: all the good pictures that may be. masks: a path for each bad one, if the set has them."""

    name: str
    taught: list[Bytes]
    good: list[Bytes]
    bad: list[Bytes]
    masks: list[Path]


def _read(paths: Iterable[Path]) -> list[Bytes]:
    return [np.asarray(Image.open(path).convert("RGB")) for path in paths]


def sets(bench: Bench) -> list[Parts]:
    found = []
    for folder in sorted((bench.data / "inspection").iterdir())[: 2 if bench.quick else None]:
        taught, good, bad = (
            spread(sorted((folder / part).glob("*.jpg")), 6 if bench.quick else 100)
            for part in ("good", "queries/good", "queries/bad")
        )
        masks = [folder / "masks" / f"{path.stem}.png" for path in bad if (folder / "masks").is_dir()]
        found.append(Parts(folder.name, _read(taught), _read(good), _read(bad), masks))
    return found


def taught(pictures: Sequence[Bytes], empty: Bytes | None = None) -> Gallery:
    data = inspection.started("inspect", None)
    if empty is not None:
        data = inspection.with_photos(data, "", [Photo("empty", empty)], stop, Lesson(background=True))[0]
    photos = (Photo(str(number), picture) for number, picture in enumerate(pictures))
    return Gallery.of(inspection.with_photos(data, "", photos, lambda error: None, Lesson())[0])


def _cut(pictures: Iterable[Bytes]) -> Bytes:
    return np.array([engine.part_of(frame.planes, frame.space) for frame in map(Frame.from_rgb, pictures)])


def _template(parts: Parts) -> engine.Template:
    height, width, _ = parts.taught[0].shape
    return learn_template(_cut(parts.taught[:_SHOTS]), engine.ASPECT_UNIT * width // height, False)


def _failed(gallery: Gallery, pictures: Iterable[Bytes]) -> float:
    return float(np.mean([gallery.search(picture).label != "good" for picture in pictures]))


def _meets(result: Result, mask: Path) -> bool:
    if not result.defects:
        return False
    marks = np.asarray(Image.open(mask))
    left, top, right, bottom = np.multiply(result.defects[0], marks.shape[::-1] * 2).round().astype(int)
    return bool(marks[top:bottom, left:right].any())


def _scores(parts: Parts, shots: int, peer: Sequence[Sequence[Array]]) -> list[float]:
    """AUROC, caught, rejected, placed among the bad and among those caught, and the peer's AUROC."""
    gallery, count = taught(parts.taught[:shots]), len(parts.good)
    results = [gallery.search(picture) for picture in (*parts.good, *parts.bad)]
    ours, theirs = np.array([result.anomaly for result in results]), padim.anomalies(peer[0][:shots], peer[1])
    placed = np.mean([_meets(*pair) for pair in zip(results[count:], parts.masks, strict=False)] or np.nan)
    caught, rejected = np.mean(ours[count:] > 1), np.mean(ours[:count] > 1)
    shares = caught, rejected, placed, placed / caught if caught else np.nan
    return [auroc(ours[:count], ours[count:]), *map(float, shares), auroc(theirs[:count], theirs[count:])]


def _quality(bench: Bench, every: Sequence[Parts]) -> str:
    network, rows = padim.Padim(str(bench.model)), []
    peers = [[list(map(network.regions, half)) for half in (p.taught, p.good + p.bad)] for p in every]
    for shots in _SHOTS, 5, 40:
        scores = np.array([_scores(parts, shots, peer) for parts, peer in zip(every, peers, strict=True)])
        named = [(parts.name, row) for parts, row in zip(every, scores, strict=True) if shots == _SHOTS]
        for name, row in *named, (f"mean, {shots} pictures", np.nanmean(scores, 0)):
            rows.append([name, *("" if np.isnan(value) else share(value) for value in row)])
    return table(
        ["", "AUROC", "caught", "rejected", "first box meets the flaw", "of those caught", "PaDiM's AUROC"], rows
    )


def _moved(picture: Bytes, number: int) -> Bytes:
    """Turned by 5° and shifted by 3% each way. What comes into view is a reflection."""
    (height, width, _), sign = picture.shape, (-1) ** number
    padded = Image.fromarray(np.pad(picture, ((height // 4,) * 2, (width // 4,) * 2, (0, 0)), "reflect"))
    turned = padded.rotate(
        5 * sign, Image.Resampling.BICUBIC, translate=(round(0.03 * width), round(0.03 * height) * sign)
    )
    return np.asarray(turned)[height // 4 :, width // 4 :][:height, :width]


def _spotted(picture: Bytes, size: float, random: np.random.Generator) -> Bytes:
    """With a round spot near the middle that is 60 levels nearer to grey, or past it."""
    mask, (height, width, _) = Image.new("L", picture.shape[1::-1]), picture.shape
    (x, y), radius = random.uniform(0.35, 0.65, 2) * (width, height), size * width / 2
    ImageDraw.Draw(mask).ellipse((x - radius + 0.5, y - radius + 0.5, x + radius - 0.5, y + radius - 0.5), 60)
    sign = 1 if picture[round(y), round(x)].mean() < 128 else -1
    return (picture + sign * np.asarray(mask, int)[..., None]).clip(0, 255).astype(np.uint8)


def _alterations(bench: Bench, every: Sequence[Parts]) -> str:
    rows, random = [], np.random.default_rng(0)
    for parts in every:
        gallery, good = taught(parts.taught[:_SHOTS]), parts.good
        plain = good[0].mean((0, 1)) * np.array([0, 0.3, 1])[:, None, None, None] + random.normal(8, 2, (120, 160, 1))
        cases: list[Iterable[Bytes]] = [
            (_moved(picture, number) for number, picture in enumerate(good)),
            ((picture * 0.8).astype(np.uint8) for picture in good),
            plain.clip(0, 255).astype(np.uint8),
            *([_spotted(picture, size, random) for picture in good[:20]] for size in _SPOTS),
        ]
        rows.append([parts.name, gallery.info()["alignment"], *(f"{_failed(gallery, case):.0%}" for case in cases)])
    headings = (
        "good, moved",
        "good, 20% darker",
        "covered lens",
        *(f"spot of {s:.0%}" for s in _SPOTS),
    )
    return table(["failed", "alignment", *headings], rows)


def _at_any_angle(bench: Bench, every: Sequence[Parts]) -> str:
    """The sets of parts, with each picture cut to a disc on a plain ground and turned at random."""
    random, rows = np.random.default_rng(0), []
    disc = Image.new("L", (256, 256))
    ImageDraw.Draw(disc).ellipse((12, 12, 244, 244), 255)

    def turned(picture: Bytes) -> Bytes:
        image = Image.fromarray(picture).resize(disc.size).rotate(random.uniform(0, 360), Image.Resampling.BICUBIC)
        return np.asarray(Image.composite(image, Image.new("RGB", disc.size, "silver"), disc))

    for parts in (parts for parts in every if _template(parts).reach):
        gallery = taught(list(map(turned, parts.taught[:_SHOTS])))
        good, bad = (np.array([gallery.search(turned(one)).anomaly for one in kind]) for kind in parts[2:4])
        shares = auroc(good, bad), np.mean(bad > 1), np.mean(good > 1)
        rows.append([parts.name, gallery.info()["alignment"], *(share(float(value)) for value in shares)])
    return table(["turned at random", "alignment", "AUROC", "caught", "rejected"], rows)


def _other_kinds(bench: Bench, every: Sequence[Parts]) -> str:
    """Each class of flaw in `steel` stands for one more grey surface, and some of them differ only in a few marks."""
    steel, rows = bench.data / "steel", []
    classes = sorted(path.name for path in (steel / "gallery").iterdir())[: 2 if bench.quick else None]
    halves = [[_read(sorted((steel / half / name).iterdir())) for half in ("gallery", "queries")] for name in classes]
    kinds = [*every, *(Parts(f"steel, {name}", a, b, [], []) for name, (a, b) in zip(classes, halves, strict=True))]
    for parts in kinds:
        gallery = taught(parts.taught[:_SHOTS])
        passed = {other.name: 1 - _failed(gallery, other.good) for other in kinds if other is not parts}
        worst, mean = max(passed, key=passed.__getitem__), np.mean([*passed.values()])
        own = 1 - _failed(gallery, parts.good)
        rows.append([parts.name, f"{own:.0%}", f"{mean:.1%}", f"{worst}: {passed[worst]:.0%}" if mean else ""])
    return table(["passed", "its own", "other kinds", "most often"], rows)


def _with_backbone(bench: Bench, every: Sequence[Parts]) -> str:
    scores = {}
    for parts in every:
        small = _cut(pictures := [*parts.taught[:_SHOTS], *parts.good, *parts.bad])
        shots = len(parts.taught[:_SHOTS])
        found = inspection_backbone.anomalies(pictures, small, _template(parts), shots, str(bench.model))
        scores[parts.name] = [auroc(values[: len(parts.good)], values[len(parts.good) :]) for values in found]
    rows = [[name, *map(share, row)] for name, row in (*scores.items(), ("mean", np.mean([*scores.values()], 0)))]
    return table(["AUROC, in floats", "our cells", "MobileNet's", "joined"], rows)


def _trials(parts: Parts, points: Sequence[dict[str, Any]]) -> Iterator[list[list[float]]]:
    """For each choice of constants, then each of _DEVIATIONS: AUROC, caught and rejected."""
    good, asked, count = _cut(parts.taught[:_SHOTS]), _cut(parts.good + parts.bad), len(parts.good)
    poses = engine.align(asked, template := _template(parts))[0]
    descriptions = engine.describe(asked, poses, template)

    def scored(fit: inspection_fit.Fit, deviations: float) -> list[float]:
        with mock.patch.object(inspection_fit, "DEVIATIONS", deviations):
            limit = inspection_fit.choose_limit(fit.left_out, np.zeros(0))
        found = engine.judge(descriptions, poses, inspection_fit.widened(fit, limit), limit)[0] / limit
        return [auroc(found[:count], found[count:]), (found[count:] > 1).mean(), (found[:count] > 1).mean()]

    for point in points:
        with mock.patch.multiple(inspection_fit, **point):
            fit = inspection_fit.fit_normal(good, template)
            yield [scored(fit, deviations) for deviations in _DEVIATIONS]


def _held_out(bench: Bench, every: Sequence[Parts]) -> str:
    """A random search. Each set gets the constants that rank the others best, and catch most within _MOST_REJECTED."""
    random, rows = np.random.default_rng(0), []
    points = [
        {key: each[int(random.integers(3))] for key, each in _CHOICES.items()} for _ in range(2 if bench.quick else 40)
    ]
    trials, held = np.array([list(_trials(parts, points)) for parts in every]), np.zeros((len(every), 3))
    for at, parts in enumerate(every):
        others = np.delete(trials, at, 0).mean(0)
        point = int(others[:, :, 0].mean(1).argmax())
        step = min(int((others[point, :, 2] > _MOST_REJECTED).sum()), len(_DEVIATIONS) - 1)
        held[at] = trials[at, point, step]
        rows.append([parts.name, *map(share, held[at])])
    return table(["left out", "AUROC", "caught", "rejected"], [*rows, ["mean", *map(share, held.mean(0))]])


def run(bench: Bench) -> Findings:
    every = sets(bench)
    tables = _quality, _alterations, _other_kinds, _at_any_angle, _with_backbone, _held_out
    return Findings([part(bench, every) for part in tables])
