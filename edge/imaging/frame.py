"""The one input type that every source becomes, and the thumbnail that every method starts from."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

import numpy as np

from edge.arrays import Bytes
from edge.engine.thumbnail import shrink
from edge.errors import PictureError, UsageError
from edge.imaging.silhouette import Silhouette
from edge.results import Point

Size = tuple[int, int]
"""Width and height, in pixels."""

Space = Literal["ycbcr", "rgb", "bt601-limited", "bt709", "bt709-limited"]
"""What a frame's three channels hold. `ycbcr` is full-range BT.601, as in JPEG."""

_SPACES = get_args(Space)
_NO_CHROMA = np.full((1, 1), 128, np.uint8)
_PART, _POINT = b"edge-vq crop ", b"edge-vq at "


def fractions_of(value: str | Sequence[float], count: int, expected: str) -> list[float]:
    """So many numbers, or text that has them between commas. expected: the start of the refusal."""
    with suppress(TypeError, ValueError):
        if len(numbers := list(map(float, value.split(",") if isinstance(value, str) else value))) == count:
            return numbers
    raise UsageError(f"{expected}, not {value!r}.")


def point_of(value: str | Sequence[float]) -> Point:
    """A checked point from two numbers, or from the text `X,Y`."""
    if isinstance(value, Silhouette):
        return value
    x, y = fractions_of(value, 2, expected := "A point is two fractions of the picture, such as 0.5,0.4")
    if not (0 <= x <= 1 and 0 <= y <= 1):
        raise UsageError(f"{expected}, not {value!r}.")
    return x, y


def point_comment(point: Point) -> bytes:
    """The last lines of a JPEG's comment, for where its object lies."""
    return (point.comment + b"\n" if isinstance(point, Silhouette) else b"") + _POINT + b"%.4f,%.4f" % point


def point_in_comment(comment: bytes) -> Point | None:
    _, marker, text = comment.partition(_POINT)
    try:
        return Silhouette.in_comment(comment, point_of(text.decode())) if marker else None
    except (ValueError, UsageError):
        return None


class Crop(NamedTuple):
    """A region of interest, in fractions of the upright picture."""

    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def of(cls, value: "str | tuple[float, ...] | list[float]") -> "Crop":
        """A checked crop from four numbers, or from the text `L,T,R,B`."""
        left, top, right, bottom = fractions_of(value, 4, "A crop is four fractions, such as 0.2,0.1,0.8,0.9")
        if not (0 <= left < right <= 1 and 0 <= top < bottom <= 1):
            order = "0 <= left < right <= 1 and 0 <= top < bottom <= 1"
            raise UsageError(f"The crop {value!r} must be fractions, with {order}.")
        return cls(left, top, right, bottom)

    @classmethod
    def in_comment(cls, comment: bytes) -> "Crop | None":
        """The crop that a JPEG's comment names, if a gallery wrote it."""
        try:
            return cls.of(comment.splitlines()[0].removeprefix(_PART).decode()) if comment.startswith(_PART) else None
        except ValueError:
            return None

    @property
    def comment(self) -> bytes:
        """For the JPEG of just this part of a picture."""
        return _PART + ",".join(map(str, self)).encode()

    def within(self, part: "Crop") -> "Crop":
        """The same region, in fractions of a part of the picture that holds it."""
        if self.left < part.left or self.top < part.top or self.right > part.right or self.bottom > part.bottom:
            kept, wanted = (",".join(f"{edge:g}" for edge in crop) for crop in (part, self))
            raise PictureError(f"A picture was kept with the crop {kept}, so it lacks some of {wanted}.")
        starts, sides = part[:2] * 2, (part.right - part.left, part.bottom - part.top) * 2
        return Crop(*((edge - start) / side for edge, start, side in zip(self, starts, sides, strict=True)))

    def inner(self, point: Point) -> Point:
        """A point of the whole picture, in fractions of this part."""
        if isinstance(point, Silhouette):
            return point.moved(self.inner)
        return (point[0] - self.left) / (self.right - self.left), (point[1] - self.top) / (self.bottom - self.top)

    def outer(self, point: Point) -> Point:
        """The inverse of `inner`."""
        if isinstance(point, Silhouette):
            return point.moved(self.outer)
        return self.left + point[0] * (self.right - self.left), self.top + point[1] * (self.bottom - self.top)

    def box(self, width: int, height: int) -> tuple[int, int, int, int]:
        """Left, top, right and bottom in pixels: each edge rounded half up, with at least one pixel inside."""
        left = min(int(self.left * width + 0.5), width - 1)
        top = min(int(self.top * height + 0.5), height - 1)
        right = max(int(self.right * width + 0.5), left + 1)
        return left, top, right, max(int(self.bottom * height + 0.5), top + 1)

    def cut(self, pixels: Bytes) -> Bytes:
        """The view of (rows, columns, ...) pixels that lies inside."""
        left, top, right, bottom = self.box(pixels.shape[1], pixels.shape[0])
        return pixels[top:bottom, left:right]


