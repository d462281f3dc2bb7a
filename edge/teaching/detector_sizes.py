"""How large some things are, from a tap on each. It spares a person from drawing boxes."""

from collections.abc import Sequence

import numpy as np

from edge.imaging.frame import Frame
from edge.results import Point

SIDE = 800
_MOST_TAPS, _RAYS, _STEP = 16, 32, 1.06
_LEAST_RADIUS = 3  # pixels
_ACROSS = 4  # steps of the radius on either side of an edge, which allow for a tap that is off the centre


def tapped_radius(frame: Frame, taps: Sequence[Point]) -> float:
    """As a fraction of the frame's longer side: where the mean colour of rings around the taps changes most.

    Of several such radii the outermost is taken, so that a hole is not mistaken for its thing.
    """
    width, height = size = frame.size_within(SIDE)
    radii = _LEAST_RADIUS * _STEP ** np.arange(-_ACROSS, np.log(max(*size, 32) / 4 / _LEAST_RADIUS) / np.log(_STEP))
    ways = radii[:, None] * np.exp(2j * np.pi * np.arange(_RAYS) / _RAYS)
    points = np.array([complex(x * width, y * height) for x, y in taps[-_MOST_TAPS:]])[:, None, None] + ways
    rows, columns = points.imag.clip(0, height - 1).astype(int), points.real.clip(0, width - 1).astype(int)
    rings = frame.thumbnail(size)[:, rows, columns].mean(3)
    changes = np.abs(rings[..., 2 * _ACROSS :] - rings[..., : -2 * _ACROSS])
    strength = np.pad(np.sqrt(np.tensordot((1, 2, 2), changes, 1)).mean(0), 1)
    nearby = np.lib.stride_tricks.sliding_window_view(np.pad(strength, _ACROSS), 2 * _ACROSS + 1).max(1)
    peaks = np.flatnonzero((strength == nearby)[1:-1] & (strength[1:-1] >= 0.8 * strength.max()))
    return float(radii[peaks[-1] + _ACROSS]) / max(size)
