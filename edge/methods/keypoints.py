"""The keypoints method: blobs described by visual words, found again by their geometry. See docs/methods.md.

A file has a signature's parameters and sections, the parameter `vocabulary_from`, and these. The inverted file is made
in memory at the first search, and takes 8 bytes a point.

    table.weights, .offsets  int16 (48, 128) and (48,): the projection, whose sums wrap at 16 bits.
    column.points            uint8 (entries, 224, 10): x and y in pairs of pixels, the scale in 16ths of an octave
                             plus 4, the angle in 256ths of a turn, and 48 signs.
    column.counts, .sizes    uint8 (entries,) and uint16 (entries, 2): the points in use, and the thumbnail's size.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from edge.arrays import Array, Arrays, Bytes, checked, checked_choice
from edge.engine import keypoints as kernels
from edge.engine.keypoints import BITS, ENTRY_POINTS, LONGEST, SCALE, STORED_BYTES, VALUES, Vocabulary
from edge.engine.signature import SIDE
from edge.imaging.frame import Frame, Size
from edge.methods import signature
from edge.methods.keypoints_index import EVEN_EVIDENCE, KeypointIndex, PointIndex, Query

SOURCES = ("procedural pictures", "photos")
"""What a vocabulary can have been learned from."""

PIXELS = 400 * 300
"""Of a thumbnail. With more, the same number of points covers less of the picture."""

DECODED_SIDE = 200
"""Decoding keeps a picture's shorter side at one and a half times this or more, which fills a thumbnail."""

QUERY_POINTS = 900

ENTRY_COARSENESS = 5
"""An entry prefers large blobs, which still show when its thing is far away. A query takes the strongest."""

_CANDIDATES = ENTRY_POINTS * 5 // 4
_REPEAT_BITS, _MOST_REPEATS = 7, 3
_MOST_ENLARGEMENT = 2
_TRIAL_SHRINK = 0.45  # at this size, sensor noise is too faint to make blobs


def blobs_of(luma: Bytes, room: int, coarseness: int = 0) -> tuple[kernels.Pyramid, Array, Bytes]:
    """A plane's pyramid, its best blobs and their angles."""
    pyramid, blobs = kernels.detect(luma, room, coarseness)
    return pyramid, blobs, kernels.orient(pyramid, blobs)


def _unrepeated(points: Array) -> Array:
    """Without the points of a repeated pattern, which could match anywhere on it (bursts of visual words)."""
    signs = np.where(points[:, VALUES:] > 0, np.float32(1), np.float32(-1))
    return points[np.count_nonzero(signs @ signs.T >= BITS - 2 * _REPEAT_BITS, axis=1) <= 1 + _MOST_REPEATS]


def thumbnail_size(picture: Size) -> Size:
    """In the picture's proportions."""
    width, height = picture
    scale = min(math.sqrt(PIXELS / (width * height)), (LONGEST - 2) / max(picture), _MOST_ENLARGEMENT)
    return max(round(width * scale), 1), max(round(height * scale), 1)


def _square(thumbnail: Bytes) -> Bytes:
    return Frame(tuple(thumbnail)).thumbnail((SIDE, SIDE))


@dataclass(frozen=True, eq=False)
class Keypoints:
    """A `Method` that takes a whole frame, so it has no use for an empty scene. Its codes vary in length.

    look: the model for a signature of the whole picture, which each entry has too.
    """

    vocabulary: Vocabulary
    vocabulary_from: str
    look: signature.Signature

    name = "keypoints"
    thumbnail_size = staticmethod(thumbnail_size)

    @property
    def parameters(self) -> Mapping[str, Any]:
        return {**self.look.parameters, "vocabulary_from": self.vocabulary_from}

    @property
    def tables(self) -> Arrays:
        return {**self.look.tables, **self.vocabulary._asdict()}

    @property
    def copy_gap(self) -> int:
        return self.look.copy_gap

    @property
    def even_ratio(self) -> int:
        return self.look.even_ratio

    def serving(self, job: str) -> "Keypoints":
        return self

    def _query_points(self, luma: Bytes) -> Array:
        pyramid, blobs, angles = blobs_of(luma, QUERY_POINTS)
        order = angles.argsort(kind="stable")
        return kernels.describe(pyramid, blobs.take(order, 0), angles[order], self.vocabulary)

    def encode(self, thumbnail: Bytes) -> Array:
        return Query(self._query_points(thumbnail[0]), self.look.encode(_square(thumbnail))).packed()

    def self_distortion(self, code: Array) -> int:
        return 0

    def entry(self, thumbnail: Bytes) -> Arrays:
        """`points` is padded with zeros from `counts` on. `sizes` is the thumbnail's width and height."""
        points = kernels.describe(*blobs_of(thumbnail[0], _CANDIDATES, ENTRY_COARSENESS), self.vocabulary)
        points = _unrepeated(points)[:ENTRY_POINTS]
        stored = np.zeros((ENTRY_POINTS, STORED_BYTES), np.uint8)
        places, signs = (points[:, :SCALE] + 16) // 32, np.packbits(points[:, VALUES:] > 0, axis=1)
        scales, angles = points[:, SCALE] + kernels.SCALE_OFFSET, points[:, kernels.ANGLE]
        stored[: len(points)] = np.column_stack([places, scales, angles, signs])
        count, size = np.array(len(points), np.uint8), np.array(thumbnail.shape[:0:-1], np.uint16)
        return {"points": stored, "counts": count, "sizes": size, **self.look.entry(_square(thumbnail))}

    def finds_again(self, thumbnail: Bytes, entry: Arrays) -> bool:
        """Whether a picture's entry is clearly found in the same picture from farther away."""
        width, height = (max(round(side * _TRIAL_SHRINK), 1) for side in thumbnail.shape[:0:-1])
        points = self._query_points(Frame(tuple(thumbnail)).thumbnail((width, height))[0])
        things, _ = PointIndex(entry["points"][None], entry["counts"][None], entry["sizes"][None]).search(points)
        return any(thing[0].evidence >= 2 * EVEN_EVIDENCE for thing in things)

    def index(self, columns: Arrays) -> KeypointIndex:
        looks = self.look.index(columns)
        points = PointIndex(
            checked(columns, "points", np.uint8, (len(looks), ENTRY_POINTS, STORED_BYTES)),
            checked(columns, "counts", np.uint8, (len(looks),), below=ENTRY_POINTS + 1),
            checked(columns, "sizes", np.uint16, (len(looks), 2), below=LONGEST + 1),
        )
        return KeypointIndex(points, looks)

    def facts(self, columns: Arrays) -> dict[str, Any]:
        counts = columns["counts"]
        return {"learned_from": self.vocabulary_from, "points_per_image": int(counts.sum()) // max(len(counts), 1)}


def load(name: str, parameters: Mapping[str, Any], tables: Arrays) -> Keypoints:
    source = checked_choice(parameters, "vocabulary_from", SOURCES)
    return Keypoints(vocabulary_in(tables), source, signature.load("signature", parameters, tables))


def vocabulary_in(tables: Arrays) -> Vocabulary:
    weights = checked(tables, "weights", np.int16, (BITS, kernels.FEATURES))
    return Vocabulary(weights, checked(tables, "offsets", np.int16, (BITS,)))
