"""Learning a gallery's signature again from the labels of its kept pictures, whenever those change."""

import dataclasses
from collections.abc import Iterable, Iterator

import numpy as np

from edge.arrays import Arrays
from edge.errors import GalleryError
from edge.imaging.folders import label_of
from edge.methods.signature import Description, Signature
from edge.methods.signature_backbone import Backbone, BackboneSignature, backbone_of, learn_embedding
from edge.methods.signature_labels import OBJECT_VIEWS, balanced_sample, has_several, with_labels
from edge.recognition.encoder import encoder_of
from edge.recognition.objects import ObjectIndex
from edge.recognition.opening import recogniser_of
from edge.recognition.recogniser import frame_for
from edge.recognition.tables import TableRecogniser
from edge.store.builtin import cohort_pictures, general
from edge.store.data import GalleryData
from edge.teaching.classes import classes
from edge.teaching.impostors import surveyed, with_impostors

ALWAYS_LEARNED = 500
"""Up to this many views, every change learns. That bounds what one more picture costs a small board."""

LARGE_CHANGE = 4
"""Past that, a change learns only if it touches one entry in this many, so its work grows with what was asked."""

MOST_VIEWS = 1000
"""The regression takes a sample of this many views, which bounds its memory."""


def can_learn(data: GalleryData) -> bool:
    """Every entry must keep its picture, to be encoded again. What a teacher gave cannot be learned here."""
    method = data.method
    if not isinstance(method, Signature) or "teacher" in method.learned_from:
        return False
    return len(data.pictures) == len(data.names)


def _rows(columns: Arrays) -> Iterator[Arrays]:
    return (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))


def _signatures(method: Signature, described: Iterable[Description]) -> Arrays:
    rows = [method.rows(method.code(one)) for one in described]
    return {key: np.array([row[key] for row in rows]) for key in rows[0]}


def learned(data: GalleryData, changed: int) -> GalleryData:
    """With what its labels and pictures teach. changed: how many entries were just added, removed or relabelled."""
    tables = TableRecogniser(_refitted(recogniser_of(data).data, changed))
    data = tables.data
    kept = surveyed(data, [position for position, name in enumerate(data.names) if name in data.pictures])
    return with_impostors(data, (tables.thumbnail(frame_for(tables, data.pictures[data.names[at]])) for at in kept))


def _refitted(data: GalleryData, changed: int) -> GalleryData:
    """With the model that its labels call for and every entry encoded by that, if it can learn with little work."""
    if not can_learn(data):
        return data
    tables, labels, backbone = TableRecogniser(data), list(map(label_of, data.names)), backbone_of(data.method)
    views = min(tables.encoder.rotations, OBJECT_VIEWS)
    if len(labels) * views > ALWAYS_LEARNED and changed * LARGE_CHANGE < len(labels):
        return data
    if not (has_several(labels) or backbone or data.method.parameters["learned_from"] == "labels"):
        return data
    model = BackboneSignature.of(general(), backbone) if backbone else general()
    describer = model.serving(data.job)

    def describe(position: int) -> list[Description]:
        frame = frame_for(tables, data.pictures[data.names[position]])
        stored = tables.encoder.codes({key: column[position : position + 1] for key, column in data.columns.items()})
        thumbnails = tables.encoder.stored_views(tables.thumbnail(frame), frame.at)
        return list(map(describer.describe, thumbnails, _rows(stored)))

    sample = {at: describe(at) for at in balanced_sample(labels, range(len(labels))[::-1], MOST_VIEWS // views)}
    if has_several(labels) and isinstance(tables.index, ObjectIndex):
        labels = classes(tables.index, labels, {at: np.array(list(map(describer.code, sample[at]))) for at in sample})
    described = [one for each in sample.values() for one in each[:: len(each) // views]]
    their_labels = [labels[at] for at in sample for _ in range(views)]
    cohort = list(map(describer.describe, cohort_pictures(data.job), _rows(tables.data.cohort)))
    if isinstance(model, BackboneSignature):
        model = learn_embedding(model, described, their_labels, cohort)
    elif has_several(labels):
        model = with_labels(model, described, their_labels, cohort)
    method, no_entries = model.serving(data.job), encoder_of(model, data.background, data.job).no_entries()
    entries = (
        (name, {**row, **_signatures(method, sample.get(position) or describe(position))})
        for position, (name, row) in enumerate(zip(data.names, _rows(data.columns), strict=True))
    )
    empty = dataclasses.replace(data, method=model, names=[], columns=no_entries)
    built_in = {key: column[: len(cohort)] for key, column in tables.data.cohort.items()}
    return dataclasses.replace(empty.extended(entries), cohort={**built_in, **_signatures(method, cohort)})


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
    return learned(data, len(data.names))
