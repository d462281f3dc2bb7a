"""Whether a query is known, in the graph as in edge/recognition/unknown.py."""

import numpy as np

from edge.kernels.laplacian import TEXTURELESS
from edge.recognition.tables import TableRecogniser
from edge.recognition.unknown import TEXTURELESS_SHARE
from export.graphs.tensors import Tensor


def laplacian_energy(thumbnail: Tensor) -> Tensor:
    """As edge/kernels/laplacian.py."""
    graph, height, width = thumbnail.graph, thumbnail.length(1), thumbnail.length(2)
    bands = width.like(0).op("Range", width.reshape(), 1) * 16 // width
    sums = thumbnail.take(0) @ bands.unsqueeze(1).equals(np.arange(16)).astype(np.int8)
    cells = sums.reshape(16, -1, 16).sum(1) // (height * width // 256).astype(np.int32)
    inner = graph.constant(np.arange(256, dtype=np.int32).reshape(16, 16)[1:-1, 1:-1].reshape(-1))
    around = cells.reshape(-1).take_along((inner + np.array([[0], [-16], [16], [-1], [1]])).reshape(-1)).reshape(5, -1)
    bend = cells.like([4, -1, -1, -1, -1]) @ around
    return (bend * bend).sum() // 14**2


def is_known(gap: Tensor, tables: TableRecogniser, thumbnail: Tensor, view: Tensor) -> Tensor:
    copy_gap = tables.method.copy_gap
    known = (gap <= tables.threshold) & (
        (gap <= copy_gap // TEXTURELESS_SHARE) | (laplacian_energy(view) >= TEXTURELESS)
    )
    return (
        known & ((gap <= copy_gap) | (laplacian_energy(thumbnail) >= TEXTURELESS))
        if tables.encoder.rotations > 1
        else known
    )
