"""The objects in a fixed camera's scene, by background subtraction. Defines evq_segment in c/foreground.c."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

import numpy as np

from edge.arrays import Array, Bytes
from edge.engine import backend
from edge.engine.foreground_align import AT_REST, Pose, aligned, best_look, warped
from edge.engine.foreground_cells import CELL, STOP, around, cells_of, work_area
from edge.engine.foreground_mask import Comparison, compare
from edge.engine.foreground_regions import MOST_OBJECTS, box_of, label

SceneState = Literal["ok", "changed", "crowded"]
"""changed: the frame no longer shows the empty scene. crowded: it has more objects than are listed."""

UNIT_GAIN = 64
FINE = 3
"""Drift is kept with this many more bits than a look, so that small updates add up."""

_STATES = get_args(SceneState)

backend.declare("evq_segment", "piipipipppi")


class Region(NamedTuple):
    """An object's cells. number: theirs in the label map. right, bottom: just outside.

    gain: what brings it to the light that was taught, in 64ths.
    x, y, xx, xy, yy: sums over its cells of their coordinates, and of their products.
    """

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
    """How a scene has changed since it was taught.

    planes: (4, rows, columns) int16, which start as zeros: what to add to a look, then each cell's usual edge energy.
    """

    planes: Array
    pose: Pose = AT_REST


def gain_of(light: int) -> int:
    """2 to the power of a change of brightness, within two stops, by a parabola in each."""
    octave, part = divmod(min(max(light, -2 * STOP), 2 * STOP) + 2 * STOP, STOP)
    return ((256 + part - (part * (256 - part) * 88 >> 16) << octave) + 8) >> 4


def _region(labels: Bytes, number: int, light: Array) -> Region:
    y, x = np.nonzero(labels == number)
    sums = [int(terms.sum()) for terms in (x, y, x * x, x * y, y * y)]
    gain = gain_of(-int(light[sums[1] // len(x), sums[0] // len(x)]))
    return Region(number, len(x), *box_of(labels == number), gain, *sums)


def _adapt(planes: Array, found: Comparison, free: Array, rate: int) -> None:
    """A running mean, in the free cells."""
    now = planes.astype(np.int32)
    errors = np.concatenate([found.residual << FINE, (found.energy << FINE) - now[3:]])
    planes[:] = np.clip(now + free * (errors * rate + 128 >> 8), -STOP << FINE, STOP << FINE)


def _find_in_c(scene: Bytes, looks: Array, drift: Drift | None, rate: int) -> tuple[Bytes, list[Region], SceneState]:
    assert backend.library is not None
    address, (_, height, width), fields = backend.address, scene.shape, len(Region._fields)
    labels, found = np.empty((height // CELL, width // CELL), np.uint8), np.empty(6 + MOST_OBJECTS * fields, np.int32)
    found[:4] = drift.pose if drift else AT_REST
    model = address(looks), len(looks), drift and address(drift.planes), rate
    backend.library.evq_segment(
        address(scene), width, height, *model, address(found), address(labels), work_area(), backend.simd
    )
    *pose, state, count = found[:6].tolist()
    if drift:
        drift.pose = tuple(pose)
    return labels, list(map(Region._make, found[6:].reshape(-1, fields)[:count].tolist())), _STATES[state]


def find_objects(
    scene: Bytes, looks: Array, drift: Drift | None = None, rate: int = 0
) -> tuple[Bytes, list[Region], SceneState]:
    """The (rows, columns) label map, the objects from the largest down, and the scene's state.

    looks: the `cells_of` each picture of the empty scene, stacked.
    drift: is brought up to date, by rate / 256 of what this frame shows away from its objects.
    """
    if backend.library is not None:
        return _find_in_c(scene, looks, drift, rate)
    cells, looks = cells_of(scene).astype(np.int32), looks.astype(np.int32)
    learned = (drift.planes.astype(np.int32) if drift else np.zeros((4, *cells.shape[1:]), np.int32)) >> FINE
    steady, pose = cells - learned[:3], drift.pose if drift else AT_REST
    look = looks[best_look(steady, looks, pose)]
    pose = aligned(steady[0], look[0], pose)
    empty, seen = warped(look, pose)
    empty = empty + learned[:3]
    found = compare(cells, empty, seen, learned[3])
    if not found.matches:
        return np.zeros(seen.shape, np.uint8), [], "changed"
    labels, crowded = label(found.mask, found.novel, cells[0], empty[0])
    regions = [_region(labels, number, found.light + learned[0]) for number in range(1, int(labels.max()) + 1)]
    if drift:
        drift.pose = pose
        if rate and not crowded:
            _adapt(drift.planes, found, around(np.maximum, labels, 2) == 0, rate)
    return labels, regions, "crowded" if crowded else "ok"
