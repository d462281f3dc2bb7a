"""The features that a gallery keeps of its pictures. Like those, they stay in its file until they are asked for.

They only save work. One that is absent or damaged is made again from its picture, and none outlasts that.
"""

import contextlib
import zlib
from typing import Any

import numpy as np

from edge.arrays import Arrays, checked
from edge.errors import GalleryError
from edge.store.container import Place, Reader, Writer, reading
from edge.store.data import GalleryData
from edge.store.pictures import Held, Pictures, Stored, checksum_of

SECTION = "descriptions.places"


def key_of(picture: Held, setting: int) -> str:
    """16 hex digits that stand for a picture, and for the 32-bit checksum of how it was described."""
    crc32, length = checksum_of(picture)
    return f"{crc32:08x}{zlib.crc32(length.to_bytes(8), setting):08x}"


def written(data: GalleryData[Any], writer: Writer, earlier: Reader | None) -> Arrays:
    """Write those that the earlier state lacks. Returns the section that says where all of them lie, if any do."""
    descriptions, rows = Pictures.of(data.descriptions), []
    kept = {checksum_of(picture)[0] for picture in Pictures.of(data.pictures).held.values()} if descriptions else set()
    for key, held in descriptions.held.items():
        if int(key, 16) >> 32 in kept:
            if isinstance(held, Stored) and held.file is earlier:
                rows.append((int(key, 16), *held.place))
                continue
            with contextlib.suppress(GalleryError):
                rows.append((int(key, 16), *writer.put(descriptions[key])))
    return {SECTION: np.array(rows, np.uint64)} if rows else {}


def _table(file: Reader) -> list[list[int]]:
    if SECTION not in file.sections:
        return []
    table = checked({SECTION: file.array(SECTION)}, SECTION, np.uint64, (None, 4))
    return [row for row in table.tolist() if row[1] + row[2] <= file.length]


def descriptions_in(file: Reader) -> Pictures:
    def load() -> dict[str, Stored]:
        with reading(file.path):
            return {f"{key:016x}": Stored(file, Place(*place)) for key, *place in _table(file)}

    return Pictures(load)


def bytes_in(file: Reader) -> int:
    return sum(length for _, _, length, _ in _table(file))
