"""Ranking stored signatures: one an entry, or a pair of one by colour (zeros if it is grey) and one by luma."""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from edge.arrays import Array, Arrays, Bytes, checked
from edge.errors import UsageError
from edge.kernels.signature_scan import DIMENSIONS, HEAD, nearest
from edge.kernels.topk import NO_LIMIT, Ranking

COPY_BITS = 2
"""Near-copies' perceptual hashes differ in this many bits at most, plus one for each third of the copy gap to spare."""


class Signatures(NamedTuple):
    """Stored signatures, split as the scan reads them."""

    heads: Array
    tails: Array

    @classmethod
    def of(cls, columns: Arrays, prefix: str, count: int, width: int) -> "Signatures":
        heads = checked(columns, f"{prefix}heads", np.int8, (count, HEAD))
        tails = checked(columns, f"{prefix}tails", np.int8, (count, width - HEAD))
        return cls(heads, tails if width == DIMENSIONS else np.pad(tails, ((0, 0), (0, DIMENSIONS - width))))

    def at(self, positions: Array) -> "Signatures":
        """positions ascend, so all of them need no copy."""
        return self if len(positions) == len(self.heads) else Signatures(self.heads[positions], self.tails[positions])


@dataclass(frozen=True, eq=False)
class SignatureIndex:
    signatures: Signatures
    hashes: Bytes
    code_bytes = DIMENSIONS

    def __len__(self) -> int:
        return len(self.hashes)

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

    def copies(self, position: int, gap: int) -> Array:
        positions, gaps = self.neighbours(position, len(self), gap)
        if len(positions) == 1:
            return positions
        # A crop moves the hash but hardly the signature, and a poor JPEG does the reverse.
        allowed = COPY_BITS + 3 * (gap - gaps.astype(np.int64)) // (gap + 1)
        return positions[np.unpackbits(self.hashes[positions] ^ self.hashes[position], 1).sum(1) <= allowed]


class _Kind(NamedTuple):
    """The colour entries of a PairIndex, or the grey ones."""

    in_colour: bool
    positions: Array
    by_colour: Signatures
    by_luma: Signatures


@dataclass(frozen=True, eq=False)
class PairIndex(SignatureIndex):
    """Two colour pictures are compared by their colour signatures, and any others by their luma signatures."""

    lumas: Signatures
    copy_gap: int
    impostor_gap: int
    code_bytes = 2 * DIMENSIONS

    @functools.cached_property
    def in_colour(self) -> Array:
        return np.asarray(self.signatures.heads.any(1) | self.signatures.tails.any(1))

    @functools.cached_property
    def _kinds(self) -> list[_Kind]:
        places = {kind: np.flatnonzero(self.in_colour == kind).astype(np.uint32) for kind in (True, False)}
        return [_Kind(kind, at, self.signatures.at(at), self.lumas.at(at)) for kind, at in places.items() if len(at)]

    @property
    def least_across(self) -> int:
        """The least distance between grey and colour. A white part on a grey belt looks like the red one by infrared.

        So it counts as an impostor, except among entries of both kinds, where that would spoil the ranking.
        """
        return 1 + (self.copy_gap if len(self._kinds) > 1 else self.impostor_gap)

    def _code(self, position: int) -> Array:
        return np.concatenate([part[position] for part in (*self.signatures, *self.lumas)])

    def _scan(self, code: Array, k: int, limit: int) -> Ranking:
        colour, luma = code[:DIMENSIONS], code[DIMENSIONS:]
        in_colour, kinds = any(colour.tobytes()), self._kinds
        if not kinds or (len(kinds) == 1 and in_colour and kinds[0].in_colour):
            return super()._scan(colour, k, limit)
        found = []
        for kind in kinds:
            stored, own = (kind.by_colour, colour) if in_colour and kind.in_colour else (kind.by_luma, luma)
            positions, distances = nearest(*stored, own, k, limit)
            if kind.in_colour != in_colour:
                if len(distances) == k:  # the division may tie the next with the last
                    positions, distances = nearest(*stored, own, len(self), min(limit, int(distances[-1]) | 3))
                distances = np.maximum(distances, distances // 4 + np.uint32(self.least_across))
            found.append((kind.positions[positions], distances))
        positions, distances = map(np.concatenate, zip(*found, strict=True))
        order = np.lexsort((positions, distances))[: min(k, np.count_nonzero(distances <= limit))]
        return Ranking(positions[order], distances[order])
