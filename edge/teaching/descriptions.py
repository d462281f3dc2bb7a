"""The features that a gallery keeps of each picture, so that learning again decodes none but the new ones."""

import zlib
from collections.abc import Iterator, Sequence

import numpy as np

from edge.arrays import Array, Arrays, Bytes
from edge.engine.signature import DESCRIPTION, DIMENSIONS, SHAPE_FEATURES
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
    arrays = *describer.codebooks, describer.colour.offsets, *([data.background.looks] if data.background else [])
    return zlib.crc32(repr(named).encode() + b"".join(array.tobytes() for array in arrays))


class Descriptions:
    """Those of a gallery's kept pictures. One that is absent, damaged or from another setting is made again.

    A record has the `warped_shapes` and the `signatures`, and then rows: the `altered` view, the stored views and any
    `impostors_of`.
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
        self._head = self._warped + tables.encoder.rotations * DIMENSIONS  # the bytes before the rows
        self._read: dict[int, bytes] = {}

    @property
    def absent(self) -> list[int]:
        """The positions of those that the gallery did not have."""
        return list(self.positions[self._old.rows_of(self.keys[self.positions].tolist()) < 0].tolist())

    @property
    def kept(self) -> Pictures[int]:
        """As `GalleryData.descriptions`."""
        return self._old.only(dict.fromkeys(self.keys[self.positions].tolist())) | self._new.pictures

    def views(self, positions: Sequence[int]) -> Bytes:
        """(positions, rotations, width)."""
        rotations = self._tables.encoder.rotations
        rows = self._cut(positions, self._head + self._width, rotations * self._width)
        return rows.reshape(len(rows), rotations, self._width)

    def with_impostors(self, positions: Sequence[int]) -> Iterator[Bytes]:
        """For each, (count, width): its stored views, and then any `impostors_of` it."""
        for record in self._records(positions):
            yield np.frombuffer(record, np.uint8, offset=self._head + self._width).reshape(-1, self._width)

    def altered(self, positions: Sequence[int]) -> Bytes:
        return self._cut(positions, self._head, self._width)

    def signatures(self, positions: Sequence[int]) -> Array:
        """(positions, rotations, 64): the describer's of the stored views, by colour if they have any."""
        rows = self._cut(positions, self._warped, self._head - self._warped)
        return rows.view(np.int8).reshape(len(rows), -1, DIMENSIONS)

    def tangents(self, positions: Sequence[int]) -> Array | None:
        """(count, SHAPE_FEATURES)."""
        if not self._warped:
            return None
        warped = self._cut(positions, 0, self._warped).reshape(-1, WARPS, SHAPE_FEATURES)
        own = self.views(positions)[:, :1, -DESCRIPTION : SHAPE_FEATURES - DESCRIPTION]
        return np.subtract(warped, own, dtype=np.float32).reshape(-1, SHAPE_FEATURES)

    def _cut(self, positions: Sequence[int], start: int, length: int) -> Bytes:
        """The same bytes of each one's record."""
        pieces = [memoryview(record)[start : start + length] for record in self._records(positions)]
        return np.frombuffer(b"".join(pieces), np.uint8).reshape(len(pieces), length)

    def _records(self, positions: Sequence[int]) -> list[bytes]:
        unread, least = [at for at in positions if at not in self._read], self._tables.encoder.rotations + 1
        keys, records = self.keys[unread].tolist(), {}
        for at, key, old in zip(unread, keys, self._old.sound(keys), strict=True):
            count, spare = divmod(len(old) - self._head, self._width)
            if not (record := old if count >= least and not spare else self._new.get(key)):
                self._new.add(key, record := self._made(at))
            records[at] = record
            if len(self._read) * len(record) < _MOST_REMEMBERED:
                self._read[at] = record
        return [records.get(at) or self._read[at] for at in positions]

    def _made(self, position: int) -> bytes:
        tables, data, describe = self._tables, self._tables.data, self._describer.describe
        frame = frame_for(tables, data.pictures[data.names[position]])
        stored = tables.encoder.codes({key: column[position : position + 1] for key, column in data.columns.items()})
        views, rows = tables.encoder.stored_views(tables.thumbnail(frame), frame.at), list(_rows_of(stored))
        warped = [warped_shapes(views[0], self._describer.codebooks)] if self._warped else []
        impostors = map(describe, [] if data.background else impostors_of(views[0]))
        codes = self._describer.codes(described := np.array(list(map(describe, views, rows))))
        by_luma = codes[:, DIMENSIONS:-1] if self._describer.makes_pairs else codes
        signatures = np.where(described[:, -1:], codes[:, :DIMENSIONS], by_luma)
        parts = *warped, signatures, describe(altered(views[0]), rows[0]), described, *impostors
        return b"".join(part.tobytes() for part in parts)
