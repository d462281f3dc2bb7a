"""The cells of a frame that light and noise do not explain. Defines c/foreground_mask.h."""

from typing import NamedTuple

import numpy as np

from edge.arrays import Array
from edge.engine.foreground_cells import STOP, around, median, places, quartile, sampled

LEVEL = 3
"""Brightness shifted down by this many bits fits a byte. Such a level is 2.2% of light."""

FAINT = 3
"""Levels by which a cell must change to count at all."""
DEEP = 28
"""Levels past which a change is no soft shadow: 45% of the light."""
TINT = 8
"""The least change of colour that shows an object."""
VIVID = 16
"""In 64ths of a cell's saturation, what that gains, as in CIE94. Strong colours differ between YCbCr and RGB."""
QUIET = 3
"""The least noise that a scene is taken to have, as edge energy. A sharp step of one level has about 4."""
BOLD = 12
"""A change of more than this, in levels and colour together, masks faint edges near it, such as its shadow's."""
DIM = 112
"""The level below which a sensor's noise is a growing share of the light."""
TEXTURED = 12
"""Levels of contrast from which a cell of the empty scene shows how well it is aligned, and if it is hidden."""

BLACK, WHITE = 338, 1280
"""The brightness of a luma of 12 and of 250."""
MOST_TINT = 48
"""The greatest change of a whole scene's colour that is white balance."""


class Comparison(NamedTuple):
    """A frame against its empty scene, in (rows, columns) planes.

    mask: the cells of objects. novel: cells that look like nothing near them in the empty scene.
    light: the change of brightness that is put down to lighting.
    residual: (3, rows, columns), the frame less the empty scene, exposure and white balance. energy: its edges.
    matches: most of the frame shows that scene.
    """

    mask: Array
    novel: Array
    light: Array
    residual: Array
    energy: Array
    matches: bool


def _light_of_rows(change: Array) -> Array:
    """(rows, 1): the change that three quarters of each row share, such as flicker. Over half a stop is a thing."""
    samples = change[:, places(change.shape[1], 16)]
    ordered = np.sort(samples * (abs(samples) <= STOP // 2))
    return np.maximum(ordered[:, 4:5], 0) + np.minimum(ordered[:, 11:12], 0)


def _edge_energy(change: Array) -> Array:
    """The mean size of the Laplacian about each cell, as a byte."""
    laplacian = np.minimum(abs(9 * change - around(np.add, change)) >> 2, 255)
    return np.minimum(around(np.add, laplacian) >> 3, 255)


def _range_around(brightness: Array) -> tuple[Array, Array]:
    levels = np.clip(brightness >> LEVEL, 0, 255)
    return around(np.minimum, levels, 2), around(np.maximum, levels, 2)


def _own_contrast(brightness: Array) -> Array:
    """About each cell of a frame. Where that is burnt out it may have any."""
    low, high = _range_around(brightness)
    return np.where(high < WHITE >> LEVEL, high - low, 255)


def _fringe(colours: Array) -> Array:
    """How far colour may bleed or shake into each cell of the empty scene: half of its steps across that cell."""
    padded = np.pad(np.clip(colours >> 1, -128, 127), ((0, 0), (1, 1), (1, 1)), "edge")
    steps = abs(padded[:, 2:, 1:-1] - padded[:, :-2, 1:-1]) + abs(padded[:, 1:-1, 2:] - padded[:, 1:-1, :-2])
    return np.minimum(steps.sum(0), 255)


def _enclosed(sure: Array, changed: Array) -> Array:
    """The cells from which at least three of four rays reach a sure cell through changed ones."""

    def from_above(sure: Array, changed: Array) -> Array:
        row = np.arange(1, len(sure) + 1, dtype=np.uint8)[:, None]
        return (np.maximum.accumulate(sure * row) > np.maximum.accumulate(~changed * row)).astype(np.uint8)

    def both_ways(sure: Array, changed: Array) -> Array:
        return from_above(sure, changed) + from_above(sure[::-1], changed[::-1])[::-1]

    return both_ways(sure, changed) + both_ways(sure.T, changed.T).T >= 3


def _tidied(mask: Array) -> Array:
    """Closed, then by the majority of each 3×3."""
    closed = around(np.minimum, around(np.maximum, mask.astype(np.uint8)))
    return around(np.add, np.pad(closed, 1))[1:-1, 1:-1] >= 5


def compare(cells: Array, empty: Array, seen: Array, restless: Array) -> Comparison:
    """cells, empty: (3, rows, columns) int32. restless: each cell's usual edge energy.

    seen: where empty is known. Elsewhere it repeats its border, which serves to continue an object if it is plain.
    """
    gain, blue, red = (median(sampled(plane)) for plane in cells - empty)
    residual = cells - empty - np.array([gain, blue, red], np.int32)[:, None, None]
    light = _light_of_rows(residual[0])
    light = light + _light_of_rows((residual[0] - light).T).T
    change, energy = residual[0] - light, _edge_energy(cells[0] - empty[0])
    level, tint = np.minimum(abs(change) >> LEVEL, 255), np.minimum(abs(residual[1]) + abs(residual[2]), 255)

    # Noise is the scene's median edge energy, and more where the empty scene is dim, has contrast or is restless.
    low, high = _range_around(empty[0])
    contrast = high - low
    textured = sampled(contrast) >= TEXTURED
    slope = min(quartile(32 * sampled(energy)[textured] // sampled(contrast)[textured], 3), 127)
    floor = min(max(median(sampled(energy)), QUIET), 127) * (32 + np.maximum(DIM - high, 0))
    noise = np.minimum(np.maximum(np.maximum(contrast * slope, floor) >> 5, restless), 255)

    saturation = np.minimum(abs(empty[1]) + abs(empty[2]), 255)
    shading = np.minimum(level + VIVID, 255) * (saturation >> 1) >> 5
    tint_limit = TINT + 3 * median(sampled(tint)) + (noise >> 3) + _fringe(empty[1:]) + shading
    level_limit = FAINT + (noise >> 3)
    masking = around(np.maximum, np.clip(level + tint - BOLD, 0, 255), 8)
    crisp = energy > 3 * noise + contrast + (3 * masking >> 3)
    coloured, deep = tint > tint_limit, level > DEEP + (noise >> 2) + (contrast >> 1)
    hidden = (contrast >= TEXTURED) & (2 * _own_contrast(cells[0]) < contrast)  # a shadow would keep the texture
    changed = (seen | (contrast < TEXTURED)) & ((level >= level_limit) | (2 * tint > tint_limit))
    relit, margin = empty[0] + change >> LEVEL, level_limit + (contrast >> 1)
    novel = seen & (coloured | hidden | (relit > high + margin) | (relit < low - margin))

    brightness = sampled(cells[0])
    blank = abs(gain) > STOP // 4 and (brightness.max() <= BLACK or brightness.min() >= WHITE)
    lit = abs(gain) <= 2 * STOP and abs(blue) + abs(red) <= MOST_TINT and not blank
    mask = _tidied(_enclosed(changed & (crisp | coloured | deep | hidden), changed))
    return Comparison(mask, novel, gain + light, residual, energy, lit and median(sampled(level + (tint >> 1))) <= BOLD)
