"""Whether two aligned pictures are one, and which is the better.

Resizing and compression leave small errors along every edge. Another digit or another part leaves a large error
in one place. So the worst tile is judged, against the error of the rest, and never the mean.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageFilter

from edge.arrays import Array
from edge.duplicates.alignment import INNER, Overlap, aligned, sampled
from edge.duplicates.enhancement import equally_enhanced
from edge.duplicates.pictures import Box, Planes
from edge.imaging.frame import Size

_SIDES = (24, 64, 160, 480)
_TILE = 8
_RINGING = 8  # pixels by which JPEG spreads a picture into its border
_KEPT = 0.75  # the least share of a picture that a cropped copy shows
_SAME_SCALE = 1.02

# A tile's error is its largest difference over its contrast plus _FLAT, since even a flat tile has noise.
_FLAT = 48
_ROUNDING = 0.035  # an error that is always allowed
_USUAL = 0.6  # the quantile of the tiles' errors that counts as usual; at a higher one a large part excuses itself
_PRIOR_TILES = 100
_OUTLIER = 3.5  # how many times the usual error the worst may be
_WORST = 0.33  # an error that is never allowed
_RETOUCH = 56  # the grey levels by which a change of tone may move a pixel
_RECOLOUR = 8, 0.3  # the same for chroma: so many levels, and this share of the strongest colour
_MISFIT = 0.6  # the share of the mean change of tone that is allowed as an error, since R, G and B clip apart
_RIDGE = 0.003


class _Errors(NamedTuple):
    """Those of a plane's tiles. retouch: the mean change of tone, in levels."""

    worst: float
    usual: float
    retouch: float

    def are_noise(self, size: Size) -> bool:
        """Among the few tiles of a small picture a difference is itself usual, so the usual error is shrunk."""
        tiles = size[0] * size[1] / _TILE**2
        return self.worst <= min(_ROUNDING + _OUTLIER * self.usual * tiles / (tiles + _PRIOR_TILES), _WORST)


def confirmed(first: Planes, second: Planes, guess: Overlap) -> Overlap | None:
    """How two pictures overlap if one is a copy of the other, or else None. guess: boxes that roughly correspond."""
    if second.in_colour and not first.in_colour:
        swapped = confirmed(second, first, Overlap(guess.second, guess.first))
        return swapped and Overlap(swapped.second, swapped.first)
    overlap = aligned(first.luma, second.luma, guess, _SIDES[0])
    originals = first, second
    if overlap and second.in_colour:
        first, second = equally_enhanced(first, second, overlap)
    # Coarse to fine, since most pictures that are not copies differ grossly, which is cheap to see.
    for side in _SIDES[1:]:
        overlap = overlap and aligned(first.luma, second.luma, overlap, side)
        if overlap is None or overlap.size(side) == overlap.size():
            break
        if _luma_errors(first, second, overlap, overlap.size(side)).worst > _WORST:
            return None
    if overlap is None or not _is_reframed(*originals, overlap):
        return None
    return overlap if all(plane.are_noise(overlap.size()) for plane in _errors(first, second, overlap)) else None


def advantage(first: Planes, second: Planes, overlap: Overlap) -> tuple[int, ...]:
    """For each merit in order of weight: 1 if the first copy has more of it, -1 if the second has, or else 0."""

    def merits(planes: Planes, shared: Box) -> list[float]:
        share = shared.area / planes.whole.area
        detail = (planes.size[0] * planes.size[1] * share) ** 0.5
        is_uncropped = _shows_more(planes, shared) or planes.content == planes.whole
        shown = max(planes.content.area / shared.area, 1) if is_uncropped else 1
        return [planes.in_colour, bool(planes.opacity), not planes.on_screen, detail * shown, share]

    pairs = zip(merits(first, overlap.first), merits(second, overlap.second), strict=True)
    return tuple(int(ours > _SAME_SCALE * theirs) - int(theirs > _SAME_SCALE * ours) for ours, theirs in pairs)


def _shows_more(planes: Planes, shared: Box) -> bool:
    return planes.content.beyond(shared) > _RINGING


def _is_reframed(first: Planes, second: Planes, overlap: Overlap) -> bool:
    """Whether resizing, a border or a slight crop explains how the pictures overlap."""
    pairs = (first, overlap.first), (second, overlap.second)
    inside = [planes.whole.beyond(shared) <= max(1.5, 0.003 * shared.width) for planes, shared in pairs]
    if all(inside):
        return True
    stretch = overlap.first.width * overlap.second.height / (overlap.first.height * overlap.second.width)
    on_a_ground = all(planes.content.beyond(planes.whole) < 0 for planes, _ in pairs)
    if first.luma.size == second.luma.size and (on_a_ground or not any(inside)):
        return False  # the camera moved, or the object moved or grew
    if not any(inside) and not 1 / _SAME_SCALE < stretch < _SAME_SCALE:
        return False
    kept = [shared.area / planes.content.area for planes, shared in pairs if _shows_more(planes, shared)]
    return not kept or (len(kept) == 1 and kept[0] >= _KEPT)


