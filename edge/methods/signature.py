"""The signature method: histograms of colour and texture codes, projected to 64 signed bytes."""

import functools
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from edge.arrays import Array, Arrays, Bytes, checked, checked_integer
from edge.errors import ImpossibleData, UsageError
from edge.frame import Size
from edge.kernels.signature_features import (
    BOUNDARIES,
    FEATURES,
    GREY_FEATURES,
    PHASES,
    ROOTS,
    SIDE,
    Codebooks,
    features,
)
from edge.kernels.signature_project import MAX_OFFSET, project
from edge.kernels.signature_scan import DIMENSIONS, HEAD, nearest
from edge.kernels.topk import NO_LIMIT, Ranking
from edge.storage import read_sections, reading

GENERAL_PATH = os.path.join(os.path.dirname(__file__), "general.msgpack")
SOURCES = ("procedural pictures", "photos", "labels", "teacher", "labels and teacher")
"""What a model can have been learned from."""

COPY_BITS = 2
"""The layouts of near-copies differ in at most this many bits."""


class Projection(NamedTuple):
    weights: Array
    """(64, features) int8."""

    offsets: Array
    """(64,) int32."""


@functools.cache
def _waves() -> Array:
    return np.rint(64 * np.cos(np.arange(6)[:, None] * np.arange(1, 32, 2) * np.pi / 32)).astype(np.int64)


def layout(thumbnail: Bytes) -> Bytes:
    """32 bits that say where a picture is light and dark: the signs of its luma's slowest cosine waves.

    A signature is taught to overlook that, so by itself it cannot tell a copy from a look-alike.
    """
    cells = thumbnail[0].reshape(16, 8, SIDE).sum(1, dtype=np.int32).reshape(16, 16, 8).sum(2)
    sizes = np.delete(_waves() @ cells @ _waves().T, [0, 29, 34, 35])
    return np.packbits(sizes > 2**21)  # a wave of an eighth of a level, so that noise sets no bit of a bare picture


@dataclass(frozen=True, eq=False)
class SignatureIndex:
    heads: Array
    tails: Array
    layouts: Bytes
    copy_gap: int

    def __len__(self) -> int:
        return len(self.heads)

    def nearest(self, code: Array, k: int) -> Ranking:
        if not isinstance(code, np.ndarray) or code.shape != (DIMENSIONS,) or code.dtype.char != "b":
            raise UsageError("This code does not come from this gallery's encode.")
        return nearest(self.heads, self.tails, np.ascontiguousarray(code), k)

    def neighbours(self, position: int, k: int, limit: int = NO_LIMIT) -> Ranking:
        """An entry with another layout is no near-copy, so its gap is at least one more than copy_gap."""
        code = np.concatenate([self.heads[position], self.tails[position]])
        positions, gaps = found = nearest(self.heads, self.tails, code, k, limit)
        if len(gaps) == k < len(self) and gaps[-1] <= self.copy_gap + 1:  # a copy may lie behind k look-alikes
            positions, gaps = nearest(self.heads, self.tails, code, len(self), min(limit, self.copy_gap + 1))
        elif len(gaps) == 1:
            return found
        apart = np.unpackbits(self.layouts[positions] ^ self.layouts[position], 1).sum(1) > COPY_BITS
        gaps[apart] = np.maximum(gaps[apart], self.copy_gap + 1)
        order = np.lexsort((positions, gaps))[: min(k, np.count_nonzero(gaps <= limit))]
        return Ranking(positions[order], gaps[order])


@dataclass(frozen=True, eq=False)
class Signature:
    codebooks: Codebooks
    colour: Projection
    grey: Projection
    """For pictures without colour. It reads only the features of luma, and aims at the colour picture's signature."""

    copy_gap: int
    stranger_gap: int
    learned_from: str
    name = "signature"

    @property
    def parameters(self) -> Mapping[str, Any]:
        return {"copy_gap": self.copy_gap, "stranger_gap": self.stranger_gap, "learned_from": self.learned_from}

    @property
    def tables(self) -> Arrays:
        projections = {"colour": self.colour, "grey": self.grey}
        parts = {f"{kind}_{part}": array for kind, one in projections.items() for part, array in one._asdict().items()}
        return {**self.codebooks._asdict(), **parts}

    def thumbnail_size(self, picture: Size) -> Size:
        return SIDE, SIDE

    def encode(self, thumbnail: Bytes) -> Array:
        values, grey = features(thumbnail, self.codebooks)
        return project(values, *(self.grey if grey else self.colour))

    def baseline(self, code: Array) -> int:
        return 0

    def entry(self, thumbnail: Bytes) -> Arrays:
        code = self.encode(thumbnail)
        return {"heads": code[:HEAD], "tails": code[HEAD:], "layouts": layout(thumbnail)}

    def index(self, columns: Arrays) -> SignatureIndex:
        heads = checked(columns, "heads", np.int8, (None, HEAD))
        tails = checked(columns, "tails", np.int8, (len(heads), DIMENSIONS - HEAD))
        return SignatureIndex(heads, tails, checked(columns, "layouts", np.uint8, (len(heads), 4)), self.copy_gap)

    def facts(self, columns: Arrays) -> dict[str, Any]:
        """Multiplications are the matrix's and the scan's, with a stored entry as the query and ten matches."""
        index, scan = self.index(columns), 0
        if count := len(index):
            tenth = int(index.neighbours(count // 2, 10).distances[-1])
            steps = index.heads[:: count // 4096 + 1].astype(np.int32) - index.heads[count // 2]
            scan = round(count * (HEAD + DIMENSIONS * float(np.mean((steps * steps).sum(1) <= tenth))))
        return {
            "learned_from": self.learned_from,
            "multiplications_per_block": self.colour.weights.size // (SIDE // 4) ** 2,
            "multiplications_per_query": self.colour.weights.size + scan,
        }


def _projection(tables: Arrays, kind: str, count: int) -> Projection:
    offsets = checked(tables, f"{kind}_offsets", np.int32, (DIMENSIONS,))
    if max(map(abs, offsets.tolist())) > MAX_OFFSET:
        raise ImpossibleData(f"{kind}_offsets holds {offsets.min()} to {offsets.max()}, expected at most ±{MAX_OFFSET}")
    return Projection(checked(tables, f"{kind}_weights", np.int8, (DIMENSIONS, count)), offsets)


def load(name: str, parameters: Mapping[str, Any], tables: Arrays) -> Signature:
    learned_from = parameters.get("learned_from")
    if learned_from not in SOURCES:
        raise ImpossibleData(f"learned_from is {learned_from!r}, expected one of {', '.join(SOURCES)}")
    boundaries = checked(tables, "boundaries", np.int8, (BOUNDARIES, 2 * PHASES))
    return Signature(
        Codebooks(boundaries, checked(tables, "roots", np.uint8, (ROOTS,), below=128)),
        _projection(tables, "colour", FEATURES),
        _projection(tables, "grey", GREY_FEATURES),
        checked_integer(parameters, "copy_gap", 0, NO_LIMIT - 1),
        checked_integer(parameters, "stranger_gap", 0, NO_LIMIT),
        learned_from,
    )


@functools.cache
def general() -> Signature:
    """The built-in model, which has seen no photo. `python -m export.trainers.signature_general` makes its file."""
    with reading(GENERAL_PATH):
        header, tables = read_sections(GENERAL_PATH)
        return load("signature", header, tables)
