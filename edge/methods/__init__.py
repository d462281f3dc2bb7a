"""What a method family offers the rest of the runtime, and which families there are."""

import importlib
from collections.abc import Mapping
from typing import Any, Protocol

from edge.arrays import Array, Arrays, Bytes
from edge.engine.structs import constant
from edge.engine.topk import NO_LIMIT, Ranking
from edge.errors import ImpossibleData
from edge.imaging.frame import Size
from edge.jobs import JOBS

FAMILIES = {
    "color": "histogram",
    "vq": "histogram",
    "msvq": "histogram",
    "mrvq": "histogram",
    "region": "region",
    "signature": "signature",
    "keypoints": "keypoints",
}
"""Each method's module in `edge.methods`, `export.trainers` and, but for keypoints, `export.graphs`."""

DEFAULT = "signature"

RIVAL_RATIO = constant("EVQ_RIVAL_RATIO")
"""The `rival_ratio` of a method whose parameters have none."""


class Index(Protocol):
    """Stored entries, ready to scan. It may be searched from several threads at once."""

    def __len__(self) -> int: ...

    def nearest(self, code: Array, k: int) -> Ranking:
        """The k >= 1 entries nearest to a query's code, or all if there are fewer."""

    def neighbours(self, position: int, k: int, limit: int = NO_LIMIT) -> Ranking:
        """The k entries with the least gap, of at most limit, to a stored one. That one counts, with gap 0."""


class Model(Protocol):
    """What a gallery has learned, as its file holds it."""

    @property
    def name(self) -> str: ...

    @property
    def parameters(self) -> Mapping[str, Any]:
        """Plain values for the file's header."""

    @property
    def tables(self) -> Arrays:
        """Integer arrays for the file's sections. With the parameters, they are all that `load` needs."""


class Method(Model, Protocol):
    """A trained method: thumbnail to code, and code to distances, in integers throughout.

    A *gap* is a distance less the query's `self_distortion`. Thresholds are gaps, so that they mean the same
    for a plain picture and a busy one.
    """

    @property
    def copy_gap(self) -> int:
        """The gap up to which two pictures are near-copies: one resized or compressed again, or a burst."""

    @property
    def even_ratio(self) -> int:
        """In 1/256ths: a match whose gap is this share of the cohort's is as likely an impostor as not."""

    def serving(self, job: str) -> "Method":
        """As it is to serve a gallery of this job: `whole` or `objects`."""

    def thumbnail_size(self, picture: Size) -> Size:
        """The thumbnail's size for a picture of this size, after its crop."""

    def encode(self, thumbnail: Bytes) -> Array:
        """A query's code, from a (3, height, width) YCbCr thumbnail."""

    def self_distortion(self, code: Array) -> int:
        """The distance from a query to its own picture, had that been stored."""

    def entry(self, thumbnail: Bytes) -> Arrays:
        """What a gallery keeps of a picture: one row of each of the method's columns."""

    def index(self, columns: Arrays) -> Index:
        """Check stacked entries, which may be none, and get them ready. Raises ImpossibleData."""

    def facts(self, columns: Arrays) -> dict[str, Any]:
        """Figures about this method and these entries, for `info` and the summary of `build`."""


def rival_ratio_of(method: Method) -> int:
    """In 1/256ths: a match whose gap is this share of the nearest other label's is as likely wrong as right."""
    return int(method.parameters.get("rival_ratio", RIVAL_RATIO))


def load(name: str, parameters: Mapping[str, Any], tables: Arrays) -> Method:
    """The method that a file describes. Its family's `load` refuses whatever a kernel could not safely read."""
    modules = {name: f"methods.{family}" for name, family in FAMILIES.items()}
    modules |= {job.method: job.model for job in JOBS.values() if job.method and job.model}
    if name not in modules:
        raise ImpossibleData(f"the method is {name!r}, expected one of {', '.join(modules)}")
    module = "methods.signature_backbone" if name == "signature" and "backbone" in parameters else modules[name]
    return importlib.import_module(f"edge.{module}").load(name, parameters, tables)
