"""Learning a gallery's signature again from the labels of its kept pictures, whenever those change."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from edge.arrays import Array, Bytes
from edge.engine.segment import COLUMN, MEASURES, ONE
from edge.engine.signature import DIMENSIONS, RADIUS
from edge.errors import GalleryError
from edge.imaging.folders import OTHER, label_of
from edge.methods import Method
from edge.methods.signature import LUMA_EIGHTHS, Signature
from edge.methods.signature_backbone import EVEN_SHARE, Backbone, BackboneSignature, backbone_of
from edge.methods.signature_groups import Group, Kernel
from edge.methods.signature_index import FULL_COLOUR
from edge.methods.signature_labels import OBJECT_VIEWS, Study, balanced_sample, unit, with_labels
from edge.recognition.encoder import encoder_of
from edge.recognition.opening import recogniser_of
from edge.recognition.recogniser import frame_for
from edge.recognition.tables import TableRecogniser
from edge.store.builtin import cohort_pictures, general
from edge.store.data import GalleryData
from edge.teaching.advice import with_findings
from edge.teaching.calibration import CLOSED, Constants, Gaps, bursts_of, even_ratio, gaps_of, rival_ratio
from edge.teaching.descriptions import Descriptions
from edge.teaching.impostors import surveyed, with_impostors

MOST_VIEWS = 600
"""The regression takes a sample of this many views, which bounds the time and the memory of a change."""

MOST_PROBES = 300
"""This many of those pictures calibrate the confidence."""

_BATCH = 256  # views that are encoded at once
_OUTLINE_SPREAD = 100  # about what one view of a thing is assumed to show, in taught_outlines.c


def can_learn(data: GalleryData) -> bool:
    """Every entry must keep its picture, to be encoded again. What a teacher gave cannot be learned here."""
    method = data.method
    if not isinstance(method, Signature) or "teacher" in method.learned_from:
        return False
    return len(data.pictures) == len(data.names)


def learned(data: GalleryData) -> GalleryData:
    """With what its labels and pictures teach."""
    stored = recogniser_of(data)
    tables = stored if type(stored) is TableRecogniser else TableRecogniser(stored.data)
    data, method = with_findings(tables.data, None), tables.method
    if not isinstance(method, Signature):
        return data
    has_learned = method.learned_from == "labels" or method.extra
    if can_learn(data) and (has_learned or any(map(label_of, data.names))):
        return studied(tables).calibrated(CLOSED if data.settings.get("closed") else Constants())
    descriptions = Descriptions(tables, method)
    kept = surveyed(data, [position for position, name in enumerate(data.names) if name in data.pictures])
    data = with_impostors(data, method, map(descriptions.of, kept))
    return dataclasses.replace(data, descriptions=descriptions.used)


class Studied(NamedTuple):
    """A gallery that has learned, and what its left-out pictures showed.

    varied: for each probe, whether its label has other bursts. bursts: how many such labels have in all.
    """

    data: GalleryData
    weights: dict[str, float] = {}  # noqa: RUF012
    gaps: Gaps | None = None
    varied: Array = np.zeros(0, bool)
    bursts: int = 0

    def calibrated_method(self, constants: Constants) -> Method:
        """Entries with no label show nothing of how far a thing strays, so for their share the model's guess stays."""
        method, labels = self.data.method, [label for label in map(label_of, self.data.names) if label != OTHER]
        if self.gaps is None or not isinstance(method, Signature):
            return method
        guess, several = method.even_ratio, len(set(labels) - {None}) > 1
        even = even_ratio(self.gaps, self.varied, self.bursts, several, guess, constants)
        even += round((guess - even) * labels.count(None) / len(labels))
        return dataclasses.replace(method, even_ratio=even, rival_ratio=rival_ratio(self.gaps, constants))

    def calibrated(self, constants: Constants) -> GalleryData:
        data = dataclasses.replace(self.data, method=self.calibrated_method(constants))
        return with_findings(data, self.gaps, self.weights)


@functools.cache
def _built_in_cohort(job: str) -> Bytes:
    return np.array(list(map(general().serving(job).describe, cohort_pictures(job))))


def _cohort(data: GalleryData) -> Bytes:
    """The descriptions of the built-in cohort, whose embeddings a gallery with a backbone has."""
    own = _built_in_cohort(data.job)
    return np.hstack([data.cohort["embeddings"][: len(own)], own]) if backbone_of(data.method) else own


def _outlines(measures: Array, views: int) -> Kernel:
    """Objects' distances compare their outlines anyway, so an M6 nut's score need not tell it from an M8's.

    The kernel is Gaussian, since a distance too parts only labels whose outlines keep close together.
    """
    rows = measures[:, :MEASURES].astype(np.float32)
    rows[:, 0] = ONE * np.log1p(rows[:, 0])  # the radius counts by its ratio
    gram = np.exp(((rows[:, None] - rows) ** 2).sum(2) / (-2 * _OUTLINE_SPREAD**2)).repeat(views, 0).repeat(views, 1)
    return Kernel(Group("outline", slice(0), rows[0]), rows[0], 0, rows, gram)


