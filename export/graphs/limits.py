"""How large a gallery a graph can hold."""

from collections.abc import Sequence
from typing import NoReturn

from edge.errors import GalleryError, UsageError
from edge.recognition.tables import TableRecogniser
from edge.store.graph_file import MOST_BYTES
from export.graphs import builder_of
from export.graphs.metadata import naming

MOST_MEMORY = 2**32
"""The bytes that loading a graph and searching it may take: all that a browser's WebAssembly can address."""

_NODES = 2**22  # more than any graph's nodes and small constants take in the file
_ENCODING = 2**26  # more than any graph's encoder and batches take in memory
_COPIES = 4  # of the file while it loads: its bytes, the parsed model, and its tensors and names, twice
_RANKING = 48  # bytes a code: its distance in several tensors, and its place in a ranking of the whole gallery


def refuse_empty_scene() -> NoReturn:
    raise UsageError(
        "An ONNX graph searches whole pictures only, and cannot hold an empty scene. "
        "Use the .msgpack gallery, or convert it with --to c."
    )


def _codes(tables: TableRecogniser, names: Sequence[str]) -> int:
    return len(names) + len(tables.cohort)


def file_bytes(tables: TableRecogniser, names: Sequence[str]) -> int:
    """The most that a graph of these tables would take, if it had entries of these names."""
    method = tables.method
    fixed = _NODES + sum(table.nbytes for table in method.tables.values())
    entries = _codes(tables, names) * builder_of(method).footprint(method).stored
    return fixed + entries + sum(map(len, naming(names).values()))


def check_size(tables: TableRecogniser, names: Sequence[str]) -> None:
    """Refuse a graph with entries of these names, if it could not hold them. They need not be encoded yet."""
    if tables.data.background:
        refuse_empty_scene()
    if "backbone" in tables.method.parameters:
        raise GalleryError("An ONNX graph cannot hold a backbone.", "Use a msgpack gallery, or do without --backbone.")
    working = builder_of(tables.method).footprint(tables.method).working
    file = file_bytes(tables, names)
    memory = _COPIES * file + _ENCODING + _codes(tables, names) * (working + _RANKING)
    for needed, limit, what in ((file, MOST_BYTES, "file"), (memory, MOST_MEMORY, "search")):
        if needed > limit:
            raise GalleryError(
                f"{len(names):,} images are too many for an ONNX graph: its {what} would take {needed / 1e6:,.0f} MB, "
                f"and the limit is {limit / 1e6:,.0f} MB. Use a msgpack gallery, or split the photos."
            )
