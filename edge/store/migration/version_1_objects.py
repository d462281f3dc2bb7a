"""The job of a gallery whose objects version 1 cut out, which took all that differs from the empty scene as one.

An entry that was made so and keeps no picture cannot be cut out again, and matches only a query that is cut alike.
That has no place and no outline. The scene is compared in cells of 4×4 pixels.
"""

import dataclasses
import functools
import math
from dataclasses import dataclass

import numpy as np

from edge.arrays import Array, Arrays, Bytes, checked
from edge.engine.segment import COLUMN, STORED
from edge.errors import GalleryError, ImpossibleData
from edge.imaging.frame import Crop, Frame, Size
from edge.imaging.images import read_frame
from edge.methods import Method
from edge.objects.background import with_picture
from edge.recognition.layout import Layout, layout_of
from edge.recognition.library import Library
from edge.recognition.objects import ROTATIONS, ObjectEncoder
from edge.recognition.recogniser import Question, placed
from edge.recognition.tables import Encoder, TableRecogniser
from edge.results import Point, Result
from edge.store.container import Reader
from edge.store.data import Background, GalleryData
from edge.teaching.learning import encoded_against

CELL = 4
FEWEST_CELLS = 6
UNIT_GAIN = 64
REACH = 20  # sixteenths of the object's radius of gyration


@dataclass(frozen=True, eq=False)
class MappedBackground(Background):
    """maps: the `scene_map` of each picture."""

    maps: Bytes

    @property
    def sections(self) -> Arrays:
        return {**super().sections, "background.maps": self.maps}


def with_maps(data: GalleryData, sections: Arrays) -> GalleryData:
    if (scene := data.background) is None:
        return data
    shape = len(scene.looks), 3, 3, scene.size[1] // CELL, scene.size[0] // CELL
    maps = checked(sections, "background.maps", np.uint8, shape)
    return dataclasses.replace(data, background=MappedBackground(scene.pictures, scene.looks, maps))


def bilinear(planes: Array, x: Array, y: Array) -> Array:
    """Samples of int32 planes, times 256, at coordinates in sixteenths. The border repeats."""
    rows, columns = planes.shape[-2:]
    x, y = np.clip(x, 0, 16 * (columns - 1)), np.clip(y, 0, 16 * (rows - 1))
    left, top, right, bottom, across, down = x >> 4, y >> 4, x + 15 >> 4, y + 15 >> 4, x & 15, y & 15
    upper, lower = (planes[..., row, left] * (16 - across) + planes[..., row, right] * across for row in (top, bottom))
    return upper * (16 - down) + lower * down


def between(mask: Array, axis: int) -> Array:
    """The cells from the first that is set to the last, along an axis."""
    before = mask.cumsum(axis)
    return (before > 0) & (before - mask < mask.sum(axis, keepdims=True))


