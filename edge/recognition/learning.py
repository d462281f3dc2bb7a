"""Learning a gallery's signature again from the labels of its kept pictures, whenever those change."""

import dataclasses
from collections.abc import Iterator, Sequence

import numpy as np

from edge.arrays import Array, Arrays
from edge.imaging.folders import label_of
from edge.kernels.signature_features import GROUPS
from edge.methods.signature import Description, Signature
from edge.methods.signature_index import FULL_COLOUR
from edge.methods.signature_labels import OBJECT_VIEWS, Linear, balanced_sample, learn_labels
from edge.recognition.classes import classes
from edge.recognition.encoder import encoder_of
from edge.recognition.object_index import ObjectIndex
from edge.recognition.recogniser import frame_for
from edge.recognition.tables import TableRecogniser
from edge.store.builtin import cohort_pictures, general
from edge.store.data import GalleryData

ALWAYS_LEARNED = 500
"""Up to this many views, every change learns. That bounds what one more picture costs a small board."""

LARGE_CHANGE = 4
"""Past that, a change learns only if it touches one entry in this many, so its work grows with what was asked."""

MOST_VIEWS = 1000
"""The regression takes a sample of this many views, which bounds its memory."""


def can_learn(data: GalleryData) -> bool:
    """Every entry must keep its picture, to be encoded again. What a teacher gave cannot be learned here."""
    method = data.method
    return (
        isinstance(method, Signature) and "teacher" not in method.learned_from and len(data.pictures) == len(data.names)
    )


def _has_several(labels: Sequence[str | None]) -> bool:
    return len(set(labels) - {None}) > 1


def _model(described: Sequence[Description], labels: Sequence[str | None], cohort: Sequence[Description]) -> Signature:
    """The built-in model, with the labels learned by colour and by luma."""
    base = general()
    features, others = (np.array([one.features for one in group]) for group in (described, cohort))
    projections, ratios = [], []
    for projection in base.colour, base.grey:
        learned, even_ratio = learn_labels(Linear.of(projection), features, labels, others)
        middle, textureless = features[:, : len(learned.matrix)].mean(0), projection.weights[:, : GROUPS["textureless"]]
        projections.append(learned.rounded(middle, textureless))
        ratios.append(even_ratio)
    in_colour = np.mean([one.colourfulness for one in described]) / FULL_COLOUR
    even_ratio = round(in_colour * ratios[0] + (1 - in_colour) * ratios[1])
    colour, grey = projections
    return dataclasses.replace(base, colour=colour, grey=grey, even_ratio=even_ratio, learned_from="labels")


def learned(data: GalleryData, changed: int) -> GalleryData:
    """With the model that its labels call for and every entry encoded by that, if it can learn and the work is small.

    changed: how many entries were just added, removed or relabelled.
    """
    if not can_learn(data):
        return data
    tables, labels = TableRecogniser(data), list(map(label_of, data.names))
    views = min(tables.encoder.rotations, OBJECT_VIEWS)
    if len(labels) * views > ALWAYS_LEARNED and changed * LARGE_CHANGE < len(labels):
        return data
    if not _has_several(labels) and data.method.parameters["learned_from"] != "labels":
        return data
    describer = general().cutting_out(tables.encoder.rotations > 1)

    def describe(position: int) -> list[Description]:
        frame = frame_for(tables, data.pictures[data.names[position]])
        return list(map(describer.describe, tables.encoder.stored_views(tables.thumbnail(frame), frame.at)))

    sample = {at: describe(at) for at in balanced_sample(labels, range(len(labels))[::-1], MOST_VIEWS // views)}
    model, cohort = general(), list(map(describer.describe, cohort_pictures(describer.cut_outs)))
    if _has_several(labels) and isinstance(tables.index, ObjectIndex):
        labels = classes(tables.index, labels, {at: np.array(list(map(describer.code, sample[at]))) for at in sample})
    if _has_several(labels):
        described = [one for each in sample.values() for one in each[:: len(each) // views]]
        model = _model(described, [labels[at] for at in sample for _ in range(views)], cohort)
    method = model.cutting_out(describer.cut_outs)

    def signatures(described: Sequence[Description]) -> dict[str, Array]:
        rows = [method.rows(method.code(one)) for one in described]
        return {key: np.array([row[key] for row in rows]) for key in rows[0]}

    def entries() -> Iterator[tuple[str, Arrays]]:
        for position, name in enumerate(data.names):
            kept = {key: column[position] for key, column in data.columns.items()}
            yield name, kept | signatures(sample.get(position) or describe(position))

    columns = encoder_of(model, data.background).no_entries()
    empty = dataclasses.replace(data, method=model, names=[], columns=columns)
    return dataclasses.replace(empty.extended(entries()), cohort={**tables.data.cohort, **signatures(cohort)})
