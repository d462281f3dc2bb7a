"""The signature method: histograms of colour and texture codes, projected to 64 signed bytes.

A signature has a length of about 127, so a squared distance d is a cosine of 1 - d / 32,258. A picture's colourfulness
runs from 0, if its chroma is only a cast in step with luma, to 16 once about 4% of the view has colour. It blends the
colour projection and the grey one, so a small patch makes a small change. For two pairs, with the squared distances c
by colour and l by luma, and the colourfulness w <= W, the distance is

    (w * c + (W - w) * max(l, l // 4 + across_gap) + (16 - W) * l) // 16

In a file, the parameters are `paired`, `learned_from`, `across_gap`, `colour_ramp` (the coloured samples over which
colourfulness rises), `even_ratio` and `rival_ratio` (in 256ths), and `copy_gap` (the distance of near-copies).

    table.boundaries, .roots             int8 (78, 128) and uint8 (2048,)
    table.colour_weights, .grey_weights  int8 (64, 2592) and (64, 1056). A backbone's features, and then 448 of
                                         contours and lines, may come first.
    table.colour_offsets, .grey_offsets  int32 (64,), within ±2^30
    column.heads, .tails                 int8 (entries, 16) and (entries, 48)
    column.luma_heads, .luma_tails       the same, for pairs, with column.colourfulness, uint8 (entries, 1)

If both matrices and their offsets are zeros from row 32 on, a pair's tails are (entries, 16).
"""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from edge.arrays import Array, Arrays, Bytes, checked, checked_integer
from edge.engine import signature as kernels
from edge.engine.signature import (
    BOUNDARIES,
    DIMENSIONS,
    FEATURES,
    GREY_FEATURES,
    HEAD,
    MAX_OFFSET,
    PHASES,
    POWER_STEPS,
    SHAPE_FEATURES,
    SIDE,
    Codebooks,
)
from edge.engine.structs import filled
from edge.engine.topk import NO_LIMIT
from edge.errors import ImpossibleData
from edge.imaging.frame import Size
from edge.methods import RIVAL_RATIO
from edge.methods.signature_index import FULL_COLOUR, SignatureIndex, Signatures

SOURCES = ("procedural pictures", "photos", "labels", "teacher", "labels and teacher")
"""What a model can have been learned from."""

LUMA_EIGHTHS = 7
"""A pair's luma signature is shortened to this, since views differ more in luma and one scale serves both."""

EVEN_RATIO = 95
"""In 1/256ths, for a model that has learned from no labels and no teacher."""

GUIDED_EVEN_RATIO = 128
"""Labels or a teacher draw the learned photos closer together than new ones come."""

GREY_STRAYS, COLOUR_RAMP = 16, 256
"""A picture is grey up to the first count of stray chroma samples, and in full colour with the second more: 4%."""

MOST_ACROSS = 2**24  # so that a blend of distances stays within 32 bits


class Projection(NamedTuple):
    weights: Array
    """(64, features) int8."""

    offsets: Array
    """(64,) int32."""


