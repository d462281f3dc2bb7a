"""A background that follows its scene through the day, for one stream of frames."""

import numpy as np

from edge.arrays import Bytes
from edge.kernels.foreground import Drift
from edge.objects.background import Segmentation, segment
from edge.store.data import Background

TIME_CONSTANT = 4.0
"""The seconds in which most of a change is learned, wherever no object is."""
_SHORTEST, _LONGEST = 0.25, 1.0  # seconds that one frame may stand for: less would round away, more would learn noise


class AdaptiveBackground:
    """Give it to each `Gallery.search` of a stream, on one thread. Another background starts it afresh."""

    def __init__(self) -> None:
        self._looks = np.zeros(0, np.int16)
        self._drift = Drift(self._looks)
        self._elapsed = 0.0

    def advance(self, seconds: float) -> None:
        """Say how much time has passed. It learns by that, so the frame rate does not matter."""
        self._elapsed += max(seconds, 0)

    def next_step(self, background: Background) -> tuple[Drift, int]:
        """The drift, and the rate at which the coming frame is to change it."""
        if background.looks is not self._looks and not np.array_equal(background.looks, self._looks):
            self._drift = Drift(np.zeros((4, *background.looks.shape[2:]), np.int16))
        self._looks, rate = background.looks, 0
        if self._elapsed >= _SHORTEST:
            self._elapsed, rate = 0.0, round(256 * min(self._elapsed, _LONGEST) / TIME_CONSTANT)
        return self._drift, rate

    def segment(self, background: Background, scene: Bytes) -> Segmentation:
        return segment(background, scene, *self.next_step(background))
