"""A fixed camera's empty scene: telling "nothing there", and cutting an object out so that it fills the thumbnail."""

import dataclasses
import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from edge.arrays import Bytes
from edge.errors import EdgeError
from edge.imaging.frame import Crop, Size
from edge.imaging.images import read_frame
from edge.kernels.foreground import CELL, LONGEST, UNIT_GAIN, cut_out, foreground, scene_map
from edge.store.data import MOST_MAPS, Background

REACH = 20
"""The cut-out reaches this many sixteenths of the object's radius of gyration from its centre."""

_SCENE_SIDE = 256


@dataclass(frozen=True, eq=False)
class Segmentation:
    """What stands in a scene. An empty scene counts as one object that fills it."""

    scene: Bytes
    mask: Bytes
    exposure: int
    empty: bool

    def thumbnails(self, size: Size, rotations: int = 1) -> list[Bytes]:
        """The object, centred and scaled, at angles that divide the circle evenly. The first is as it lies."""
        rows, columns = np.nonzero(self.mask)
        count, sum_x, sum_y = len(rows), int(columns.sum()), int(rows.sum())
        squares = count * int(columns @ columns + rows @ rows) - sum_x**2 - sum_y**2
        radius = math.isqrt(256 * squares // count**2)  # in sixteenths of a cell
        x, y = ((total * CELL << 16) // count + (3 << 15) for total in (sum_x, sum_y))
        across, down = (radius * REACH * CELL * 256 // side for side in size)  # half a step, in 2⁻¹⁶ pixels
        result = []
        for step in range(rotations):
            cos, sin = (round(256 * wave(2 * math.pi * step / rotations)) for wave in (math.cos, math.sin))
            half = across * cos // 256, across * sin // 256, -down * sin // 256, down * cos // 256
            first = (centre - (size[0] - 1) * half[i] - (size[1] - 1) * half[2 + i] for i, centre in enumerate((x, y)))
            result.append(cut_out(self.scene, self.mask, (*first, *(2 * part for part in half)), self.exposure, size))
        return result


def background_of(pictures: Iterable[bytes], crop: Crop | None, size: Size | None = None) -> Background:
    """size: the method's thumbnail size, if entries are whole pictures. Objects keep the camera's proportions."""
    first, *others = pictures
    frame = read_frame(first, LONGEST, crop).cropped(crop)
    width, height = size or (16 * max(1, round(_SCENE_SIDE / 16 * side / max(frame.size))) for side in frame.size)
    background = Background((first,), scene_map(frame.thumbnail((width, height)))[None], size is None)
    for picture in others:
        background = extended(background, picture, crop)
    return background


def extended(background: Background, picture: bytes, crop: Crop | None) -> Background:
    """With one more picture of the empty scene, unless that counts as empty already."""
    scene = read_frame(picture, LONGEST, crop).cropped(crop).thumbnail(background.size)
    if segment(background, scene).empty:
        return background
    if len(background.maps) == MOST_MAPS:
        raise EdgeError(
            f"The gallery has {MOST_MAPS} different empty scenes, which is the limit. "
            "Crop away what moves, or start again with edge-query remove --background."
        )
    maps = np.concatenate([background.maps, scene_map(scene)[None]])
    return dataclasses.replace(background, pictures=(*background.pictures, picture), maps=maps)


def segment(background: Background, scene: Bytes) -> Segmentation:
    scene = np.ascontiguousarray(scene, np.uint8).reshape(3, *background.size[::-1])
    mask, exposure = foreground(scene, background.maps)
    cells = np.count_nonzero(mask)
    if 4 * cells > 3 * mask.size:
        exposure = UNIT_GAIN  # too little background shows to measure it by
    return Segmentation(scene, mask if cells else np.ones_like(mask), exposure, not cells)