@dataclass(frozen=True, eq=False)
class Signature:
    codebooks: Codebooks
    colour: Projection
    grey: Projection
    """It reads only the features of luma. Unless paired, it aims at the colour picture's signature."""

    copy_gap: int
    even_ratio: int
    learned_from: str
    paired: bool = False
    """A code is two signatures, by colour and by luma, and then the picture's colourfulness.

    That serves where a colour signature cannot be guessed from luma: for photos never seen, or seen only in grey.
    """

    across_gap: int = 0
    """The least distance between the pairs of a grey picture and one in full colour."""

    colour_ramp: int = COLOUR_RAMP

    rival_ratio: int = RIVAL_RATIO

    job: str = "whole"
    """An object always counts as colour, and gets one signature: a white part is no infrared frame of a red one."""

    name = "signature"

    @property
    def makes_pairs(self) -> bool:
        return self.paired and self.job == "whole"

    @property
    def extra(self) -> int:
        """How many features it reads before its own: none, those of shape, or a backbone's and those of shape."""
        return int(self.colour.weights.shape[1]) - FEATURES

    @property
    def fields(self) -> dict[str, Any]:
        """Its tables and parameters, as c/signature/signature_method.c orders them."""
        grey, ramp = (self.grey, self.colour_ramp) if self.job == "whole" else ((None, None), 0)
        parameters = int(self.makes_pairs), self.across_gap, ramp, self.extra
        return {"tables": (*self.codebooks, *self.colour, *grey), "parameters": parameters}

    @functools.cached_property
    def _model(self) -> Any:
        return filled("evq_gallery", self.fields)

    def __getstate__(self) -> dict[str, Any]:
        """A copy, or another process, must not inherit the addresses in `_model`."""
        return {key: value for key, value in vars(self).items() if key != "_model"}

    @functools.cached_property
    def width(self) -> int:
        """The bytes of a signature that are stored. A pair may leave the second half of each as zeros."""
        half = DIMENSIONS // 2
        halved = self.makes_pairs and not any(part[half:].any() for part in (*self.colour, *self.grey))
        return half if halved else DIMENSIONS

    @property
    def _prefixes(self) -> tuple[str, ...]:
        """Of the columns of each signature in a code."""
        return ("", "luma_") if self.makes_pairs else ("",)

    @property
    def parameters(self) -> Mapping[str, Any]:
        keys = "copy_gap", "even_ratio", "rival_ratio", "learned_from", "paired", "across_gap", "colour_ramp"
        return {key: getattr(self, key) for key in keys}

    @property
    def tables(self) -> Arrays:
        projections = {"colour": self.colour, "grey": self.grey}
        parts = {f"{kind}_{part}": array for kind, one in projections.items() for part, array in one._asdict().items()}
        return {"boundaries": self.codebooks.boundaries, "roots": self.codebooks.powers, **parts}

    def serving(self, job: str) -> "Signature":
        return self if job == self.job else replace(self, job=job)

    def thumbnail_size(self, picture: Size) -> Size:
        return SIDE, SIDE

    def describe(self, thumbnail: Bytes, row: Arrays | None = None) -> Bytes:
        """What is projected of a picture: its features, and last its colourfulness, from 0 (grey) to FULL_COLOUR.

        row: what is stored of this picture, if anything. With a backbone, that saves running the network.
        """
        return kernels.describe(self._model, thumbnail)

    def codes(self, descriptions: Bytes) -> Array:
        """A row for each row. A description may hold features that this model does not read."""
        if descriptions.shape[1] <= FEATURES + self.extra:
            raise ValueError(f"{descriptions.shape[1]} bytes describe too little")
        codes = kernels.codes(self._model, descriptions)
        return codes if self.makes_pairs else codes[:, :DIMENSIONS]

    def encode(self, thumbnail: Bytes) -> Array:
        return self.codes(self.describe(thumbnail)[None])[0]

    def self_distortion(self, code: Array) -> int:
        return 0

    def rows(self, codes: Array) -> Arrays:
        """A code as a row of each column, or many codes as the columns."""
        rows = {"colourfulness": codes[..., -1:].astype(np.uint8)} if self.makes_pairs else {}
        for prefix, signature in zip(self._prefixes, (codes, codes[..., DIMENSIONS:]), strict=False):
            rows |= {f"{prefix}heads": signature[..., :HEAD], f"{prefix}tails": signature[..., HEAD : self.width]}
        return {name: np.ascontiguousarray(row) for name, row in rows.items()}

    def entry(self, thumbnail: Bytes) -> Arrays:
        return self.rows(self.encode(thumbnail))

    def index(self, columns: Arrays) -> SignatureIndex:
        count = len(checked(columns, "heads", np.int8, (None, HEAD)))
        parts = [part for prefix in self._prefixes for part in Signatures.of(columns, prefix, count, self.width)]
        if self.makes_pairs:
            parts.append(checked(columns, "colourfulness", np.uint8, (count, 1), FULL_COLOUR + 1))
        return SignatureIndex([np.ascontiguousarray(part) for part in parts], self.fields["parameters"])

    def facts(self, columns: Arrays) -> dict[str, Any]:
        """Multiplications are the matrices' and the scan's, with a stored entry as the query and ten matches."""
        index, scan = self.index(columns), 0
        if count := len(index):
            tenth, heads = int(index.neighbours(count // 2, 10).distances[-1]), index.columns[0]
            steps = heads[:: count // 4096 + 1].astype(np.int32) - heads[count // 2]
            scan = round(count * (HEAD + DIMENSIONS * float(np.mean((steps * steps).sum(1) <= tenth))))
        weights = self.colour.weights.size + self.makes_pairs * self.grey.weights.size
        return {
            "learned_from": self.learned_from,
            "multiplications_per_block": weights // (SIDE // 4) ** 2,
            "multiplications_per_query": weights + scan,
        }


def _projection(tables: Arrays, kind: str, count: int) -> Projection:
    offsets = checked(tables, f"{kind}_offsets", np.int32, (DIMENSIONS,))
    if max(map(abs, offsets.tolist())) > MAX_OFFSET:
        raise ImpossibleData(f"{kind}_offsets holds {offsets.min()} to {offsets.max()}, expected at most ±{MAX_OFFSET}")
    return Projection(checked(tables, f"{kind}_weights", np.int8, (DIMENSIONS, count)), offsets)


def load(name: str, parameters: Mapping[str, Any], tables: Arrays, extra: int = 0) -> Signature:
    """extra: the features that it reads before its own, if it has a backbone."""
    if checked(tables, "colour_weights", np.int8, (DIMENSIONS, None)).shape[1] > FEATURES:
        extra = extra or SHAPE_FEATURES
    learned_from = parameters.get("learned_from")
    if learned_from not in SOURCES:
        raise ImpossibleData(f"learned_from is {learned_from!r}, expected one of {', '.join(SOURCES)}")
    paired = parameters.get("paired", False)
    if not isinstance(paired, bool):
        raise ImpossibleData(f"paired is {paired!r}, expected true or false")
    boundaries = checked(tables, "boundaries", np.int8, (BOUNDARIES, 2 * PHASES))
    return Signature(
        Codebooks(boundaries, checked(tables, "roots", np.uint8, (POWER_STEPS,), below=128)),
        _projection(tables, "colour", FEATURES + extra),
        _projection(tables, "grey", GREY_FEATURES + extra),
        checked_integer(parameters, "copy_gap", 0, NO_LIMIT // 2),
        checked_integer(parameters, "even_ratio", 1, 256),
        learned_from,
        paired,
        checked_integer(parameters, "across_gap", 0, MOST_ACROSS),
        checked_integer(parameters, "colour_ramp", 1, COLOUR_RAMP),
        checked_integer({"rival_ratio": RIVAL_RATIO, **parameters}, "rival_ratio", 1, 256),
    )
