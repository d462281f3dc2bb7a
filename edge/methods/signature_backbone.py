"""A signature with a backbone: a network whose embedding joins the features before the projection.

The embedding lies before all other features, so both projections read it.

In a file, `table.backbone` is the network, the parameter `backbone` has its `name`, `width`, `mean` and `deviation`,
and `column.embeddings` has a byte for each of an entry's numbers, so that learning never embeds it again.
"""

import dataclasses
import functools
import math
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from edge.arrays import Array, Arrays, Bytes, checked, checked_integer
from edge.engine.signature import SHAPE_FEATURES, SIDE
from edge.errors import EdgeError, ImpossibleData
from edge.imaging.frame import Frame, Size
from edge.methods import Method, signature
from edge.methods.embedder import CONFIG, Embedder, Normalisation
from edge.methods.signature import Projection, Signature
from edge.methods.signature_index import SignatureIndex
from edge.methods.signature_scores import unit

MOST_BYTES = 2**28
"""Of a model. Loading one takes about four times its size, which a 2 GB board still has."""

LEAST_WIDTH, MOST_WIDTH = 16, 4096
"""Of an embedding."""

VIEW_SIDE = 2 * SIDE
"""Of the thumbnail, since networks are trained on more pixels than the signature's own features need."""

_ZERO, _STEPS = 64, 12  # as a feature, an embedding's value is _ZERO plus _STEPS for each root mean square

EVEN_SHARE = 0.75
"""Of a guessed even ratio, since to a network the cohort's drawings are farther than a real impostor is."""


