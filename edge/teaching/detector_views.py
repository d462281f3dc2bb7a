"""From marked pictures to the detector's training data: each at every level, as it is and varied, with its targets."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from edge.arrays import Array, Bytes
from edge.engine.detect import LONGER_SIDE, MOST_CELLS, RADIUS, cells_of
from edge.imaging.frame import Frame, Size
from edge.methods.detector import MOST_LEVELS

LABEL, X, Y, WIDTH, HEIGHT, FOLD = range(6)
"""The columns of a picture's marks. Lengths are fractions of its longer side."""

FOLDS = 4

LEVEL_SPAN = 2.0
"""One level serves things whose sizes differ by this factor."""

BUMP = 0.3
"""The deviation of the Gaussian that the heat is to have around a mark, in radii."""

ZOOM, GAIN = 1.15, 1.28
"""A varied picture is larger or smaller, and lighter or darker, by up to these factors."""

CAST = 6
"""Its chromas shift by up to so much, as under another white balance."""

VIEWS, MARKS_SEEN = 32, 2000
"""Each picture is seen from two to eight times, until either so many views or so many marks have been seen in all."""

MOST_PASTED = 100
"""Copies of things that are pasted into one view."""


class Marked(NamedTuple):
    """read: gives the frame, with at least so many pixels each way if it has them. marks: (n, 6) float64.

    fold: in cross-validation, or None if each quarter of the picture has its own.
    """

    read: Callable[[int], Frame]
    size: Size
    marks: Array
    fold: int | None = None

    def fold_at(self, x: Array, y: Array) -> Array:
        """The quarters meet among the marks, so that each has about as many."""
        if self.fold is not None:
            return np.full(len(x), self.fold)
        middle = np.median(self.marks[:, X : Y + 1], 0) if len(self.marks) else (0.5, 0.5)
        return (x > middle[0]) + 2 * (y > middle[1])


