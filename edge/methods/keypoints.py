"""The keypoints method: blobs described by visual words, found again by their geometry. See docs/keypoints.md."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from edge.arrays import Array, Arrays, Bytes, checked
from edge.errors import ImpossibleData
from edge.imaging.frame import Frame, Size
from edge.kernels.keypoints_describe import ANGLE, BITS, FEATURES, SCALE_OFFSET, VALUES, Vocabulary, describe, orient
from edge.kernels.keypoints_detect import LONGEST, SCALE, Pyramid, detect
from edge.kernels.keypoints_vote import ENTRY_POINTS, STORED_BYTES
from edge.methods.keypoints_index import EVEN_GAP, KeypointIndex

SOURCES = ("procedural pictures", "photos")
"""What a vocabulary can have been learned from."""

PIXELS = 400 * 300
"""Of a thumbnail. With more, the same number of points covers less of the picture."""

QUERY_POINTS = 900

ENTRY_COARSENESS = 5
"""An entry prefers large blobs, which still show when its thing is far away. A query takes the strongest."""

_CANDIDATES = ENTRY_POINTS * 5 // 4
_TWIN_BITS, _MOST_TWINS = 7, 3
_MOST_ENLARGEMENT = 2
_TRIAL_SHRINK = 0.45  # at this size, sensor noise is too faint to make blobs


def blobs_of(luma: Bytes, room: int, coarseness: int = 0) -> tuple[Pyramid, Array, Bytes]:
    """A plane's pyramid, its best blobs and their angles."""
    pyramid, blobs = detect(luma, room, coarseness)
    return pyramid, blobs, orient(pyramid, blobs)


def _unrepeated(points: Array) -> Array:
    """Without the points of a repeated pattern, which could match anywhere on it (bursts of visual words)."""
    signs = np.where(points[:, VALUES:] > 0, np.float32(1), np.float32(-1))
    return points[np.count_nonzero(signs @ signs.T >= BITS - 2 * _TWIN_BITS, axis=1) <= 1 + _MOST_TWINS]


def thumbnail_size(picture: Size) -> Size:
    """In the picture's proportions."""
    width, height = picture
    scale = min(math.sqrt(PIXELS / (width * height)), (LONGEST - 2) / max(picture), _MOST_ENLARGEMENT)
    return max(round(width * scale), 1), max(round(height * scale), 1)


@dataclass(frozen=True, eq=False)
class Keypoints:
    """A query's code is its (count, VALUES + BITS) int16 points, in order of angle."""

    vocabulary: Vocabulary
    learned_from: str

    name = "keypoints"
    side = math.isqrt(PIXELS)
    even_gap = EVEN_GAP
    copy_gap = EVEN_GAP // 12
    thumbnail_size = staticmethod(thumbnail_size)

    @property
    def parameters(self) -> Mapping[str, Any]:
        return {"learned_from": self.learned_from}

    @property
    def tables(self) -> Arrays:
        return self.vocabulary._asdict()

    def encode(self, thumbnail: Bytes) -> Array:
        pyramid, blobs, angles = blobs_of(thumbnail[0], QUERY_POINTS)
        order = angles.argsort(kind="stable")
        return describe(pyramid, blobs.take(order, 0), angles[order], self.vocabulary)

    def self_distortion(self, code: Array) -> int:
        return 0

    def entry(self, thumbnail: Bytes) -> Arrays:
        """`points` is padded with zeros from `counts` on. `sizes` is the thumbnail's width and height."""
        points = describe(*blobs_of(thumbnail[0], _CANDIDATES, ENTRY_COARSENESS), self.vocabulary)
        points = _unrepeated(points)[:ENTRY_POINTS]
        stored = np.zeros((ENTRY_POINTS, STORED_BYTES), np.uint8)
        places, signs = (points[:, :SCALE] + 16) // 32, np.packbits(points[:, VALUES:] > 0, axis=1)
        stored[: len(points)] = np.column_stack([places, points[:, SCALE] + SCALE_OFFSET, points[:, ANGLE], signs])
        size = np.array(thumbnail.shape[:0:-1], np.uint16)
        return {"points": stored, "counts": np.array(len(points), np.uint8), "sizes": size}

    def finds_again(self, thumbnail: Bytes, entry: Arrays) -> bool:
        """Whether a picture's entry is clearly found in the same picture from farther away."""
        width, height = (max(round(side * _TRIAL_SHRINK), 1) for side in thumbnail.shape[:0:-1])
        code = self.encode(Frame(tuple(thumbnail)).thumbnail((width, height)))
        alone = self.index({name: row[None] for name, row in entry.items()})
        return int(alone.nearest(code, 1).distances[0]) < EVEN_GAP // 2

    def index(self, columns: Arrays) -> KeypointIndex:
        counts = checked(columns, "counts", np.uint8, (None,), below=ENTRY_POINTS + 1)
        return KeypointIndex(
            checked(columns, "points", np.uint8, (len(counts), ENTRY_POINTS, STORED_BYTES)),
            counts,
            checked(columns, "sizes", np.uint16, (len(counts), 2), below=LONGEST + 1),
        )

    def facts(self, columns: Arrays) -> dict[str, Any]:
        counts = columns["counts"]
        return {"learned_from": self.learned_from, "points_per_entry": int(counts.sum()) // max(len(counts), 1)}


def load(name: str, parameters: Mapping[str, Any], tables: Arrays) -> Keypoints:
    learned_from = parameters.get("learned_from")
    if learned_from not in SOURCES:
        raise ImpossibleData(f"learned_from is {learned_from!r}, expected one of {', '.join(SOURCES)}")
    weights = checked(tables, "weights", np.int16, (BITS, FEATURES))
    return Keypoints(Vocabulary(weights, checked(tables, "offsets", np.int16, (BITS,))), learned_from)
