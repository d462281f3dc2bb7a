"""An ONNX gallery's file: its checksum, the check of its graph, and cutting parts from that."""

import json
import os
import zlib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from edge.errors import GalleryError, ImpossibleData
from edge.methods.onnx_models import fields_of
from edge.store.container import check_is_file, version_of

GRAPH_VERSION = 2
IR_VERSION = 8
PRODUCER = "edge-vq"
MOST_BYTES = 2**31 - 1
"""Of a protobuf message."""

# Field numbers from onnx.proto.
_GRAPH, _METADATA = 7, 14  # of a model
_NODE, _INITIALIZER, _INPUT, _OUTPUT, _VALUE_INFO = 1, 5, 11, 12, 13  # of a graph
_NODE_INPUT, _NODE_OUTPUT, _ATTRIBUTE = 1, 2, 5
_BODY, _TENSOR_NAME = 6, 8  # of an attribute, and of a tensor
_WRITTEN = {
    "model": {1, 2, _GRAPH, 8, _METADATA},
    "graph": {_NODE, 2, _INITIALIZER, _INPUT, _OUTPUT, _VALUE_INFO},
    "node": {_NODE_INPUT, _NODE_OUTPUT, 3, 4, _ATTRIBUTE},
    "attribute": {1, 3, 4, _BODY, 8, 20},
    "tensor": {1, 2, _TENSOR_NAME, 9},
}
"""The fields that the exporter writes. The rest include every way to name another file or a custom operator."""
_DEEPEST = 8  # loops within loops


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def _field(number: int, value: bytes | memoryview) -> bytes:
    return _varint(number << 3 | 2) + _varint(len(value)) + value


_START = bytes([8, IR_VERSION]) + _field(2, PRODUCER.encode())


def _last_entry(checksum: int) -> bytes:
    return _field(_METADATA, _field(1, b"crc32") + _field(2, b'"%08x"' % checksum))


def seal(model: bytes) -> bytes:
    """A serialised model with one more entry of metadata: the checksum of all the bytes before it."""
    return model + _last_entry(zlib.crc32(model))


def _fields(data: memoryview, kind: str | None = None) -> Iterator[tuple[int, memoryview]]:
    """The number and bytes of each field that has a length. A message of a kind may have only the written fields."""
    for number, value in fields_of(data):
        if kind and number not in _WRITTEN[kind]:
            raise ImpossibleData(f"its {kind} has field {number}, as for external data or custom code")
        if value is not None:
            yield number, value


def _text(data: memoryview, wanted: int, kind: str | None = None) -> bytes:
    return b"".join(value for number, value in _fields(data, kind) if number == wanted)


class _Piece(NamedTuple):
    """A field of a graph, with the names of the tensors that it makes or declares, and of those that it needs."""

    number: int
    data: memoryview
    makes: set[bytes]
    needs: set[bytes]


def _pieces(graph: memoryview, depth: int = 0) -> Iterator[_Piece]:
    if depth > _DEEPEST:
        raise ImpossibleData(f"its loops are nested more than {_DEEPEST} deep")
    for number, data in _fields(graph, "graph"):
        piece = _Piece(number, data, set(), set())
        if number == _NODE:
            for part, value in _fields(data, "node"):
                if part in (_NODE_INPUT, _NODE_OUTPUT):
                    (piece.needs if part == _NODE_INPUT else piece.makes).add(bytes(value))
                elif part == _ATTRIBUTE:
                    for body in (body for inner, body in _fields(value, "attribute") if inner == _BODY):
                        piece.needs.update(*(inside.needs for inside in _pieces(body, depth + 1)))
        elif number == _INITIALIZER:
            piece.makes.add(_text(data, _TENSOR_NAME, "tensor"))
        elif number in (_INPUT, _OUTPUT, _VALUE_INFO):
            piece.makes.add(_text(data, 1))
        yield piece


def _verified(path: str) -> bytes:
    check_is_file(path)
    blank = _last_entry(0)
    with open(path, "rb", buffering=0) as file:
        size, start = os.fstat(file.fileno()).st_size, file.read(len(_START))
        file.seek(max(size - len(blank), 0))
        sealed = file.read(len(blank)).startswith(blank[: -len('00000000"')])
        if size > MOST_BYTES or not (sealed or _START.startswith(start)):
            raise GalleryError(f"{path} is not an edge-vq gallery.", "Make one with edge-export build or convert.")
        if not sealed:
            raise GalleryError(f"{path} is cut short, or its end was changed: it has no checksum.", "Copy it again.")
        file.seek(0)
        data = file.readall()
    if not data.endswith(_last_entry(zlib.crc32(memoryview(data)[: -len(blank)]))):
        raise GalleryError(f"{path} is damaged or was edited: it fails its checksum.", "Copy or convert it again.")
    return data


def _metadata(model: memoryview) -> dict[str, Any]:
    entries = (entry for number, entry in _fields(model) if number == _METADATA)
    try:
        return {_text(entry, 1).decode(): json.loads(_text(entry, 2).decode()) for entry in entries}
    except (ValueError, RecursionError) as error:
        raise ImpossibleData("its metadata is not JSON") from error


class GraphFile:
    """A whole, undamaged model that needs nothing outside itself. Make one within `reading(path)`."""

    def __init__(self, path: str) -> None:
        self.data = _verified(path)
        self.metadata = _metadata(memoryview(self.data))
        self.version = version_of(path, self.metadata, GRAPH_VERSION)
        if not self.data.startswith(_START):
            raise ImpossibleData(f"it does not start as a model of IR version {IR_VERSION} from {PRODUCER}")
        fields = list(_fields(memoryview(self.data), "model"))
        self._head = _START[:2] + b"".join(_field(*field) for field in fields if field[0] not in (_GRAPH, _METADATA))
        self._pieces = [piece for number, graph in fields if number == _GRAPH for piece in _pieces(graph)]

    def part(self, inputs: Sequence[str], outputs: Sequence[str]) -> bytes:
        """A model of just the nodes that lead from some of the graph's declared tensors to others."""
        given, wanted = ({name.encode() for name in names} for names in (inputs, outputs))
        needed, kept = wanted - given, []
        for kind in (_NODE, _INITIALIZER):
            for piece in reversed(self._pieces):
                if piece.number == kind and piece.makes & needed:
                    needed |= piece.needs - given
                    kept.append(_field(kind, piece.data))
        for piece in self._pieces:
            if piece.number in (_INPUT, _OUTPUT, _VALUE_INFO) and piece.makes & (given | wanted):
                kept.append(_field(_INPUT if piece.makes & given else _OUTPUT, piece.data))
        return self._head + _field(_GRAPH, b"".join([_field(2, b"part"), *reversed(kept)]))
