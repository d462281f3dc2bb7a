"""The steady state of a place that stays put, such as the whole picture."""

from collections.abc import Callable, Iterator

from edge.tracking.events import Clock, Update
from edge.tracking.identity import Answer, Identity, name_of
from edge.tracking.light import Sight


class Debouncer:
    """A state arrives once it has lasted, and leaves when another has, or when the place has long been empty.

    An unknown answer is no evidence against it while the place is dark, or shows the same in another light.
    """

    def __init__(self, clock: Clock, numbers: Iterator[int]) -> None:
        self._clock, self._numbers, self._seen, self._missed = clock, numbers, 0, 0
        self.state: Identity | None = None
        self._sight: Sight | None = None  # of the state, from a recent frame that named it
        self._next_sight = 0

    @property
    def is_settled(self) -> bool:
        """Whether the last answer, given again and again, would cause no event."""
        return not self.state or (self.state.has_arrived and not self._missed and not self.state.dissent)

    def update(self, answer: Answer | None, update: Update, see: Callable[[], Sight]) -> Identity | None:
        """Add this frame's events to update, and return the state if it is confirmed. None is an empty place."""
        clock = self._clock
        if answer is None:
            self._missed += 1
            if self.state and self._missed >= clock.steady:
                if self.state.has_arrived or self._seen >= max(clock.steady, clock.glimpse):
                    self.state.leave(update)
                self.state, self._sight, self._seen = None, None, 0
            return None
        state = self.state = self.state or Identity(self._numbers)
        self._seen, self._missed = self._seen + 1, 0
        before = None if answer.known else self._sight
        if before and ((now := see()).is_dark_after(before) or now.is_relit(before)):
            del state.dissent[:1]
        elif state.judge(answer, clock.steady):
            state.replace(update)
            self._sight = None
        if state.is_due(clock):
            state.arrive(update)
        is_named = state.has_arrived and answer.known and name_of(answer) == state.name
        if is_named and (not self._sight or self._seen >= self._next_sight):
            self._sight, self._next_sight = see(), self._seen + clock.patience
        return state if self._seen >= clock.steady else None
