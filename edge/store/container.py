"""The container: a log of checksummed blocks, a manifest that names them, and a commit that points to the manifest.

A change appends the blocks that differ and a new manifest, and then rewrites the commit. See docs/file-format.md.
"""

import contextlib
import math
import os
import stat
import struct
import weakref
import zlib
from collections.abc import Container, Iterator, Mapping
from typing import Any, BinaryIO, NamedTuple

import msgpack
import numpy as np

from edge.arrays import Array, Arrays, checked_integer
from edge.errors import GalleryError, ImpossibleData

FORMAT_VERSION = 3
BLOCK = 2**16
"""Arrays are cut into blocks of this many bytes, so that a change to some rows rewrites only their blocks."""

_MAGIC = b"\xa5magic\xa7edge-vq"  # the header's first key and value
_HEADER_LIMIT = 2**16
_ALIGNMENT = 64
_TYPES = ("uint8", "int8", "uint16", "int16", "uint32", "int32", "uint64", "int64")
_RECOVER = "edge-query recover saves its newest whole state, and the taught pictures that can still be read."
_REMEDY = f"Copy it again. With no other copy, {_RECOVER}"
_UNPACKING_ERRORS = (msgpack.UnpackException, ValueError, TypeError, OverflowError)


def is_onnx(path: str) -> bool:
    """A gallery's name says whether it is a graph or this container."""
    return path.lower().endswith(".onnx")


def _sealed(data: bytes) -> bytes:
    """Followed by its checksum, as a msgpack uint32."""
    return data + b"\xce" + zlib.crc32(data).to_bytes(4, "big")


def bin_header(length: int) -> bytes:
    """The five bytes that open a msgpack bin32."""
    return b"\xc6" + length.to_bytes(4, "big")


class Place(NamedTuple):
    """Where some bytes lie in a file, and their checksum."""

    offset: int
    length: int
    crc32: int


_COMMIT = struct.Struct(">" + "B" + "BQ" * 4)  # a msgpack array of four uint64


class Commit(NamedTuple):
    """manifest: the last object of the log. log_crc32: of all from the end of the commit to the end of the manifest."""

    manifest: Place
    log_crc32: int

    @property
    def length(self) -> int:
        """Of the file."""
        return self.manifest.offset + self.manifest.length

    def write(self, file: BinaryIO) -> None:
        """It lies within the file's first sector, which a disk writes whole or not at all."""
        offset, length, crc32 = self.manifest
        file.seek(len(_HEADER))
        file.write(_sealed(_COMMIT.pack(0x94, 0xCF, offset, 0xCF, length, 0xCF, crc32, 0xCF, self.log_crc32)))


def header_of(version: int) -> bytes:
    return _sealed(msgpack.packb({"magic": "edge-vq", "format_version": version}))


_HEADER = header_of(FORMAT_VERSION)
LOG_START = len(_HEADER) + _COMMIT.size + 5


def commit_in(start: bytes) -> Commit | None:
    """From the first LOG_START bytes of a file. None if it is cut short or fails its checksum."""
    packed = start[len(_HEADER) :]
    if len(packed) <= _COMMIT.size or packed != _sealed(packed[: _COMMIT.size]):
        return None
    *manifest, log_crc32 = _COMMIT.unpack_from(packed)[2::2]
    return Commit(Place(*manifest), log_crc32)


class Revision(NamedTuple):
    """What changes when a gallery's file does. Two are only ever equal or not, since clocks jump."""

    inode: int = 0
    start: bytes = b""
    size: int = 0
    times: tuple[int, ...] = ()

    @classmethod
    def of(cls, path: str) -> "Revision":
        """A commit may change neither size nor times, so the file's first bytes count too."""
        try:
            found = os.stat(path)
            start = b""
            if stat.S_ISREG(found.st_mode):
                with open(path, "rb", buffering=0) as file:
                    start = file.read(LOG_START)
        except OSError:
            return cls()
        return cls(found.st_ino, start, found.st_size, (found.st_mtime_ns, found.st_ctime_ns))

    def only_extends(self, earlier: "Revision") -> bool:
        """Whether a change is being appended, and is not yet committed."""
        return self.start.startswith(_HEADER) and self[:2] == earlier[:2] and self.size > earlier.size


@contextlib.contextmanager
def reading(path: str) -> Iterator[None]:
    """Put the file's name on whatever goes wrong while it is read."""
    try:
        yield
    except ImpossibleData as error:
        raise GalleryError(f"{path} is not a valid gallery: {error}.", "Build it again.") from error
    except OSError as error:
        raise GalleryError(f"Cannot read {path}: {error.strerror}.") from error


