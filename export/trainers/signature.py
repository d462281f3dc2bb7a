"""Trains a signature on photos: from them alone, with their labels, with a teacher, or with both.

Training is in closed form, on at most 2,000 photos. With labels, that sample keeps rare ones whole.

1. Augment each photo with views that are moved, mirrored, blurred, compressed, relit, and seen by night or infrared.
2. Add procedural scenes, which count for more when photos are few, so that the model serves pictures added later.
3. Whiten: keep the directions that vary most between pictures, relative to between one picture's views.
4. Draw like pictures together, by neighbour diffusion and a ridge regression back to the features. With a teacher, the
   regression is on to its embeddings.
5. Keep 64 principal components, the greatest first, and round the matrix to bytes.
6. Regress luma features on to the same signatures. Photos that are over 90% colour, or 7 or more that are over 90%
   grey, give one signature. A mixture gives pairs, whose luma matrix comes from steps 3 to 5 by day and night.
"""

import argparse
import math
import os
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from edge.arrays import Array, Bytes
from edge.engine.signature import SIDE, features
from edge.errors import EdgeError, UsageError
from edge.imaging.frame import Frame
from edge.methods.embedder import Embedder, Normalisation
from edge.methods.signature import EVEN_RATIO, GUIDED_EVEN_RATIO, Signature
from edge.methods.signature_backbone import EVEN_SHARE, VIEW_SIDE, Backbone, BackboneSignature
from edge.methods.signature_labels import OBJECT_VIEWS, with_labels
from edge.methods.signature_scores import Study, balanced_sample
from edge.store.builtin import cohort_pictures
from export.trainers.photos import Photos
from export.trainers.signature_augmentation import SOURCE_SIDE, Augmented, augment
from export.trainers.signature_codebooks import codebooks
from export.trainers.signature_fit import Guides, fit
from export.trainers.signature_scenes import scene

COPY_GAP = 3000
"""Wide enough for a half-size copy of a small photo at JPEG quality 50."""

MOST_PHOTOS = 2000
"""A larger gallery is trained on a sample, which bounds time and memory."""

SCENES = 160
"""Procedural scenes join every training, and up to twice as many where the photos are few."""

DAY_VIEWS, NIGHT_VIEWS = 8000, 2400  # in all, shared among the photos


@dataclass(frozen=True)
class Settings:
    learn_labels: bool = False
    teacher: str | os.PathLike[str] | None = None
    teacher_mean: str | Sequence[float] | None = None
    teacher_deviation: str | Sequence[float] | None = None
    backbone: Backbone | None = None


def add_arguments(group: argparse._ArgumentGroup) -> None:
    group.add_argument("--learn-labels", action="store_true", help="draw the photos of each folder together")
    group.add_argument("--teacher", metavar="MODEL.onnx", help="learn what is alike from an image-embedding model")
    group.add_argument("--teacher-mean", metavar="R,G,B", help="taken from the teacher's input of 0 to 1 (default 0)")
    group.add_argument("--teacher-deviation", metavar="R,G,B", help="which is then divided by this (default 1)")
    group.add_argument("--backbone", metavar="MODEL.onnx", help="an image-embedding model that runs in every search")


def _per_channel(value: str | Sequence[float] | None, flag: str, default: float, above: float) -> list[float]:
    if value is None:
        return [default]
    try:
        numbers = [float(part) for part in (value.split(",") if isinstance(value, str) else value)]
    except ValueError:
        numbers = []
    if len(numbers) not in (1, 3) or not all(above < number < math.inf for number in numbers):
        kind = "numbers" if above < 0 else "positive numbers"
        raise UsageError(f"{flag} takes one or three {kind}, such as 0.5,0.5,0.5, not {value!r}.")
    return numbers


def _teacher(settings: Settings) -> Embedder | None:
    mean = _per_channel(settings.teacher_mean, "--teacher-mean", 0, -math.inf)
    deviation = _per_channel(settings.teacher_deviation, "--teacher-deviation", 1, 0)
    given = settings.teacher_mean is not None or settings.teacher_deviation is not None
    if settings.teacher is None:
        if given:
            raise UsageError("--teacher-mean and --teacher-deviation need --teacher.")
        return None
    path = os.fspath(settings.teacher)
    if not os.path.isfile(path):
        raise EdgeError(f"The teacher {path} is not a file.")
    normalisation = Normalisation(mean, deviation) if given else Normalisation.beside(path)
    teacher = Embedder(os.path.abspath(path), f"The teacher {path}", normalisation)  # a cluster's worker opens it too
    teacher.tried()
    return teacher


def _check_labels(labels: Iterable[str | None]) -> None:
    found = set(labels) - {None}
    if len(found) < 2:
        have = f"only {found.pop()!r}" if found else "none"
        raise UsageError(f"--learn-labels needs two labels or more, and the photos have {have}. Give each a folder.")


def sample(photos: Photos, by_label: bool, random: np.random.Generator) -> Array:
    """The positions to train on. By label, rare labels keep all their photos."""
    labels = photos.labels if by_label else [None] * len(photos)
    return np.array(balanced_sample(labels, random.permutation(len(photos)).tolist(), MOST_PHOTOS))


