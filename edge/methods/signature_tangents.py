"""Tangent vectors: how a picture's features of shape change when it is moved, stretched or sheared a little.

A few pictures cannot show that such changes seldom matter, so the learner discounts them in advance.
"""

import numpy as np
from PIL import Image

from edge.arrays import Array, Bytes
from edge.engine.product import inverse_of, product
from edge.engine.signature import SHAPE_FEATURES, SIDE, Codebooks, shape_features

WARPS = 6
"""One for each parameter of an affine map."""

STEP = 0.15  # how far a warp moves the picture's edge, as a share of the way to its middle
DISCOUNT = 300.0  # the tangents' summed variance, where every feature has a variance of 1 besides


def warped_shapes(thumbnail: Bytes, codebooks: Codebooks) -> Bytes:
    """(WARPS, SHAPE_FEATURES), of a square thumbnail."""
    side, radius = SIDE // 2, SIDE // 4
    luma = np.asarray(Image.fromarray(thumbnail[0]).reduce(thumbnail.shape[1] // side))
    padded = Image.fromarray(np.pad(luma, radius, "edge"))
    maps = np.eye(2, 3) + np.diag([-1, 1, 1, -1, 1, -1]).reshape(WARPS, 2, 3) * [1, 1, radius] * STEP
    maps[..., 2] += side - radius * maps[..., :2].sum(2)
    views = (
        padded.transform((side, side), Image.Transform.AFFINE, one, Image.Resampling.BILINEAR)
        for one in maps.reshape(WARPS, -1).tolist()
    )
    return np.array([shape_features(np.asarray(view), codebooks) for view in views]).reshape(WARPS, SHAPE_FEATURES)


def discounting(tangents: Array) -> Array:
    """The symmetric map that shortens features along these (count, features) tangents, and leaves the rest."""
    scatter = product(tangents.T, tangents)
    return inverse_of(scatter * np.float32(DISCOUNT / max(scatter.trace(), 1)), 1)
