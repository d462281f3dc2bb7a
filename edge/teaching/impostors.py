"""Hard negative mining: a gallery's cohort gains the impostors that its own pictures suggest.

A small thing on a plain ground looks mostly like that ground, and no built-in picture is as near. So each such picture
is tried without its thing, and on a neutral ground without its thing's colour.
"""

import dataclasses
from collections.abc import Iterable, Sequence

import numpy as np

from edge.arrays import Bytes
from edge.engine.topk import NO_LIMIT
from edge.imaging.folders import label_of
from edge.methods import Method
from edge.methods.signature import Signature
from edge.methods.signature_labels import balanced_sample
from edge.objects.empty_scene import dilated
from edge.recognition.confidence import confidence
from edge.recognition.tables import TableRecogniser
from edge.store.builtin import cohort_size
from edge.store.data import GalleryData

_MOST_PICTURES = 32
_TOLERANCE = 10  # levels of luma or chroma by which a plain ground may differ from its smooth shading
_PLAIN = 0.9  # the least share of a picture that is ground: a larger thing is told by its own look
_STRIDE = 4  # of the pixels to which that shading is fitted
_EXPOSURES = 0.94, 0.98, 1.02, 1.06  # the cohort's gap is a mean of four codes
_RISKY = 100  # an impostor's confidence, in thousandths, from which another frame of it may be named
_SAME = 30  # pictures within one in this many of the copy gap differ as two frames of a still scene do


def ground_of(thumbnail: Bytes) -> Bytes | None:
    """With all that stands out from a quadratic shading painted over. None if too much of it does."""
    y, x = np.indices(thumbnail.shape[1:], np.float32) / thumbnail.shape[1] - 0.5
    terms = np.array([np.ones_like(x), x, y, x * x, x * y, y * y])
    places, samples = (planes[:, ::_STRIDE, ::_STRIDE].reshape(len(planes), -1).T for planes in (terms, thumbnail))
    errors = abs(samples - np.median(samples, 0)).max(1)
    for _ in range(3):  # least trimmed squares
        best = errors <= np.quantile(errors, _PLAIN)
        fit = np.linalg.lstsq(places[best], samples[best], rcond=None)[0]
        errors = abs(samples - places @ fit).max(1)
    if np.quantile(errors, _PLAIN) > _TOLERANCE:
        return None
    shading = np.einsum("tp,tyx->pyx", fit, terms)
    things = dilated((abs(thumbnail - shading) > _TOLERANCE).any(0))
    return np.where(things, np.rint(shading).clip(0, 255), thumbnail).astype(np.uint8)


def _exposed(thumbnail: Bytes, gain: float) -> Bytes:
    black = np.array([0, 128, 128])[:, None, None]
    return np.rint(black + (thumbnail - black) * gain).clip(0, 255).astype(np.uint8)


def surveyed(data: GalleryData, positions: Sequence[int]) -> list[int]:
    """Those of these entries to mine: the newest of each label, and none where an empty scene tells the ground."""
    if data.background or not isinstance(data.method, Signature):
        return []
    labels = [label_of(data.names[position]) for position in positions]
    return [positions[at] for at in balanced_sample(labels, range(len(labels))[::-1], _MOST_PICTURES)]


def _untaught(method: Method, pairs: Sequence[tuple[Bytes, Bytes]]) -> list[Bytes]:
    """Of pictures and their alterations, the latter, less any near a picture left the same, such as a bare belt."""
    if not pairs:
        return []
    pictures, altered = zip(*pairs, strict=True)
    entries, codes = list(map(method.entry, pictures)), list(map(method.encode, altered))
    index = method.index({key: np.array([entry[key] for entry in entries]) for key in entries[0]})
    rankings = [index.nearest(code, len(entries)) for code in codes]
    gaps = np.array([distances[np.argsort(positions)] for positions, distances in rankings])
    same = gaps.diagonal() <= method.copy_gap // _SAME
    return [one for one, row in zip(altered, gaps, strict=True) if (row[same] > method.copy_gap).all()]


def _making_way(data: GalleryData, pictures: Sequence[Bytes]) -> GalleryData:
    """Without what was mined near these pictures, which may show it. What is still an impostor is mined again."""
    cohort, built_in = data.method.index(data.cohort), cohort_size("whole")
    kept = np.ones(len(cohort), bool)
    for picture in pictures if len(cohort) > built_in else ():
        positions, distances = cohort.nearest(data.method.encode(picture), len(cohort))
        kept[positions[(positions >= built_in) & (distances <= data.method.copy_gap)]] = False
    return dataclasses.replace(data, cohort={key: column[kept] for key, column in data.cohort.items()})


def with_impostors(data: GalleryData, thumbnails: Iterable[Bytes]) -> GalleryData:
    """With the impostors that these entries' thumbnails give, if it might name them and was not taught them."""
    plain = [(thumbnail, ground) for thumbnail in thumbnails if (ground := ground_of(thumbnail)) is not None]
    if not plain:
        return data
    method, pictures = data.method, [picture for picture, _ in plain]
    neutral = [(picture, ground) for picture, ground in plain if abs(ground[1:].mean((1, 2)) - 128).max() <= _TOLERANCE]
    colourless = [(picture, np.concatenate([picture[:1], ground[1:]])) for picture, ground in neutral]
    tables = TableRecogniser(_making_way(TableRecogniser(data).data, pictures))
    for impostor in *_untaught(method, plain), *_untaught(method, colourless):
        code = method.encode(impostor)
        gap = int(tables.nearest(code, 1).distances[0])
        even = int(tables.cohort.nearest(code, 4).distances.sum()) * method.even_ratio // (4 * 256)
        if gap > method.copy_gap // _SAME and confidence(gap, NO_LIMIT, even) >= _RISKY:
            rows = [method.entry(_exposed(impostor, gain)) for gain in _EXPOSURES]
            cohort = {key: np.concatenate([old, [row[key] for row in rows]]) for key, old in tables.data.cohort.items()}
            tables = TableRecogniser(dataclasses.replace(data, cohort=cohort))
    return tables.data
