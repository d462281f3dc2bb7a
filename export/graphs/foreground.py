"""The cells of a frame that light and noise do not explain, in the graph as in edge/engine/foreground_mask.py.

The graph takes the camera to be at rest, and the scene to have no drift.
"""

from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

import numpy as np

from edge.arrays import Array
from edge.engine import foreground_cells as cells
from edge.engine import foreground_mask as limits
from edge.engine.foreground_align import FLAT, STEEP
from edge.engine.foreground_cells import GRID, STOP, places
from export.graphs.tensors import Tensor, bincount, concatenate, where

Shape = tuple[int, int]
"""Rows and columns of cells."""


class Comparison(NamedTuple):
    """As the kernel's, with the brightness of the frame and of the look that was chosen."""

    mask: Tensor
    novel: Tensor
    light: Tensor
    matches: Tensor
    brightness: Tensor
    empty: Tensor


def shifted(values: Tensor, bits: int) -> Tensor:
    """`values >> bits`, above −2³⁰. The graph's division would round a negative number up."""
    return (values + (1 << 30)) // (1 << bits) - (1 << 30 - bits)


def around(combine: Callable[[Tensor, Tensor], Tensor], plane: Tensor, radius: int = 1, mode: str = "edge") -> Tensor:
    spans = [slice(at, at - 2 * radius or None) for at in range(2 * radius + 1)]
    padded = plane.padded(radius, mode=mode)
    bands = reduce(combine, [padded[span] for span in spans])
    return reduce(combine, [bands[:, span] for span in spans])


def _cells_of(scene: Tensor, shape: Shape) -> Tensor:
    pairs = scene[:, ::2].astype(np.int32) + scene[:, 1::2].astype(np.int32)
    sums = pairs[:, :, ::2] + pairs[:, :, 1::2]
    chroma = shifted((sums[1:] - 512) * sums[:1].through(cells.RECIPROCALS), 11)
    return concatenate([sums[:1].through(cells.LOGARITHMS), chroma]).reshape(3, *shape)


def _best_look(samples: Tensor, looks: Array) -> Tensor:
    stored = samples.graph.constant(looks)
    differences = samples - samples.graph.constant(cells.sampled(looks)).astype(np.int32)
    brightness = differences.take(0, 1)
    steps = brightness[:, 1:] - brightness[:, :-1], brightness[:, :, 1:] - brightness[:, :, :-1]
    down, across = ((abs(step) - FLAT).clip(0, STEEP).sum(1, 2) for step in steps)
    return stored.take((4 * (down + across) + abs(differences).sum(1, 2, 3)).argmin(0).reshape()).astype(np.int32)


