"""The signature's quantisers and its power normalisation table. They are the same for every gallery."""

import numpy as np

from edge.arrays import Array
from edge.engine.signature import PHASES, POWER_STEPS, Codebooks


def _signed(*sizes: float) -> list[float]:
    return [*(-size for size in reversed(sizes)), *sizes]


def _axis(boundaries: list[float], stride: int = 0) -> Array:
    """One axis's rows. With a stride, each boundary sweeps from the middle of one cell to the middle of the next.

    Over many pixels that shares a colour between its nearest codewords, at no cost. Axes of one quantiser
    take different odd strides, so that their sweeps are independent.
    """
    ends = [2 * boundaries[0] - boundaries[1], *boundaries, 2 * boundaries[-1] - boundaries[-2]]
    sweep = ((np.arange(2 * PHASES) * stride % PHASES + 0.5) / PHASES - 0.5) * bool(stride)
    places = np.arange(1, len(boundaries) + 1)[:, None] + sweep
    return np.floor(np.interp(places, np.arange(len(ends)), ends))


def codebooks() -> Codebooks:
    """Cells widen away from zero, as colours and their differences grow rarer. Only colours are dithered."""
    balanced, colour = _signed(2, 7, 15, 28, 48), _signed(3, 12, 32)
    step, spot = _signed(1.5, 4.5, 9.5, 18.5, 36.5), _signed(1.2, 3.5, 9.5)
    axes = [
        *(_axis(balanced, 19), _axis(balanced, 27), _axis([8, 28])),
        *(_axis(colour, 19), _axis(colour, 27), _axis([8, 28]), _axis([-50, 15], 7)),
        *(_axis(step), _axis(step), _axis([8, 30])),
        *(_axis(spot), _axis(spot), _axis(_signed(3.5, 10.5, 28.5))),
    ]
    powers = np.rint(127 * np.linspace(0, 1, POWER_STEPS) ** 0.4)
    return Codebooks(np.concatenate(axes).astype(np.int8), powers.astype(np.uint8))
