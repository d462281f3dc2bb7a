"""Saving what is still readable in a damaged gallery.

A file is a log, and keeps its earlier manifests until it is rewritten. So a copy of it is pointed at each of them in
turn, the newest first, until one opens.
"""

import contextlib
import mmap
import os
import re
import zlib
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import msgpack

from edge.errors import EdgeError, GalleryError
from edge.imaging.folders import free_name
from edge.recognition.opening import open_stored
from edge.store.container import LOG_START, Commit, Place, Reader, commit_in, header_of, reading
from edge.store.names import Names
from edge.store.schema import pictures_in
from edge.teaching.editing import remove

_MANIFEST = re.compile(rb"[\x81-\x8f](?:(\xa3job)|\xa6method)")  # its first key, from format 3 on and before
_JPEG = re.compile(rb"(?s)\xc6(....)(?=\xff\xd8\xff)")  # a bin32 that holds one
_LONGEST_MANIFEST = 16 << 20


class Recovered(NamedTuple):
    """gallery: the path of the newest state that is whole, if any is. is_newest: no later change has been lost.
    dropped: its entries whose pictures were damaged. pictures: the paths of the pictures that it does not have.
    """

    gallery: str | None
    is_newest: bool
    dropped: list[str]
    pictures: list[str]


def _manifests(data: mmap.mmap) -> Iterator[tuple[int, Place]]:
    """The format version and the place of each, the newest first."""
    for found in reversed(list(_MANIFEST.finditer(data))):
        unpacker = msgpack.Unpacker(data, max_buffer_size=_LONGEST_MANIFEST, read_size=1 << 14)
        data.seek(start := found.start())
        with contextlib.suppress(msgpack.UnpackException, ValueError, TypeError):
            if "sections" in unpacker.unpack():
                length = unpacker.tell()
                yield 3 if found[1] else 2, Place(start, length, zlib.crc32(data[start : start + length]))


def _readable(pictures: Mapping[str, bytes], name: str) -> bool:
    with contextlib.suppress(GalleryError):
        return bool(pictures[name])
    return False


def _restore(data: mmap.mmap, copy: str, names: dict[int, str]) -> Place | None:
    """Leave the newest whole state in copy, and return its manifest. names: gets the pictures' names, by checksum."""
    commit = commit_in(data[:LOG_START])
    with open(copy, "xb", buffering=0) as file:
        for start in range(0, len(data), 1 << 20):
            file.write(data[start : start + (1 << 20)])
        for version, manifest in _manifests(data):
            if commit and manifest.offset >= commit.manifest.offset and manifest != commit.manifest:
                continue  # it is damaged, or was never committed
            os.pwrite(file.fileno(), header_of(version), 0)
            Commit(manifest, 0).write(file)
            with contextlib.suppress(GalleryError), reading(copy):
                state = Reader(copy)
                entries = Names({key: state.array(key) for key in ("names", "names.offsets")})
                kept = pictures_in(state, entries).rows
                for name, crc32 in zip(kept.keys, kept.places[:, 2].tolist(), strict=True):
                    names.setdefault(crc32, name)
                open_stored(copy)
                end = file.truncate(manifest.offset + manifest.length)
                with memoryview(data)[LOG_START:end] as log:
                    Commit(manifest, zlib.crc32(log)).write(file)
                return manifest
    os.remove(copy)
    return None


def _save_pictures(data: mmap.mmap, end: int, names: Mapping[int, str], folder: str) -> list[str]:
    """Each whole JPEG from `end` on, under its entry's name if that is known."""
    saved: list[str] = []
    for found in _JPEG.finditer(data, end):
        jpeg = data[found.end() : found.end() + int.from_bytes(found[1])]
        if jpeg.endswith(b"\xff\xd9"):
            parts = names.get(zlib.crc32(jpeg), f"{len(saved) + 1}").split("/")
            name = os.path.join(folder, *(re.sub(r"^\.|^$|\0", "_", part)[:60] for part in parts))
            name = free_name(name if name.lower().endswith(".jpg") else f"{name}.jpg", saved)
            os.makedirs(os.path.dirname(name), exist_ok=True)
            with open(name, "xb") as file:
                file.write(jpeg)
            saved.append(name)
    return saved


def recover(path: str, folder: str) -> Recovered:
    """Write what can be read of a gallery into a new folder, which only its owner can open. The file is left alone."""
    with reading(path), open(path, "rb") as file:
        if not os.fstat(file.fileno()).st_size:
            raise GalleryError(f"{path} is empty, so nothing can be recovered.")
        data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    copy, names = os.path.join(folder, "gallery.msgpack"), dict[int, str]()
    try:
        os.mkdir(folder, 0o700)
        manifest = _restore(data, copy, names)
        pictures = _save_pictures(data, manifest.offset if manifest else 0, names, os.path.join(folder, "pictures"))
        if not (manifest or pictures):
            os.rmdir(folder)
            raise GalleryError(f"Nothing in {path} can be read.", "Build or teach it again from its photos.")
    except OSError as error:
        raise EdgeError(f"Cannot write {error.filename or folder}: {error.strerror}. Name a new folder.") from None
    if not manifest:
        return Recovered(None, False, [], pictures)
    kept = open_stored(copy).data.pictures
    if dropped := [name for name in kept if not _readable(kept, name)]:
        remove(copy, dropped)
    commit = commit_in(data[:LOG_START])
    is_newest = manifest == commit.manifest if commit else manifest.offset + manifest.length == len(data)
    return Recovered(copy, is_newest, dropped, pictures)
