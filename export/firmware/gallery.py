"""A gallery's constant data as C source, laid out as c/search/library.h's evq_gallery."""

import string
import zlib
from collections.abc import Iterable, Mapping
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


def _wholes(layout: Layout) -> list[Layout]:
    return [layout, *layout.parts]


def _arrays(value: Any) -> list[Array]:
    return [leaf for leaf in leaves(value) if isinstance(leaf, np.ndarray)]


def checksum(layout: Layout) -> int:
    """Of all that decides a picture's code. Zones may be moved, but their names must stay."""
    if layout.parts:
        return zlib.crc32(repr([list(layout.names), *map(checksum, layout.parts)]).encode())
    fields = layout.fields
    parts = [np.array([*fields["parameters"], *fields["row_bytes"]], np.int64), *_arrays(fields["tables"])]
    return zlib.crc32(b"".join(part.tobytes() for part in parts))


def taught_bytes(layout: Layout, entries: int) -> int:
    """As evq_taught_bytes."""
    return _TAUGHT_HEADER_BYTES + entries * (constant("EVQ_LABEL_BYTES") + sum(layout.fields["row_bytes"]))


def data_bytes(layout: Layout) -> int:
    """The flash that a gallery's data takes on a 32-bit core."""
    names = [name for whole in _wholes(layout) for name in whole.names]
    arrays = {array.tobytes() for whole in _wholes(layout) for array in _arrays(whole.fields)}
    strings = {text.encode("utf-8", "surrogateescape") for name in names for text in (name, label_of(name) or "")}
    return sum(map(len, arrays)) + sum(map(len, strings)) + len(strings) + 2 * _POINTER_BYTES * len(names)


class _Source:
    """Definitions in C. Arrays that are equal, as the tables of a gallery's parts often are, share one."""

    def __init__(self) -> None:
        self.pieces = ['#include "edge_vq_gallery.h"\n#include "evq/search/library.h"']
        self._names: dict[tuple[str, bytes], str] = {}

    def _array(self, name: str, array: Array) -> str:
        if (key := (array.dtype.name, array.tobytes())) not in self._names:
            self._names[key] = name
            self.pieces.append(_definition(name, array))
        return self._names[key]

    def _strings(self, name: str, texts: Iterable[str]) -> str:
        lines = (f"{literal(text)}," for text in texts)
        self.pieces.append("\n".join([f"static const char *const {name}[] = {{", *lines, "NULL};"]))
        return name

    def _value(self, name: str, value: Any) -> str:
        if isinstance(value, np.ndarray) and value.size:
            return self._array(name, value.reshape(-1).view(np.uint8) if "columns" in name else value)
        if isinstance(value, Mapping):
            fields = (f".{key} = {self._value(f'{name}_{key}', part)}" for key, part in value.items())
            return "{" + ",\n    ".join(fields) + "}"
        if isinstance(value, list | tuple):
            return "{" + ", ".join(self._value(f"{name}_{at}", part) for at, part in enumerate(value)) + "}"
        if value is None or isinstance(value, np.ndarray):
            return "NULL"
        return f"&{value}" if isinstance(value, Symbol) else str(value)

    def gallery(self, name: str, layout: Layout) -> str:
        """The initialiser of an evq_gallery. What it points to is defined under names that start with name."""
        fields = layout.fields | {
            "names": self._strings(f"{name}_names", layout.names),
            "labels": self._strings(f"{name}_labels", (label_of(entry) or "" for entry in layout.names)),
            "checksum": f"{checksum(layout)}u",
        }
        if layout.parts:
            parts = ",\n".join(self.gallery(f"part_{at}", part) for at, part in enumerate(layout.parts))
            self.pieces.append(f"static const evq_gallery parts[] = {{{parts}}};")
            fields |= {"parts": "parts", "part_count": len(layout.parts)}
        return self._value(name, fields)


def source(layout: Layout) -> str:
    """The definition of `evq_exported`."""
    text = _Source()
    exported = f"const evq_gallery evq_exported = {text.gallery('gallery', layout)};"
    return "\n\n".join([*text.pieces, exported]) + "\n"
