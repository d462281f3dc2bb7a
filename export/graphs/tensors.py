"""Writing ONNX nodes as array expressions, so that a graph reads like numpy."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import onnx
from numpy.typing import DTypeLike
from onnx import helper, numpy_helper

from edge.arrays import Array

Operand: TypeAlias = "Tensor | Array | np.integer[Any] | float | Sequence[int] | Sequence[Sequence[int]]"
"""Whatever is no Tensor becomes a constant, of the type that its place calls for."""

Shape = Sequence[int | str]
"""A name stands for a length that varies."""

_END = 2**31 - 1


def _code(dtype: DTypeLike) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


class Graph:
    """The nodes and constants written so far."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: dict[str, Array] = {}
        self._small: dict[tuple[Any, ...], Tensor] = {}
        self._numbers = itertools.count()

    def tensor(self, dtype: DTypeLike, name: str | None = None) -> "Tensor":
        """A tensor that no node makes yet, such as an input."""
        return Tensor(self, name or f"t{next(self._numbers)}", np.dtype(dtype))

    def constant(self, value: Operand, dtype: DTypeLike | None = None) -> "Tensor":
        if isinstance(value, Tensor):
            return value
        array = np.asarray(value, dtype)
        if not np.array_equal(array, value):
            raise OverflowError(f"A constant does not fit in {array.dtype}.")
        key = (array.dtype, array.shape, array.tobytes() if array.nbytes <= 2**17 else len(self.constants))
        if key not in self._small:
            self._small[key] = self.tensor(array.dtype)
            self.constants[self._small[key].name] = array
        return self._small[key]

    def integers(self, values: Sequence["Tensor | int"]) -> "Tensor":
        """An int64 list, such as a shape, of numbers and one-element tensors."""
        if all(not isinstance(value, Tensor) for value in values):
            return self.constant(np.array(values, np.int64))
        parts = [v.astype(np.int64).reshape(1) if isinstance(v, Tensor) else self.integers([v]) for v in values]
        return concatenate(parts)

    def node(
        self, kind: str, inputs: Sequence["Tensor"], types: Sequence[DTypeLike], **attributes: Any
    ) -> list["Tensor"]:
        outputs = [self.tensor(dtype) for dtype in types]
        names = [[tensor.name for tensor in side] for side in (inputs, outputs)]
        # onnxruntime 1.19 names a fused node after its parts, and then refuses two that have the same name.
        self.nodes.append(helper.make_node(kind, names[0], names[1], outputs[0].name, **attributes))
        return outputs

    def initializers(self) -> list[onnx.TensorProto]:
        return [numpy_helper.from_array(array, name) for name, array in self.constants.items()]

    def _body(self, inputs: list[onnx.ValueInfoProto], write: Callable[[], Sequence["Tensor"]]) -> onnx.GraphProto:
        outer, self.nodes = self.nodes, []
        outputs = [result.op("Identity").declared(None) for result in write()]
        inner, self.nodes = self.nodes, outer
        return helper.make_graph(inner, "body", inputs, outputs)

    def loop(
        self, trips: Operand, state: Sequence["Tensor"], step: Callable[..., Sequence["Tensor"]], settles: bool = False
    ) -> list["Tensor"]:
        """The state after `state = step(trip, *state)` for each int64 trip. Further results of step are stacked.

        settles: stop once a step leaves the first of the state as it was.
        """
        trip, going, before = self.tensor(np.int64), self.tensor(bool), [self.tensor(part.dtype) for part in state]
        after: list[Tensor] = []

        def write() -> list[Tensor]:
            after.extend(step(trip, *before))
            return [(~after[0].equals(before[0])).any() if settles else going, *after]

        body = self._body([trip.declared([]), going.declared([]), *(part.declared(None) for part in before)], write)
        count = self.constant(trips, np.int64).astype(np.int64)
        return self.node("Loop", [count, self.constant(True), *state], [part.dtype for part in after], body=body)

    def only_if(self, condition: "Tensor", write: Callable[[], "Tensor"], otherwise: "Tensor") -> "Tensor":
        """As `where` on one boolean, but the nodes that write makes run only if they are chosen."""
        sides = {"then_branch": self._body([], lambda: [write()]), "else_branch": self._body([], lambda: [otherwise])}
        return self.node("If", [condition], [otherwise.dtype], **sides)[0]

    def in_batches(self, positions: "Tensor", size: Operand, work: Callable[["Tensor"], "Tensor"]) -> "Tensor":
        """`work(positions)`, of one or more, done for at most size of them at a time, which bounds the memory."""
        count = positions.length(0)
        trips = (count - 1) // size + 1
        padded = concatenate([positions, positions[: (trips - 1) - (count - 1) % trips]]).reshape(trips, -1)
        (stacked,) = self.loop(trips.reshape(), [], lambda trip: [work(padded.take(trip))])
        return stacked.reshape(-1)[:count]