def check_is_file(path: str) -> None:
    """Before it is opened, since a pipe would wait for a writer."""
    if not stat.S_ISREG((found := os.stat(path)).st_mode):
        raise GalleryError(f"{path} is not a gallery file.", "The gallery comes first on the command line.")
    if not found.st_size:
        raise GalleryError(f"{path} is empty.", "Copy it again.")


def version_of(path: str, header: Mapping[str, Any], newest: int) -> int:
    if (version := checked_integer(header, "format_version", 1, 2**64)) > newest:
        raise GalleryError(f"{path} has format version {version}; this reads {newest}.", "Upgrade edge-vq.")
    return version


class Section(NamedTuple):
    """An integer array, as the places of its blocks."""

    type: str
    shape: list[int]
    blocks: list[Place]

    @property
    def length(self) -> int:
        return sum(block.length for block in self.blocks)


class Reader:
    """One committed state of a file, which stays readable whatever is committed later. Make it within `reading`.

    fields: the manifest's, without its table of sections. length: of the file, as committed.
    """

    def __init__(self, path: str) -> None:
        check_is_file(path)
        self.path, self.descriptor = path, os.open(path, os.O_RDONLY)
        weakref.finalize(self, os.close, self.descriptor)
        header, end = self._header()
        self.version = version_of(path, header, FORMAT_VERSION)
        self.commit, self.fields = self._contents(header, end)
        self.sections = {section["name"]: _section(section) for section in table_of(self.fields.pop("sections", None))}
        blocks = [block for section in self.sections.values() for block in section.blocks]
        if any(at + length > self.length for at, length, _ in blocks) or sum(b.length for b in blocks) > self.length:
            raise ImpossibleData(f"its blocks do not fit in its {self.length:,} bytes")

    def damaged(self, part: str) -> GalleryError:
        return GalleryError(f"{self.path} is damaged: {part}.", _REMEDY)

    def _header(self) -> tuple[dict[str, Any], int]:
        """The first object, and where its checksum ends."""
        path, start = self.path, os.pread(self.descriptor, _HEADER_LIMIT, 0)
        if not _MAGIC.startswith(start[1 : 1 + len(_MAGIC)]):
            if path.lower().endswith(".msgpack"):
                raise GalleryError(f"{path} is not an edge-vq gallery, or its first bytes are damaged.", _RECOVER)
            raise GalleryError(f"{path} is not an edge-vq gallery.", "The gallery comes first on the command line.")
        unpacker = msgpack.Unpacker(max_buffer_size=_HEADER_LIMIT)
        unpacker.feed(start)
        try:
            header = unpacker.unpack()
        except _UNPACKING_ERRORS as error:
            raise self.damaged("its header is cut short or cannot be parsed") from error
        end = unpacker.tell()
        if not isinstance(header, dict) or not start.startswith(_sealed(start[:end])):
            raise self.damaged("its header is cut short or fails its checksum")
        return header, end + 5

    def _contents(self, header: dict[str, Any], end: int) -> tuple[Commit | None, dict[str, Any]]:
        """The commit and the manifest that follow the header, which ends at end."""
        commit = self.latest_commit()
        self.length = commit.length
        self.check_length()
        try:
            return commit, dict(msgpack.unpackb(self.read(commit.manifest, "its manifest")))
        except _UNPACKING_ERRORS as error:
            raise ImpossibleData("its manifest is no msgpack map") from error

    def latest_commit(self) -> Commit:
        """As the file has it now, which another writer may have changed."""
        for _ in range(3):  # a read that overlaps the writer's may get some bytes of each commit
            if commit := commit_in(self.unchecked(0, LOG_START)):
                return commit
        raise self.damaged("its commit is cut short or fails its checksum")

    def is_at(self, path: str) -> bool:
        """Whether this path leads to all of the state that was read."""
        opened = os.fstat(self.descriptor)
        same = path == self.path and os.path.samestat(opened, os.stat(path)) and opened.st_size >= self.length
        return same and self.commit is not None and self.commit == self.latest_commit()

    def check_length(self) -> None:
        if (actual := os.fstat(self.descriptor).st_size) < self.length:
            raise GalleryError(f"{self.path} is cut short: {actual:,} of {self.length:,} bytes.", _REMEDY)

    def unchecked(self, offset: int, length: int) -> bytes:
        return os.pread(self.descriptor, length, offset)

    def pieces(self, place: Place, what: str) -> Iterator[bytes]:
        """The bytes at a place, a block at a time. Their checksum is tested after the last."""
        crc32, end = 0, place.offset + place.length
        for offset in range(place.offset, end, BLOCK):
            piece = self.unchecked(offset, min(BLOCK, end - offset))
            crc32 = zlib.crc32(piece, crc32)
            yield piece
        if crc32 != place.crc32:
            raise self.damaged(f"{what} fails its checksum")

    def read(self, place: Place, what: str) -> bytes:
        if zlib.crc32(data := self.unchecked(place.offset, place.length)) != place.crc32:
            raise self.damaged(f"{what} fails its checksum")
        return data

    def check(self, place: Place, what: str) -> None:
        for _ in self.pieces(place, what):
            pass

    def section(self, name: str) -> Section:
        if name not in self.sections:
            raise ImpossibleData(f"{name} is missing")
        return self.sections[name]

    def array(self, name: str) -> Array:
        # Read, not mapped: the checksum touches every byte anyway, and a mapped reader dies, or answers from
        # unchecked bytes, when a new file is copied over the old.
        section = self.section(name)
        room = np.empty(section.length + _ALIGNMENT, np.uint8)
        data, at = room[-room.ctypes.data % _ALIGNMENT :][: section.length], 0
        for block in section.blocks:
            for piece in self.pieces(block, f"its section {name}"):
                data.data[at : at + len(piece)] = piece
                at += len(piece)
        return data.view(section.type).reshape(section.shape)

    def arrays(self, skip: Container[str] = ()) -> dict[str, Array]:
        return {name: self.array(name) for name in self.sections if name not in skip}

    def check_all(self) -> None:
        """Test every committed byte, superseded ones too."""
        if self.commit:
            self.check(Place(LOG_START, self.length - LOG_START, self.commit.log_crc32), "its log")
        else:
            for name, section in self.sections.items():
                self.check(section.blocks[0], f"its section {name}")


