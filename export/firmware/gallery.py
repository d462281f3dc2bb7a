"""A gallery's constant data as C source, laid out as c/library.h's evq_gallery."""

import string
import zlib
from collections.abc import Iterable

import numpy as np

from edge.arrays import Array
from edge.imaging.folders import label_of
from edge.recognition.layout import COLUMNS, PARAMETERS, TABLES, Layout

_PLAIN = frozenset(f"{string.ascii_letters}{string.digits} _.,-+()/".encode())
_POINTER_BYTES = 4


def literal(text: str) -> str:
    """A C string of the text's bytes. An octal escape ends after three digits, and no trigraph can form."""
    raw = text.encode("utf-8", "surrogateescape")
    return '"' + "".join(chr(byte) if byte in _PLAIN else f"\\{byte:03o}" for byte in raw) + '"'


def _braced(values: Iterable[object], count: int = 0, padding: str = "0") -> str:
    texts = list(map(str, values))
    return "{" + ", ".join(texts + [padding] * (count - len(texts))) + "}"


def _definition(name: str, array: Array) -> str:
    flat = array.reshape(-1)
    rows = (",".join(map(str, flat[at : at + 32].tolist())) + "," for at in range(0, flat.size, 32))
    head = f"static const {array.dtype.name}_t {name}[{array.size}] __attribute__((aligned(4))) = {{"
    return "\n".join([head, *rows, "};"])


def _as_bytes(column: Array | None) -> Array | None:
    return None if column is None else column.reshape(-1).view(np.uint8)


def _arrays(layout: Layout) -> dict[str, list[Array | None]]:
    """By the prefix of their names. Columns are bytes, whatever they mean."""
    return {
        "table": list(layout.tables),
        "column": list(map(_as_bytes, layout.entries)),
        "cohort": list(map(_as_bytes, layout.cohort)),
        "looks": [layout.background.looks if layout.background else None],
    }


def checksum(layout: Layout) -> int:
    """Of all that decides a picture's code."""
    parts = [
        np.array([*layout.parameters, *layout.row_bytes], np.int64),
        *(table for table in layout.tables if table is not None),
    ]
    return zlib.crc32(b"".join(part.tobytes() for part in parts))


def data_bytes(layout: Layout) -> int:
    """The flash that a gallery's data takes on a 32-bit core."""
    arrays = sum(array.nbytes for group in _arrays(layout).values() for array in group if array is not None)
    strings = {*layout.names, *(label_of(name) or "" for name in layout.names)}
    return (
        arrays
        + sum(len(text.encode("utf-8", "surrogateescape")) + 1 for text in strings)
        + 2 * _POINTER_BYTES * len(layout.names)
    )


def source(layout: Layout) -> str:
    """The definition of `evq_exported`."""
    pieces, pointers = ['#include "edge_vq_gallery.h"\n#include "evq/search/library.h"'], {}
    for prefix, arrays in _arrays(layout).items():
        named = {f"{prefix}_{at}": array for at, array in enumerate(arrays)}
        filled = {name: array for name, array in named.items() if array is not None and array.size}
        pieces += [_definition(name, array) for name, array in filled.items()]
        pointers[prefix] = [name if name in filled else "NULL" for name in named]
    for name, texts in {"names": layout.names, "labels": (label_of(name) or "" for name in layout.names)}.items():
        pieces.append(
            "\n".join([f"static const char *const {name}[] = {{", *(f"{literal(t)}," for t in texts), "NULL};"])
        )
    fields = [
        "{}, &{}".format(*layout.symbols),
        _braced(pointers["table"], TABLES, "NULL"),
        _braced([_braced(pointers["column"], COLUMNS, "NULL"), len(layout.names)]),
        _braced([_braced(pointers["cohort"], COLUMNS, "NULL"), len(layout.cohort[0])]),
        f"names, labels, NULL, NULL, {pointers['looks'][0]}",
        _braced(map(float, layout.crop or (0, 0, 1, 1))),
        _braced(layout.parameters, PARAMETERS),
        _braced(layout.row_bytes, COLUMNS),
        ", ".join(map(str, [*layout.numbers, f"{checksum(layout)}u"])),
    ]
    pieces.append("const evq_gallery evq_exported = {\n" + "".join(f"    {field},\n" for field in fields) + "};")
    return "\n\n".join(pieces) + "\n"
