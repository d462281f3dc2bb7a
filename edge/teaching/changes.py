"""The one way to change a gallery's file: read its present state under the writers' lock, and commit another."""

import contextlib
import dataclasses
import os
from collections.abc import Callable, Iterator
from contextvars import ContextVar

from edge.errors import GalleryError
from edge.recognition.tables import TableRecogniser, open_tables
from edge.store.atomic import locked
from edge.store.container import Reader, is_onnx, reading
from edge.store.data import GalleryData
from edge.store.names import Names
from edge.store.schema import pictures_in, write_gallery
from edge.store.updating import update_gallery


class Change:
    """tables: the gallery as its file has it, or as it will start."""

    def __init__(self, path: str, tables: TableRecogniser) -> None:
        self.path, self.tables = path, tables

    def save(self, data: GalleryData) -> None:
        """The file has data when this returns. If it fails, the file is as it was."""
        with reading(self.path):
            if self.tables.file is None:
                write_gallery(data, self.path)
            else:
                update_gallery(self.tables.file, self.tables.data, data)
            file = Reader(self.path)  # so that neither new pictures nor a replaced file stay in use
            pictures = pictures_in(file, Names.of(data.names))
        self.tables = TableRecogniser(dataclasses.replace(data, pictures=pictures), file)


_current: ContextVar[Change | None] = ContextVar("change", default=None)


def _present(path: str, start: Callable[[], GalleryData] | None) -> TableRecogniser:
    if is_onnx(path):
        raise GalleryError(
            f"{path} is an ONNX graph, which cannot be changed. "
            "Change the msgpack gallery, then run edge-export convert again."
        )
    if start and not os.path.exists(path):
        return TableRecogniser(start())
    tables = open_tables(path)
    with reading(path):
        tables.check_columns()
    return tables


@contextlib.contextmanager
def changing(path: str, start: Callable[[], GalleryData] | None = None) -> Iterator[Change]:
    """Other writers wait until the block ends. start: makes the gallery if there is no file.

    A block inside another for the same path joins it, so that several changes can be made under one lock.
    """
    if (outer := _current.get()) and outer.path == path:
        yield outer
        return
    with locked(path):
        change = Change(path, _present(path, start))
        before = _current.set(change)
        try:
            yield change
        finally:
            _current.reset(before)
