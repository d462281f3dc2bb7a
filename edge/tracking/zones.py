"""The steady state of each zone, and the events that tell of a new one."""

import itertools
import math
from collections.abc import Mapping

from edge.results import Zone
from edge.tracking.debouncer import Debouncer
from edge.tracking.events import Clock, Event, Update

STEADY_SECONDS = 2.0
"""How long a zone must show a state before that counts. Someone who walks past covers it for less."""


class ZoneStates:
    """states: each zone's steady state, or None while that is unknown. The map is replaced, and never changed."""

    def __init__(self, clock: Clock) -> None:
        self.states: dict[str, str | None] = {}
        self._stream, self._clock = clock, Clock()
        self._debouncers: dict[str, Debouncer] = {}
        self._last: Mapping[str, Zone] = {}

    @property
    def is_settled(self) -> bool:
        return all(debouncer.is_settled for debouncer in self._debouncers.values())

    def reconsider(self, renamed: Mapping[str, str]) -> None:
        """As `Identity.reconsider`. A state that is renamed has not changed."""
        self.states = {zone: state and renamed.get(state, state) for zone, state in self.states.items()}
        for debouncer in self._debouncers.values():
            if debouncer.state:
                debouncer.state.reconsider(renamed)

    def update(self, zones: Mapping[str, Zone], steady: int | None) -> list[Event]:
        """The changes that this frame's answers confirm. steady: a number of frames, in place of STEADY_SECONDS."""
        if zones.keys() != self.states.keys():
            self.states = {name: self.states.get(name) for name in zones}
            old = self._debouncers
            self._debouncers = {name: old.get(name) or Debouncer(self._clock, itertools.count()) for name in zones}
        self._clock.advance(0, steady or 1 + math.ceil(STEADY_SECONDS / (self._stream.period or STEADY_SECONDS)))
        self._clock.patience, changes = self._clock.steady, []
        for name, zone in zones.items():
            debouncer = self._debouncers[name]
            if zone is self._last.get(name) and debouncer.is_settled:
                continue
            state = debouncer.update(zone, Update([], [], [], []))
            if state and state.has_arrived and state.name != self.states[name]:
                changes.append(Event("change", None, state.name, state.confidence, zone=name))
        self._last = zones
        if changes:
            self.states = self.states | {str(change.zone): change.label for change in changes}
        return changes
