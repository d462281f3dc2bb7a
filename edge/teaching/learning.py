"""Learning a gallery's signature again from the labels of its kept pictures, whenever those change."""

import dataclasses
import functools
import zlib
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from edge.arrays import Array, Arrays, Bytes
from edge.engine.segment import COLUMN, MEASURES, ONE
from edge.engine.signature import RADIUS
from edge.errors import GalleryError
from edge.imaging.folders import OTHER, label_of
from edge.methods import Method
from edge.methods.signature import LUMA_EIGHTHS, Signature
from edge.methods.signature_backbone import EVEN_SHARE, Backbone, BackboneSignature, backbone_of
from edge.methods.signature_groups import Group, Kernel
from edge.methods.signature_index import FULL_COLOUR
from edge.methods.signature_labels import OBJECT_VIEWS, with_labels
from edge.methods.signature_scores import Study, balanced_sample, unit
from edge.recognition.opening import recogniser_of
from edge.recognition.recogniser import frame_for
from edge.recognition.tables import TableRecogniser, encoder_of
from edge.store.builtin import cohort_pictures, general
from edge.store.data import Background, GalleryData
from edge.teaching.advice import with_findings
from edge.teaching.calibration import Gaps, Probes, bursts_of, even_ratio, gaps_of, rival_ratio
from edge.teaching.descriptions import Descriptions
from edge.teaching.impostors import surveyed, with_impostors

MOST_VIEWS = 600
"""The regression takes a sample of this many views, which bounds the time and the memory of a change."""

MOST_PROBES = 300
"""This many of those pictures calibrate the confidence."""

_CLOSED = 12  # how many times farther things may stray, if the setting `closed` says that all queries show a label
_GROWTH = 0.25  # of a label, at which the gallery learns again
_LEARNED = "learned"  # the setting that has how many entries it last learned from, and their `_checksum`
_MOST_WARPED = 100  # pictures whose tangents are used
_BATCH = 256  # views that are encoded at once
_OUTLINE_SPREAD = 100  # about what one view of a thing is assumed to show, in taught_outlines.c


def can_learn(data: GalleryData) -> bool:
    """Every entry must keep its picture, to be encoded again. What a teacher gave cannot be learned here."""
    method = data.method
    if not isinstance(method, Signature) or "teacher" in method.learned_from:
        return False
    return len(data.pictures) == len(data.names)


def _base(data: GalleryData) -> Signature:
    backbone = backbone_of(data.method)
    return (BackboneSignature.of(general(), backbone) if backbone else general()).serving(data.job)


def _checksum(data: GalleryData, descriptions: Descriptions, count: int) -> int:
    """Of the model, and of the first entries' pictures and names."""
    names = "".join(data.names[:count]).encode(errors="replace")
    return zlib.crc32(names + descriptions.keys[:count].tobytes() + data.method.tables["colour_offsets"].tobytes())


def _can_wait(data: GalleryData, descriptions: Descriptions) -> bool:
    """Whether entries were only added since it last learned, and no label has grown by much."""
    match data.settings.get(_LEARNED):
        case [int(count), checksum] if count < len(data.names) and checksum == _checksum(data, descriptions, count):
            labels = list(map(label_of, data.names))
            before, since = Counter(labels[:count]), Counter(labels[count:])
            return all(more < _GROWTH * before[label] for label, more in since.items())
    return False


def _mined(data: GalleryData, describer: Signature, descriptions: Descriptions) -> GalleryData:
    data = with_impostors(data, describer, descriptions.with_impostors(surveyed(data, descriptions.positions.tolist())))
    return dataclasses.replace(data, descriptions=descriptions.kept)


def learned(data: GalleryData) -> GalleryData:
    """With what its labels and pictures teach.

    Learning encodes every entry again. So while no label has grown by a quarter, new entries are only encoded, and the
    cost is amortised as that of a growing array is.
    """
    stored = recogniser_of(data)
    tables = stored if type(stored) is TableRecogniser else TableRecogniser(stored.data)
    data, method = tables.data, tables.method
    if not isinstance(method, Signature):
        return with_findings(data, None)
    has_learned = method.learned_from == "labels" or method.extra
    if not (can_learn(data) and (has_learned or any(map(label_of, data.names)))):
        return _mined(with_findings(data, None), method, Descriptions(tables, method))
    descriptions = Descriptions(tables, base := _base(data))
    if _can_wait(data, descriptions):
        return _mined(_encoded(tables, method, descriptions, every=False), base, descriptions)
    data, count = studied(tables, descriptions).calibrated(), len(data.names)
    return data.with_settings(**{_LEARNED: [count, _checksum(data, descriptions, count)]})


class Studied(NamedTuple):
    """A gallery that has learned, and what its probes showed. bursts: how many each probe's label has."""

    data: GalleryData
    weights: dict[str, float] | None = None
    gaps: Gaps | None = None
    bursts: Array = np.zeros(0)

    def calibrated_method(self) -> Method:
        """Entries with no label show nothing of how far a thing strays, so for their share the model's guess stays."""
        method, labels = self.data.method, [label for label in map(label_of, self.data.names) if label != OTHER]
        if self.gaps is None or not isinstance(method, Signature):
            return method
        guess, count = method.even_ratio, len(set(labels) - {None})
        closed = count > 1 and self.data.settings.get("closed")
        even = even_ratio(
            self.gaps._replace(stray=self.gaps.stray * (_CLOSED if closed else 1)), self.bursts, count, guess
        )
        even += round((guess - even) * labels.count(None) / len(labels))
        return dataclasses.replace(method, even_ratio=even, rival_ratio=rival_ratio(self.gaps))

    def calibrated(self) -> GalleryData:
        return with_findings(dataclasses.replace(self.data, method=self.calibrated_method()), self.gaps, self.weights)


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


