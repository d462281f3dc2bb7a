"""Calibrating the confidence on a gallery's own pictures, by cross-validation.

Each picture is asked as if its burst of near-copies had not been taught, and again in another light and nudged. Those
show how far a taught thing strays. With its whole label left out, it shows how near an impostor comes.
"""

from typing import NamedTuple, cast

import numpy as np
from PIL import Image

from edge.arrays import Array, Bytes
from edge.engine.product import product
from edge.engine.segment import MEASURES, outline_distances
from edge.engine.structs import constant
from edge.imaging.folders import label_of
from edge.methods import RIVAL_RATIO
from edge.methods.signature_index import SignatureIndex
from edge.recognition.objects import ObjectIndex
from edge.recognition.tables import TableRecogniser

UNIT, COHORT_NEAREST = constant("EVQ_UNIT"), constant("EVQ_COHORT_NEAREST")

LEEWAY = 1.3
"""How many times farther than the median left-out picture a taught thing may stray."""

REACH = 0.55
"""The share of the way from there to the near impostors that it is given too."""

TAIL = 0.1
"""The share of the impostors that count as near, and of the altered pictures that count as far."""

FARTHEST = 2
"""The farthest that impostors are taken to be, in gaps to the cohort. A remote label says little of untaught things."""

CAUTION = 1.4
"""How many times less than the likeliest one the rival ratio is, since a wrong label costs more than none."""

RIVAL_SPREAD = 0.3
"""Of the logarithm of the likeliest rival ratio, before any picture is seen."""

BURST = 4
"""Pictures of one label within one in this many of the copy gap are a burst, and tell no more than one does."""

_RIVAL_RATIOS = np.arange(24, UNIT + 1, 4)
_SLIPS = 0.01  # the share of answers that no ratio explains, such as those of wrongly labelled pictures


class Probes(NamedTuple):
    """Some entries' codes with their fold left out, with their label left out, and of their `altered` pictures."""

    positions: Array
    left_out: Array
    untaught: Array
    altered: Array


class Gaps(NamedTuple):
    """A value for each probe, which is infinite where there is no such entry.

    own, rival: from the left-out code to the rest of its label, and to any other. taken_for: that rival's position.
    The rest are shares of the code's gap to the cohort. stray: that of own. impostor: from the untaught code to any
    other label. altered: from that code to its own label.
    """

    positions: Array
    own: Array
    rival: Array
    taken_for: Array
    stray: Array
    impostor: Array
    altered: Array


def altered(thumbnail: Bytes) -> Bytes:
    """In a dimmer, uneven and tinted light, and nudged. Its own pixels choose which way, so that pictures differ."""
    side, way = thumbnail.shape[1], 1 - 2 * (int(thumbnail.sum()) % 2)
    neutral = np.array([0, 128, 128], np.float32)[:, None, None]
    planes = thumbnail - neutral
    planes += planes[0] * (np.array([0, -0.03, 0.03], np.float32)[:, None, None] * way)
    planes *= 0.85 * (1 + 0.15 * way * np.linspace(-1, 1, side, dtype=np.float32))
    planes = np.rint(planes + neutral).clip(0, 255).astype(np.uint8)
    box = side // 10, 0, side, side - side // 10
    moved = (Image.fromarray(plane).resize((side, side), Image.Resampling.BILINEAR, box) for plane in planes)
    return np.array([np.asarray(plane) for plane in moved])


def bursts_of(signatures: Array, numbers: Array, copy_gap: int) -> Array:
    """For each picture, the position of the first of its burst (leader clustering).

    signatures: (pictures, rotations, 64), by a model that knows no labels. numbers: of their labels.
    """
    leaders, turned = np.arange(len(numbers)), signatures.astype(np.float32)
    squares, products = (turned * turned).sum(2), product(turned.reshape(-1, turned.shape[2]), turned[:, 0].T)
    gaps = (squares[..., None] - 2 * products.reshape(*squares.shape, -1)).min(1).T + squares[:, :1]
    near = (gaps <= copy_gap / BURST) & (numbers[:, None] == numbers) & (numbers >= 0)
    for at in np.flatnonzero(near.sum(1) > 1):
        leaders[at] = (near[at] & (leaders == np.arange(len(numbers)))).argmax()
    return leaders


