"""Ranking objects: by the appearance of each entry's nearest rotation, and by size and outline."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edge.arrays import Array
from edge.engine.segment import MEASURES, outline_distances
from edge.engine.topk import NO_LIMIT, Ranking, smallest
from edge.errors import UsageError
from edge.imaging.folders import label_of
from edge.methods import Index, Method
from edge.objects.tolerances import tolerances

ROTATIONS = 16
"""An object is stored at this many angles, so that a query needs only one."""

BASE = 128
"""An object's code is its method's, flattened, then its outline's high and low digits, which fit any integer type."""


def joined(appearance: Array, outline: Array) -> Array:
    return np.concatenate([appearance.ravel(), *np.divmod(outline, BASE)], dtype=appearance.dtype, casting="unsafe")


def parted(code: Array, shape: tuple[int, ...]) -> tuple[Array, Array]:
    """The inverse of `joined`. shape: that of the method's code."""
    if not isinstance(code, np.ndarray) or code.shape != (np.prod(shape) + 2 * MEASURES,):
        raise UsageError("This code does not come from this gallery's encode.")
    high, low = code[-2 * MEASURES :].astype(np.int16).reshape(2, MEASURES)
    return code[: -2 * MEASURES].reshape(shape), high * BASE + low


@dataclass(frozen=True, eq=False)
class ObjectIndex:
    """codes: the method's index of ROTATIONS codes an entry. outlines: their column. shape: of the method's code."""

    method: Method
    codes: Index
    outlines: Array
    names: Sequence[str]
    shape: tuple[int, ...]

    def __len__(self) -> int:
        return len(self.outlines)

    @functools.cached_property
    def tolerances(self) -> Array:
        labels = list(map(label_of, self.names)) or [None] * len(self)
        return tolerances(self.outlines, labels, self.method.copy_gap)

    def nearest(self, code: Array, k: int) -> Ranking:
        appearance, outline = parted(code, self.shape)
        every = self.codes.nearest(appearance, max(len(self.codes), 1))
        return self._with_outline(every, outline, self.method.self_distortion(appearance), k, NO_LIMIT)

    def neighbours(self, position: int, k: int, limit: int = NO_LIMIT) -> Ranking:
        """No appearance is discounted, so the scan need not go past limit."""
        near = self.codes.neighbours(position * ROTATIONS, len(self.codes), limit)
        return self._with_outline(near, self.outlines[position, :MEASURES].copy(), NO_LIMIT, k, limit)

    def _with_outline(self, ranking: Ranking, outline: Array, own: int, k: int, limit: int) -> Ranking:
        """ranking: of codes. own: the part of a distance that no discount touches."""
        table = np.full(len(self.codes), NO_LIMIT, np.uint32)
        table[ranking.positions] = ranking.distances
        distances = table.reshape(-1, ROTATIONS).min(1)
        return smallest(outline_distances(distances, outline, self.tolerances, own), k, limit)
