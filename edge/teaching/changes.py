"""The one way to change a gallery's file: read its present state under the writers' lock, and commit another."""

import contextlib
import dataclasses
import os
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from typing import Any, NamedTuple

from edge.errors import GalleryError
from edge.methods.signature_backbone import Backbone
from edge.recognition.opening import as_tables, open_stored, recogniser_of
from edge.recognition.recogniser import Recogniser, StoredRecogniser
from edge.recognition.tables import TableRecogniser
from edge.results import Point
from edge.store.atomic import locked
from edge.store.container import Reader, is_onnx, reading
from edge.store.data import GalleryData
from edge.store.schema import descriptions_in, pictures_in, write_gallery
from edge.store.updating import update_gallery

Start = Callable[[], GalleryData[Any]]


class Lesson(NamedTuple):
    """How some photos are to be taught.

    background: they show the empty scene.
    at: a point on the object to teach, in fractions of the cropped picture.
    backbone: a network that the gallery is to take first.
    zones: those that show the photos' label.
    marks: for a detector, the things in each photo, or None to read its text file. label: for all that those mark.
    """

    background: bool = False
    at: Point | None = None
    backbone: Backbone | None = None
    zones: Sequence[str] = ()
    marks: Sequence[Any] | None = None
    label: str | None = None


class Change:
    """stored: the gallery as its file has it, or as it will start."""

    def __init__(self, path: str, stored: StoredRecogniser) -> None:
        self.path, self.stored = path, stored

    @property
    def tables(self) -> TableRecogniser:
        """The same, for a change that needs a job which ranks entries."""
        return as_tables(self.stored, self.path)

    def save(self, data: GalleryData[Any]) -> None:
        """The file has data when this returns. If it fails, the file is as it was."""
        with reading(self.path):
            if self.stored.file is None:
                write_gallery(data, self.path)
            else:
                update_gallery(self.stored.file, self.stored.data, data)
            file = Reader(self.path)  # so that neither new pictures nor a replaced file stay in use
            pictures = pictures_in(file, data.names)
        self.stored = recogniser_of(
            dataclasses.replace(data, pictures=pictures, descriptions=descriptions_in(file)), file
        )


_current: ContextVar[Change | None] = ContextVar("change", default=None)


def _present(path: str, start: Start | None, opened: Recogniser | None) -> StoredRecogniser:
    if is_onnx(path):
        raise GalleryError(
            f"{path} is an ONNX graph, which cannot be changed. "
            "Change the msgpack gallery, then run edge-export convert again."
        )
    if start and not os.path.exists(path):
        return recogniser_of(start())
    with reading(path):
        if not (isinstance(opened, StoredRecogniser) and opened.file and opened.file.is_at(path)):
            opened = open_stored(path)
        opened.check_columns()
    return opened


@contextlib.contextmanager
def changing(path: str, start: Start | None = None, opened: Recogniser | None = None) -> Iterator[Change]:
    """Other writers wait until the block ends.

    start: makes the gallery if there is no file. opened: spares reading the file again, if that has not changed since.
    A block inside another for the same path joins it, so that several changes can be made under one lock.
    """
    if (outer := _current.get()) and outer.path == path:
        yield outer
        return
    with locked(path):
        change = Change(path, _present(path, start, opened))
        before = _current.set(change)
        try:
            yield change
        finally:
            _current.reset(before)
