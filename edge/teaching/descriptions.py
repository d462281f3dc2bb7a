"""The features that a gallery keeps of each picture, so that learning again decodes none but the new ones."""

import contextlib
import zlib
from collections.abc import Iterator, Sequence

import numpy as np

from edge.arrays import Array, Arrays, Bytes
from edge.engine.signature import DESCRIPTION, SHAPE_FEATURES
from edge.errors import GalleryError
from edge.methods import signature_tangents
from edge.methods.signature import Signature
from edge.methods.signature_backbone import backbone_of
from edge.methods.signature_tangents import WARPS, warped_shapes
from edge.recognition.recogniser import frame_for
from edge.recognition.tables import TableRecogniser
from edge.store.pictures import Pictures
from edge.store.spool import Spool
from edge.teaching.calibration import altered
from edge.teaching.impostors import impostors_of

_MOST_REMEMBERED = 4 << 20  # bytes, since a change asks for most of them twice


def _rows_of(columns: Arrays) -> Iterator[Arrays]:
    return (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))


def _setting(tables: TableRecogniser, describer: Signature) -> int:
    """A checksum of all that decides a description, beside the picture."""
    data, backbone = tables.data, backbone_of(describer)
    network = backbone and (backbone.name, backbone.width)
    named = data.job, data.crop, describer.colour_ramp, signature_tangents.STEP, network
    arrays = *describer.codebooks, *([data.background.looks] if data.background else [])
    return zlib.crc32(repr(named).encode() + b"".join(array.tobytes() for array in arrays))


class Descriptions:
    """Those of a gallery's kept pictures. One that is absent, damaged or from another setting is made again.

    A record has the `warped_shapes`, and then rows: the `altered` view, the stored views and any `impostors_of`.
    An object has no warped shapes, since cutting it out centres and scales it.
    positions: of the entries that keep a picture. keys: for each entry, which tell its picture and the setting.
    """

    def __init__(self, tables: TableRecogniser, describer: Signature) -> None:
        self._tables, self._describer, pictures = tables, describer, Pictures.of(tables.data.pictures)
        self.positions, rows = pictures.found(tables.names)
        self.keys = np.zeros(len(tables.names), np.uint64)
        self.keys[self.positions] = pictures.checksums[rows] ^ np.uint64(_setting(tables, describer))
        self._old = Pictures.of(tables.data.descriptions)
        self._new = Spool(pictures.rows.files[0].path if pictures else "")
        self._width = DESCRIPTION + (backbone.count if (backbone := backbone_of(describer)) else 0)
        self._warped = (tables.job != "objects") * WARPS * SHAPE_FEATURES
        self._read: dict[int, bytes] = {}

    @property
    def absent(self) -> list[int]:
        """The positions of those that the gallery did not have."""
        return list(self.positions[self._old.rows_of(self.keys[self.positions].tolist()) < 0].tolist())

    @property
    def kept(self) -> Pictures[int]:
        """As `GalleryData.descriptions`."""
        return self._old.only(dict.fromkeys(self.keys[self.positions].tolist())) | self._new.pictures

    def of(self, position: int) -> Bytes:
        """(count, width): an entry's stored views, and then any `impostors_of` it."""
        rows = np.frombuffer(self._record(position), np.uint8, offset=self._warped + self._width)
        return rows.reshape(-1, self._width)

    def altered(self, positions: Sequence[int]) -> Bytes:
        return np.array([np.frombuffer(self._record(at), np.uint8, self._width, self._warped) for at in positions])

    def tangents(self, positions: Sequence[int]) -> Array | None:
        """(count, SHAPE_FEATURES)."""
        if not self._warped:
            return None
        warped = np.array([np.frombuffer(self._record(at), np.uint8, self._warped) for at in positions], np.float32)
        own = np.array([self.of(at)[:1, -DESCRIPTION : SHAPE_FEATURES - DESCRIPTION] for at in positions])
        return (warped.reshape(-1, WARPS, SHAPE_FEATURES) - own).reshape(-1, SHAPE_FEATURES)

    def _record(self, position: int) -> bytes:
        if position in self._read:
            return self._read[position]
        record = self._new.get(key := int(self.keys[position])) or b""
        with contextlib.suppress(KeyError, GalleryError):
            record = record or self._old[key]
        count, spare = divmod(len(record) - self._warped, self._width)
        if spare or count <= self._tables.encoder.rotations:
            self._new.add(key, record := self._made(position))
        if len(self._read) * len(record) < _MOST_REMEMBERED:
            self._read[position] = record
        return record

    def _made(self, position: int) -> bytes:
        tables, data, describe = self._tables, self._tables.data, self._describer.describe
        frame = frame_for(tables, data.pictures[data.names[position]])
        stored = tables.encoder.codes({key: column[position : position + 1] for key, column in data.columns.items()})
        views, rows = tables.encoder.stored_views(tables.thumbnail(frame), frame.at), list(_rows_of(stored))
        warped = [warped_shapes(views[0], self._describer.codebooks)] if self._warped else []
        impostors = map(describe, [] if data.background else impostors_of(views[0]))
        parts = *warped, describe(altered(views[0]), rows[0]), *map(describe, views, rows), *impostors
        return b"".join(part.tobytes() for part in parts)
