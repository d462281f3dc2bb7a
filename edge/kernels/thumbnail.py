"""Area-averaging a frame to a thumbnail. The reference for c/thumbnail.c; docs/thumbnail.md gives the definition."""

from _thread import _local  # threading.local, without the import that would cost a cold search 1%
from functools import cache

import numpy as np

from edge.arrays import Array, Bytes
from edge.kernels import backend
from edge.kernels.backend import address, describe

_WEIGHTS = 128  # the weights of one output sample add up to this

SPACES = {"ycbcr": 0, "rgb": 1, "bt601-limited": 2, "bt709": 3, "bt709-limited": 4}
"""Each space's number in c/edge_vq.h."""

backend.declare("evq_thumbnail", "pppippii", "i")


class _Workspace(_local):
    """Each thread's work area for the C kernels. It grows when one asks for more. Pages never used cost nothing."""

    def __init__(self) -> None:
        self.resize(512)  # enough for 1080p RGB

    def resize(self, kibibytes: int) -> None:
        self.memory = np.empty(kibibytes << 10, np.uint8)
        self.area, self.numbers = (address(self.memory), kibibytes), self.memory.view(np.int32).data


workspace = _Workspace()


@cache
def _to_ycbcr(space: str) -> Array:
    """(4, 3) int32: a matrix, then offsets, both times 2¹⁴, that turn a space's samples into JPEG's YCbCr."""

    def from_rgb(red: float, blue: float) -> Array:
        luma = np.array([red, 1 - red - blue, blue])
        return np.array([luma, ([0, 0, 1] - luma) / (2 - 2 * blue), ([1, 0, 0] - luma) / (2 - 2 * red)])

    matrix, zero = from_rgb(0.299, 0.114), np.zeros(3)
    if space != "rgb":
        matrix = matrix @ np.linalg.inv(from_rgb(0.2126, 0.0722)) if "709" in space else np.eye(3)
        zero = np.array([16 if "limited" in space else 0, 128, 128])
        if "limited" in space:
            matrix = matrix * [255 / 219, 255 / 224, 255 / 224]
    fixed = np.rint(matrix * 2**14).astype(np.int32)
    return np.vstack([fixed, np.array([0, 128, 128]) * 2**14 + 2**13 - fixed @ zero]).astype(np.int32)


def _shrink_rows(pixels: Bytes, count: int) -> Bytes:
    """Average (rows, ...) pixels to (count, ...), each row weighted by how much of it an output row covers."""
    rows = len(pixels)
    start = np.arange(count, dtype=np.int64)[:, None] * rows  # in 1/count of a row
    edges = start // count + np.arange(-(-rows // count) + 2)
    covered = (np.clip(edges * count - start, 0, rows) * _WEIGHTS + rows // 2) // rows
    weights = np.diff(covered).astype(np.uint16).reshape(count, -1, *[1] * (pixels.ndim - 1))
    total = np.full((count, *pixels.shape[1:]), _WEIGHTS // 2, np.uint16)
    for tap in range(weights.shape[1]):
        total += pixels[np.minimum(edges[:, tap], rows - 1)] * weights[:, tap]
    return (total // _WEIGHTS).astype(np.uint8)


def shrink(planes: tuple[Bytes, ...], space: str, size: tuple[int, int]) -> Bytes:
    """The (3, height, width) YCbCr thumbnail of a frame's planes: rows first, then columns, then colour."""
    width, height = size
    if backend.library is None:
        return _shrink_in_numpy(planes, space, width, height)
    result = np.empty((3, height, width), np.uint8)
    arguments = *described(planes), SPACES[space], describe(result)
    while needed := backend.library.evq_thumbnail(*arguments, *workspace.area, backend.simd):
        if needed < 0:
            return _shrink_in_numpy(planes, space, width, height)  # a side is too long for 32 bits
        workspace.resize(needed)
    return result


def described(planes: tuple[Bytes, ...]) -> tuple[int, ...]:
    """The three arrays from which c/backend.c makes an evq_frame."""
    return tuple(map(describe, planes)) if len(planes) == 3 else (describe(planes[0]),) * 3


def _shrink_in_numpy(planes: tuple[Bytes, ...], space: str, width: int, height: int) -> Bytes:
    small = [_shrink_rows(_shrink_rows(plane, height).swapaxes(0, 1), width).T for plane in planes]
    result = np.ascontiguousarray(small[0] if len(small) == 1 else small)
    if space == "ycbcr":
        return result
    matrix = _to_ycbcr(space)
    mixed = np.tensordot(matrix[:3], result.astype(np.int32), 1) + matrix[3, :, None, None]
    return (np.clip(mixed, 0, 2**22 - 1) >> 14).astype(np.uint8)