def _stacked(augmented: Iterable[Augmented]) -> Augmented:
    return Augmented(*(np.array(views) for views in zip(*augmented, strict=True)))


def augment_scenes(count: int, day: int, night: int, executor: Executor, random: np.random.Generator) -> Augmented:
    """The views of this many procedural scenes."""
    books = codebooks()
    with threadpool_limits(1):
        return _stacked(executor.map(lambda own: augment(scene(own), day, night, books, own), random.spawn(count)))


def _labelled(photos: Photos, views: Mapping[int, Sequence[Bytes]]) -> Study:
    """views: the features of each photo that could be read, by its position."""
    _check_labels(photos.labels[position] for position in views)
    most = MOST_PHOTOS // max(map(len, views.values()))
    rows = [(view, photos.labels[at]) for at in balanced_sample(photos.labels, list(views), most) for view in views[at]]
    books = codebooks()
    cohort = [features(picture, books)[0] for picture in cohort_pictures(photos.job)]
    return Study.of(np.array([view for view, _ in rows]), [label for _, label in rows], np.array(cohort))


def _signature(photos: Photos, chosen: Array, settings: Settings, random: np.random.Generator) -> Signature:
    """From the chosen photos. For a backbone it is paired, and the labels are left until that has joined it."""
    teacher, books, labels = _teacher(settings), codebooks(), settings.learn_labels and settings.backbone is None
    randoms = dict(zip(chosen.tolist(), random.spawn(len(chosen)), strict=True))
    day, night = min(max(DAY_VIEWS // len(chosen), 6), 40), min(max(NIGHT_VIEWS // len(chosen), 1), 16)

    turns = range(OBJECT_VIEWS if photos.background else 1) if labels else ()

    def study(position: int, frame: Frame) -> tuple[Augmented, Array | None, list[Bytes]]:
        thumbnail = frame.thumbnail((SIDE, SIDE))
        views = [features(np.rot90(thumbnail, turn, (1, 2)), books)[0] for turn in turns]
        return augment(frame, day, night, books, randoms[position]), teacher.embed(frame) if teacher else None, views

    side = max(SOURCE_SIDE, *teacher.size) if teacher else SOURCE_SIDE
    with threadpool_limits(1):  # the photos are on every core already
        studied = dict(photos.map(study, side, "training", chosen))
    each, embeddings, views = zip(*studied.values(), strict=True)
    labelled = _labelled(photos, dict(zip(studied, views, strict=True))) if labels else None
    scenes = augment_scenes(max(SCENES, 2 * SCENES - len(studied)), 6, 1, photos.executor, random)
    augmented = _stacked(each)
    if photos.background:
        augmented.grey[:] = False  # a cut-out counts as colour, even if its part is white
    colour, grey, paired, even_ratio = fit(
        augmented,
        scenes,
        Guides(labelled, np.array(embeddings) if teacher else None),
        paired=settings.backbone is not None,
    )
    guides = [word for word, used in (("labels", labels), ("teacher", teacher)) if used]
    # Entries of both kinds must rank among one another, so grey and colour are kept only just past being copies.
    return Signature(books, colour, grey, COPY_GAP, even_ratio, " and ".join(guides) or "photos", paired, COPY_GAP + 1)


def _with_backbone(base: Signature, backbone: Backbone, photos: Photos, chosen: Array, labels: bool) -> Signature:
    start = BackboneSignature.of(base, backbone)
    describer, turns = start.serving(photos.job), range(OBJECT_VIEWS if photos.job == "objects" else 1)

    def describe(_: int, frame: Frame) -> list[Bytes]:
        thumbnail = frame.thumbnail((VIEW_SIDE, VIEW_SIDE))
        return [describer.describe(np.rot90(thumbnail, turn, (1, 2))) for turn in turns]

    taught = photos.labels if labels else [None] * len(photos)
    positions = balanced_sample(taught, chosen.tolist(), MOST_PHOTOS // len(turns))
    views = [
        (view, taught[at]) for at, each in photos.map(describe, VIEW_SIDE, "embedding", positions) for view in each
    ]
    described, their_labels = zip(*views, strict=True)
    if labels:
        _check_labels(their_labels)
    cohort = [
        describer.describe(Frame(tuple(one)).thumbnail((VIEW_SIDE, VIEW_SIDE))) for one in cohort_pictures(photos.job)
    ]
    model, _ = with_labels(start, Study.of(np.array(described)[:, :-1], their_labels, np.array(cohort)[:, :-1]))
    model = replace(model, even_ratio=round((GUIDED_EVEN_RATIO if labels else EVEN_RATIO) * EVEN_SHARE))
    if base.learned_from == "teacher":
        return replace(model, learned_from="labels and teacher" if labels else "teacher")
    return model


def train(name: str, photos: Photos, settings: Settings, random: np.random.Generator) -> Signature:
    if settings.learn_labels:
        _check_labels(photos.labels)
    backbone, chosen = settings.backbone, sample(photos, settings.learn_labels, random)
    model = _signature(photos, chosen, settings, random)
    return _with_backbone(model, backbone, photos, chosen, settings.learn_labels) if backbone else model
