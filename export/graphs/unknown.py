"""Whether a query is known, in the graph as in edge/unknown.py."""

import numpy as np

from edge.contents import Contents
from edge.unknown import BARE
from export.graphs.tensors import Tensor


def structure(thumbnail: Tensor) -> Tensor:
    """As edge/kernels/structure.py."""
    tall, wide = thumbnail.length(1) // 16, thumbnail.length(2) // 16
    bands = thumbnail.like(1).op("Expand", thumbnail.graph.integers([1, tall])) @ thumbnail[:1].reshape(16, tall, -1)
    cells = (bands.reshape(256, -1).sum(1) // (tall * wide).astype(np.int32)).reshape(16, 16)
    bend = 4 * cells[1:-1, 1:-1] - cells[:-2, 1:-1] - cells[2:, 1:-1] - cells[1:-1, :-2] - cells[1:-1, 2:]
    return (bend * bend).sum() // 14**2


def is_known(gap: Tensor, contents: Contents, subject: Tensor) -> Tensor:
    return (gap <= contents.threshold) & ((gap <= contents.method.copy_gap) | (structure(subject) >= BARE))
