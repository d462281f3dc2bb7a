"""A gallery whose file may change while it is in use."""

import os
import threading
import time
from collections.abc import Callable

from edge.errors import EdgeError, Note
from edge.gallery import Gallery
from edge.store.container import Revision

_LOOK_EVERY = 0.25  # seconds between looks at the gallery's file


class Followed:
    """The last whole gallery that a file has held, and the `revision` of the file that held it."""

    def __init__(self, gallery: Gallery | str | os.PathLike[str], on_note: Note) -> None:
        path = gallery.path if isinstance(gallery, Gallery) else os.fspath(gallery)
        self._name, self._path = path, path and os.path.abspath(path)
        self.revision = self._seen = self._reported = Revision.of(path) if path else Revision()
        self.gallery = gallery if isinstance(gallery, Gallery) and path is None else Gallery.open(path or "")
        self._on_note, self._due = on_note, time.monotonic() + _LOOK_EVERY
        self._given, self._looking = self.gallery, threading.Lock()
        self.on_change: Callable[[Gallery, Gallery], None] = lambda before, after: None

    def reloaded(self) -> bool:
        """Whether `gallery` has been replaced since the last call. It is cheap enough to ask for every frame."""
        if time.monotonic() >= self._due and not self._looking.locked():
            self.look()
        before, self._given = self._given, self.gallery
        return self._given is not before

    def look(self) -> None:
        """Read the file now, if it has changed. Any thread may call this."""
        with self._looking:
            if self._path:
                self._look(self._path)
            self._due = time.monotonic() + _LOOK_EVERY

    def _look(self, path: str) -> None:
        version = Revision.of(path)
        still, self._seen = version == self._seen, version
        if version in (self.revision, self._reported) or version.only_extends(self.revision):
            return
        try:
            before, self.gallery = self.gallery, Gallery.open(path)
        except (EdgeError, MemoryError) as error:
            if still:  # else a copy is probably under way
                self._reported = version
                self._on_note(f"Keeping the old gallery. {str(error) or 'The new one does not fit in memory.'}")
        else:
            self.on_change(before, self.gallery)
            self.revision = self._reported = version
            self._on_note(f"Reloaded {self._name}: {len(self.gallery):,} entries.")