def _encoded(tables: TableRecogniser, model: Signature, descriptions: Descriptions, every: bool = True) -> GalleryData:
    """With this model, and the built-in cohort and every entry encoded by it. Unless `every`, only the new entries."""
    data, rotations, cohort = tables.data, tables.encoder.rotations, _cohort(tables.data)
    positions, step = descriptions.positions.tolist() if every else descriptions.absent, _BATCH // rotations
    batches = (positions[start : start + step] for start in range(0, len(positions), step))
    codes = [model.codes(descriptions.views(batch).reshape(-1, cohort.shape[1])) for batch in batches]
    cohort_codes, shape = model.codes(cohort), (len(positions), rotations) if rotations > 1 else (len(positions),)
    columns = dict(model.rows(np.concatenate([cohort_codes[:0], *codes]).reshape(*shape, cohort_codes.shape[1])))
    for key, rows in () if every else columns.items():
        columns[key] = data.columns[key].copy()
        columns[key][positions] = rows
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


def _folds(signatures: Array, numbers: Array, copy_gap: int) -> tuple[Array, Array]:
    """Each picture's fold, and how many bursts its label has.

    A burst is a fold. A label's only burst is left out a picture at a time, which shows at least how noise fares.
    """
    leaders = bursts_of(signatures, numbers, copy_gap)
    positions = np.arange(len(numbers))
    bursts = np.bincount(numbers[leaders == positions] + 1)[numbers + 1]
    return np.where(bursts > 1, leaders, positions), bursts


def studied(tables: TableRecogniser, kept: Descriptions | None = None) -> Studied:
    """Learn from the built-in model on, and ask the pictures that are left out."""
    data, rotations, base = tables.data, tables.encoder.rotations, _base(tables.data)
    descriptions, backbone = kept or Descriptions(tables, base), backbone_of(data.method)
    every_label, views, cohort = list(map(label_of, data.names)), min(rotations, OBJECT_VIEWS), _cohort(data)
    lots = np.argsort(descriptions.keys, kind="stable").tolist()  # by checksums, so that no one burst fills it
    sample = np.array(balanced_sample(every_label, lots, MOST_VIEWS // views), int)
    labels = [every_label[at] for at in sample]

    def finished(model: Signature) -> GalleryData:
        return _mined(_encoded(tables, model, descriptions), base, descriptions)

    if not (any(labels) or (backbone and labels)):
        return Studied(finished(base))
    described = descriptions.views(sample.tolist())
    # Each picture's views start at another angle, so that things all taught upright are learned at every angle.
    angles = (5 * np.arange(len(sample))[:, None] + np.arange(0, rotations, rotations // views)) % rotations
    features = described[np.arange(len(sample))[:, None], angles, :-1].reshape(len(sample) * views, -1)
    study = Study.of(features, [label for label in labels for _ in range(views)], cohort[:, :-1])
    folds, bursts = _folds(descriptions.signatures(sample.tolist()), study.numbers[::views], base.copy_gap)
    if not (backbone or bursts.max() > 1 or study.numbers.max() > 0):
        return Studied(finished(base))  # one burst of one label shows nothing
    known = _outlines(data.columns[COLUMN][sample], views) if data.job == "objects" else None
    tangents = descriptions.tangents(sample[:: -(-len(sample) // _MOST_WARPED)].tolist())
    study = study._replace(folds=folds.repeat(views), known=known, tangents=tangents)
    model, found = with_labels(base, study, bool(described[..., -1].all()))
    new = finished(dataclasses.replace(model, even_ratio=round(base.even_ratio * (EVEN_SHARE if backbone else 1))))

    asked = [row for row, label in enumerate(labels) if label not in (None, OTHER)]
    if not (rows := np.array(balanced_sample(labels, asked, MOST_PROBES), int)).size:
        return Studied(new)
    left_out = _codes([one.left_out[rows * views] for one in found], described[rows, 0, -1])
    untaught = _codes([one.untaught[rows * views] for one in found], described[rows, 0, -1])
    probes = Probes(rows, left_out, untaught, model.codes(descriptions.altered(sample[rows].tolist())))
    columns = {key: column[sample] for key, column in new.columns.items()}
    sampled = dataclasses.replace(new, names=[data.names[at] for at in sample], columns=columns)
    gaps = gaps_of(TableRecogniser(sampled), probes, folds)
    gaps = gaps._replace(positions=sample[rows], taken_for=sample[gaps.taken_for])
    weights = found[0 if described[..., -1].mean() >= FULL_COLOUR / 2 else -1].weights
    return Studied(new, weights, gaps, bursts[rows])


def encoded_against(data: GalleryData, background: Background | None, job: str) -> GalleryData:
    """With another background and job, and each entry that keeps its picture encoded again."""
    new = TableRecogniser(encoder_of(data.method, background, job).empty(data.crop))

    def entry(position: int, name: str) -> Arrays:
        if name in data.pictures:
            frame = frame_for(new, data.pictures[name])
            return new.encoder.entry(new.thumbnail(frame), frame.at)
        return {key: column[position] for key, column in data.columns.items()}

    columns = new.data.extended((name, entry(position, name)) for position, name in enumerate(data.names)).columns
    return dataclasses.replace(data, job=job, background=background, columns=columns, cohort=new.data.cohort)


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
    data = dataclasses.replace(data, method=BackboneSignature.of(general(), backbone), descriptions={})
    return learned(encoded_against(data, data.background, data.job))
