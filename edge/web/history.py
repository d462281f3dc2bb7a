"""Undo. The gallery's earlier states are held in memory, so nothing that was removed stays in its file."""

import contextlib
from collections.abc import Iterator
from typing import NamedTuple

from edge.errors import GalleryError
from edge.store.container import Revision
from edge.store.data import GalleryData
from edge.teaching.changes import Change, changing

MOST_STEPS = 10
MOST_BYTES = 8 << 20
"""Of the codes that are held for all but the newest step."""


class _Step(NamedTuple):
    what: str
    batch: str | None
    before: GalleryData

    @property
    def size(self) -> int:
        return sum(array.nbytes for array in (*self.before.columns.values(), *self.before.method.tables.values()))


class History:
    """The changes that one thread has made to a gallery. They are forgotten when another program changes it."""

    def __init__(self, path: str) -> None:
        self._path, self._steps, self._left = path, list[_Step](), Revision()

    @property
    def last(self) -> str | None:
        """What `undo` would take back. Any thread may ask."""
        newest = self._steps[-1:]
        return newest[0].what if newest and Revision.of(self._path) == self._left else None

    @contextlib.contextmanager
    def _changing(self) -> Iterator[Change]:
        with changing(self._path) as change:
            if Revision.of(self._path) != self._left:
                self._steps = []
            try:
                yield change
            finally:
                self._left = Revision.of(self._path)

    @contextlib.contextmanager
    def step(self, what: str | None, batch: str | None = None) -> Iterator[Change]:
        """The changes in the block are one step, or none of them is kept.

        what: None for a change to the camera's settings, which undo leaves alone.
        batch: consecutive steps with the same one are undone together.
        """
        with self._changing() as change:
            before = change.tables
            try:
                yield change
            except Exception:
                if change.tables is not before:
                    change.save(before.data)
                raise
            if what and change.tables is not before and not (batch and self._steps and self._steps[-1].batch == batch):
                steps = [*self._steps, _Step(what, batch, before.data)][-MOST_STEPS:]
                while sum(step.size for step in steps[:-1]) > MOST_BYTES:
                    del steps[0]
                self._steps = steps

    def undo(self) -> str:
        """Returns what was taken back."""
        with self._changing() as change:
            if not self._steps:
                raise GalleryError("There is nothing to undo, or another program has changed the gallery since.")
            change.save(self._steps[-1].before.with_settings(camera=change.tables.data.settings.get("camera")))
            return self._steps.pop().what