class View(NamedTuple):
    """A picture at one level. The other arrays have a value for each cell, row by row.

    heat: what it is to be. labels, folds: the nearest mark's, or elsewhere 0 and -1.
    is_used: false where a thing belongs to the next level, so that this one may find it or not.
    """

    cells: Bytes
    shape: tuple[int, int]
    heat: Array
    labels: Array
    folds: Array
    is_used: Array
    picture: Marked
    is_mirrored: bool

    def folds_at(self, at: Array) -> Array:
        (rows, columns), (width, height) = self.shape, np.divide(self.picture.size, max(self.picture.size))
        x, y = (at % columns + 0.5) / columns, (at // columns + 0.5) / rows
        by_place = self.picture.fold_at((1 - x if self.is_mirrored else x) * width, y * height)
        return np.where(self.folds[at] < 0, by_place, self.folds[at])


def radii(marks: Array) -> Array:
    return (marks[:, WIDTH] + marks[:, HEIGHT]) / 4


def in_folds(pictures: Sequence[Marked]) -> list[Marked]:
    """Whole pictures are left out in turn if at least three have marks, and otherwise their quarters."""
    ranks = np.argsort([-len(picture.marks) for picture in pictures], kind="stable").argsort()
    by_picture, folded = sum(len(picture.marks) > 0 for picture in pictures) >= 3, []
    for picture, rank in zip(pictures, ranks.tolist(), strict=True):
        picture = picture._replace(fold=rank % FOLDS if by_picture else None)
        folds = picture.fold_at(picture.marks[:, X], picture.marks[:, Y])
        folded.append(picture._replace(marks=np.column_stack([picture.marks[:, :FOLD], folds])))
    return folded


def _whole(marks: Array, size: Size) -> Array:
    """Those that the picture's edge does not cut, whose size is their thing's."""
    centres, halves = marks[:, X : Y + 1], marks[:, WIDTH : HEIGHT + 1] * 0.51
    return marks[((centres > halves) & (centres + halves < np.divide(size, max(size)))).all(1)]


def levels_for(pictures: Sequence[Marked], label_count: int) -> Array:
    """A detector's `levels`. They cover each label's sizes to two deviations, but little beyond those seen."""
    every = np.concatenate([picture.marks for picture in pictures])
    whole = np.concatenate([_whole(picture.marks, picture.size) for picture in pictures])
    by_label = [
        own if len(own := whole[whole[:, LABEL] == label]) else every[every[:, LABEL] == label]
        for label in range(label_count)
    ]
    logs = [np.log(radii(marks)) for marks in by_label]
    low = min(max(log.mean() - 2 * log.std(), log.min() - math.log(ZOOM)) for log in logs)
    high = max(min(log.mean() + 2 * log.std(), log.max() + math.log(ZOOM)) for log in logs)
    count = min(int((high - low) / math.log(LEVEL_SPAN)) + 1, MOST_LEVELS)
    middles = low + (np.arange(count) + 0.5) * (high - low) / count if count > 1 else np.median(np.concatenate(logs))
    most = min(max(max(picture.size) for picture in pictures), MOST_CELLS)  # a cell is at least a pixel
    cells = np.unique(np.round(RADIUS / np.exp(middles)).clip(RADIUS, max(most, RADIUS)))

    def usual(marks: Array, level: int) -> Array:
        own = marks[_misfits(marks, cells).argmin(1) == level]
        return np.median((own if len(own) else marks)[:, WIDTH : HEIGHT + 1], 0) * LONGER_SIDE

    rows = [np.concatenate([[n], *(usual(marks, level) for marks in by_label)]) for level, n in enumerate(cells)]
    return np.round(rows).clip(1, LONGER_SIDE).astype(np.uint16)


def _misfits(marks: Array, cells: Array) -> Array:
    """(marks, levels): the log of the factor by which each mark is too large or small for each level."""
    return np.abs(np.log(radii(marks)[:, None] * cells / RADIUS))


def _pasted(image: Image.Image, marks: Array, random: np.random.Generator) -> Array:
    """Paste copies of marked things against others, so that it learns things that touch. Returns all the marks."""
    source, longer, extent = image.copy(), max(image.size), np.divide(image.size, max(image.size))
    whole = _whole(marks, image.size)
    ellipse = Image.radial_gradient("L").point([round(255 * min(max((160 - v) / 28, 0), 1)) for v in range(256)])
    ellipse = ellipse.reduce(4)
    for host in random.permutation(marks)[: MOST_PASTED if len(whole) else 0]:
        copy, angles = whole[random.integers(len(whole))].copy(), random.uniform(0, 2 * np.pi, 4)
        size = copy[WIDTH : HEIGHT + 1]
        ways = np.column_stack([np.cos(angles), np.sin(angles)]) * random.uniform(0.8, 1.1, (4, 1))
        places = host[X : Y + 1] + ways * (host[WIDTH : HEIGHT + 1] + size) / 2
        apart = (places[:, None] - marks[:, X : Y + 1]) / ((marks[:, WIDTH : HEIGHT + 1] + size) / 2)
        is_free = ((apart**2).sum(2) > 0.79**2).all(1) & ((places > 0) & (places < extent)).all(1)
        if is_free.any():
            half = np.ceil(size * longer * 0.65)
            start, end = (np.round(at * longer - half) for at in (copy[X : Y + 1], places[is_free][0]))
            patch = source.crop((start[0], start[1], start[0] + 2 * half[0], start[1] + 2 * half[1]))
            image.paste(patch, (int(end[0]), int(end[1])), ellipse.resize(patch.size, Image.Resampling.BILINEAR))
            copy[X : Y + 1] += (end - start) / longer
            marks = np.vstack([marks, copy])
    return marks


def _relit(image: Image.Image, random: np.random.Generator) -> Image.Image:
    values, gain = np.arange(256), GAIN ** random.uniform(-1, 1)
    table = np.concatenate([values * gain, *((values - 128) * gain + 128 + random.uniform(-CAST, CAST, (2, 1)))])
    return image.point(table.round().clip(0, 255).astype(int).tolist())


def _view(picture: Marked, frame: Frame, marks: Array, cells: float, misfit: Array, is_mirrored: bool) -> View:
    """misfit: for each mark, by how much less this level suits it than its best."""
    extent = np.divide(frame.size, max(frame.size))
    columns, rows = np.maximum(np.round(extent * cells), 1).astype(int).tolist()
    near = misfit < math.log(LEVEL_SPAN) * 0.75
    marks, is_own = marks[near], misfit[near] < math.log(ZOOM) * 0.75
    x, y = (marks[:, X : Y + 1] / extent * (columns, rows)).T
    x = columns - x if is_mirrored else x
    down, across = np.mgrid[-RADIUS : RADIUS + 1, -RADIUS : RADIUS + 1].reshape(2, -1)
    column, row = np.floor(x)[:, None] + across, np.floor(y)[:, None] + down
    bump = np.exp(((column + 0.5 - x[:, None]) ** 2 + (row + 0.5 - y[:, None]) ** 2) / (-2 * (BUMP * RADIUS) ** 2))
    mark, tap = np.nonzero((column >= 0) & (column < columns) & (row >= 0) & (row < rows))
    order = np.argsort(bump[mark, tap], kind="stable")  # of the marks near a cell, the nearest is written last
    mark, tap = mark[order], tap[order]
    at = (row[mark, tap] * columns + column[mark, tap]).astype(np.intp)
    heat, labels = np.zeros(rows * columns, np.float32), np.zeros(rows * columns, np.uint8)
    folds, is_used = np.full(rows * columns, -1, np.int8), np.ones(rows * columns, bool)
    heat[at], labels[at], folds[at] = bump[mark, tap] * is_own[mark], marks[mark, LABEL], marks[mark, FOLD]
    is_used[at] = is_own[mark] | (bump[mark, tap] < 0.1)
    planes = tuple(plane[:, ::-1] for plane in frame.planes) if is_mirrored else frame.planes
    found = cells_of(planes, frame.space, columns, rows)
    return View(found, (rows, columns), heat, labels, folds, is_used, picture, is_mirrored)


def views_each(pictures: Sequence[Marked]) -> int:
    wanted = min(VIEWS / len(pictures), MARKS_SEEN / sum(len(picture.marks) for picture in pictures))
    return min(max(round(wanted), 2), 8)


def views_of(pictures: Sequence[Marked], levels: Array, side: int, random: np.random.Generator) -> Iterator[View]:
    """Only one picture is held at a time. Its first view is plain, and every second has things pasted in."""
    cells, each = levels[:, 0].astype(float), views_each(pictures)
    for picture in pictures:
        frame = picture.read(side)
        planes = frame.thumbnail(frame.size_within(4 * int(cells.max())))
        image = Image.merge("YCbCr", [Image.fromarray(plane) for plane in planes])
        for number in range(each):
            marks, zoom, is_mirrored = picture.marks, 1.0, False
            if number:
                zoom, is_mirrored = ZOOM ** random.uniform(-1, 1), number % 4 in (1, 2)
                varied = _relit(image, random)
                marks = _pasted(varied, marks, random) if number % 2 else marks
                frame = Frame((np.asarray(varied),))
            misfits = _misfits(marks, cells)
            for level, misfit in zip(cells, (misfits - misfits.min(1, keepdims=True)).T, strict=True):
                yield _view(picture, frame, marks, level * zoom, misfit, is_mirrored)
