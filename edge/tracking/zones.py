"""The steady state of each zone, and the events that tell of a new one."""

import functools
import itertools
import math
from collections.abc import Mapping

import numpy as np

from edge.imaging.frame import Frame
from edge.results import Zone
from edge.tracking.debouncer import Debouncer
from edge.tracking.events import Clock, Event, Update
from edge.tracking.light import Sight

STEADY_SECONDS = 2.0
"""How long a zone must show a state before that counts. Someone who walks past covers it for less."""

_MARGIN = 0.2  # of a zone, on each side. A lamp that fills its zone is told from the light by what surrounds it


def sight_of(zone: Zone, frame: Frame) -> Sight:
    corners = np.array(zone.corners)
    margin = _MARGIN * np.ptp(corners, 0)
    return Sight.of(frame, tuple(np.r_[corners.min(0) - margin, corners.max(0) + margin].clip(0, 1).tolist()))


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

    def update(self, zones: Mapping[str, Zone], frame: Frame, steady: int | None) -> list[Event]:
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
            state = debouncer.update(zone, Update([], [], [], []), functools.partial(sight_of, zone, frame))
            if state and state.has_arrived and state.name != self.states[name]:
                changes.append(Event("change", None, state.name, state.confidence, zone=name))
        self._last = zones
        if changes:
            self.states = self.states | {str(change.zone): change.label for change in changes}
        return changes