def _encoded(tables: TableRecogniser, model: Signature, descriptions: Descriptions, cohort: Bytes) -> GalleryData:
    """With this model, and every entry and the built-in cohort encoded by it."""
    data, rotations, count = tables.data, tables.encoder.rotations, len(tables.names)
    batches = (range(count)[start : start + _BATCH // rotations] for start in range(0, count, _BATCH // rotations))
    codes = [model.codes(np.concatenate([descriptions.of(at)[:rotations] for at in batch])) for batch in batches]
    cohort_codes, shape = model.codes(cohort), (count, rotations) if rotations > 1 else (count,)
    columns = model.rows(np.concatenate([cohort_codes[:0], *codes]).reshape(*shape, cohort_codes.shape[1]))
    kept = {key: column for key, column in data.columns.items() if key in (COLUMN, "embeddings")}
    embeddings = {"embeddings": data.cohort["embeddings"][: len(cohort)]} if "embeddings" in kept else {}
    return dataclasses.replace(
        data, method=model, columns={**columns, **kept}, cohort={**model.rows(cohort_codes), **embeddings}
    )


def _codes(outputs: Sequence[Array], colourfulness: Bytes) -> Array:
    """From each projection's outputs for some pictures."""
    parts = [
        np.rint(unit(one) * scale) for one, scale in zip(outputs, (RADIUS, RADIUS * LUMA_EIGHTHS / 8), strict=False)
    ]
    return np.column_stack([*parts, colourfulness] if len(parts) > 1 else parts).astype(np.int8)


def _folds(base: Signature, described: Bytes, numbers: Array) -> tuple[Array, Array]:
    """Each picture's fold, and whether its label has several bursts. described: (pictures, rotations, width).

    A burst is a fold. A label's only burst is left out a picture at a time, which shows at least how noise fares.
    """
    codes = base.codes(described.reshape(-1, described.shape[2])).reshape(*described.shape[:2], -1)
    by_luma = codes[..., DIMENSIONS:-1] if base.makes_pairs else codes
    leaders = bursts_of(np.where(described[..., -1:], codes[..., :DIMENSIONS], by_luma), numbers, base.copy_gap)
    positions = np.arange(len(numbers))
    varied = np.bincount(numbers[leaders == positions] + 1)[numbers + 1] > 1
    return np.where(varied, leaders, positions), varied


def studied(tables: TableRecogniser) -> Studied:
    """Learn from the built-in model on, and ask the pictures that are left out."""
    data, labels, rotations = tables.data, list(map(label_of, tables.names)), tables.encoder.rotations
    backbone, views = backbone_of(data.method), min(rotations, OBJECT_VIEWS)
    base = (BackboneSignature.of(general(), backbone) if backbone else general()).serving(data.job)
    descriptions, cohort = Descriptions(tables, base), _cohort(data)

    def finished(model: Signature) -> GalleryData:
        new = _encoded(tables, model, descriptions, cohort)
        new = with_impostors(new, base, map(descriptions.of, surveyed(new, range(len(labels)))))
        return dataclasses.replace(new, descriptions=descriptions.used)

    if not (any(labels) or (backbone and labels)):
        return Studied(finished(base))
    sample = np.array(balanced_sample(labels, range(len(labels))[::-1], MOST_VIEWS // views))
    described, sampled = np.array([descriptions.of(at)[:rotations] for at in sample]), [labels[at] for at in sample]
    # Each picture's views start at another angle, so that things all taught upright are learned at every angle.
    angles = (5 * np.arange(len(sample))[:, None] + np.arange(0, rotations, rotations // views)) % rotations
    features = described[np.arange(len(sample))[:, None], angles, :-1].reshape(len(sample) * views, -1)
    study = Study.of(features, [label for label in sampled for _ in range(views)], cohort[:, :-1])
    folds, varied = _folds(base, described, study.numbers[::views])
    if not (backbone or varied.any() or study.numbers.max() > 0):
        return Studied(finished(base))  # one burst of one label shows nothing
    known = _outlines(data.columns[COLUMN][sample], views) if data.job == "objects" else None
    model, found = with_labels(
        base, study._replace(folds=folds.repeat(views), known=known), bool(described[..., -1].all())
    )
    guess = base.even_ratio if data.job == "objects" else model.even_ratio  # a fixed camera's views stray less
    new = finished(dataclasses.replace(model, even_ratio=round(guess * EVEN_SHARE) if backbone else guess))

    asked = [row for row, label in enumerate(sampled) if label not in (None, OTHER)]
    if not (rows := np.array(balanced_sample(sampled, asked[::-1], MOST_PROBES), int)).size:
        return Studied(new)
    every_fold = np.full(len(labels), -1)
    every_fold[sample] = folds
    left_out = _codes([one.left_out[rows * views] for one in found], described[rows, 0, -1])
    untaught = _codes([one.untaught[rows * views] for one in found], described[rows, 0, -1])
    gaps = gaps_of(TableRecogniser(new), sample[rows], left_out, untaught, every_fold)
    weights = found[0 if described[..., -1].mean() >= FULL_COLOUR / 2 else -1].weights
    return Studied(new, weights, gaps, varied[rows], len(set(folds[rows][varied[rows]].tolist())))


def with_backbone(data: GalleryData, backbone: Backbone, path: str) -> GalleryData:
    """With this backbone in place of any other, and every entry encoded again. path: the gallery's, for a refusal."""
    if (old := backbone_of(data.method)) and old.is_same(backbone):
        return data
    if not isinstance(data.method, Signature):
        raise GalleryError(f"{path} has the method {data.method.name}, and only signature takes a backbone.")
    if not can_learn(data) or (data.background and data.job == "whole"):
        raise GalleryError(
            f"{path} cannot be encoded again here: edge-export trained it, or left out its pictures.",
            "Give it and its photos to edge-export build --backbone.",
        )
    new = TableRecogniser(encoder_of(BackboneSignature.of(general(), backbone), data.background).empty(data.crop))
    frames = ((name, frame_for(new, data.pictures[name])) for name in data.names)
    encoded = new.data.extended((name, new.encoder.entry(new.thumbnail(frame), frame.at)) for name, frame in frames)
    data = dataclasses.replace(data, method=encoded.method, columns=encoded.columns, cohort=encoded.cohort)
    return learned(dataclasses.replace(data, descriptions={}))
