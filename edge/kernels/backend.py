"""Loads the C library and says which kernels run: `avx2`, `neon`, `c` or `numpy`."""

import ctypes
import os

from edge.arrays import Array
from edge.errors import UsageError

_SIMD_NAMES = ("c", "avx2", "neon")  # by evq_best_simd()'s result
_C_TYPES = {"p": ctypes.c_void_p, "i": ctypes.c_int32, "u": ctypes.c_uint32, "n": ctypes.c_ssize_t, "v": None}
_HEADER = object.__basicsize__  # numpy's C ABI puts an array's data pointer straight after it
_pointer_at = ctypes.c_void_p.from_address


def _load() -> ctypes.CDLL | None:
    chosen = os.environ.get("EDGE_KERNELS_LIBRARY")
    path = chosen or os.path.join(os.path.dirname(__file__), "_native.abi3.so")
    if not chosen and not os.path.exists(path):
        return None
    loaded = ctypes.CDLL(path)
    # One card boots on every Pi, so a library that was built with NEON may wake up on a Zero.
    return None if os.uname().machine == "armv6l" and loaded.evq_best_simd() else loaded


_loaded = _load()

library: ctypes.CDLL | None = None
"""The C kernels, or None while the numpy ones are in use."""

name = "numpy"

simd = False
"""Whether the C kernels are to take their AVX2 or NEON versions. Each is told so by an argument."""


def available() -> list[str]:
    """The kernels that can run here, the fastest last."""
    if _loaded is None:
        return ["numpy"]
    return list(dict.fromkeys(["numpy", "c", _SIMD_NAMES[_loaded.evq_best_simd()]]))


def use(choice: str) -> None:
    """Switch every kernel of this process."""
    global library, name, simd
    if choice not in available():
        raise UsageError(f"The {choice!r} kernels cannot run here. EDGE_KERNELS may be: {', '.join(available())}.")
    library, name = None if choice == "numpy" else _loaded, choice
    simd = choice not in ("numpy", "c")


def declare(function: str, arguments: str, result: str = "v") -> None:
    """Give a C function's prototype, a letter a type: pointer, int32, uint32, ptrdiff_t (`n`) or void."""
    if _loaded is not None:
        getattr(_loaded, function).argtypes = [_C_TYPES[letter] for letter in arguments]
        getattr(_loaded, function).restype = _C_TYPES[result]


def address(array: Array) -> int:
    """Where an array's first element lies. The caller keeps the array alive until the C call returns."""
    return _pointer_at(id(array) + _HEADER).value or 0  # a tenth of the cost of array.ctypes.data


def describe(array: Array) -> int:
    """Where C finds an array's data, shape and strides, as c/backend.c's evq_array."""
    return id(array) + _HEADER


def choose() -> None:
    """Use the kernels that EDGE_KERNELS names. Commands call this; an import passes over a wrong name."""
    use(os.environ.get("EDGE_KERNELS") or available()[-1])


try:
    choose()
except UsageError:
    use(available()[-1])