def table_of(table: Any) -> list[dict[str, Any]]:
    if not isinstance(table, list) or not all(isinstance(s, dict) and isinstance(s.get("name"), str) for s in table):
        raise ImpossibleData("it has no table of sections")
    return table


def _are_counts(values: Any) -> bool:
    return isinstance(values, list) and all(type(value) is int and value >= 0 for value in values)


def _section(row: Mapping[str, Any]) -> Section:
    name, kind, shape, blocks = row["name"], row.get("type", ""), row.get("shape", ""), row.get("blocks")
    if kind not in _TYPES or not _are_counts(shape) or len(shape) > 8:
        raise ImpossibleData(f"the section {name!r} has type {kind!r} and shape {shape!r}")
    if not isinstance(blocks, list) or not all(_are_counts(block) and len(block) == 3 for block in blocks):
        raise ImpossibleData(f"the section {name!r} has no list of blocks")
    section = Section(kind, shape, [Place(*block) for block in blocks])
    if math.prod(shape) * np.dtype(kind).itemsize != section.length or math.prod(filter(None, shape)) > 2**32:
        raise ImpossibleData(f"{section.length:,} bytes of {name} are no {kind} array of shape {shape}")
    return section


class Writer:
    """Adds to the log of a new file, or to that of `earlier`, at whose committed end the file then stands."""

    def __init__(self, file: BinaryIO, earlier: Reader | None = None) -> None:
        self._file, self._earlier = file, earlier
        if earlier and earlier.commit:
            self._end, self._crc32 = earlier.length, earlier.commit.log_crc32
        else:
            self._end, self._crc32 = file.write(_HEADER.ljust(LOG_START, b"\xc0")), 0

    def _append(self, data: bytes) -> Place:
        self._file.write(data)
        self._end, self._crc32 = self._end + len(data), zlib.crc32(data, self._crc32)
        return Place(self._end - len(data), len(data), zlib.crc32(data))

    def put(self, data: bytes) -> Place:
        """Append one block."""
        self._append(bin_header(len(data)))
        return self._append(data)

    def _blocks(self, name: str, array: Array) -> Iterator[Place]:
        """Each block's place: where the earlier state has it, if it is unchanged."""
        data, earlier = np.ascontiguousarray(array).reshape(-1).view(np.uint8), self._earlier
        before = iter(earlier.sections[name].blocks if earlier and name in earlier.sections else ())
        for start in range(0, len(data), BLOCK):
            block, old = data[start : start + BLOCK].tobytes(), next(before, None)
            yield old if earlier and old and earlier.unchecked(old.offset, old.length) == block else self.put(block)

    def finish(self, fields: Mapping[str, Any], sections: Arrays) -> Commit:
        """Append the arrays and the manifest. Nobody sees them until the commit is written."""
        table = [
            {"name": name, "type": array.dtype.name, "shape": array.shape, "blocks": list(self._blocks(name, array))}
            for name, array in sections.items()
        ]
        manifest = msgpack.packb({**fields, "sections": table})
        msgpack.unpackb(manifest)  # a map with keys that are not text packs, but could never be read
        return Commit(self._append(manifest), self._crc32)


def read_sections(path: str) -> tuple[dict[str, Any], dict[str, Array]]:
    """A container's fields and checked sections. Call it within `reading(path)`."""
    reader = Reader(path)
    return reader.fields, reader.arrays()
