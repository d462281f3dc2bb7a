"""Hard negative mining: a gallery's cohort gains the impostors that its own pictures suggest.

A small thing on a plain ground looks mostly like that ground, and no built-in picture is as near. So each such picture
is tried without its thing, and on a neutral ground without its thing's colour.
"""

import dataclasses
import functools
from collections.abc import Iterable, Sequence

import numpy as np
from PIL import Image, ImageFilter

from edge.arrays import Array, Bytes
from edge.engine.topk import NO_LIMIT
from edge.imaging.folders import label_of
from edge.methods.signature import Signature
from edge.methods.signature_scores import balanced_sample
from edge.recognition.confidence import confidence
from edge.recognition.tables import TableRecogniser
from edge.store.builtin import cohort_size
from edge.store.data import GalleryData
from edge.teaching.calibration import COHORT_NEAREST, UNIT, cohort_gaps

_MOST_PICTURES = 32
_TOLERANCE = 10  # levels of luma or chroma by which a plain ground may differ from its smooth shading
_PLAIN = 0.9  # the least share of a picture that is ground: a larger thing is told by its own look
_STRIDE = 4  # of the pixels to which that shading is fitted
_RISKY = 100  # an impostor's confidence, in thousandths, from which another frame of it may be named
_SAME = 30  # pictures within one in this many of the copy gap differ as two frames of a still scene do


@functools.cache
def _quadratic_terms(side: int) -> Array:
    y, x = np.indices((side, side), np.float32) / side - 0.5
    return np.array([np.ones_like(x), x, y, x * x, x * y, y * y])


def _ground_of(thumbnail: Bytes) -> Bytes | None:
    """With all that stands out from a quadratic shading painted over. None if too much of it does."""
    if (abs(np.diff(thumbnail[0, ::_STRIDE, ::_STRIDE].astype(int))) > 2 * _TOLERANCE).mean() > 2 * (1 - _PLAIN):
        return None  # this rules out most photos quickly
    terms = _quadratic_terms(thumbnail.shape[1])
    places, samples = (planes[:, ::_STRIDE, ::_STRIDE].reshape(len(planes), -1) for planes in (terms, thumbnail))
    errors = abs(samples - np.median(samples, 1, keepdims=True)).max(0)
    last = int(_PLAIN * (len(errors) - 1))
    for _ in range(3):  # least trimmed squares
        kept = places * (errors <= np.partition(errors, last)[last])
        fit = np.linalg.solve(kept @ places.T, kept @ samples.T)
        errors = abs(samples - fit.T @ places).max(0)
    if np.partition(errors, last)[last] > _TOLERANCE:
        return None
    shading = np.einsum("tp,tyx->pyx", fit, terms)
    marks = Image.fromarray((abs(thumbnail - shading) > _TOLERANCE).any(0).astype(np.uint8))
    things = np.asarray(marks.filter(ImageFilter.MaxFilter(5))) > 0
    return np.where(things, np.rint(shading).clip(0, 255), thumbnail).astype(np.uint8)


def impostors_of(thumbnail: Bytes) -> list[Bytes]:
    """None, or the picture without its thing and then, on a neutral ground, without its thing's colour."""
    if (ground := _ground_of(thumbnail)) is None:
        return []
    is_neutral = abs(ground[1:].mean((1, 2)) - 128).max() <= _TOLERANCE
    return [ground, np.concatenate([thumbnail[:1], ground[1:]])] if is_neutral else [ground]


def surveyed(data: GalleryData, positions: Sequence[int]) -> list[int]:
    """Those of these entries to mine: the newest of each label, and none where an empty scene tells the ground."""
    if data.background or not isinstance(data.method, Signature):
        return []
    labels = [label_of(data.names[position]) for position in positions]
    return [positions[at] for at in balanced_sample(labels, range(len(labels))[::-1], _MOST_PICTURES)]


def _untaught(method: Signature, pairs: Bytes) -> Bytes:
    """Of pictures and their alterations, the latter, less any near a picture left the same, such as a bare belt."""
    index, altered = Signature.index(method, method.rows(method.codes(pairs[:, 0]))), pairs[:, 1]  # with no embeddings
    gaps = index.distances(method.codes(altered))
    same = gaps.diagonal() <= method.copy_gap // _SAME
    return altered[(gaps[:, same] > method.copy_gap).all(1)]


def _making_way(tables: TableRecogniser, codes: Array) -> GalleryData:
    """Without what was mined near these pictures, which may show it. What is still an impostor is mined again."""
    cohort, built_in = tables.cohort, cohort_size("whole")
    kept = np.ones(len(cohort), bool)
    for code in codes if len(cohort) > built_in else ():
        positions, distances = cohort.nearest(code, len(cohort))
        kept[positions[(positions >= built_in) & (distances <= tables.copy_gap)]] = False
    return dataclasses.replace(tables.data, cohort={key: column[kept] for key, column in tables.data.cohort.items()})


def with_impostors(data: GalleryData, describer: Signature, described: Iterable[Bytes]) -> GalleryData:
    """With the impostors that some entries give, if it might name them and was not taught them.

    described: for each entry, the descriptions of its picture and of the `impostors_of` that.
    describer: the model that says which pictures are the same. One that has learned labels would stress their noise.
    """
    if not (plain := [rows for rows in described if len(rows) > 1]):
        return data
    method, kinds = data.method, ([rows[[0, kind]] for rows in plain if len(rows) > kind] for kind in (1, 2))
    assert isinstance(method, Signature)
    tables = TableRecogniser(_making_way(TableRecogniser(data), method.codes(np.array([rows[0] for rows in plain]))))
    for code in method.codes(np.concatenate([_untaught(describer, np.array(pairs)) for pairs in kinds if pairs])):
        gap = int(tables.nearest(code, 1).distances[0])
        even = int(cohort_gaps(tables, code[None])[0] * method.even_ratio / UNIT)
        if gap > method.copy_gap // _SAME and confidence(gap, NO_LIMIT, even) >= _RISKY:
            rows, cohort = method.rows(np.array([code] * COHORT_NEAREST)), tables.data.cohort
            rows = {key: np.concatenate([old, rows.get(key, old[:COHORT_NEAREST])]) for key, old in cohort.items()}
            tables = TableRecogniser(dataclasses.replace(data, cohort=rows))
    return tables.data
