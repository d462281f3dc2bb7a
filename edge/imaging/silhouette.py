"""The very object that someone was shown, kept with its picture so that no later segmentation can change it."""

import binascii
from collections.abc import Callable

import numpy as np

from edge.arrays import Array
from edge.results import Box, Point

_MARKER = b"edge-vq silhouette "


class Silhouette(tuple[float, float]):
    """A point on an object, which goes wherever a point may, and also holds the object's shape.

    mask: (rows, columns) bool, which fills box. gain: what brings the object to the taught light, in 64ths.
    """

    box: Box
    mask: Array
    gain: int

    @classmethod
    def of(cls, point: Point, box: Box, mask: Array, gain: int) -> "Silhouette":
        made = cls(point)
        made.box, made.mask, made.gain = box, mask, gain
        return made

    def moved(self, move: Callable[[Point], Point]) -> "Silhouette":
        """In other fractions. move: gives those of a plain point."""
        return self.of(move((self[0], self[1])), move(self.box[:2]) + move(self.box[2:]), self.mask, self.gain)

    def on_grid(self, rows: int, columns: int) -> Array:
        """(rows, columns) bool: the cells of the whole picture whose centres it covers."""
        places = []
        for count, start, end, side in zip(
            (rows, columns), self.box[1::-1], self.box[:1:-1], self.mask.shape, strict=True
        ):
            place = np.floor(((np.arange(count) + 0.5) / count - start) / (end - start) * side)
            places.append(place.clip(-1, side).astype(int) + 1)
        return np.pad(self.mask, 1)[np.ix_(*places)]

    @property
    def comment(self) -> bytes:
        """A line of a JPEG's comment."""
        numbers = b"%.5f %.5f %.5f %.5f %d %d %d " % (*self.box, self.gain, *self.mask.shape)
        return _MARKER + numbers + binascii.b2a_base64(np.packbits(self.mask).tobytes(), newline=False)

    @classmethod
    def in_comment(cls, comment: bytes, point: Point) -> Point:
        """The point with the shape that a JPEG's comment gives it, or alone if that has none or is damaged."""
        try:
            *numbers, text = comment.partition(_MARKER)[2].partition(b"\n")[0].split()
            (left, top, right, bottom), (gain, rows, columns) = map(float, numbers[:4]), map(int, numbers[4:])
            bits = np.unpackbits(np.frombuffer(binascii.a2b_base64(text), np.uint8))
            mask = bits[: rows * columns].reshape(rows, columns) > 0
        except (ValueError, OverflowError):
            return point
        is_sound = min(right - left, bottom - top) > 1e-4 and all(
            abs(edge) < 1e4 for edge in (left, top, right, bottom)
        )
        return cls.of(point, (left, top, right, bottom), mask, gain) if is_sound and 16 <= gain <= 256 else point
