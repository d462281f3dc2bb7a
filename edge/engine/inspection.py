"""The steps of inspection, for the learner. c/inspect/inspect.h defines them and the arrays' units."""

from typing import NamedTuple

import numpy as np

from edge.arrays import Array, Bytes
from edge.engine import backend
from edge.engine.segment import Region
from edge.engine.thumbnail import run_on_frame

SIDE, GRID, REGIONS, FEATURES = 128, 32, 16, 24
CELLS, WEIGHTS = GRID * GRID, FEATURES * (FEATURES + 1) // 2
COLOURS = 6  # the first features. The rest are energies
SIZE = FEATURES - 2  # among a part's averages, the radius of gyration of its edges
PART_BYTES = SIDE * SIDE * 3 // 2
MOST_TURNS, MOST_REACH = 24, 4
POSE_UNIT, FILTER_UNIT, WHITENER_UNIT, ASPECT_UNIT = 1 << 16, 1 << 20, 1 << 14, 256
LEAST_LIMIT, MOST_LIMIT, HEAT_LIMIT = 257, 2048, 64

_part_of = backend.kernel("evq_part_of", "oiaaiiiaipi", "i")
_align = backend.kernel("evq_align_parts", "aiaaiiiaai")
_describe = backend.kernel("evq_describe_parts", "aiaiai")
_mirror = backend.kernel("evq_mirror_parts", "aiaa")
_judge = backend.kernel("evq_judge_parts", "aiaaaaiaai")


class Template(NamedTuple):
    """What a picture is aligned to. reliefs: (2 * turns + 1, GRID, GRID) uint8. filters: (3, GRID, GRID) int16."""

    reliefs: Bytes
    filters: Array
    reach: int
    turns: int
    aspect: int


class Normal(NamedTuple):
    """How good parts look.

    means: (FEATURES, GRID, GRID) uint8. whiteners: (REGIONS, WEIGHTS, REGIONS) int16.
    whole: (FEATURES + WEIGHTS,) int16.
    """

    means: Bytes
    whiteners: Array
    whole: Array


def part_of(
    planes: tuple[Bytes, ...], space: str, outlined: tuple[Region, Bytes] | None = None, window: int = 0
) -> Bytes:
    """The (PART_BYTES,) picture of a whole frame, or of a region in a label map that covers the frame.

    window: the side of the square around a region, in POSE_UNIT-ths of the frame's width.
    """
    part = np.zeros(PART_BYTES, np.uint8)
    place = (np.array(outlined[0], np.int32), outlined[1], *outlined[1].shape[::-1]) if outlined else (None, None, 0, 0)
    run_on_frame(_part_of, planes, space, *place, window, part, backend.simd)
    return part


def align(parts: Bytes, template: Template) -> tuple[Array, Bytes]:
    """The (n, 2, 3) int32 poses of (n, PART_BYTES) pictures, and their (n, GRID, GRID) reliefs at those poses."""
    poses, reliefs = np.empty((len(parts), 2, 3), np.int32), np.empty((len(parts), GRID, GRID), np.uint8)
    _align(parts, len(parts), *template, poses, reliefs, backend.simd)
    return poses, reliefs


def mirrored(parts: Bytes, poses: Array) -> Bytes:
    """The pictures at these poses. Past an edge, each goes on as its mirror image."""
    moved = np.empty_like(parts)
    _mirror(parts, len(parts), poses, moved)
    return moved


def describe(parts: Bytes, poses: Array, template: Template) -> Bytes:
    """(n, FEATURES * (CELLS + 1)): each picture's planes of features, and then their averages."""
    descriptions = np.empty((len(parts), FEATURES * (CELLS + 1)), np.uint8)
    _describe(parts, len(parts), poses, template.reach, descriptions, backend.simd)
    return descriptions


def judge(descriptions: Bytes, poses: Array, normal: Normal, limit: int = LEAST_LIMIT) -> tuple[Array, Bytes]:
    """Each picture's greatest distortion, (n,) int32, and its heat map, (n, GRID, GRID).

    The limit scales the heat, and the distortion of averages that are over their own limit.
    """
    distortions, heats = np.empty(len(poses), np.int32), np.empty((len(poses), GRID, GRID), np.uint8)
    _judge(descriptions, len(poses), poses, *normal, limit, distortions, heats, backend.simd)
    return distortions, heats


def distortions_of(parts: Bytes, template: Template, normal: Normal, limit: int) -> Array:
    """All three steps."""
    poses = align(parts, template)[0]
    return judge(describe(parts, poses, template), poses, normal, limit)[0]