@dataclass(frozen=True, eq=False)
class Tensor:
    """A value in a graph. Methods do as numpy's, but never widen a type, and `//` rounds towards zero."""

    graph: Graph
    name: str
    dtype: np.dtype[Any]

    __array_ufunc__ = None  # so that `array + tensor` comes here

    def op(self, kind: str, *others: Operand, dtype: DTypeLike | None = None, **attributes: Any) -> "Tensor":
        """An operator's one output, of this tensor's type unless told."""
        inputs = [self, *map(self.like, others)]
        return self.graph.node(kind, inputs, [self.dtype if dtype is None else dtype], **attributes)[0]

    def like(self, value: Operand) -> "Tensor":
        return self.graph.constant(value, self.dtype)

    def named(self, name: str) -> "Tensor":
        self.graph.nodes.append(helper.make_node("Identity", [self.name], [name], name))
        return self.graph.tensor(self.dtype, name)

    def declared(self, shape: Shape | None) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(self.name, _code(self.dtype), shape)

    def __add__(self, other: Operand) -> "Tensor":
        return self.op("Add", other)

    def __sub__(self, other: Operand) -> "Tensor":
        return self.op("Sub", other)

    def __rsub__(self, other: Operand) -> "Tensor":
        return self.like(other) - self

    def __mul__(self, other: Operand) -> "Tensor":
        return self.op("Mul", other)

    __radd__, __rmul__ = __add__, __mul__

    def __floordiv__(self, other: Operand) -> "Tensor":
        return self.op("Div", other)

    def __mod__(self, other: Operand) -> "Tensor":
        return self.op("Mod", other)

    def __matmul__(self, other: Operand) -> "Tensor":
        """Bytes give int32, and are always exact if the right ones are unsigned.

        If they are signed, two products must sum within int16, or AVX2 saturates, and none may be −128, or NEON
        without dot products overflows.
        """
        return self.op("MatMulInteger", other, dtype=np.int32) if self.dtype == np.uint8 else self.op("MatMul", other)

    def __abs__(self) -> "Tensor":
        return self.op("Abs")

    def __lt__(self, other: Operand) -> "Tensor":
        return self.op("Less", other, dtype=bool)

    def __le__(self, other: Operand) -> "Tensor":
        return self.op("LessOrEqual", other, dtype=bool)

    def __gt__(self, other: Operand) -> "Tensor":
        return self.op("Greater", other, dtype=bool)

    def __ge__(self, other: Operand) -> "Tensor":
        return self.op("GreaterOrEqual", other, dtype=bool)

    def equals(self, other: Operand) -> "Tensor":
        return self.op("Equal", other, dtype=bool)

    def __and__(self, other: Operand) -> "Tensor":
        return self.op("And", other)

    def __or__(self, other: Operand) -> "Tensor":
        return self.op("Or", other)

    def __invert__(self) -> "Tensor":
        return self.op("Not")

    def minimum(self, other: Operand) -> "Tensor":
        return self.op("Min", other)

    def maximum(self, other: Operand) -> "Tensor":
        return self.op("Max", other)

    def clip(self, low: int, high: int) -> "Tensor":
        return self.op("Clip", low, high)

    def floor(self) -> "Tensor":
        return self.op("Floor")

    def isqrt(self) -> "Tensor":
        """Exact below 2⁵², since a double's root is correctly rounded."""
        return self.astype(np.float64).op("Sqrt").astype(self.dtype)

    def astype(self, dtype: DTypeLike) -> "Tensor":
        return self if self.dtype == dtype else self.op("Cast", dtype=dtype, to=_code(dtype))

    def length(self, axis: int) -> "Tensor":
        """(1,) int64."""
        return self.op("Shape", dtype=np.int64, start=axis, end=axis + 1)

    def reshape(self, *shape: "Tensor | int") -> "Tensor":
        """A length of 0 keeps that axis's own."""
        return self.op("Reshape", self.graph.integers(shape))

    def unsqueeze(self, *axes: int) -> "Tensor":
        return self.op("Unsqueeze", self.graph.integers(axes))

    def transpose(self, *order: int) -> "Tensor":
        return self.op("Transpose", perm=order)

    def __getitem__(self, key: slice | tuple[slice, ...]) -> "Tensor":
        """Slices only, whose ends may be tensors. `take` picks single places."""
        cuts = {axis: cut for axis, cut in enumerate(key if isinstance(key, tuple) else [key]) if cut != slice(None)}
        bounds = [(c.start or 0, _END if c.stop is None else c.stop, axis, c.step or 1) for axis, c in cuts.items()]
        return self.op("Slice", *map(self.graph.integers, zip(*bounds, strict=True)))

    def take(self, places: Operand, axis: int = 0) -> "Tensor":
        return self.op("Gather", self.graph.constant(places, np.int32), axis=axis)

    def take_along(self, places: Operand, axis: int = 0) -> "Tensor":
        """places has this tensor's rank. Element for element, this is several times as fast as `take`."""
        return self.op("GatherElements", self.graph.constant(places, np.int32), axis=axis)

    def through(self, table: Operand) -> "Tensor":
        """`table[self]`, for a table of one axis."""
        found = self.graph.constant(table).take_along(self.reshape(-1))
        return found.op("Reshape", self.op("Shape", dtype=np.int64))

    def sum(self, *axes: int, keepdims: bool = False) -> "Tensor":
        """Over every axis, if none is given. Booleans are counted in int32."""
        terms = self.astype(np.int32) if self.dtype == bool else self
        return terms.op("ReduceSum", *([self.graph.integers(axes)] if axes else []), keepdims=int(keepdims))

    def min(self, axis: int, keepdims: bool = False) -> "Tensor":
        return self.op("ReduceMin", axes=[axis], keepdims=int(keepdims))

    def max(self, axis: int, keepdims: bool = False) -> "Tensor":
        return self.op("ReduceMax", axes=[axis], keepdims=int(keepdims))

    def any(self, *axes: int) -> "Tensor":
        return self.sum(*axes) > 0

    def nonzero(self) -> "Tensor":
        """The places of a mask of one axis, in order."""
        return self.op("NonZero", dtype=np.int64).reshape(-1)

    def put(self, places: "Tensor", values: "Tensor") -> "Tensor":
        """A copy with values at distinct places of its one axis."""
        return self.op("ScatterElements", places, values)

    def argmin(self, axis: int, last: bool = False) -> "Tensor":
        """The axis stays, with length 1. Ties go to the first, or to the last."""
        return self.op("ArgMin", dtype=np.int64, axis=axis, select_last_index=int(last))

    def argmax(self, axis: int) -> "Tensor":
        return self.op("ArgMax", dtype=np.int64, axis=axis)

    def smallest(self, k: "Tensor | int") -> list["Tensor"]:
        """The k lowest along the last axis, in order, and their places. Ties go to the lower place."""
        return self.graph.node("TopK", [self, self.graph.integers([k])], [self.dtype, np.int64], largest=0)


def concatenate(parts: Sequence[Tensor], axis: int = 0) -> Tensor:
    return parts[0] if len(parts) == 1 else parts[0].op("Concat", *parts[1:], axis=axis)


def where(condition: Tensor, chosen: Tensor, otherwise: Operand) -> Tensor:
    return condition.op("Where", chosen, chosen.like(otherwise), dtype=chosen.dtype)


def bincount(values: Tensor, bins: int, weights: Tensor | None = None) -> Tensor:
    """(bins,) totals of int32 weights, or of ones, for int32 or int64 values of one axis."""
    totals = values.graph.constant(np.zeros(bins, np.int32))
    ones = totals.like(1).op("Expand", values.length(0)) if weights is None else weights
    return totals.op("ScatterElements", values, ones, reduction="add")