def _light_of_rows(change: Tensor, columns: int) -> Tensor:
    samples = change.take(places(columns, 16), 1)
    ordered = where(abs(samples) <= STOP // 2, samples, 0).smallest(12)[0]
    return ordered[:, 4:5].maximum(0) + ordered[:, 11:].minimum(0)


def _range_around(brightness: Tensor) -> tuple[Tensor, Tensor]:
    levels = (brightness // 2**limits.LEVEL).clip(0, 255)
    return around(Tensor.minimum, levels, 2), around(Tensor.maximum, levels, 2)


def _fringe(colours: Tensor) -> Tensor:
    padded = shifted(colours, 1).clip(-128, 127).padded(1, 3, "edge")
    steps = abs(padded[:, 2:, 1:-1] - padded[:, :-2, 1:-1]) + abs(padded[:, 1:-1, 2:] - padded[:, 1:-1, :-2])
    return steps.sum(0).minimum(255)


def _votes_across(sure: Tensor, changed: Tensor, shape: Shape) -> Tensor:
    """How many of the two rays along its row reach a sure cell from each cell. Running totals stand for the rays."""
    sure, changed = (plane.astype(np.int32).padded(1).reshape(-1) for plane in (sure, changed))
    run, so_far = (1 - changed).op("CumSum", 0), sure.op("CumSum", 0)
    in_runs = bincount(run, (shape[0] + 2) * (shape[1] + 2) + 1, sure)
    later = run.through(in_runs.op("CumSum", 0)) - so_far
    votes = ((run.through(in_runs) - later).minimum(1) + (later + sure).minimum(1)) * changed
    return votes.reshape(shape[0] + 2, -1)[1:-1, 1:-1]


def _tidy_mask(sure: Tensor, changed: Tensor, shape: Shape) -> Tensor:
    down = _votes_across(sure.transpose(1, 0), changed.transpose(1, 0), shape[::-1]).transpose(1, 0)
    enclosed = (_votes_across(sure, changed, shape) + down >= 3).astype(np.int32)
    return around(Tensor.__add__, around(Tensor.minimum, around(Tensor.maximum, enclosed)), mode="constant") >= 5


def compare(scene: Tensor, looks: Array) -> Comparison:
    rows, columns = shape = looks.shape[2], looks.shape[3]

    def sampled(plane: Tensor) -> Tensor:
        return plane.take(places(rows), -2).take(places(columns), -1)

    def median(plane: Tensor) -> Tensor:
        return sampled(plane).reshape(-1).smallest(GRID**2 // 2 + 1)[0].take(-1)

    frame = _cells_of(scene, shape)
    look = _best_look(sampled(frame), looks)
    brightness, empty = frame.take(0), look.take(0)
    brighter, bluer, redder = differences = [(frame - look).take(plane) for plane in range(3)]
    gain, blue, red = map(median, differences)
    light = gain + _light_of_rows(brighter - gain, columns)
    light += _light_of_rows((brighter - light).transpose(1, 0), rows).transpose(1, 0)
    change = brighter - light
    laplacian = (abs(9 * brighter - around(Tensor.__add__, brighter)) // 4).minimum(255)
    energy = (around(Tensor.__add__, laplacian) // 8).minimum(255)
    level, tint = (abs(change) // 2**limits.LEVEL).minimum(255), (abs(bluer - blue) + abs(redder - red)).minimum(255)

    (low, high), (own_low, own_high) = _range_around(empty), _range_around(brightness)
    contrast = high - low
    textured = sampled(contrast) >= limits.TEXTURED
    slopes = where(textured, (32 * sampled(energy) // sampled(contrast).maximum(1)).minimum(127), 127)
    slope = slopes.reshape(-1).smallest(GRID**2)[0].take(3 * textured.sum() // 4) * textured.sum().minimum(1)
    floor = median(energy).clip(limits.QUIET, 127) * (32 + (limits.DIM - high).maximum(0))
    noise = ((contrast * slope).maximum(floor) // 32).minimum(255)

    saturation = abs(look[1:]).sum(0).minimum(255)
    shading = (level + limits.VIVID).minimum(255) * (saturation // 2) // 32
    tint_limit = limits.TINT + 3 * median(tint) + noise // 8 + _fringe(look[1:]) + shading
    level_limit = limits.FAINT + noise // 8
    masking = around(Tensor.maximum, (level + tint - limits.BOLD).clip(0, 255), 8)
    crisp = energy > 3 * noise + contrast + 3 * masking // 8
    coloured, deep = tint > tint_limit, level > limits.DEEP + noise // 4 + contrast // 2
    unburnt = own_high < limits.WHITE >> limits.LEVEL
    hidden = (contrast >= limits.TEXTURED) & (2 * (own_high - own_low) < contrast) & unburnt
    changed = (level >= level_limit) | (2 * tint > tint_limit)
    relit, margin = shifted(empty + change, limits.LEVEL), level_limit + contrast // 2
    novel = coloured | hidden | (relit > high + margin) | (relit < low - margin)

    samples = sampled(brightness).reshape(-1)
    blank = (abs(gain) > STOP // 4) & ((samples.max(0) <= limits.BLACK) | (samples.min(0) >= limits.WHITE))
    lit = (abs(gain) <= 2 * STOP) & (abs(blue) + abs(red) <= limits.MOST_TINT) & ~blank
    mask = _tidy_mask(changed & (crisp | coloured | deep | hidden), changed, shape)
    return Comparison(mask, novel, light, lit & (median(level + tint // 2) <= limits.BOLD), brightness, empty)