@dataclass(frozen=True, eq=False)
class Backbone:
    """name: of the file that it came from. width: of its embedding."""

    name: str
    width: int
    embedder: Embedder

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> "Backbone":
        """From a user's file, which is tried at once."""
        path, title = os.fspath(path), f"The backbone {os.fspath(path)}"
        if not os.path.isfile(path):
            raise EdgeError(f"{title} is not a file.")
        if (size := os.path.getsize(path)) > MOST_BYTES:
            raise EdgeError(f"{title} has {size:,} bytes, and the limit is {MOST_BYTES:,}.")
        try:
            embedder = Embedder(Path(path).read_bytes(), title, Normalisation.beside(path))
        except OSError as error:
            raise EdgeError(f"{title} cannot be read: {error.strerror}.") from error
        first, second = embedder.tried()
        if not LEAST_WIDTH <= len(first) <= MOST_WIDTH:
            expected = f"{LEAST_WIDTH} to {MOST_WIDTH:,}"
            raise EdgeError(f"{title} gives no embedding: it gives {len(first):,} numbers, expected {expected}.")
        if np.array_equal(first, second):
            raise EdgeError(f"{title} gives no embedding: it gives the same numbers for different pictures.")
        return cls(os.path.basename(path).encode(errors="replace").decode(), len(first), embedder)

    @property
    def count(self) -> int:
        """Of its features. A projection takes them 32 at a time."""
        return -(-self.width // 32) * 32

    @property
    def notes(self) -> list[str]:
        """What the user should know when it is new to a gallery."""
        if self.embedder.normalisation != Normalisation():
            return []
        return [f"{self.name} gets RGB from 0 to 1. If it needs a mean and deviation, put its {CONFIG} beside it."]

    def is_same(self, other: "Backbone") -> bool:
        ours, theirs = self.embedder, other.embedder
        return ours.model == theirs.model and (theirs.normalisation in (ours.normalisation, Normalisation()))

    def features(self, thumbnail: Bytes) -> Bytes:
        """(count,) from 0 to 127: the direction of the thumbnail's embedding."""
        embedding = self.embedder.embed(Frame(tuple(thumbnail))).astype(np.float64)
        if len(embedding) != self.width:
            raise EdgeError(f"{self.embedder.title} gives {len(embedding):,} numbers, expected {self.width:,}.")
        steps = np.pad(unit(embedding[None])[0] * math.sqrt(self.width) * _STEPS, (0, self.count - self.width))
        return np.asarray(np.clip(np.rint(_ZERO + steps), 0, 127), np.uint8)


def _shrunk(thumbnail: Bytes) -> Bytes:
    return Frame(tuple(thumbnail)).thumbnail((SIDE, SIDE))


@dataclass(frozen=True, eq=False)
class BackboneSignature(Signature):
    """Each entry keeps its embedding, so that learning again does not run the network."""

    backbone: Backbone = field(kw_only=True)

    @classmethod
    def of(cls, base: Signature, backbone: Backbone) -> "BackboneSignature":
        """One that projects as base does, until learning gives the embedding its weights."""
        before = (0, 0), (backbone.count + SHAPE_FEATURES - base.extra, 0)
        colour, grey = (Projection(np.pad(weights, before), offsets) for weights, offsets in (base.colour, base.grey))
        return cls(**_fields(dataclasses.replace(base, colour=colour, grey=grey)), backbone=backbone)

    @functools.cached_property
    def _reads_embedding(self) -> bool:
        return any(projection.weights[:, : self.backbone.count].any() for projection in (self.colour, self.grey))

    @property
    def parameters(self) -> Mapping[str, Any]:
        name, width, (mean, deviation) = self.backbone.name, self.backbone.width, self.backbone.embedder.normalisation
        return {**super().parameters, "backbone": {"name": name, "width": width, "mean": mean, "deviation": deviation}}

    @property
    def tables(self) -> Arrays:
        model = self.backbone.embedder.model
        assert isinstance(model, bytes)
        return {**super().tables, "backbone": np.frombuffer(model, np.uint8)}

    def thumbnail_size(self, picture: Size) -> Size:
        return VIEW_SIDE, VIEW_SIDE

    def describe(self, thumbnail: Bytes, row: Arrays | None = None) -> Bytes:
        embedding = row["embeddings"] if row else self.backbone.features(thumbnail)
        return np.concatenate([embedding, super().describe(_shrunk(thumbnail))])

    def encode(self, thumbnail: Bytes) -> Array:
        """The network does not run if the labels gave it no weight."""
        unread = None if self._reads_embedding else {"embeddings": np.zeros(self.backbone.count, np.uint8)}
        return self.codes(self.describe(thumbnail, unread)[None])[0]

    def entry(self, thumbnail: Bytes) -> Arrays:
        description = self.describe(thumbnail)
        return {**self.rows(self.codes(description[None])[0]), "embeddings": description[: self.backbone.count]}

    def index(self, columns: Arrays) -> SignatureIndex:
        index = super().index(columns)
        checked(columns, "embeddings", np.uint8, (len(index), self.backbone.count), below=128)
        return index

    def facts(self, columns: Arrays) -> dict[str, Any]:
        """The network's multiplications are not known, so none are given."""
        return {"learned_from": self.learned_from, "backbone": self.backbone.name}


def _fields(base: Signature) -> dict[str, Any]:
    return {one.name: getattr(base, one.name) for one in dataclasses.fields(Signature)}


def backbone_of(method: Method) -> Backbone | None:
    return method.backbone if isinstance(method, BackboneSignature) else None


def load(name: str, parameters: Mapping[str, Any], tables: Arrays) -> BackboneSignature:
    stored = parameters["backbone"]
    try:
        file_name, normalisation = str(stored["name"]), Normalisation.of(stored["mean"], stored["deviation"])
    except (KeyError, TypeError, ValueError) as error:
        raise ImpossibleData(f"backbone is {stored!r:.100}") from error
    model = checked(tables, "backbone", np.uint8, (None,))
    if len(model) > MOST_BYTES:
        raise ImpossibleData(f"its backbone has {len(model):,} bytes, expected {MOST_BYTES:,} at most")
    embedder = Embedder(model.tobytes(), "The gallery's backbone", normalisation)
    backbone = Backbone(file_name, checked_integer(stored, "width", LEAST_WIDTH, MOST_WIDTH), embedder)
    own = signature.load(name, parameters, tables, backbone.count + SHAPE_FEATURES)
    return BackboneSignature(**_fields(own), backbone=backbone)
