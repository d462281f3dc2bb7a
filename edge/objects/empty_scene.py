"""Working out a fixed camera's empty scene from frames in which things pass."""

import numpy as np
from PIL import Image, ImageFilter

from edge.arrays import Array, Bytes
from edge.engine.segment import LONGEST, cells_of
from edge.imaging.frame import Crop, Frame, Size
from edge.imaging.images import Picture, read_frame
from edge.objects.background import Segmentation, scene_size, segment
from edge.store.data import Background

MOST_SAMPLES = 48
_FEWEST = 5  # frames of which a median is still worth taking


def _median(samples: list[Bytes]) -> Bytes:
    return np.array([np.sort(planes, 0)[len(samples) // 2] for planes in zip(*samples, strict=True)])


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

    def empty_scene(self) -> Bytes:
        """The temporal median, cleared by that of the frames with least in front of it, so a busy lane shows too."""
        samples, scene = self.samples, _median(self.samples)
        while True:
            covered = [_covered(found) for found in in_front_of(scene, samples)]
            usual = sorted(covered)[len(covered) // 2]
            emptiest = [sample for sample, cells in zip(samples, covered, strict=True) if cells <= usual]
            if not _FEWEST <= len(emptiest) < len(samples):
                return scene
            samples, scene = emptiest, _cleared(scene, _median(emptiest))

    def picture(self, scene: Bytes) -> Frame:
        """A sample or a median, as a picture to teach."""
        return Frame(tuple(scene), part=self._crop)


def dilated(mask: Array) -> Array:
    """A mask that is two cells wider all round."""
    return np.asarray(Image.fromarray(mask.astype(np.uint8)).filter(ImageFilter.MaxFilter(5))) > 0


def _outline_strength(mask: Array, brightness: Array) -> int:
    """The sum of the steps of brightness, each of half a stop at most, across a mask's outline."""
    return sum(int(abs(np.diff(brightness, axis=way)).clip(0, 128)[np.diff(mask, axis=way)].sum()) for way in (0, 1))


def _cleared(scene: Bytes, other: Bytes) -> Bytes:
    """A scene, with the other's pixels in place of its things: those parts that differ and have the stronger outline.

    The rest stays, since the other may have things of its own.
    """
    background = as_background(other)
    found = segment(background, Frame(tuple(scene)).thumbnail(background.size))
    looks, things = (cells_of(found.scene)[0], background.looks[0, 0]), np.zeros(found.labels.shape, bool)
    for mask in map(found.mask, found.regions):
        ours, theirs = (_outline_strength(mask, brightness) for brightness in looks)
        things |= mask & (ours > theirs)
    wider = Image.fromarray(dilated(things)).resize(scene.shape[:0:-1])
    return np.where(np.asarray(wider), other, scene)


def _covered(found: Segmentation) -> int:
    return found.labels.size if found.state == "changed" else sum(region.cells for region in found.regions)


def as_background(scene: Bytes) -> Background:
    frame = Frame(tuple(scene))
    return Background((), cells_of(frame.thumbnail(scene_size(frame.size)))[None])


def in_front_of(scene: Bytes, samples: list[Bytes]) -> list[Segmentation]:
    """What each sample shows in front of a scene."""
    background = as_background(scene)
    return [segment(background, Frame(tuple(sample)).thumbnail(background.size)) for sample in samples]
