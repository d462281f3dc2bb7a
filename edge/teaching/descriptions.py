"""The features that a gallery keeps of each picture, so that learning again decodes none but the new ones."""

import contextlib
import zlib
from collections.abc import Iterator

import numpy as np

from edge.arrays import Arrays, Bytes
from edge.engine.signature import DESCRIPTION
from edge.errors import GalleryError, ImpossibleData
from edge.methods.signature import Signature
from edge.methods.signature_backbone import backbone_of
from edge.recognition.recogniser import frame_for
from edge.recognition.tables import TableRecogniser
from edge.store.descriptions import key_of
from edge.store.pictures import Held, Pictures
from edge.teaching.impostors import impostors_of

_MOST_REMEMBERED = 4 << 20  # bytes, since a change asks for most of them twice


def _rows_of(columns: Arrays) -> Iterator[Arrays]:
    return (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))


def _setting(tables: TableRecogniser, describer: Signature) -> int:
    """A checksum of all that decides a description, beside the picture."""
    data, backbone = tables.data, backbone_of(describer)
    named = data.job, data.crop, describer.colour_ramp, backbone and (backbone.name, backbone.width)
    arrays = *describer.codebooks, *([data.background.looks] if data.background else [])
    return zlib.crc32(repr(named).encode() + b"".join(array.tobytes() for array in arrays))


class Descriptions:
    """Those of a gallery's kept pictures. One that is absent, damaged or from another setting is made again."""

    def __init__(self, tables: TableRecogniser, describer: Signature) -> None:
        self._tables, self._describer, self._setting = tables, describer, _setting(tables, describer)
        self._pictures, self._old = Pictures.of(tables.data.pictures), Pictures.of(tables.data.descriptions)
        self._width = DESCRIPTION + (backbone.count if (backbone := backbone_of(describer)) else 0)
        self._held: dict[str, Held] = {}
        self._read: dict[int, Bytes] = {}

    @property
    def used(self) -> Pictures:
        """Those that have been asked for, as `GalleryData.descriptions`."""
        return Pictures.of(self._held)

    def of(self, position: int) -> Bytes:
        """(count, width): an entry's stored views, and then any `impostors_of` it."""
        if (rows := self._read.get(position)) is None:
            rows = self._rows(position)
            if len(self._read) * rows.nbytes < _MOST_REMEMBERED:
                self._read[position] = rows
        return rows

    def _rows(self, position: int) -> Bytes:
        key = key_of(self._pictures.held[self._tables.names[position]], self._setting)
        record = made if isinstance(made := self._held.get(key), bytes) else self._stored(key)
        if len(record) < self._tables.encoder.rotations * self._width or len(record) % self._width:
            record = self._held[key] = self._made(position).tobytes()
        return np.frombuffer(record, np.uint8).reshape(-1, self._width)

    def _stored(self, key: str) -> bytes:
        held = self._held[key] = self._old.held.get(key, b"")
        with contextlib.suppress(GalleryError, ImpossibleData, OSError):
            return held if isinstance(held, bytes) else held.file.read(held.place, "a description")
        return b""

    def _made(self, position: int) -> Bytes:
        tables, data = self._tables, self._tables.data
        frame = frame_for(tables, data.pictures[data.names[position]])
        stored = tables.encoder.codes({key: column[position : position + 1] for key, column in data.columns.items()})
        views = tables.encoder.stored_views(tables.thumbnail(frame), frame.at)
        impostors = [] if data.background else impostors_of(views[0])
        describe = self._describer.describe
        return np.array([*map(describe, views, _rows_of(stored)), *map(describe, impostors)])
