"""How much a picture shows. The reference for c/laplacian.c."""

import numpy as np

from edge.arrays import Bytes
from edge.engine import backend

TEXTURELESS = 150
"""A picture with less `laplacian_energy` than this shows nothing: a wall, a covered lens, noise."""

backend.declare("evq_laplacian_energy", "pii", "u")


def laplacian_energy(thumbnail: Bytes) -> int:
    """Mean squared Laplacian of the luma, pooled to 16×16. Flat light, soft shading and noise all give little.

    thumbnail: (3, height, width), each side a multiple of 16.
    """
    thumbnail = np.ascontiguousarray(thumbnail)
    _, height, width = thumbnail.shape
    if backend.library is not None:
        return backend.library.evq_laplacian_energy(backend.address(thumbnail), width, height)
    sums = thumbnail[0].reshape(16, height // 16, 16, width // 16).sum((1, 3), dtype=np.int32)
    cells = sums // (width * height // 256)
    bend = 4 * cells[1:-1, 1:-1] - cells[:-2, 1:-1] - cells[2:, 1:-1] - cells[1:-1, :-2] - cells[1:-1, 2:]
    return int((bend * bend).sum()) // bend.size
