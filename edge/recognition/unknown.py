"""When a query counts as known."""

from edge.arrays import Bytes
from edge.kernels.laplacian import TEXTURELESS, laplacian_energy

TEXTURELESS_SHARE = 3
"""A textureless picture is known only within the copy gap divided by this."""


def is_known(gap: int, threshold: int, copy_gap: int, thumbnail: Bytes, view: Bytes) -> bool:
    """A textureless picture is near to much else by accident, so only a near-copy of it counts.

    view: what was encoded of the thumbnail. Cutting out gives even a black frame an outline, so both are judged.
    """
    if gap > threshold or (gap > copy_gap // TEXTURELESS_SHARE and laplacian_energy(view) < TEXTURELESS):
        return False
    return gap <= copy_gap or view is thumbnail or laplacian_energy(thumbnail) >= TEXTURELESS
