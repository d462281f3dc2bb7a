"""Galleries as ONNX graphs. Each family has a builder here, named as itself; `model` puts the rest around it."""

import importlib
from typing import Any, NamedTuple, Protocol, cast

from edge.arrays import Arrays
from edge.errors import UsageError
from edge.methods import FAMILIES, Method
from export.graphs.tensors import Tensor


class Footprint(NamedTuple):
    """The most bytes that one stored code takes: in the file, and beyond that in the memory of a search."""

    stored: int
    working: int


class Builder(Protocol):
    """Writes the nodes that give what the family's C gives, to the bit.

    `self_distortion` and `distances` may use only the result of `encode`, since the reader cuts the graph there.
    """

    def encode(self, method: Any, thumbnail: Tensor) -> Tensor:
        """As `Method.encode`, in type and shape too."""

    def self_distortion(self, method: Any, code: Tensor) -> Tensor:
        """As `Method.self_distortion`: an int32 scalar."""

    def distances(self, method: Any, columns: Arrays, code: Tensor, k: Tensor) -> Tensor:
        """(count,) int32, to each of one or more stored codes. k: (1,) int64, from 1 to count.

        A code that is farther than the k-th nearest may be given any distance that is farther too.
        """

    def footprint(self, method: Any) -> Footprint: ...


def builder_of(method: Method) -> Builder:
    if method.name == "keypoints":
        raise UsageError(
            f"An ONNX graph cannot hold the {method.name} method's geometric search. Use a .msgpack gallery."
        )
    return cast(Builder, importlib.import_module(f"{__name__}.{FAMILIES[method.name]}"))
