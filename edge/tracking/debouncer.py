"""The steady state of a place that stays put, such as the whole picture."""

from collections.abc import Iterator

from edge.tracking.events import Clock, Update
from edge.tracking.identity import Answer, Identity


class Debouncer:
    """A state arrives once it has lasted, and leaves when another has, or when the place has long been empty."""

    def __init__(self, clock: Clock, numbers: Iterator[int]) -> None:
        self._clock, self._numbers, self._seen, self._missed = clock, numbers, 0, 0
        self.state: Identity | None = None

    @property
    def is_settled(self) -> bool:
        """Whether the last answer, given again and again, would cause no event."""
        return not self.state or (self.state.has_arrived and not self._missed and not self.state.dissent)

    def update(self, answer: Answer | None, update: Update) -> Identity | None:
        """Add this frame's events to update, and return the state if it is confirmed. None is an empty place."""
        clock = self._clock
        if answer is None:
            self._missed += 1
            if self.state and self._missed >= clock.steady:
                if self.state.has_arrived or self._seen >= max(clock.steady, clock.glimpse):
                    self.state.leave(update)
                self.state, self._seen = None, 0
            return None
        state = self.state = self.state or Identity(self._numbers)
        self._seen, self._missed = self._seen + 1, 0
        if state.judge(answer, clock.steady):
            state.replace(update)
        if state.is_due(clock):
            state.arrive(update)
        return state if self._seen >= clock.steady else None
