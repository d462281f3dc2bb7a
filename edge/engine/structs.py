"""The C library's structs for ctypes. They are read from its headers, so that each layout is written only there."""

import ctypes
import functools
import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from edge.engine import backend

_HEADERS = "include/edge_vq.h", "search/library.h"
_SCALARS = {
    "int32_t": ctypes.c_int32,
    "uint32_t": ctypes.c_uint32,
    "size_t": ctypes.c_size_t,
    "double": ctypes.c_double,
}


class Symbol(str):
    """The name of a function or a constant in the C library, as the value of a pointer."""


@functools.cache
def _declarations() -> str:
    """The headers' text, without comments."""
    text = ""
    for header in _HEADERS:
        with open(os.path.join(os.path.dirname(__file__), "c", header), encoding="utf-8") as file:
            text += file.read()
    return "".join(piece.rpartition("*/")[2] for piece in text.split("/*"))


def constant(name: str) -> int:
    """The value of an enum's member that is written as `NAME = number`."""
    return int(_declarations().partition(f" {name} = ")[2].split(None, 1)[0].rstrip(","))


def _field(kind: str, declarator: str) -> tuple[str, Any]:
    name, _, length = declarator.split()[-1].strip("(*]").partition(")")[0].partition("[")
    type_: Any = ctypes.c_void_p if "*" in declarator else _SCALARS.get(kind) or struct(kind)
    return name, type_ * (int(length) if length.isdigit() else constant(length)) if length else type_


@functools.cache
def struct(name: str) -> type[Any]:
    """One whose fields are numbers, pointers, other such structs, or arrays of those."""
    before, is_anonymous, _ = _declarations().partition(f"}} {name};")
    body = before.rpartition("{")[2] if is_anonymous else before.split(f"struct {name} {{")[1].partition("}")[0]
    declarations = [line.strip().removeprefix("const ").split(None, 1) for line in body.split(";")[:-1]]
    fields = [_field(kind, declarator) for kind, rest in declarations for declarator in rest.split(",")]
    return type(name, (ctypes.Structure,), {"_fields_": fields})


def _value(value: Any, type_: Any) -> Any:
    if isinstance(value, np.ndarray):
        return backend.address(value)
    if isinstance(value, Symbol):
        return ctypes.addressof(ctypes.c_void_p.in_dll(backend.library, value))
    if isinstance(value, dict):
        return filled(type_.__name__, value)
    return type_(*(_value(item, None) for item in value)) if isinstance(value, list | tuple) else value


def filled(name: str, fields: Mapping[str, Any]) -> Any:
    """A struct with these fields, and zeros in the rest. An array becomes a pointer, so the caller keeps it alive."""
    types = dict(struct(name)._fields_)
    return struct(name)(**{field: _value(value, types[field]) for field, value in fields.items()})
