"""Whether a place that stays put shows what it did before, in another light or in none.

Light multiplies a picture smoothly, so it leaves the second differences of its logarithm as they were (Retinex). They
are compared block by block, by SSIM's contrast and structure. `benchmarks/light.py` measures what passes for light.
"""

from typing import NamedTuple

import numpy as np

from edge.arrays import Array, Bytes
from edge.imaging.frame import Crop, Frame
from edge.results import Box

BLACK = 16
"""No part of a frame in which the light is out is brighter."""

ALIKE = 0.3
"""The least similarity, from −1 to 1, of a block in which nothing has moved."""

FAINT = 0.04
"""Steps of this share of the brightness, such as noise and the edge of a soft shadow, count for little."""

_RELIT = 0.15  # the share by which the light must have changed, over a quarter of the place
_BLOCKS, _BLOCK = 4, 8  # each way, and the samples of each
_GREY = 4  # the most that a channel of an infrared camera's picture differs from another
_TO_RGB = np.array([[1, 0, 1.402], [1, -0.344, -0.714], [1, 1.772, 0]])


class Sight(NamedTuple):
    """A place in a frame. planes: its YCbCr thumbnail. light: the median luma of the whole frame."""

    planes: Bytes
    light: int

    @classmethod
    def of(cls, frame: Frame, box: Box) -> "Sight":
        sparse = Frame(
            tuple(plane[:: len(plane) // 16 or 1, :: len(plane) // 16 or 1] for plane in frame.planes), frame.space
        )
        light = int(np.sort(sparse.thumbnail((4, 4))[0], None)[8])
        return cls(frame.cropped(Crop(*box)).thumbnail((_BLOCKS * _BLOCK + 2,) * 2), light)

    def is_dark_after(self, before: "Sight") -> bool:
        """Whether nothing can be seen, where something could. A black ground with nothing on it can be seen."""
        return before.light > BLACK and max(self.light, self.planes[0].max()) <= max(BLACK, before.light // 4)

    def is_relit(self, before: "Sight") -> bool:
        """Whether the light has changed, and the place has edges that are all still there.

        Between colour and infrared, a block need only be like one of the colours, or its negative.
        """
        now, then = ((np.tensordot(_TO_RGB, s.planes - [[[0]], [[128]], [[128]]], 1)).clip(1) for s in (self, before))
        if np.quantile(abs(np.log(now / then)).max(0), 0.75) < _RELIT:
            return False
        a, b = _edges(now), _edges(then)
        shared, energy = 2 * (a * b).mean(-1), (a * a + b * b).mean(-1)
        is_infrared = (np.ptp(now, 0).max() <= _GREY) != (np.ptp(then, 0).max() <= _GREY)
        alike = ((abs(shared) if is_infrared else shared) + FAINT**2) / (energy + FAINT**2) > ALIKE
        return bool((alike.any(0) if is_infrared else alike).all() and shared.max() > FAINT**2)


def _edges(rgb: Array) -> Array:
    """(3, blocks, samples): the second differences of each channel's logarithm, less each block's mean."""
    log = np.log(rgb + rgb.mean() / 4)
    both = np.stack([np.diff(log, 2, 1)[:, :, 1:-1], np.diff(log, 2, 2)[:, 1:-1]])
    blocks = both.reshape(2, 3, _BLOCKS, _BLOCK, _BLOCKS, _BLOCK).transpose(1, 2, 4, 0, 3, 5)
    centred: Array = blocks - blocks.mean((-2, -1), keepdims=True)
    return centred.reshape(3, _BLOCKS**2, -1)
