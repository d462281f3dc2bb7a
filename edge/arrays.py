"""Names for array types, and the check that every stored array passes before a kernel reads it."""

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from edge.errors import ImpossibleData

if TYPE_CHECKING:  # importing numpy.typing takes 10 ms on numpy 1.24
    from numpy.typing import DTypeLike, NDArray

    Array = NDArray[Any]
    Bytes = NDArray[np.uint8]
else:
    Array = Bytes = DTypeLike = np.ndarray

Arrays = Mapping[str, Array]


def checked(
    arrays: Arrays, name: str, dtype: DTypeLike, shape: tuple[int | None, ...], below: int | None = None
) -> Array:
    """`arrays[name]`, contiguous, if it has this type and shape (None: any length) and values in [0, below)."""
    array = arrays.get(name)
    if array is None:
        raise ImpossibleData(f"{name} is missing")
    fits = array.ndim == len(shape) and all(n in (None, m) for n, m in zip(shape, array.shape, strict=True))
    if array.dtype != dtype or not fits:
        raise ImpossibleData(f"{name} is {array.dtype} {array.shape}, expected {np.dtype(dtype)} {shape}")
    if below is not None and array.size and not 0 <= int(array.min()) <= int(array.max()) < below:
        raise ImpossibleData(f"{name} holds {array.min()} to {array.max()}, expected 0 to {below - 1}")
    return np.ascontiguousarray(array)


def checked_integer(parameters: Mapping[str, Any], name: str, low: int, high: int) -> int:
    """`parameters[name]`, if it is an integer from low to high."""
    value = parameters.get(name)
    if type(value) is not int or not low <= value <= high:
        raise ImpossibleData(f"{name} is {value!r}, expected {low} to {high}")
    return value


def checked_choice(parameters: Mapping[str, Any], name: str, choices: Collection[Any]) -> Any:
    """`parameters[name]`, if it is one of these, and of its type."""
    value = parameters.get(name)
    if not any(type(value) is type(choice) and value == choice for choice in choices):
        raise ImpossibleData(f"{name} is {value!r:.60}, expected one of {', '.join(map(str, choices))}")
    return value
