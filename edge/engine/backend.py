"""Loads the C library, binds its functions, and says which of its kernels run: `avx2`, `neon` or plain `c`."""

import ctypes
import os
from collections.abc import Callable
from typing import Any

from edge.arrays import Array
from edge.errors import UsageError

_SIMD_NAMES = ("c", "avx2", "neon")  # by evq_best_simd()'s result
_AT_HWCAP, _HWCAP_NEON = 16, 1 << 12  # from Linux's headers for 32-bit ARM


def _library_path() -> str:
    """32-bit ARM has a second library, which only a core with NEON may load."""
    plain, neon = (os.path.join(os.path.dirname(__file__), f"{stem}.abi3.so") for stem in ("_native", "_neon"))
    return neon if os.path.exists(neon) and ctypes.CDLL(None).getauxval(_AT_HWCAP) & _HWCAP_NEON else plain


_PATH = os.environ.get("EDGE_KERNELS_LIBRARY") or _library_path()
library: Any = ctypes.CDLL(_PATH)
_with_gil = ctypes.PyDLL(_PATH)


class _Pointer(ctypes.c_void_p):
    """ctypes leaves a result of a derived type as it is, so it can be passed on with no conversion."""


_pointer_to = _with_gil["evq_address"]
_pointer_to.argtypes, _pointer_to.restype = [ctypes.py_object], _Pointer


class _Array:
    """A parameter that takes a contiguous array, or None for NULL."""

    @staticmethod
    def from_param(array: Array | None) -> ctypes.c_void_p | None:
        return None if array is None else _pointer_to(array)


_TYPES: dict[str, Any] = {
    "a": _Array,
    "i": ctypes.c_int32,
    "u": ctypes.c_uint32,
    "n": ctypes.c_ssize_t,
    "o": ctypes.py_object,
    "p": ctypes.c_void_p,
    "v": None,
}


def kernel(function: str, parameters: str, result: str = "v") -> Callable[..., Any]:
    """A C function, given a letter for each type: array, int32, uint32, ptrdiff_t (`n`), object, pointer or void.

    Other threads run meanwhile, unless it takes a Python object.
    """
    bound = getattr(_with_gil if "o" in parameters else library, function)
    bound.argtypes, bound.restype = [_TYPES[letter] for letter in parameters], _TYPES[result]
    return bound


address: Callable[[Array], int] = kernel("evq_address", "o", "p")
"""Where a contiguous array's first element lies. The caller keeps the array alive while C may read it."""

name = "c"

simd = False
"""Whether the kernels are to take their AVX2 or NEON versions. Each is told so by an argument."""


def available() -> list[str]:
    """The kernels that can run here, the fastest last."""
    return list(dict.fromkeys(["c", _SIMD_NAMES[library.evq_best_simd()]]))


def use(choice: str) -> None:
    """Switch every kernel of this process."""
    global name, simd
    if choice not in available():
        raise UsageError(f"The {choice!r} kernels cannot run here. EDGE_KERNELS may be: {', '.join(available())}.")
    name, simd = choice, choice != "c"


def choose() -> None:
    """Use the kernels that EDGE_KERNELS names. Commands call this; an import passes over a wrong name."""
    use(os.environ.get("EDGE_KERNELS") or available()[-1])


try:
    choose()
except UsageError:
    use(available()[-1])
