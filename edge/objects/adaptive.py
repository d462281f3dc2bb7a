"""A background that follows its scene through the day, for one stream of frames."""

from typing import NamedTuple

import numpy as np

from edge.arrays import Array, Bytes
from edge.engine.segment import Drift
from edge.objects.background import Segmentation, segment
from edge.store.data import Background

TIME_CONSTANT = 4.0
"""The seconds in which most of a change is learned, wherever no object is."""
_SHORTEST, _LONGEST = 0.125, 1.0  # seconds that one frame may stand for: less would round away, more is noisy


class Adapted(NamedTuple):
    """A background as one frame was compared with it. Nothing changes it afterwards."""

    background: Background
    planes: Array
    pose: tuple[int, ...]

    def segment(self, scene: Bytes) -> Segmentation:
        return segment(self.background, scene, Drift(self.planes, self.pose))


class AdaptiveBackground:
    """Give it to each `Gallery.search` of a stream, on one thread. Another background starts it afresh.

    last: what the latest frame was compared with, by which its objects can be found again.
    """

    def __init__(self) -> None:
        self._looks = np.zeros(0, np.int16)
        self._drift = Drift(self._looks)
        self._elapsed = self._learned = 0.0
        self.last: Adapted | None = None

    def advance(self, seconds: float) -> None:
        """Say how much time has passed. It learns by that, so the frame rate does not matter."""
        self._elapsed += max(seconds, 0)

    def next_step(self, background: Background) -> tuple[Drift, int]:
        """The drift, and the rate at which the coming frame is to change it."""
        if background.looks is not self._looks and not np.array_equal(background.looks, self._looks):
            self._drift, self._learned = Drift(np.zeros((4, *background.looks.shape[2:]), np.int16)), 0.0
        self._looks, rate = background.looks, 0
        self.last = Adapted(background, self._drift.planes, self._drift.pose)
        if self._elapsed >= _SHORTEST:
            self._drift.planes = self._drift.planes.copy()
            seconds, self._elapsed = min(self._elapsed, _LONGEST), 0.0
            self._learned += seconds
            # At first it is the plain mean of the taught picture and the frames so far, which settles sooner.
            rate = round(256 * seconds / min(self._learned + seconds, TIME_CONSTANT))
        return self._drift, rate

    def segment(self, background: Background, scene: Bytes) -> Segmentation:
        return segment(background, scene, *self.next_step(background))
