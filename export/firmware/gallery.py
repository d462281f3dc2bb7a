"""A gallery's constant data as C source, laid out as c/search/library.h's evq_gallery."""

import string
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from edge.arrays import Array
from edge.engine.structs import Symbol, constant
from edge.imaging.folders import label_of
from edge.recognition.layout import Layout

_PLAIN = frozenset(f"{string.ascii_letters}{string.digits} _.,-+()/".encode())
_POINTER_BYTES = 4
_TAUGHT_HEADER_BYTES = 20


def literal(text: str) -> str:
    """A C string of the text's bytes. An octal escape ends after three digits, and no trigraph can form."""
    raw = text.encode("utf-8", "surrogateescape")
    return '"' + "".join(chr(byte) if byte in _PLAIN else f"\\{byte:03o}" for byte in raw) + '"'


def _definition(name: str, array: Array) -> str:
    flat = array.reshape(-1)
    rows = (",".join(map(str, flat[at : at + 32].tolist())) + "," for at in range(0, flat.size, 32))
    head = f"static const {array.dtype.name}_t {name}[{array.size}] __attribute__((aligned(4))) = {{"
    return "\n".join([head, *rows, "};"])


def leaves(value: Any) -> list[Any]:
    """The numbers, arrays and symbols within a field's value."""
    if isinstance(value, Mapping | list | tuple):
        return [leaf for part in (value.values() if isinstance(value, Mapping) else value) for leaf in leaves(part)]
    return [value]


def _arrays(value: Any) -> list[Array]:
    return [leaf for leaf in leaves(value) if isinstance(leaf, np.ndarray)]


def _initialiser(value: Any, name: str, definitions: list[str]) -> str:
    """A field's value in C. Each array within it is added to definitions, under a name that starts with name."""
    if isinstance(value, np.ndarray) and value.size:
        definitions.append(_definition(name, value.reshape(-1).view(np.uint8) if "columns" in name else value))
        return name
    if isinstance(value, Mapping):
        fields = (f".{key} = {_initialiser(part, f'{name}_{key}', definitions)}" for key, part in value.items())
        return "{" + ",\n    ".join(fields) + "}"
    if isinstance(value, list | tuple):
        return "{" + ", ".join(_initialiser(part, f"{name}_{at}", definitions) for at, part in enumerate(value)) + "}"
    return (
        "NULL"
        if value is None or isinstance(value, np.ndarray)
        else f"&{value}"
        if isinstance(value, Symbol)
        else str(value)
    )


def checksum(layout: Layout) -> int:
    """Of all that decides a picture's code."""
    fields = layout.fields
    parts = [np.array([*fields["parameters"], *fields["row_bytes"]], np.int64), *_arrays(fields["tables"])]
    return zlib.crc32(b"".join(part.tobytes() for part in parts))


def taught_bytes(layout: Layout, entries: int) -> int:
    """As evq_taught_bytes."""
    return _TAUGHT_HEADER_BYTES + entries * (constant("EVQ_LABEL_BYTES") + sum(layout.fields.get("row_bytes", ())))


def data_bytes(layout: Layout) -> int:
    """The flash that a gallery's data takes on a 32-bit core."""
    arrays = sum(array.nbytes for array in _arrays(layout.fields))
    strings = {*layout.names, *(label_of(name) or "" for name in layout.names)}
    return (
        arrays
        + sum(len(text.encode("utf-8", "surrogateescape")) + 1 for text in strings)
        + 2 * _POINTER_BYTES * len(layout.names)
    )


def source(layout: Layout) -> str:
    """The definition of `evq_exported`."""
    pieces = ['#include "edge_vq_gallery.h"\n#include "evq/search/library.h"']
    for name, texts in {"names": layout.names, "labels": (label_of(name) or "" for name in layout.names)}.items():
        pieces.append(
            "\n".join([f"static const char *const {name}[] = {{", *(f"{literal(t)}," for t in texts), "NULL};"])
        )
    fields = layout.fields | {"names": "names", "labels": "labels", "checksum": f"{checksum(layout)}u"}
    pieces.append(f"const evq_gallery evq_exported = {_initialiser(fields, 'gallery', pieces)};")
    return "\n\n".join(pieces) + "\n"
