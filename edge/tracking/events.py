"""What tracks and debouncers report, and how many frames it takes them to be sure."""

import math
from typing import Literal, NamedTuple, get_args

from edge.results import Thing

Kind = Literal["arrive", "leave", "cross", "change"]
KINDS: tuple[Kind, ...] = get_args(Kind)

STEADY_SECONDS = 0.06
"""How long an answer must last to be confirmed: three frames at 30 a second, and never under two."""

PATIENCE_SECONDS = 0.5
"""How long an unknown thing may take to be named before it arrives, and a moving one may go unseen."""


class Event(NamedTuple):
    """label: the track's so far. It is an entry's name if that has no label, and None for an unknown thing.
    direction: of a crossing: left, right, up or down. zone: the one that changed, in place of a track.
    anomaly: the worst so far of an inspected part.
    """

    kind: Kind
    track: int | None
    label: str | None
    confidence: float
    direction: str | None = None
    zone: str | None = None
    anomaly: float | None = None

    def as_json(self) -> dict[str, object]:
        return {key: value for key, value in self._asdict().items() if key == "label" or value is not None}


class Update(NamedTuple):
    """What one frame gave. things: its objects, each with its track's number.
    tracks: the confirmed tracks among them, each named from all its frames.
    named: an arrival for each track that has its first name now, though it may have arrived before, as unknown.
    """

    things: list[Thing]
    tracks: list[Thing]
    events: list[Event]
    named: list[Event]


class Clock:
    """The time of a stream, and STEADY_SECONDS and PATIENCE_SECONDS as numbers of its frames."""

    def __init__(self) -> None:
        self.now = self.period = 0.0
        self.steady = self.patience = 2
        self.glimpse = 1.0
        """The frames for which a thing that was never named must have stayed, to count as having been there."""

    def advance(self, seconds: float, steady: int | None = None) -> None:
        """seconds: since the frame before. steady: a number of frames, in place of STEADY_SECONDS."""
        if seconds > 0:
            self.now += seconds
            self.period += (seconds - self.period) / 4 if self.period else seconds
        period = self.period or PATIENCE_SECONDS
        self.steady = steady or 1 + math.ceil(STEADY_SECONDS / period)
        self.patience = max(self.steady, 1 + math.ceil(PATIENCE_SECONDS / period))
        self.glimpse = steady or self.patience / 2
