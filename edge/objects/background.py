"""A fixed camera's empty scene, and the objects that stand in front of it."""

import dataclasses
import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from edge.arrays import Array, Bytes
from edge.engine import segment as kernels
from edge.engine.segment import LONGEST, UNIT_GAIN, Drift, Region, SceneState, cells_of
from edge.errors import EdgeError
from edge.imaging.frame import Crop, Size
from edge.imaging.images import read_frame
from edge.imaging.silhouette import Silhouette
from edge.results import Point
from edge.store.data import MOST_LOOKS, Background

B = TypeVar("B", bound=Background)

SCENE_PIXELS = 320 * 240
NEAR_POINT = 0.03
"""How far outside an object's box a point may lie and still mean it, as a fraction of the scene."""


@dataclass(frozen=True, eq=False)
class Segmentation:
    """What stands in a scene. labels: (rows, columns), each cell's region or 0. regions: largest first."""

    scene: Bytes
    labels: Bytes
    regions: list[Region]
    state: SceneState

    @property
    def empty(self) -> bool:
        return not self.regions and self.state == "ok"

    @property
    def everything(self) -> Region:
        """What stands for the object in a scene that has none: all of it."""
        rows, columns = self.labels.shape
        return Region(0, rows * columns, 0, 0, columns, rows, UNIT_GAIN, 0, 0, 0, 0, 0)

    def mask(self, region: Region) -> Array:
        """(rows, columns) of its cells, with its holes left open."""
        return self.labels == region.number

    def is_whole(self, region: Region) -> bool:
        """Whether it is clear of the scene's edges."""
        rows, columns = self.labels.shape
        return min(region.left, region.top, columns - region.right, rows - region.bottom) > 0

    def taught(self, at: Point | None = None) -> Region:
        """The object that a picture teaches: the one at a point, else the largest that is whole, else the largest."""
        return (at and self.at(at)) or kernels.taught_object(self.labels, self.regions or [self.everything])

    def at(self, point: Point) -> Region | None:
        """The object that covers a point of the scene, or else the one whose cells are nearest, if its box is near."""
        rows, columns = self.labels.shape
        x, y = point[0] * columns - 0.5, point[1] * rows - 0.5

        def is_near(region: Region) -> bool:
            outside = max(region.left - x, x + 1 - region.right, region.top - y, y + 1 - region.bottom)
            return outside <= NEAR_POINT * max(rows, columns)

        def distance(region: Region) -> float:
            down, across = np.nonzero(self.mask(region))
            return float(np.hypot(across - x, down - y).min())

        return min(filter(is_near, self.regions), key=distance, default=None)

    def silhouette(self, region: Region) -> Silhouette:
        """In fractions of the scene. Its point is the region's cell that is nearest to its centre."""
        (rows, columns), (y, x) = self.labels.shape, np.nonzero(self.mask(region))
        nearest = np.hypot(x - x.mean(), y - y.mean()).argmin()
        point = (int(x[nearest]) + 0.5) / columns, (int(y[nearest]) + 0.5) / rows
        box = region.left / columns, region.top / rows, region.right / columns, region.bottom / rows
        mask = self.mask(region)[region.top : region.bottom, region.left : region.right]
        return Silhouette.of(point, box, mask, region.gain)

    def cut_out(self, region: Region, size: Size, radians: float = 0) -> Bytes:
        cos, sin = round(256 * math.cos(radians)), round(256 * math.sin(radians))
        return kernels.cut_object(self.scene, self.labels, region, size, cos, sin)

    def thumbnails(self, size: Size, rotations: int = 1, at: Point | None = None) -> list[Bytes]:
        """The `taught` object, cut out at angles that divide the circle evenly. The first is as it lies."""
        region = self.taught(at)
        return [self.cut_out(region, size, 2 * math.pi * step / rotations) for step in range(rotations)]


def segment(background: Background, scene: Bytes, drift: Drift | None = None, rate: int = 0) -> Segmentation:
    """scene: a thumbnail of the background's size. drift, rate: as for `find_objects`."""
    scene = np.ascontiguousarray(scene, np.uint8).reshape(3, *background.size[::-1])
    return Segmentation(scene, *kernels.find_objects(scene, background.looks, drift, rate))


def taught_from(background: Background, scene: Bytes, at: Point | None) -> Segmentation:
    """The objects of a picture that teaches. A silhouette is its only one, whatever the background now is."""
    rows, columns = background.looks.shape[2:]
    if not isinstance(at, Silhouette) or not (mask := at.on_grid(rows, columns)).any():
        return segment(background, scene)
    y, x = np.nonzero(mask)
    numbers = 1, len(x), x.min(), y.min(), x.max() + 1, y.max() + 1, at.gain, x.sum(), y.sum(), x @ x, x @ y, y @ y
    return Segmentation(np.ascontiguousarray(scene), mask.astype(np.uint8), [Region._make(map(int, numbers))], "ok")


def scene_size(picture: Size, pixels: int = SCENE_PIXELS) -> Size:
    """About so many pixels in the picture's proportions, or fewer if it has fewer."""
    scale = min(1, math.sqrt(pixels / math.prod(picture)), LONGEST / max(picture))
    width, height = (16 * max(1, round(side * scale / 16)) for side in picture)
    return width, height


def background_of(pictures: Iterable[bytes], crop: Crop | None, size: Size | None = None) -> Background:
    """size: the method's thumbnail size, if entries are whole pictures. Objects keep the camera's proportions."""
    first, *others = pictures
    frame = read_frame(first, LONGEST, crop).cropped(crop)
    background = Background((first,), cells_of(frame.thumbnail(size or scene_size(frame.size)))[None])
    for picture in others:
        background = extended(background, picture, crop)
    return background


def extended(background: Background, picture: bytes, crop: Crop | None) -> Background:
    """With one more picture of the empty scene, unless that counts as empty already."""
    scene = read_frame(picture, LONGEST, crop).cropped(crop).thumbnail(background.size)
    return background if segment(background, scene).empty else with_picture(background, picture, scene)


def with_picture(background: B, picture: bytes, scene: Bytes) -> B:
    """scene: the picture's thumbnail."""
    if len(background.looks) == MOST_LOOKS:
        raise EdgeError(
            f"The gallery has {MOST_LOOKS} different empty scenes, which is the limit. "
            "Crop away what moves, or start again with edge-query remove --background."
        )
    looks = np.concatenate([background.looks, cells_of(scene)[None]])
    return dataclasses.replace(background, pictures=(*background.pictures, picture), looks=looks)
