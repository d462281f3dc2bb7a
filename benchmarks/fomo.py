"""The detector's peer, in the manner of FOMO: a ridge regression from MobileNet's cells to a heat map for each label.

It sees the same marked pictures as ours, at three sizes and mirrored.
"""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image, ImageOps

from benchmarks.padim import cell_network
from edge.arrays import Array
from edge.imaging.marks import Mark
from edge.results import Point

RADIUS = 20  # pixels, to which a thing is scaled
_RIDGE, _CENTRE_WEIGHT = 0.02, 5
_VIEWS = (0.85, False), (1, False), (1, True), (1.18, True)  # each a zoom, and whether it is mirrored

_network = functools.cache(cell_network)


class Found(NamedTuple):
    centre: Point
    label: str
    confidence: float


def input_size(size: tuple[int, int], radius: float) -> tuple[int, int]:
    """For a picture whose things have this radius, in pixels."""
    width, height = (round(side * RADIUS / radius / 16) * 16 for side in size)
    return width, height


def _around(planes: Array) -> Array:
    """(rows, columns, channels, 3, 3): each cell with its neighbours."""
    return sliding_window_view(np.pad(planes, ((1, 1), (1, 1), (0, 0)), "edge"), (3, 3), (0, 1))


class Fomo:
    def __init__(self, model: str, pictures: Sequence[tuple[Image.Image, Sequence[Mark]]], radius: float) -> None:
        self._model, self._radius = model, radius
        self._labels = sorted({mark.label for _, marks in pictures for mark in marks})
        gram, products = np.zeros(()), np.zeros(())
        for image, marks in pictures:
            for zoom, is_mirrored in _VIEWS:
                cells = self._cells(ImageOps.mirror(image) if is_mirrored else image, zoom)
                heat = self._bumps(marks, *cells.shape[:2])[:, :: -1 if is_mirrored else 1]
                rows, targets = cells.reshape(-1, cells.shape[2]), heat.reshape(-1, len(self._labels))
                weighted = rows.T * (1 + (_CENTRE_WEIGHT - 1) * targets.sum(1))
                gram, products = gram + weighted @ rows, products + weighted @ targets
        self._weights = np.linalg.solve(gram + _RIDGE * gram.trace() / len(gram) * np.eye(len(gram)), products)

    def _cells(self, image: Image.Image, zoom: float = 1) -> Array:
        size = input_size(image.size, self._radius / zoom)
        pixels = np.asarray(image.resize(size), np.float32).transpose(2, 0, 1)[None] / 255
        fine, coarse = (planes[0] for planes in _network(self._model, *size).run(None, {"rgb": pixels}))
        windows = _around(np.concatenate([fine, np.kron(coarse, np.ones((2, 2), np.float32))]).transpose(1, 2, 0))
        return np.pad(windows.reshape(*windows.shape[:2], -1), ((0, 0), (0, 0), (0, 1)), constant_values=1)

    def _bumps(self, marks: Sequence[Mark], rows: int, columns: int) -> Array:
        """(rows, columns, labels): a Gaussian of one cell at each mark."""
        heat, (down, across) = np.zeros((rows, columns, len(self._labels)), np.float32), np.ogrid[:rows, :columns]
        for label, x, y, _, _ in marks:
            own = heat[:, :, self._labels.index(label)]
            np.maximum(own, np.exp(-((across + 0.5 - x * columns) ** 2 + (down + 0.5 - y * rows) ** 2) / 2), out=own)
        return heat

    def peaks(self, image: Image.Image) -> list[Found]:
        """Every local maximum of the heat, however low."""
        heat = self._cells(image) @ self._weights
        total, (rows, columns, _) = heat.sum(2, keepdims=True), heat.shape
        return [
            Found(((x + 0.5) / columns, (y + 0.5) / rows), self._labels[heat[y, x].argmax()], total[y, x, 0])
            for y, x, _ in np.argwhere(total == _around(total).max((3, 4)))
        ]
