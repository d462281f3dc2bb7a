"""Where a thing is going: a constant-velocity Kalman filter on each axis, run by time and not by frame.

Lengths are fractions of the picture. `benchmarks/tracking.py` shows what each constant is worth.
"""

import math

from edge.results import Box, Point, Thing

JITTER = 0.1
"""The standard deviation of a measured centre, as a share of the thing's width or height."""

AGILITY, TURNING = 2.0, 0.5
"""The standard deviation of a second's change of velocity: so many of its lengths, and this share of its speed."""

FIRST_STEP = 0.3
"""The standard deviation of a new track's first step, as a share of the distance between things."""

AREA_WEIGHT = 2.0
"""The log-likelihood that a detection loses for each factor of e between its area and the track's."""

GATE = 4.0
"""A detection is within this many standard deviations of its track's prediction, or else overlaps the predicted box."""

SWERVE = 2.0
"""An error of more standard deviations than this is a swerve, which inflates the filter's covariance."""

_PERIOD = 0.1  # seconds between frames, until that is known
_HORIZON = 3.0  # seconds beyond which no motion is predicted
_FINEST = 0.002  # no centre is measured better than this


class Axis:
    """Position and speed along one axis, with their variances and covariance, as of the last detection."""

    __slots__ = (
        "_prior",
        "covariance",
        "expected",
        "position",
        "size",
        "speed",
        "speed_variance",
        "spread",
        "variance",
    )

    def __init__(self, position: float, size: float, speed: float, speed_deviation: float) -> None:
        self.position, self.size, self.speed, self.expected = position, size, speed, position
        self.variance, self.covariance, self.speed_variance = (JITTER * size) ** 2, 0.0, speed_deviation**2

    def predict(self, moved: float, seconds: float, speed: float) -> None:
        """Set `expected`, and `spread`, the variance of a detection about that."""
        noise = (AGILITY * self.size + TURNING * speed) ** 2 * seconds
        drift = self.speed_variance * seconds
        variance = self.variance + seconds * (2 * self.covariance + drift + noise * seconds / 3)
        covariance = (self.covariance + drift + noise * seconds / 2) * (seconds / moved if moved > seconds else 1)
        self._prior = variance, covariance, self.speed_variance + noise
        self.expected = self.position + self.speed * moved
        self.spread = variance + (JITTER * self.size + _FINEST) ** 2

    def correct(self, position: float, size: float) -> None:
        (variance, covariance, speed_variance), error = self._prior, position - self.expected
        spread = self.spread + (size - self.size) ** 2 / 4
        if (swerve := error * error / (SWERVE * SWERVE * spread)) > 1:
            spread += (swerve - 1) * variance
            variance, covariance, speed_variance = swerve * variance, swerve * covariance, swerve * speed_variance
        kept = 1 - variance / spread
        self.position, self.size = position - kept * error, size
        self.speed += covariance / spread * error
        self.variance, self.covariance = kept * variance, kept * covariance
        self.speed_variance = speed_variance - covariance * covariance / spread

    def confine(self, low: float, high: float) -> None:
        """Take the measurement that it lies somewhere between these."""
        size, half = self.size, min(self.size, high - low) / 2
        self.correct(min(max(self.expected, low + half), high - half), high - low)
        self.size = size


class Motion:
    """A thing that grows or shrinks, as when it enters or joins another, may shift its centre by half the change."""

    __slots__ = ("_area", "time", "x", "y")

    def __init__(self, thing: Thing, now: float, velocity: Point, period: float, count: int) -> None:
        """count: of the things in the picture."""
        left, top, right, bottom = thing.box
        deviation = FIRST_STEP / math.sqrt(count) / (period or _PERIOD)
        self.x = Axis(thing.centre[0], right - left, velocity[0], deviation)
        self.y = Axis(thing.centre[1], bottom - top, velocity[1], deviation)
        self.time, self._area = now, thing.area

    @property
    def velocity(self) -> Point:
        return self.x.speed, self.y.speed

    def predict(self, now: float, paused: float, unseen: float) -> None:
        """Of the seconds since its last detection, it stood still for `paused`, and gains no doubt for `unseen`."""
        x, y, seconds = self.x, self.y, now - self.time
        moved, seconds = min(seconds - paused, _HORIZON), min(seconds - unseen, _HORIZON)
        speed = math.hypot(x.speed, y.speed)
        x.predict(moved, seconds, speed)
        y.predict(moved, seconds, speed)

    def likelihood(self, thing: Thing) -> float:
        """The logarithm of the density of this detection, given the prediction. It is −∞ outside the gate."""
        x, y, (left, top, right, bottom), (across, down) = self.x, self.y, thing.box, thing.centre
        spread_x, spread_y = x.spread + (right - left - x.size) ** 2 / 4, y.spread + (bottom - top - y.size) ** 2 / 4
        distance = (across - x.expected) ** 2 / spread_x + (down - y.expected) ** 2 / spread_y
        if distance > GATE * GATE:
            if abs(across - x.expected) > 0.75 * x.size or abs(down - y.expected) > 0.75 * y.size:
                return -math.inf
            distance = GATE * GATE
        growth = abs(math.log((thing.area + 1e-6) / (self._area + 1e-6)))
        return -(distance + math.log(spread_x * spread_y * math.tau**2)) / 2 - AREA_WEIGHT * growth

    def correct(self, thing: Thing, now: float) -> None:
        left, top, right, bottom = thing.box
        self.x.correct(thing.centre[0], right - left)
        self.y.correct(thing.centre[1], bottom - top)
        self.time, self._area = now, thing.area

    def hide(self, box: Box, now: float) -> None:
        """It has no detection of its own, but lies within this one of another's."""
        self.x.confine(box[0], box[2])
        self.y.confine(box[1], box[3])
        self.time = now
