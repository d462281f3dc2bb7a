"""Tangent vectors: how a picture's features of shape change when it is moved, stretched or sheared a little.

A few pictures cannot show that such changes seldom matter, so the learner discounts them in advance.
"""

import numpy as np

from edge.arrays import Array, Bytes
from edge.engine.product import inverse_of, product
from edge.engine.signature import Codebooks, shape_features
from edge.engine.zones import SQUARE, UNIT, square_of
from edge.imaging.frame import Frame

WARPS = 6
"""One for each parameter of an affine map."""

STEP = 0.15  # how far a warp moves the picture's edge, as a share of the way to its middle
DISCOUNT = 300.0  # the tangents' summed variance, where every feature has a variance of 1 besides

_CORNERS = np.array([[-1, -1, 1], [1, -1, 1], [1, 1, 1], [-1, 1, 1]])


def warped_shapes(thumbnail: Bytes, codebooks: Codebooks) -> Bytes:
    """(WARPS, SHAPE_FEATURES), of a square thumbnail."""
    half = tuple(Frame(tuple(thumbnail)).thumbnail((SQUARE, SQUARE)))
    maps = np.eye(2, 3) + np.diag([-1, 1, 1, -1, 1, -1]).reshape(WARPS, 2, 3) * STEP
    corners = np.rint((_CORNERS @ maps.transpose(0, 2, 1) + 1) * UNIT / 2).astype(np.int32)
    return np.array([shape_features(square_of(half, "ycbcr", one), codebooks) for one in corners])


def discounting(tangents: Array) -> Array:
    """The symmetric map that shortens features along these (count, features) tangents, and leaves the rest."""
    scatter = product(tangents.T, tangents)
    return inverse_of(scatter * np.float32(DISCOUNT / max(scatter.trace(), 1)), 1)