def cohort_gaps(tables: TableRecogniser, codes: Array) -> Array:
    """For each of a signature's codes."""
    distances = cast(SignatureIndex, tables.cohort).distances(codes)
    return np.asarray(np.partition(distances, COHORT_NEAREST - 1, 1)[:, :COHORT_NEAREST].mean(1))


def _distances(tables: TableRecogniser, positions: Array, codes: Array) -> Array:
    """(probes, entries). Each probe has the outline of the entry at its position."""
    if not isinstance(index := tables.index, ObjectIndex):
        return cast(SignatureIndex, index).distances(codes)
    turned = cast(SignatureIndex, index.codes).distances(codes).reshape(len(codes), len(index), -1)
    rows = np.ascontiguousarray(turned.transpose(2, 0, 1)).min(0)
    outlines = index.outlines[positions, :MEASURES]
    return np.array([outline_distances(*pair, index.tolerances, 0) for pair in zip(rows, outlines, strict=True)])


def gaps_of(tables: TableRecogniser, probes: Probes, folds: Array) -> Gaps:
    """folds: of each entry."""
    labels, (positions, *codes) = dict[str | None, int](), probes
    numbers = np.array([labels.setdefault(label_of(name), len(labels)) for name in tables.names])
    is_own, is_left_out = (each[positions, None] == each for each in (numbers, folds))
    left_out, untaught, moved = (_distances(tables, positions, each) + np.float32(1) for each in codes)
    nearest = (
        gaps.min(1, where=where, initial=np.inf)
        for gaps, where in ((left_out, is_own & ~is_left_out), (untaught, ~is_own), (moved, is_own))
    )
    own, *_ = found = list(nearest)
    left_out[is_own] = np.inf
    shares = (gaps / (cohort_gaps(tables, each) + 1) for gaps, each in zip(found, codes, strict=True))
    return Gaps(positions, own, left_out.min(1), left_out.argmin(1), *shares)


def even_ratio(gaps: Gaps, bursts: Array, labels: int, guess: int) -> int:
    """A little past how far taught things stray, and part of the way on to how near impostors come.

    bursts: how many each probe's label has. guess: the model's. Leaving out one burst of n, or one label of n, makes
    the rest seem farther than they are, so those gaps count for 1 - 1/n.
    """
    varied, moved = bursts > 1, np.minimum(UNIT * gaps.altered, guess)  # light changes a blank picture without bound
    stray = float(np.median(gaps.stray[varied] * (1 - 1 / bursts[varied]))) if varied.any() else 0
    stray = max(UNIT * stray, float(np.median(moved)))
    if labels > 1:
        impostor = UNIT * min(float(np.quantile(gaps.impostor, TAIL, method="lower")), FARTHEST)
        even = LEEWAY * stray + REACH * (1 - 1 / labels) * (impostor - stray)
    else:  # nothing shows an impostor, so the guess counts as the first burst
        even = guess + (LEEWAY * stray - guess) * (1 - 1 / bursts[0])
    if not varied.all():  # a label of one view must at least survive another light
        even = max(even, LEEWAY * np.quantile(moved[~varied], 1 - TAIL, method="higher"))
    return min(max(round(float(even)), 1), UNIT)


def rival_ratio(gaps: Gaps) -> int:
    """The one that best explains which left-out pictures keep their label (maximum a posteriori)."""
    own, rival = (each[np.isfinite(gaps.own + gaps.rival)] for each in (gaps.own, gaps.rival))
    if not len(own):
        return RIVAL_RATIO
    ratios = _RIVAL_RATIOS[:, None] * CAUTION / UNIT
    right = _SLIPS + (1 - 2 * _SLIPS) / (1 + (np.minimum(own, rival) / np.maximum(own, rival)) ** 4 / ratios**4)
    prior = np.log(ratios[:, 0] / 0.9) ** 2 / (2 * RIVAL_SPREAD**2)
    return int(_RIVAL_RATIOS[(np.log(np.where(own < rival, right, 1 - right)).sum(1) - prior).argmax()])