def _colours(scene: Bytes) -> Array:
    """(3, rows, columns) RGB, in which exposure and white balance are a gain on each channel."""
    _, height, width = scene.shape
    y, cb, cr = scene.reshape(3, height // CELL, CELL, width // CELL, CELL).sum((2, 4), dtype=np.int32) // CELL**2
    cb, cr = cb - 128, cr - 128
    return np.clip([256 * y + 359 * cr, 256 * y - 88 * cb - 183 * cr, 256 * y + 454 * cb], 0, 65535) // 256


def _around(padded: Array) -> Array:
    """The 3×3 neighbourhood of each cell inside a border of one, along a new first axis."""
    rows, columns = (side - 2 for side in padded.shape[-2:])
    return np.stack([padded[..., y : y + rows, x : x + columns] for y in range(3) for x in range(3)])


def scene_map(scene: Bytes) -> Bytes:
    """(3, 3, rows, columns): each cell's RGB, then the least and the greatest around it, to forgive vibration."""
    colours = _colours(scene)
    around = _around(np.pad(colours, ((0, 0), (1, 1), (1, 1)), "edge"))
    return np.array([colours, around.min(0), around.max(0)], np.uint8)


def _gains(colours: Array, empty: Array) -> Array:
    """Each channel's commonest ratio to the empty scene, from a half to two. Cells at the border count fourfold."""
    weights = np.full(colours.shape[1:], 4)
    weights[2:-2, 2:-2] = 1
    ratios = np.minimum(((colours + 4) * UNIT_GAIN + (empty + 4) // 2) // (empty + 4), 255)
    votes = [np.bincount(channel.ravel(), weights.ravel(), 256) for channel in ratios]
    gains = np.array([32 + np.convolve(vote, [1, 2, 3, 2, 1], "same")[32:129].argmax() for vote in votes])
    middle = np.sort(gains)[1]
    return np.clip(gains, middle - middle // 6, middle + middle // 6)  # a stronger tint is an object


@dataclass(frozen=True, eq=False)
class Foreground:
    """mask: (rows, columns). An empty scene counts as one object that fills it."""

    scene: Bytes
    mask: Array
    exposure: int
    empty: bool

    def cut_out(self, size: Size, radians: float = 0) -> Bytes:
        """A (3, height, width) thumbnail: centred, scaled, turned, at the taught exposure, and on flat grey."""
        cos, sin = round(256 * math.cos(radians)), round(256 * math.sin(radians))
        rows, columns = (places.astype(np.int64) for places in np.nonzero(self.mask))
        count, sum_x, sum_y = len(rows), int(columns.sum()), int(rows.sum())
        squares = count * int(columns @ columns + rows @ rows) - sum_x**2 - sum_y**2
        radius = math.isqrt(256 * squares // count**2)  # in sixteenths of a cell
        across, down = (radius * REACH * CELL * 256 // side for side in size)  # half a step, in 2⁻¹⁶ pixels
        column, row = 2 * np.arange(size[0]) + 1 - size[0], 2 * np.arange(size[1])[:, None] + 1 - size[1]
        middle = [(total * CELL << 16) // count + (3 << 15) for total in (sum_x, sum_y)]
        x = middle[0] + column * (across * cos >> 8) + row * (-down * sin >> 8) >> 12  # in sixteenths of a pixel
        y = middle[1] + column * (across * sin >> 8) + row * (down * cos >> 8) >> 12
        zero = np.array([0, 128, 128], np.int32)[:, None, None]
        pixels = bilinear(self.scene.astype(np.int32), x, y) + 128 >> 8
        lit = np.clip(zero + ((pixels - zero) * UNIT_GAIN + self.exposure // 2) // self.exposure, 0, 255)
        # Cell i is centred on pixel 4i + 1.5. The outer half of the cells at the outline is mostly background.
        cover = np.maximum(bilinear(np.pad(self.mask, 1).astype(np.int32), x + 40 >> 2, y + 40 >> 2) - 128, 0)
        return (lit * cover + 128 * (128 - cover) + 64 >> 7).astype(np.uint8)


def foreground(scene: Bytes, maps: Bytes) -> Foreground:
    """The cells of a scene that no empty scene explains. maps: one or more of `scene_map`, stacked."""
    colours, surely, maybe, exposures = _colours(scene), [], [], []
    for taught in maps.astype(np.int32):
        gains = _gains(colours, taught[0])
        expected, low, high = np.minimum(taught * gains[:, None, None] // UNIT_GAIN, 255)
        high = np.where(taught[2] >= 248, 255, high)  # burnt out when taught, so of any brightness
        tolerance = 10 + expected // 12
        surely.append(((colours < low - tolerance) | (colours > high + tolerance)).any(0))
        maybe.append((abs(colours - expected) > tolerance).any(0))
        exposures.append(int(np.sort(gains)[1]))
    exposure, mask = exposures[np.sum(surely, (1, 2)).argmin()], np.all(surely, 0)
    mask &= _around(np.pad(mask, 1)).sum(0) >= 3
    if mask.sum() < FEWEST_CELLS:
        return Foreground(scene, np.ones_like(mask), exposure, empty=True)
    for _ in range(2):
        mask |= _around(np.pad(mask, 1)).any(0) & np.all(maybe, 0)
    mask = between(mask, 0) | between(mask, 1)
    has_background = 4 * mask.sum() <= 3 * mask.size  # enough to measure the exposure by
    return Foreground(scene, mask, exposure if has_background else UNIT_GAIN, empty=False)


@dataclass(frozen=True, eq=False)
class Version1Encoder(ObjectEncoder):
    background: MappedBackground
    job = "version 1 objects"
    pointing_is_futile = "as one object.", "To choose among several, build this gallery again."

    def is_empty(self, thumbnail: Bytes) -> bool:
        return foreground(thumbnail, self.background.maps).empty

    def encode(self, thumbnail: Bytes) -> Array:
        view = foreground(thumbnail, self.background.maps).cut_out(self.method.thumbnail_size((1, 1)))
        return self.code_of(view)

    def stored_views(self, thumbnail: Bytes, at: Point | None = None) -> list[Bytes]:
        found, size = foreground(thumbnail, self.background.maps), self.method.thumbnail_size((1, 1))
        return [found.cut_out(size, 2 * math.pi * step / ROTATIONS) for step in range(ROTATIONS)]

    def entry(self, thumbnail: Bytes, at: Point | None = None) -> Arrays:
        return {**self._stacked(self.stored_views(thumbnail)), COLUMN: np.zeros(STORED, np.int16)}

    def with_scene(self, jpeg: bytes, crop: Crop | None) -> Background:
        scene = self.thumbnail(read_frame(jpeg, self.side, crop).cropped(crop))
        if self.is_empty(scene):
            return self.background
        maps = np.concatenate([self.background.maps, scene_map(scene)[None]])
        return dataclasses.replace(with_picture(self.background, jpeg, scene), maps=maps)


class Version1Recogniser(TableRecogniser):
    """The C library searches the cut-out as a whole picture, among entries that are one rotation each."""

    encoder: Version1Encoder

    @functools.cached_property
    def _library(self) -> Library:
        names, codes = [name for name in self.names for _ in range(ROTATIONS)], self.encoder.codes(self.data.columns)
        turned = dataclasses.replace(self.data, job="whole", background=None, names=names, columns=codes)
        return Library(layout_of(turned, self.method, self.method.index(codes), self.cohort, 1, False))

    def search(self, frame: Frame, question: Question) -> Result:
        if question.left_out >= 0:
            others = Version1Recogniser(self.data.without([self.names[question.left_out]]))
            return others.search(frame, question._replace(left_out=-1))
        found = foreground(self.thumbnail(frame), self.encoder.background.maps)
        view = Frame(tuple(found.cut_out(self.method.thumbnail_size((1, 1)))))
        result = self._library.search(view, question._replace(k=question.k * ROTATIONS))
        nearest = {match.name: match for match in reversed(result.matches)}
        matches = [match for match in result.matches if nearest[match.name] is match][: question.k]
        return placed(result._replace(matches=matches), [], found.empty, None, view.size, None)

    def layout(self, compact: bool = False) -> Layout:
        raise GalleryError(
            "The gallery has objects that edge-vq 0.1 cut out, which no export can match.",
            "Give it and its photos to edge-export build first.",
        )


def encoder(method: Method, background: Background | None) -> Encoder:
    if not isinstance(background, MappedBackground):
        raise ImpossibleData("it finds objects, but has no empty scene")
    return Version1Encoder(method.serving("objects"), background)


def recogniser(data: GalleryData, file: Reader | None = None) -> TableRecogniser:
    """Once every entry keeps its picture, they are all cut out again, and the job becomes today's."""
    checked = Version1Recogniser(data, file)
    if len(data.pictures) < len(data.names):
        return checked
    scene = checked.encoder.background
    return TableRecogniser(encoded_against(data, Background(scene.pictures, scene.looks), "objects"), file)