def _on_white(pixels: Bytes) -> Bytes:
    """Three channels of four. A fourth that is 0 throughout is padding, as in a camera's or a screen's buffer."""
    colour, alpha = pixels[:, :, :3], pixels[:, :, 3:]
    if alpha.min() == 255 or alpha.max() == 0:
        return colour
    return (255 - ((255 - colour).astype(np.uint16) * alpha + 127) // 255).astype(np.uint8)


@dataclass(frozen=True, eq=False)
class Frame:
    """An upright picture, as views of the buffer in which it arrived.

    planes: either three (rows, columns) uint8 arrays, of which the chroma may be smaller than the luma,
    or one packed (rows, columns, 3) array. Rows may have any pitch.
    part: for a picture that a gallery kept, the part of the camera's view that it shows. Crops are of the whole view.
    at: for a picture that a gallery kept, a point on the object that was taught, in fractions of this frame.
    """

    planes: tuple[Bytes, ...]
    space: Space = "ycbcr"
    part: Crop | None = None
    at: Point | None = None

    def __post_init__(self) -> None:
        if self.space not in _SPACES:
            raise UsageError(f"A frame's space is one of {', '.join(_SPACES)}, not {self.space!r}.")
        if not all(isinstance(plane, np.ndarray) for plane in self.planes):
            raise PictureError("A frame's planes are numpy arrays.")
        ranks = [plane.ndim for plane in self.planes]
        laid_out = ranks == [2, 2, 2] or (ranks == [3] and self.planes[0].shape[2] == 3)
        if not laid_out or any(plane.dtype.char != "B" or not plane.size for plane in self.planes):
            found = ", ".join(f"{plane.dtype} {plane.shape}" for plane in self.planes)
            raise PictureError(f"A picture is one H×W×3 array of uint8, or three planes of it, not {found}.")

    @classmethod
    def of_sound(cls, planes: tuple[Bytes, ...], space: Space) -> "Frame":
        """For planes that are known to be sound. Checking them again would take a twentieth of a search."""
        frame = object.__new__(cls)
        frame.__dict__.update(planes=planes, space=space)
        return frame

    @classmethod
    def from_rgb(cls, pixels: Bytes) -> "Frame":
        """A view of an RGB or grey array of uint8. One with a fourth channel is laid on white, as a PNG is."""
        if not isinstance(pixels, np.ndarray):
            hint = " OpenCV gives None for a file or camera that it cannot read." * (pixels is None)
            raise PictureError(f"The picture is {type(pixels).__name__.removesuffix('Type')}, not an array.{hint}")
        channels = pixels.shape[2:] if pixels.ndim > 1 else None
        if pixels.dtype.char != "B" or channels not in ((), (1,), (3,), (4,)) or not pixels.size:
            raise PictureError(f"A picture's array is H×W, H×W×3 or H×W×4 of uint8, not {pixels.dtype} {pixels.shape}.")
        if channels in ((), (1,)):
            return cls((pixels.reshape(pixels.shape[:2]), _NO_CHROMA, _NO_CHROMA))
        return cls.of_sound((_on_white(pixels) if channels == (4,) else pixels,), "rgb")

    @classmethod
    def from_bgr(cls, pixels: Bytes) -> "Frame":
        """As `from_rgb`, for the BGR, BGRA and grey arrays of OpenCV."""
        frame = cls.from_rgb(pixels)
        return cls.of_sound((frame.planes[0][:, :, ::-1],), "rgb") if frame.space == "rgb" else frame

    @classmethod
    def from_yuv420(
        cls,
        data: Bytes | bytes | bytearray | memoryview,
        width: int,
        height: int,
        row_bytes: int | None = None,
        space: Space = "ycbcr",
    ) -> "Frame":
        """Views of a planar YUV420 buffer, whose luma rows take row_bytes and whose chroma rows take half."""
        pitch = row_bytes or width
        rows, columns, half = (height + 1) // 2, (width + 1) // 2, (pitch + 1) // 2
        flat = data.reshape(-1) if isinstance(data, np.ndarray) else np.frombuffer(data, np.uint8)
        luma = pitch * height
        if not 0 < width <= pitch or height < 1 or flat.size != luma + 2 * rows * half:
            raise PictureError(f"{flat.size:,} bytes are no {width}×{height} YUV420 frame with {pitch}-byte rows.")
        y, chroma = flat[:luma].reshape(height, pitch), flat[luma:].reshape(2, rows, half)
        if pitch > width:
            y, chroma = y[:, :width], chroma[:, :, :columns]
        is_sound = space in _SPACES and flat.dtype.char == "B"
        return (cls.of_sound if is_sound else cls)((y, chroma[0], chroma[1]), space)

    @property
    def size(self) -> Size:
        rows, columns = self.planes[0].shape[:2]
        return columns, rows

    def size_within(self, longest: int) -> Size:
        """Its size, shrunk in proportion if a side is over `longest` pixels."""
        (width, height), scale = self.size, min(1, longest / max(self.size))
        return max(1, round(width * scale)), max(1, round(height * scale))

    def cropped(self, crop: Crop | None) -> "Frame":
        """The part inside a crop, without a copy."""
        if crop and self.part:
            crop = crop.within(self.part)
        if crop is None:
            return self
        return Frame(tuple(crop.cut(plane) for plane in self.planes), self.space, at=self.at and crop.inner(self.at))

    def thumbnail(self, size: Size) -> Bytes:
        """(3, height, width) planes of full-range BT.601 YCbCr, as the engine's thumbnail.h defines them."""
        if size[0] < 1 or size[1] < 1:
            raise UsageError(f"A thumbnail has at least one pixel each way, not {size[0]}×{size[1]}.")
        return shrink(self.planes, self.space, size)
