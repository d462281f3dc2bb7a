"""Working out a fixed camera's empty scene from frames in which things pass."""

import numpy as np

from edge.arrays import Array, Bytes
from edge.engine.segment import CELL, LONGEST, cells_of
from edge.imaging.frame import Crop, Frame, Size
from edge.imaging.images import Picture, read_frame
from edge.objects.background import Segmentation, scene_size, segment
from edge.objects.boxes import WHOLE, inset
from edge.objects.places import place_of
from edge.results import Point
from edge.store.data import Background

MOST_SAMPLES = 48
_BLACK = np.array([-8, 128, 128], np.float32)[:, None, None]  # what a change of exposure leaves as it is
_STANDS_OUT = 4  # A thing differs from the ground this many times as much as most of the scene does.
_NOTABLE = 0.002  # of a scene, that a thing must cover to be mentioned
_BORDER = 0.125  # of a scene, in which rails and fixings are usual
_STEP = 4  # the pixels each way of a block, at which samples are compared
_CHOSEN = 7  # One sample in this many, and at least three, make the scene at a place.
_UNUSUAL = 0.05  # what a block's distance from the median counts, beside its edges


def _around(planes: Array) -> Array:
    """The sum of (n, rows, columns) over a square about each place, a quarter of the picture wide."""
    radius = max(planes.shape[1:]) // 8 + 1
    for _ in range(2):
        sums = np.pad(planes, ((0, 0), (radius + 1, radius), (0, 0)), "symmetric").cumsum(1)
        planes = (sums[:, 2 * radius + 1 :] - sums[:, : -2 * radius - 1]).swapaxes(1, 2)
    return planes


def _occupancy(blocks: Array) -> Array:
    """(n, rows, columns): how much each of (n, 3, rows, columns) samples seems to have a thing about each place.

    A passing thing has edges where most samples have none, even in a lane that is covered most of the time.
    Inside a large, plain thing there are no edges, but it is unlike the median.
    """
    across, down = (abs(np.diff(blocks, axis=axis, append=blocks.take([-1], axis))).sum(1) for axis in (2, 3))
    passing = np.maximum(across + down - np.median(across + down, 0), 0)
    return _around(passing + _UNUSUAL * abs(blocks - np.median(blocks, 0)).sum(1))


class Footage:
    """Evenly spaced frames of a stream of any length, each its part in crop and at most 384 pixels each way."""

    def __init__(self, crop: Crop | None) -> None:
        self._crop, self._count, self._stride = crop, 0, 1
        self.samples: list[Bytes] = []

    def add(self, picture: Picture) -> bool:
        """Take the next frame. Returns whether it was kept, as the last sample."""
        if len(self.samples) == MOST_SAMPLES:
            self.samples, self._stride = self.samples[::2], 2 * self._stride
        if kept := self._count % self._stride == 0:
            frame = read_frame(picture, LONGEST, self._crop).cropped(self._crop)
            self.samples.append(frame.thumbnail(self._size(frame)))
        self._count += 1
        return kept

    def _size(self, frame: Frame) -> Size:
        if self.samples:
            return self.samples[0].shape[2], self.samples[0].shape[1]
        return frame.size_within(LONGEST)

    def has_changed(self) -> bool:
        """Whether a thing has come or gone between the first sample and the last."""
        ends = self.samples[0], self.samples[-1]
        return not all(in_front_of(one, [other])[0].empty for one, other in (ends, ends[::-1]))

    def empty_scene(self) -> Bytes:
        """At each place, the median of the samples that are least occupied there, brought to one light."""
        _, height, width = self.samples[0].shape
        size = -(-width // _STEP), -(-height // _STEP)
        blocks = np.array([Frame(tuple(sample)).thumbnail(size) for sample in self.samples], np.float32) - _BLACK
        gains = np.median(np.median(blocks[:, 0], 0) / blocks[:, 0], (1, 2))
        stops = abs(np.log2(gains))
        usable = np.flatnonzero(stops <= max(1, stops.min()))  # A far darker sample is noisy, a brighter one burnt out.
        lit = blocks * gains[:, None, None, None]
        colours = lit / lit[:, :1]
        tints = np.median(np.median(colours[usable], 0) - colours, (2, 3))  # white balance, which leaves the luma
        ranks = _occupancy((lit + lit[:, :1] * tints[..., None, None])[usable]).argsort(0)
        chosen = usable[ranks[: max(len(usable) // _CHOSEN, 3)]].repeat(_STEP, 1).repeat(_STEP, 2)[:, :height, :width]
        pixels = np.take_along_axis(np.array(self.samples), chosen[:, None], 0) - _BLACK
        pixels += pixels[:, :1] * np.moveaxis(tints[chosen], 3, 1)
        return np.rint(np.median(pixels * gains[chosen][:, None], 0) + _BLACK).clip(0, 255).astype(np.uint8)

    def picture(self, scene: Bytes) -> Frame:
        """A sample or a median, as a picture to teach."""
        return Frame(tuple(scene), part=self._crop)


def things_in(scene: Bytes, crop: Crop | None) -> list[Point]:
    """Where things seem to lie in a scene whose ground is plain or striped. That is estimated by median polish."""
    rows = np.median(scene, 2, keepdims=True)
    ground = (rows + np.median(scene - rows, 1, keepdims=True)).clip(0, 255).astype(np.uint8)
    found = segment(Background((), cells_of(ground)[None]), scene)
    left = (scene.astype(np.int16) - ground)[:, ::CELL, ::CELL]
    least = _STANDS_OUT * np.quantile(abs(left).sum(0), 0.75)
    large = (region for region in found.regions if region.cells > _NOTABLE * found.labels.size)
    notable = (region for region in large if abs(left[:, found.mask(region)].mean(1)).sum() > least)
    places = (place_of(region, (scene.shape[2], scene.shape[1]), crop) for region in notable if found.is_whole(region))
    return [place.centre for place in places if inset(place.centre * 2, crop or WHOLE) > _BORDER]


def as_background(scene: Bytes) -> Background:
    frame = Frame(tuple(scene))
    return Background((), cells_of(frame.thumbnail(scene_size(frame.size)))[None])


def in_front_of(scene: Bytes, samples: list[Bytes]) -> list[Segmentation]:
    """What each sample shows in front of a scene."""
    background = as_background(scene)
    return [segment(background, Frame(tuple(sample)).thumbnail(background.size)) for sample in samples]
