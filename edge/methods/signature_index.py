"""Ranking stored signatures: one an entry, or a pair of one by colour and one by luma."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from edge.arrays import Array, Arrays, checked
from edge.engine.signature import DIMENSIONS, HEAD, distances, nearest
from edge.engine.structs import filled
from edge.engine.topk import NO_LIMIT, Ranking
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


class SignatureIndex:
    """columns: the heads and tails and, for pairs, those by luma and the colourfulness. parameters: the method's."""

    def __init__(self, columns: Sequence[Array], parameters: Sequence[int]) -> None:
        self.columns, self._bytes = columns, sum(column.shape[1] for column in columns)
        self._fields = {"parameters": parameters, "entries": {"columns": columns, "count": len(self)}}

    @functools.cached_property
    def _gallery(self) -> Any:
        return filled("evq_gallery", self._fields)

    def __len__(self) -> int:
        return len(self.columns[0])

    def nearest(self, code: Array, k: int) -> Ranking:
        if not isinstance(code, np.ndarray) or code.shape != (self._bytes,) or code.dtype.char != "b":
            raise UsageError("This code does not come from this gallery's encode.")
        return nearest(self._gallery, np.ascontiguousarray(code), k)

    def distances(self, codes: Array) -> Array:
        """(codes, entries) uint32."""
        return distances(self._gallery, codes.astype(np.int8).reshape(len(codes), self._bytes))

    def neighbours(self, position: int, k: int, limit: int = NO_LIMIT) -> Ranking:
        code = np.concatenate([column[position].view(np.int8) for column in self.columns])
        return nearest(self._gallery, code, k, limit)
