"""The container: a msgpack header, its checksum, then named integer arrays. See docs/file-format.md."""

import contextlib
import math
import os
import stat
import zlib
from collections.abc import Container, Iterator, Mapping
from typing import Any, BinaryIO

import msgpack
import numpy as np

from edge.arrays import Array, Arrays, checked_integer
from edge.errors import GalleryError, ImpossibleData

FORMAT_VERSION = 1
_MAGIC = b"\xa5magic\xa7edge-vq"  # the header's first key and value
_HEADER_LIMIT = 2**16
_ALIGNMENT = 64
_SECTION_LIMIT = 2**32 - 1  # of a msgpack bin
_TYPES = ("uint8", "int8", "uint16", "int16", "uint32", "int32", "uint64", "int64")


def is_onnx(path: str) -> bool:
    """A gallery's name says whether it is a graph or this container."""
    return path.lower().endswith(".onnx")


def _lead_in(position: int, length: int) -> bytes:
    """Nils, then the five bytes that open a bin, so that its contents start on a multiple of 64."""
    return b"\xc0" * (-(position + 5) % _ALIGNMENT) + b"\xc6" + length.to_bytes(4, "big")


def _checksum_object(header: bytes) -> bytes:
    return b"\xce" + zlib.crc32(header).to_bytes(4, "big")


def write_sections(file: BinaryIO, fields: Mapping[str, Any], sections: Arrays) -> None:
    """Write a container whose header holds these fields."""
    table, contents = [], []
    for name, array in sections.items():
        if array.nbytes > _SECTION_LIMIT:
            raise GalleryError(f"A gallery's {name} may take 4 GiB, not {array.nbytes:,} bytes.", "Split it.")
        data = np.ascontiguousarray(array).reshape(-1).view(np.uint8).data
        layout = {"type": array.dtype.name, "shape": array.shape, "bytes": len(data)}
        table.append({"name": name, **layout, "crc32": zlib.crc32(data)})
        contents.append(data)
    header = msgpack.packb({"magic": "edge-vq", "format_version": FORMAT_VERSION, **fields, "sections": table})
    position = file.write(header + _checksum_object(header))
    for data in contents:
        position += file.write(_lead_in(position, len(data))) + file.write(data)


@contextlib.contextmanager
def reading(path: str) -> Iterator[None]:
    """Put the file's name on whatever goes wrong while it is read."""
    try:
        yield
    except ImpossibleData as error:
        raise GalleryError(f"{path} is not a valid gallery: {error}.", "Build it again.") from error
    except OSError as error:
        raise GalleryError(f"Cannot read {path}: {error.strerror}.") from error


def _damaged(path: str, part: str) -> GalleryError:
    return GalleryError(f"{path} is damaged: {part}.", "Copy it again.")


def _read_header(file: BinaryIO, path: str) -> dict[str, Any]:
    start = file.read(_HEADER_LIMIT)
    if not start:
        raise GalleryError(f"{path} is empty.", "Copy it again.")
    if not _MAGIC.startswith(start[1 : 1 + len(_MAGIC)]):
        if path.lower().endswith(".msgpack"):
            raise GalleryError(f"{path} is not an edge-vq gallery, or its first bytes are damaged.")
        raise GalleryError(f"{path} is not an edge-vq gallery.", "The gallery comes first on the command line.")
    unpacker = msgpack.Unpacker(max_buffer_size=_HEADER_LIMIT)
    unpacker.feed(start)
    try:
        header = unpacker.unpack()
    except (msgpack.UnpackException, ValueError, TypeError, OverflowError) as error:
        raise _damaged(path, "its header is cut short or cannot be parsed") from error
    end = unpacker.tell()
    if not isinstance(header, dict) or start[end : end + 5] != _checksum_object(start[:end]):
        raise _damaged(path, "its header is cut short or fails its checksum")
    version = checked_integer(header, "format_version", 1, 2**64)
    if version > FORMAT_VERSION:
        raise GalleryError(f"{path} has format version {version}; this reads {FORMAT_VERSION}.", "Upgrade edge-vq.")
    file.seek(end + 5)
    return header


def _section_table(header: Mapping[str, Any]) -> list[dict[str, Any]]:
    table = header.get("sections")
    if not isinstance(table, list) or not all(isinstance(section, dict) for section in table):
        raise ImpossibleData("the header has no table of sections")
    for section in table:
        name, kind, shape = section.get("name"), section.get("type"), section.get("shape")
        length = checked_integer(section, "bytes", 0, _SECTION_LIMIT)
        sound = isinstance(name, str) and kind in _TYPES and isinstance(shape, list) and len(shape) <= 8
        if not sound or not all(type(side) is int and side >= 0 for side in section["shape"]):
            raise ImpossibleData(f"the section {name!r} has type {kind!r} and shape {shape!r}")
        item = np.dtype(section["type"]).itemsize
        if math.prod(section["shape"]) * item != length or math.prod(filter(None, section["shape"])) > 2**32:
            raise ImpossibleData(f"{length:,} bytes of {name} are no {kind} array of shape {shape}")
    return table


def _read_array(file: BinaryIO, path: str, section: Mapping[str, Any]) -> Array:
    # Read, not mapped: the checksum touches every byte anyway, and a mapped reader dies, or answers from
    # unchecked bytes, when a new file is copied over the old.
    room = np.empty(section["bytes"] + _ALIGNMENT, np.uint8)
    data = room[-room.ctypes.data % _ALIGNMENT :][: section["bytes"]]
    if file.readinto(data) != len(data) or zlib.crc32(data.data) != section.get("crc32"):  # type: ignore[attr-defined]
        raise _damaged(path, f"its section {section['name']} fails its checksum")
    return data.view(section["type"]).reshape(section["shape"])


def read_sections(path: str, skip: Container[str] = ()) -> tuple[dict[str, Any], dict[str, Array]]:
    """The header and the checked sections, but for those named in skip. Call it within `reading(path)`."""
    if not stat.S_ISREG(os.stat(path).st_mode):
        raise GalleryError(f"{path} is not a gallery file.", "The gallery comes first on the command line.")
    with open(path, "rb") as file:
        header = _read_header(file, path)
        table = _section_table(header)
        expected, actual = file.tell(), os.fstat(file.fileno()).st_size
        for section in table:
            expected += len(_lead_in(expected, 0)) + section["bytes"]
        if actual < expected:
            raise GalleryError(f"{path} is cut short: {actual:,} of {expected:,} bytes.", "Copy it again.")
        if actual > expected:
            raise _damaged(path, f"it has {actual:,} bytes, expected {expected:,}")
        sections = {}
        for section in table:
            lead_in = _lead_in(file.tell(), section["bytes"])
            if file.read(len(lead_in)) != lead_in:
                raise _damaged(path, f"the bytes before its section {section['name']} are wrong")
            if section["name"] in skip:
                file.seek(section["bytes"], os.SEEK_CUR)
            else:
                sections[section["name"]] = _read_array(file, path, section)
    return header, sections
