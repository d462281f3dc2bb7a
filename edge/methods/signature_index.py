"""Ranking stored signatures: one an entry, or a pair of one by colour and one by luma."""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from edge.arrays import Array, Arrays, Bytes, checked
from edge.engine.signature import DIMENSIONS, HEAD, nearest, squared_distances
from edge.engine.topk import NO_LIMIT, Ranking, smallest
from edge.errors import UsageError

FULL_COLOUR = 16
"""The greatest colourfulness."""


class Signatures(NamedTuple):
    """Stored signatures, split as the scan reads them."""

    heads: Array
    tails: Array

    @classmethod
    def of(cls, columns: Arrays, prefix: str, count: int, width: int) -> "Signatures":
        heads = checked(columns, f"{prefix}heads", np.int8, (count, HEAD))
        tails = checked(columns, f"{prefix}tails", np.int8, (count, width - HEAD))
        return cls(heads, tails if width == DIMENSIONS else np.pad(tails, ((0, 0), (0, DIMENSIONS - width))))

    def distances(self, signature: Array) -> Array:
        """(count,) int32 squared distances."""
        return squared_distances(*self, signature)


@dataclass(frozen=True, eq=False)
class SignatureIndex:
    signatures: Signatures
    code_bytes = DIMENSIONS

    def __len__(self) -> int:
        return len(self.signatures.heads)

    def _code(self, position: int) -> Array:
        return np.concatenate([part[position] for part in self.signatures])

    def _scan(self, code: Array, k: int, limit: int) -> Ranking:
        return nearest(*self.signatures, code, k, limit)

    def nearest(self, code: Array, k: int) -> Ranking:
        if not isinstance(code, np.ndarray) or code.shape != (self.code_bytes,) or code.dtype.char != "b":
            raise UsageError("This code does not come from this gallery's encode.")
        return self._scan(np.ascontiguousarray(code), k, NO_LIMIT)

    def neighbours(self, position: int, k: int, limit: int = NO_LIMIT) -> Ranking:
        return self._scan(self._code(position), k, limit)


@dataclass(frozen=True, eq=False)
class PairIndex(SignatureIndex):
    """Pictures are compared by colour as far as both have colour, and by luma for the rest.

    A white part on a grey belt looks like the red one by infrared, so colour that only one has costs across_gap.
    """

    lumas: Signatures
    colourfulness: Bytes
    across_gap: int
    code_bytes = 2 * DIMENSIONS + 1

    @functools.cached_property
    def _levels(self) -> set[int]:
        return set(self.colourfulness.tobytes())

    def _code(self, position: int) -> Array:
        parts = *self.signatures, *self.lumas, self.colourfulness[:, None].view(np.int8)
        return np.concatenate([part[position] for part in parts])

    def _scan(self, code: Array, k: int, limit: int) -> Ranking:
        colour, luma, own = code[:DIMENSIONS], code[DIMENSIONS:-1], int(code[-1])
        if self._levels == {own} and own in (0, FULL_COLOUR):
            return nearest(*self.signatures, colour, k, limit) if own else nearest(*self.lumas, luma, k, limit)
        stored, by_luma = self.colourfulness.astype(np.int32), self.lumas.distances(luma)
        both, either = np.minimum(stored, own), np.maximum(stored, own)
        across = np.maximum(by_luma, by_luma // 4 + self.across_gap)
        total = both * self.signatures.distances(colour) + (either - both) * across + (FULL_COLOUR - either) * by_luma
        return smallest(total // FULL_COLOUR, k, limit)
