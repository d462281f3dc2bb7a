"""Calibrating the confidence on a gallery's own pictures, by cross-validation.

Each picture is asked twice: as if its burst of near-copies had not been taught, and as if its whole label had not.
The first shows how far a taught thing strays, and the second how near an impostor of the same family comes.
"""

from typing import NamedTuple, cast

import numpy as np

from edge.arrays import Array
from edge.engine.product import product
from edge.engine.segment import MEASURES, outline_distances
from edge.engine.structs import constant
from edge.imaging.folders import label_of
from edge.methods import RIVAL_RATIO
from edge.methods.signature_index import SignatureIndex
from edge.recognition.objects import ObjectIndex
from edge.recognition.tables import TableRecogniser

UNIT, COHORT_NEAREST = constant("EVQ_UNIT"), constant("EVQ_COHORT_NEAREST")

_RIVAL_RATIOS = np.arange(24, UNIT + 1, 4)
_RIVAL_SPREAD = 0.3  # of the logarithm of a rival ratio, before any picture is seen
_NEAR = 0.1  # the quantile of the impostors that the even ratio goes by
_SHORT = 0.75  # of the way to those, which a guess may not pass: things that share a design come very near
_SLIPS = 0.01  # the share of answers that no ratio explains, such as those of wrongly labelled pictures


BURST = 4
"""Pictures of one label within one in this many of the copy gap are a burst, and tell no more than one does."""


class Constants(NamedTuple):
    """`benchmarks/heldout.py` shows what they are worth on sets that had no part in choosing them.

    midway: the even ratio of several labels, as a share of the way half between a taught thing and an impostor.
    alone: that of one label, as a share of the way to a taught thing.
    caution: how many times less than the likeliest one the rival ratio is, since a wrong label costs more than none.
    """

    midway: float = 1.1
    alone: float = 1.15
    caution: float = 1.4


CLOSED = Constants(midway=UNIT)
"""For a gallery whose setting `closed` says that every query shows one of its labels, as a zone's does.

Only a picture that is nearer to the cohort than to any entry is then an impostor.
"""


class Gaps(NamedTuple):
    """A value for each probe, which is infinite where there is no such entry.

    own, rival: from the left-out code to the rest of its label, and to any other. cohort: to that.
    taken_for: the position of that rival.
    impostor: from the untaught code to any other label, as a share of its gap to the cohort.
    """

    positions: Array
    own: Array
    rival: Array
    taken_for: Array
    cohort: Array
    impostor: Array


def bursts_of(signatures: Array, numbers: Array, copy_gap: int) -> Array:
    """For each picture, the position of the first of its burst (leader clustering).

    signatures: (pictures, rotations, 64), by a model that knows no labels. numbers: of their labels.
    """
    leaders = np.arange(len(numbers))
    for number in set(numbers.tolist()) - {-1}:
        members = np.flatnonzero(numbers == number)
        own = signatures[members].astype(np.float32)
        squares, products = (own * own).sum(2), product(own[:, 0], own.reshape(-1, own.shape[2]).T)
        near = (squares[:, :1, None] + squares - 2 * products.reshape(-1, *squares.shape)).min(2) <= copy_gap / BURST
        for at in np.flatnonzero(near.sum(1) > 1):
            leaders[members[at]] = members[(near[at] & (leaders[members] == members)).argmax()]
    return leaders


def cohort_gaps(tables: TableRecogniser, codes: Array) -> Array:
    """For each of a signature's codes."""
    distances = cast(SignatureIndex, tables.cohort).distances(codes)
    return np.asarray(np.partition(distances, COHORT_NEAREST - 1, 1)[:, :COHORT_NEAREST].mean(1))


def _distances(tables: TableRecogniser, positions: Array, codes: Array) -> Array:
    """(probes, entries). Each probe has the outline of the entry at its position."""
    if not isinstance(index := tables.index, ObjectIndex):
        return cast(SignatureIndex, index).distances(codes)
    rows = (cast(SignatureIndex, index.codes).distances(code[None]).reshape(len(index), -1).min(1) for code in codes)
    outlines = index.outlines[positions, :MEASURES]
    return np.array([outline_distances(*pair, index.tolerances, 0) for pair in zip(rows, outlines, strict=True)])


def gaps_of(tables: TableRecogniser, positions: Array, left_out: Array, untaught: Array, folds: Array) -> Gaps:
    """The probes are the entries at these positions, with their codes had their fold, or their label, not been learned.

    folds: of each entry. One in no fold, -1, was not learned from, and may be of any burst.
    """
    labels = dict[str | None, int]()
    numbers = np.array([labels.setdefault(label_of(name), len(labels)) for name in tables.names])
    is_own, is_left_out = (each[positions, None] == each for each in (numbers, folds))
    gaps, impostors = (_distances(tables, positions, codes) + np.float32(1) for codes in (left_out, untaught))
    own = gaps.min(1, where=is_own & ~is_left_out & (folds >= 0), initial=np.inf)
    gaps[is_own] = impostors[is_own] = np.inf
    impostor = impostors.min(1) / (cohort_gaps(tables, untaught) + 1)
    return Gaps(positions, own, gaps.min(1), gaps.argmin(1), cohort_gaps(tables, left_out) + 1, impostor)


def even_ratio(gaps: Gaps, varied: Array, bursts: int, several: bool, guess: int, constants: Constants) -> int:
    """Between how far taught things stray and how near impostors come. The model's guess counts as one burst.

    varied: which probes' labels have other bursts. bursts: how many those labels have in all.
    several: there are two labels or more. With one, nothing shows an impostor.
    """
    strays = UNIT * float(np.median((gaps.own / gaps.cohort)[varied])) if varied.any() else 0
    impostor = UNIT * float(np.quantile(np.minimum(gaps.impostor, 1), _NEAR))
    shown = constants.midway * (strays + impostor) / 2 if several else constants.alone * strays
    evidence = max(bursts - 2, 0)  # two bursts cannot tell a label's variety from a picture taught by mistake
    return min(max(round((evidence * shown + min(guess, _SHORT * impostor)) / (evidence + 1)), 1), UNIT)


def rival_ratio(gaps: Gaps, constants: Constants) -> int:
    """The one that best explains which left-out pictures keep their label (maximum a posteriori)."""
    own, rival = (each[np.isfinite(gaps.own + gaps.rival)] for each in (gaps.own, gaps.rival))
    if not len(own):
        return RIVAL_RATIO
    ratios = _RIVAL_RATIOS[:, None] * constants.caution / UNIT
    right = _SLIPS + (1 - 2 * _SLIPS) / (1 + (np.minimum(own, rival) / np.maximum(own, rival) / ratios) ** 4)
    prior = np.log(ratios[:, 0] / 0.9) ** 2 / (2 * _RIVAL_SPREAD**2)
    return int(_RIVAL_RATIOS[(np.log(np.where(own < rival, right, 1 - right)).sum(1) - prior).argmax()])