def _errors(first: Planes, second: Planes, overlap: Overlap) -> Iterator[_Errors]:
    """For each plane that both pictures have, at the finest size that they share."""
    size = overlap.size()
    yield (luma := _luma_errors(first, second, overlap, size))
    if first.opacity and second.opacity:
        yield _residual(sampled(first.opacity, overlap.first, size), sampled(second.opacity, overlap.second, size))
    if first.in_colour and second.in_colour:
        size = overlap.size((size[0] * size[1]) ** 0.5 / 3)  # JPEG keeps little of the colour's detail
        for ours, theirs in zip(first.chroma, second.chroma, strict=True):
            pair = sampled(ours, overlap.first, size), sampled(theirs, overlap.second, size)
            limit = _RECOLOUR[0] + _RECOLOUR[1] * float(np.abs(np.subtract(pair, 128)).max())
            yield _residual(*pair, limit=limit, retouch=luma.retouch)


def _luma_errors(first: Planes, second: Planes, overlap: Overlap, size: Size) -> _Errors:
    # There are many recipes for black and white, and each mixes the colours differently.
    colours = first.chroma if first.in_colour and not second.in_colour else ()
    mixed = [sampled(plane, overlap.first, size) - 128 for plane in colours]
    return _residual(sampled(first.luma, overlap.first, size), sampled(second.luma, overlap.second, size), mixed)


def _residual(
    first: Array, second: Array, mixed: Sequence[Array] = (), limit: float = _RETOUCH, retouch: float = 0
) -> _Errors:
    """What a change of tone and sharpness does not explain.

    mixed: other planes that may have gone into second.
    limit: the most levels by which the change may move a pixel.
    retouch: the mean change that another plane has shown.
    """
    level = (first[INNER] - first.mean()) / 64
    sharpness = sum(np.roll(first, step, axis)[INNER] - first[INNER] for step in (-1, 1) for axis in (0, 1)) / 4
    tones = [np.ones_like(level), level, level * level / 2, *(plane[INNER] / 32 for plane in mixed)]
    first, second = first[INNER], second[INNER]
    *weights, sharpened = _fitted([*tones, np.asarray(sharpness)], second - first, (second > 2) & (second < 253))
    toned = (first + sum(weight * tone for weight, tone in zip(weights, tones, strict=True))).clip(0, 255)
    if (change := np.abs(toned - first)).max() > limit:
        return _Errors(np.inf, 0, 0)
    retouch = max(retouch, float(change.mean()))
    difference = np.abs((toned + sharpened * sharpness).clip(0, 255) - second)
    # The smaller contrast counts, so that a mark in one picture does not excuse itself.
    contrast = np.minimum(*(_tile_maxima(plane) + _tile_maxima(-plane) for plane in (first, second)))
    # JPEG's ringing reaches into the tiles beside an edge.
    around = np.asarray(Image.fromarray(contrast.astype(np.uint8)).filter(ImageFilter.MaxFilter(3)))
    contrast = np.maximum(contrast, around / 3).ravel()
    errors = _tile_maxima(difference).ravel() / (contrast + _FLAT)
    order = np.argsort(errors)
    weight = np.cumsum(contrast[order] + 1)  # plain tiles say nothing of the error along edges
    usual = errors[order[np.searchsorted(weight, weight[-1] * _USUAL)]]
    return _Errors(float((errors - _MISFIT * retouch / (contrast + _FLAT)).max()), float(usual), retouch)


def _fitted(terms: Sequence[Array], target: Array, unclipped: Array) -> list[float]:
    """Ridge regression on a sample of the pixels. The ridge keeps a small part from bending the fit to itself."""
    step = int(target.size**0.5) // 128 + 1
    columns = np.array([term[::step, ::step].ravel() for term in terms], np.float64)
    weighted = columns * np.where(unclipped[::step, ::step].ravel(), 1, 0.02) / columns.shape[1]
    ridge = np.diag([0.0, *[_RIDGE] * (len(terms) - 1)])
    return list(np.linalg.solve(weighted @ columns.T + ridge, weighted @ target[::step, ::step].ravel()).tolist())


def _tile_maxima(plane: Array) -> Array:
    for axis in (0, 1):
        plane = np.maximum.reduceat(plane, np.arange(0, max(plane.shape[axis] - _TILE // 2, 1), _TILE), axis)
    return plane
