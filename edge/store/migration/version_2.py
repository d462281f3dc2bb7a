"""Format version 2, which stores no job.

Its `background` is nil or `{"cuts_out": bool}`, and true means that the job is `objects`.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from edge.arrays import Array, Arrays, checked
from edge.engine.signature import DIMENSIONS, FEATURES, GREY_FEATURES, SHAPE_FEATURES
from edge.errors import ImpossibleData


def upgraded(fields: Mapping[str, Any], sections: Arrays) -> dict[str, Any]:
    """With the job that its method and its background imply."""
    background, job = fields.get("background"), "keypoints" if fields.get("method") == "keypoints" else "whole"
    if background is not None:
        if not isinstance(background, dict) or not isinstance(background.get("cuts_out"), bool):
            raise ImpossibleData(f"the background is {background!r}")
        if background["cuts_out"]:
            job = "version 1 objects" if "background.maps" in sections else "objects"
    return {**fields, "job": job, "background": background is not None}


def with_embedding_first(fields: Mapping[str, Any], sections: Arrays) -> dict[str, Array]:
    """A backbone's weights lay after those of luma. Now they come first, and then zeros for the features of shape."""
    moved = dict(sections)
    if fields.get("method") == "signature" and "table.backbone" in sections:
        for name, own in ("table.colour_weights", FEATURES), ("table.grey_weights", GREY_FEATURES):
            weights = checked(sections, name, np.int8, (DIMENSIONS, None))
            luma, embedding, colours = np.split(weights, [GREY_FEATURES, GREY_FEATURES + weights.shape[1] - own], 1)
            moved[name] = np.hstack([embedding, np.zeros((DIMENSIONS, SHAPE_FEATURES), np.int8), luma, colours])
    return moved
