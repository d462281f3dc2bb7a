"""Learning the template that parts are aligned to, and how far they may lie from it."""

from typing import NamedTuple

import numpy as np
from PIL import Image

from edge.arrays import Array, Bytes
from edge.engine import inspection
from edge.engine.inspection import GRID, Template

MOST_UNEXPLAINED = 0.5
"""Pictures show a part, rather than a surface, if a template leaves at most this share of their relief's variance."""

LEAST_RATIO, LEAST_GAIN = 1.2, 0.005
"""Parts were taught at any angle if keeping them upright raises that share by this ratio, and by this much more."""

MOST_PICTURES = 24
"""The template is the mean of so many, spread over all that were taught."""

CENTRED_REACH = 2
"""The cells to search each way for a part that was cut out around its centre."""


class _Fit(NamedTuple):
    template: Template
    unexplained: float


def _turned(relief: Image.Image, turn: int, stretch: float) -> Bytes:
    angle, centre = np.pi * turn / inspection.MOST_TURNS, np.full(2, GRID / 2)
    back = np.array([[np.cos(angle), np.sin(angle) / stretch], [-np.sin(angle) * stretch, np.cos(angle)]])
    affine = np.c_[back, centre - back @ centre].ravel().tolist()
    return np.asarray(relief.transform(relief.size, Image.Transform.AFFINE, affine, Image.Resampling.BILINEAR, 1, 128))


def _template(relief: Array, reach: int, turns: int, aspect: int) -> Template:
    """The filters are the pseudo-inverse of how the relief changes with the pose, and with its contrast."""
    down, across = np.gradient(relief)
    y, x = np.indices(relief.shape) - (GRID - 1) / 2
    stretch = aspect / inspection.ASPECT_UNIT
    window = np.sqrt(np.clip(GRID / 2 - 1.5 - np.maximum(abs(x), abs(y)), 0, 3) / 3).ravel()  # edges may be out of view
    changes = np.stack([across, down, (down * x * stretch - across * y / stretch) / 8, (relief - 128) / 8])
    changes = changes.reshape(4, -1) * window
    products = changes @ changes.T
    damping = (np.trace(products) / 200 + 200) * np.eye(4)  # a round part gives no angle, and must not be spun by noise
    filters = np.linalg.solve(products + damping, changes * window)[:3] * [[1], [1], [1 / 8]]
    whole = np.rint(filters * inspection.FILTER_UNIT).clip(-32767, 32767).astype(np.int16).reshape(3, GRID, GRID)
    image = Image.fromarray(np.rint(relief).astype(np.uint8))
    reliefs = np.array([_turned(image, turn, stretch) for turn in range(-turns, turns + 1)])
    return Template(reliefs, whole, reach, turns, aspect)


def _unexplained(reliefs: Bytes) -> float:
    """The median share of a relief's variance that the mean of the others does not explain."""
    values = reliefs.astype(np.float32) - 128
    others = (values.sum(0) - values) / (len(values) - 1)
    return float(np.median((((values - others) ** 2).sum((1, 2)) + 1) / ((values**2).sum((1, 2)) + 1)))


def _fit(parts: Bytes, start: Bytes, reach: int, turns: int, aspect: int) -> _Fit:
    """Align all to one picture and then to their mean (generalised Procrustes analysis)."""
    mean = start.astype(np.float64)
    for _ in range(2):
        reliefs = inspection.align(parts, _template(mean, reach, turns, aspect))[1]
        mean = reliefs.mean(0)
    return _Fit(_template(mean, reach, turns, aspect), _unexplained(reliefs))


def learn_template(parts: Bytes, aspect: int, isolated: bool) -> Template:
    """The template of (n >= 2, PART_BYTES) pictures, with the least freedom that explains them.

    A surface is not aligned at all. Parts may lie at any angle if they were cut out of an empty scene
    (`isolated`), or taught so.
    """
    parts = parts[:: -(-len(parts) // MOST_PICTURES)].copy()
    fixed = _template(np.full((GRID, GRID), 128.0), 0, 0, aspect)
    reliefs = inspection.align(parts, fixed)[1]
    typical = reliefs[abs(reliefs - reliefs.mean(0)).sum((1, 2)).argmin()]
    if isolated:
        return _fit(parts, typical, CENTRED_REACH, inspection.MOST_TURNS, aspect).template
    best, upright = (_fit(parts, typical, inspection.MOST_REACH, turns, aspect) for turns in (inspection.MOST_TURNS, 1))
    if upright.unexplained <= LEAST_RATIO * best.unexplained + LEAST_GAIN:
        best = upright
    return best.template if best.unexplained <= MOST_UNEXPLAINED else fixed
