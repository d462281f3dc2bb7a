"""What every ONNX file needs before onnxruntime may have it: a reading of its protobuf, and a quiet runtime.

The device has no `onnx` package, and onnxruntime cannot be asked what a model would do before it loads it.
"""

import os
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from edge.errors import ImpossibleData, require

_VARINT, _WITH_LENGTH = 0, 2  # protobuf's wire types
_FIXED_LENGTHS = {1: 8, 5: 4}

_PARTS = {
    "model": {7: "graph", 20: "training", 25: "function"},
    "training": {1: "graph", 2: "graph"},
    "function": {7: "node", 11: "attribute"},
    "graph": {1: "node", 5: "tensor", 15: "sparse"},
    "node": {5: "attribute"},
    "attribute": {5: "tensor", 6: "graph", 10: "tensor", 11: "graph", 22: "sparse", 23: "sparse"},
    "sparse": {1: "tensor", 2: "tensor"},
    "tensor": {},
}
"""For each message of onnx.proto that can hold a tensor or a node, the fields that lead to one."""

_OPERATOR, _EXTERNAL_DATA = 4, 13  # of a node, and of a tensor


def import_onnxruntime(purpose: str) -> ModuleType:
    """With its telemetry off: recent builds report to Microsoft, unless told otherwise before they start."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    return require("onnxruntime", "onnx", purpose)


def session_of(runtime: ModuleType, model: bytes | str) -> Any:
    """onnxruntime's errors share no base but Exception."""
    options = runtime.SessionOptions()
    options.intra_op_num_threads = 1  # as all of a search: idle threads spin, and a build has a photo on each core
    options.log_severity_level = 4  # or it would log each error that it raises
    if isinstance(model, bytes):
        options.add_session_config_entry("session.load_model_format", "ONNX")  # the format that has been checked
    return runtime.InferenceSession(model, options, ["CPUExecutionProvider"], enable_fallback=False)


def _read_varint(data: memoryview, at: int) -> tuple[int, int]:
    number = 0
    for shift, byte in enumerate(data[at : at + 10]):
        number |= (byte & 127) << 7 * shift
        if byte < 128:
            return number, at + shift + 1
    raise ImpossibleData("a number in its protobuf has no end")


def fields_of(message: memoryview) -> Iterator[tuple[int, memoryview | None]]:
    """Each field's number, with its bytes if it is a text or a message, or None if it is a number."""
    at = 0
    while at < len(message):
        tag, at = _read_varint(message, at)
        wire_type = tag & 7
        # Protobuf's own parser drops a tag's high bits, and would see another field than we do.
        if tag >> 32 or wire_type not in (_VARINT, _WITH_LENGTH, *_FIXED_LENGTHS):
            raise ImpossibleData("its protobuf has a field of no known type")
        if wire_type == _WITH_LENGTH:
            length, at = _read_varint(message, at)
        else:
            length = _FIXED_LENGTHS.get(wire_type) or _read_varint(message, at)[1] - at
        if at + length > len(message):
            raise ImpossibleData("a field of its protobuf runs past the end")
        yield tag >> 3, message[at : at + length] if wire_type == _WITH_LENGTH else None
        at += length


def names_other_files(model: bytes) -> bool:
    """Whether any tensor has external data, or any node stands for a compiled model that may lie elsewhere."""
    waiting = [("model", memoryview(model))]
    while waiting:
        kind, message = waiting.pop()
        for number, value in fields_of(message):
            if (kind, number) == ("tensor", _EXTERNAL_DATA):
                return True
            if (kind, number) == ("node", _OPERATOR) and bytes(value or b"") == b"EPContext":
                return True
            if value is not None and number in _PARTS[kind]:
                waiting.append((_PARTS[kind][number], value))
    return False
