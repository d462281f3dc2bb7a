"""Area-averaging a frame to a thumbnail, and the way in which any kernel is given a frame."""

from _thread import _local  # threading.local, without the import that would cost a cold search 1%
from collections.abc import Callable

import numpy as np

from edge.arrays import Bytes
from edge.engine import backend
from edge.errors import PictureError

SPACES = {"ycbcr": 0, "rgb": 1, "bt601-limited": 2, "bt709": 3, "bt709-limited": 4}
"""Each space's number in c/include/edge_vq.h."""

_thumbnail = backend.kernel("evq_thumbnail", "oipiiipi", "i")


class _Workspace(_local):
    """Each thread's work area for the C kernels. It grows when one asks for more. Pages never used cost nothing."""

    def __init__(self) -> None:
        self.resize(512)  # enough for 1080p RGB

    def resize(self, kibibytes: int) -> None:
        self.memory = np.empty(kibibytes << 10, np.uint8)
        self.area, self.numbers = (backend.address(self.memory), kibibytes), self.memory.view(np.int32).data


workspace = _Workspace()


def run_on_frame(kernel: Callable[..., int], planes: tuple[Bytes, ...], space: str, *arguments: object) -> None:
    """Call a kernel of c/python/buffers.c's kind: its first parameters are a frame and its last are a work area."""
    while status := kernel(planes, SPACES[space], *arguments, *workspace.area):
        if status < 0:
            raise PictureError("A picture of {1:,}×{0:,} pixels is too large to search.".format(*planes[0].shape))
        workspace.resize(status)


def shrink(planes: tuple[Bytes, ...], space: str, size: tuple[int, int]) -> Bytes:
    """The (3, height, width) YCbCr thumbnail of a frame's planes, as c/thumbnail/thumbnail.h defines it."""
    result = np.empty((3, size[1], size[0]), np.uint8)
    run_on_frame(_thumbnail, planes, space, backend.address(result), *size, backend.simd)
    return result
