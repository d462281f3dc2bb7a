"""Undo. Each step keeps what its change took away, and no file: a removed picture must leave the disk."""

import contextlib
import dataclasses
import secrets
from collections.abc import Iterator
from typing import Any, NamedTuple

from edge.errors import GalleryError
from edge.store.container import Revision
from edge.store.data import GalleryData
from edge.store.pictures import Pictures
from edge.store.spool import Spool
from edge.teaching.changes import Change, changing

MOST_STEPS = 10
MOST_BYTES = 8 << 20
"""Of the codes and pictures that are held for all but the newest step."""


def _by_checksum(data: GalleryData[Any]) -> Pictures[int]:
    pictures = Pictures.of(data.pictures)
    return pictures.under(pictures.checksums.tolist())


class Step(NamedTuple):
    """The inverse of a change.

    id: never used again, so that a page can ask for this step and no other.
    before: the gallery as it was, without all that lies in its file. pictures: the checksum of each, by name.
    dropped: the pictures that the change took away, by checksum. The gallery still has the others.
    """

    id: str
    what: str
    before: GalleryData[Any]
    pictures: dict[str, int]
    dropped: Spool

    @classmethod
    def of(cls, what: str, before: GalleryData[Any], change: Change) -> "Step":
        pictures = dict(zip(before.pictures, _by_checksum(before), strict=True))
        kept, dropped = _by_checksum(change.stored.data), Spool(change.path)
        for name, key in pictures.items():
            if key not in kept:
                dropped.add(key, before.pictures[name])
        bare = dataclasses.replace(before, pictures={}, descriptions={})
        return cls(secrets.token_hex(8), what, bare, pictures, dropped)

    @property
    def size(self) -> int:
        codes = sum(array.nbytes for array in (*self.before.columns.values(), *self.before.method.tables.values()))
        return codes + int(self.dropped.pictures.rows.places[:, 1].sum())

    def undone(self, now: GalleryData[Any]) -> GalleryData[Any]:
        """The camera's settings are not changed by a step, so they stay as they are now."""
        pictures = self.dropped.pictures | _by_checksum(now)
        data = self.before.with_pictures(pictures.only(self.pictures.values()).under(self.pictures))
        return dataclasses.replace(data, descriptions=now.descriptions).with_settings(camera=now.settings.get("camera"))


class History:
    """The changes that one thread has made to a gallery. They are forgotten when another program changes it.

    made: the id of the step that the last change made, for that thread to read.
    """

    def __init__(self, path: str) -> None:
        self._path, self._steps, self._left = path, list[Step](), Revision()
        self.made: str | None = None

    @property
    def last(self) -> Step | None:
        """What `undo` would take back. Any thread may ask."""
        newest = self._steps[-1:]
        return newest[0] if newest and Revision.of(self._path) == self._left else None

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
    def step(self, what: str | None) -> Iterator[Change]:
        """The changes in the block are one step, or none of them is kept.

        what: such as "teaching nut". None for a change to the camera's settings, which undo leaves alone.
        """
        with self._changing() as change:
            before = change.stored
            try:
                yield change
                if what and change.stored is not before:
                    steps = [*self._steps, Step.of(what, before.data, change)][-MOST_STEPS:]
                    while sum(step.size for step in steps[:-1]) > MOST_BYTES:
                        del steps[0]
                    self._steps, self.made = steps, steps[-1].id
            except Exception:
                if change.stored is not before:
                    change.save(before.data)
                raise

    def undo(self, step: str | None = None) -> str:
        """Returns what was taken back. step: the id of the one that is meant, which must be the newest."""
        with self._changing() as change:
            if not self._steps:
                raise GalleryError("There is nothing to undo, or another program has changed the gallery since.")
            newest = self._steps[-1]
            if step not in (None, newest.id):
                raise GalleryError(f"Nothing was undone, because the last change is now another: {newest.what}.")
            change.save(newest.undone(change.stored.data))
            return self._steps.pop().what
