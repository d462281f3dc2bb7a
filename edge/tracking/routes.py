"""Following a walk through a gallery of its frames: the forward algorithm of a hidden Markov model."""

from collections.abc import Sequence

import numpy as np

from edge.arrays import Array
from edge.errors import UsageError
from edge.imaging.folders import in_counting_order
from edge.recognition.confidence import Acceptance
from edge.results import Result

SPEEDS = (-3, -2, -1, -0.5, 0, 0.25, 0.5, 1, 1.5, 2, 2.5, 3, 3.5, *range(4, 13))
"""In places a frame."""

SPEED_CHANGE = 0.02
"""The chance at each frame that the speed is drawn afresh."""

SAME_PLACE = 2
"""Entries this near along the route show one place."""

MOST_PLACES = 20_000

_STEPS = np.arange(-13, 14)


def _moves(speed: float) -> Array:
    """The chance of each of _STEPS at a speed. A walker may also slip a place either way."""
    return np.convolve(np.maximum(0, 1 - abs(_STEPS - speed)), [0.1, 0.8, 0.1], "same")


class RouteFilter:
    """A belief over (speed, place), which each frame's gaps sharpen. Places are entries in counting order.

    Beside the speeds there is a state of being lost: anywhere at the next frame. That recovers from a jump.
    """

    def __init__(self, names: Sequence[str]) -> None:
        if not 1 < len(names) <= MOST_PLACES:
            raise UsageError(f"--route needs a gallery of 2 to {MOST_PLACES:,} frames of a walk, not {len(names):,}.")
        self.names = names
        self._places = {name: place for place, name in enumerate(sorted(names, key=in_counting_order))}
        self._moves = list(map(_moves, SPEEDS))
        self._belief = np.ones((len(SPEEDS) + 1, len(names)))

    def step(self, gaps: Array) -> Array:
        """From the next frame's (places,) gaps, each place's chance of being the walker's.

        A place weighs its gap to the power −4, as in the confidence. So a clear view outweighs the expected motion,
        and a dim one, which is far from every place, hardly counts.
        """
        *walking, lost = (1 - SPEED_CHANGE) * self._belief + SPEED_CHANGE * self._belief.mean(0)
        around = np.arange(_STEPS[0], len(lost) + _STEPS[-1]) % len(lost)  # a route may be a loop
        moved = [np.convolve(row[around], moves, "valid") for row, moves in zip(walking, self._moves, strict=True)]
        likelihood = (gaps.clip(0) + 1) ** -4
        self._belief = np.array([*moved, np.full_like(lost, lost.mean())]) * likelihood
        self._belief /= self._belief.sum()
        return self._belief.sum(0)

    def follow(self, result: Result, acceptance: Acceptance) -> Result:
        """A frame's result, with every entry among its matches, ranked again by where the walker is likely to be.

        The frame's own confidence says whether it is on the route at all. The belief says how sure the place is.
        """
        if result.gap is None or result.empty:
            return result
        places = np.array([self._places[match.name] for match in result.matches])
        distances = np.full(len(self.names), float(result.matches[-1].distance))
        distances[places] = [match.distance for match in result.matches]
        chances = self.step(distances - (result.matches[0].distance - result.gap))
        order = np.argsort(-chances[places], kind="stable")
        matches = [result.matches[at] for at in order.tolist()]
        near = abs(np.arange(len(chances)) - places[order[0]]) <= SAME_PLACE
        confidence = round(result.confidence * float(chances[near].sum()), 3)
        gap = result.gap + matches[0].distance - result.matches[0].distance
        known = acceptance.accepts(gap, confidence)
        label = matches[0].label if known else None
        return result._replace(known=known, label=label, matches=matches, gap=gap, confidence=confidence)
