"""Format version 2, which stores no job."""

from collections.abc import Mapping
from typing import Any

from edge.arrays import Arrays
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
