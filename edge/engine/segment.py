"""Finding the objects in a fixed camera's scene, measuring them and cutting them out. c/segment/ explains each step.

A scene is a (3, height, width) YCbCr thumbnail, each side a multiple of 16 and at most LONGEST. It is compared with
the empty scene in cells of CELL × CELL pixels.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

import numpy as np

from edge.arrays import Array, Bytes
from edge.engine import backend

SceneState = Literal["ok", "changed", "crowded"]
"""changed: the frame no longer shows the empty scene. crowded: it has more objects than are listed."""

CELL, LONGEST, MOST_OBJECTS, UNIT_GAIN = 2, 384, 255, 64
BRIGHTEST = 1289
"""No value of a look is further from zero than this, the brightness of white."""

MEASURES, ONE, TOLERANCE_FIELDS = 7, 1024, 16
"""The length of an `outline`, the unit of its area and harmonics, and the length of an evq_tolerance."""
COLUMN, STORED = "outlines", MEASURES + 3
"""An entry's row of this column is its `outline` and its mean Y, Cb and Cr, or zeros if it was never measured."""

_work_bytes = backend.kernel("evq_foreground_work_bytes", "iii", "n")
_cells = backend.kernel("evq_cells", "aiia")
_segment = backend.kernel("evq_segment", "aiiaiaiaiaai")
_cutting_bytes = backend.kernel("evq_cutting_bytes", "ii", "n")
_start_cut = backend.kernel("evq_start_cut", "aiiaaiiiia")
_cut_rows = backend.kernel("evq_cut_rows", "aiiai")
_taught_object = backend.kernel("evq_taught_object", "aiii", "i")
_outline = backend.kernel("evq_outline", "aiaai")
_outline_distances = backend.kernel("evq_outline_distances", "aaiia")


class Region(NamedTuple):
    """An object's cells, as evq_region in c/segment/foreground.h describes them."""

    number: int
    cells: int
    left: int
    top: int
    right: int
    bottom: int
    gain: int
    x: int
    y: int
    xx: int
    xy: int
    yy: int


@dataclass(eq=False)
class Drift:
    """How a scene has changed since it was taught. planes: (4, rows, columns) int16, which start as zeros."""

    planes: Array
    pose: tuple[int, ...] = (0, 0, 0, 0)


def cells_of(scene: Bytes) -> Array:
    """A look: (3, rows, columns) int16, of each cell's log brightness, then its Cb and Cr over its luma."""
    _, height, width = scene.shape
    cells = np.empty((3, height // CELL, width // CELL), np.int16)
    _cells(np.ascontiguousarray(scene, np.uint8), width, height, cells)
    return cells


def find_objects(
    scene: Bytes, looks: Array, drift: Drift | None = None, rate: int = 0
) -> tuple[Bytes, list[Region], SceneState]:
    """The (rows, columns) label map, the objects from the largest down, and the scene's state.

    looks: the `cells_of` each picture of the empty scene, stacked.
    drift: is brought up to date, by rate / 256 of what this frame shows away from its objects.
    """
    (_, height, width), fields = scene.shape, len(Region._fields)
    labels, found = np.empty((height // CELL, width // CELL), np.uint8), np.empty(6 + MOST_OBJECTS * fields, np.int32)
    found[:4] = drift.pose if drift else 0
    model = looks, len(looks), drift and drift.planes, rate
    work = np.empty(_work_bytes(width, height, MOST_OBJECTS), np.uint8)
    _segment(scene, width, height, *model, found, MOST_OBJECTS, labels, work, backend.simd)
    *pose, state, count = found[:6].tolist()
    if drift:
        drift.pose = tuple(pose)
    return labels, list(map(Region._make, found[6:].reshape(-1, fields)[:count].tolist())), get_args(SceneState)[state]


def taught_object(labels: Bytes, regions: list[Region]) -> Region:
    """The one that a picture teaches: the largest that is clear of the edges and no sliver, or else the largest."""
    return regions[_taught_object(np.array(regions, np.int32), len(regions), *labels.shape[::-1])]


def cut_object(
    scene: Bytes, labels: Bytes, region: Region, size: tuple[int, int], cos: int = 256, sin: int = 0
) -> Bytes:
    """A (3, height, width) thumbnail of a region, turned by the angle whose cosine and sine are cos and sin 256ths."""
    view, work = np.empty((3, size[1], size[0]), np.uint8), np.empty(_cutting_bytes(*scene.shape[:0:-1]), np.uint8)
    _start_cut(scene, *scene.shape[:0:-1], labels, np.array(region, np.int32), cos, sin, *size, work)
    _cut_rows(work, 0, size[1], view, backend.simd)
    return view


def outline(labels: Bytes, region: Region) -> Array:
    """(MEASURES,) int16: a region's radius, its area and five harmonics, none of which changes as it turns."""
    measures = np.empty(MEASURES, np.int16)
    _outline(labels, labels.shape[1], np.array(region, np.int32), measures, backend.simd)
    return measures


def outline_distances(appearances: Array, measures: Array, tolerances: Array, own: int) -> Array:
    """Changes (entries,) uint32 distances in place, by how well an `outline` suits each entry's tolerance."""
    _outline_distances(measures, tolerances, len(tolerances), own, appearances)
    return appearances
