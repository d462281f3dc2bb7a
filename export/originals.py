"""Finding the photos behind a gallery's entries, for a report. The file itself keeps only their codes."""

import contextlib
import functools
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from edge.errors import PictureError
from edge.gallery import Gallery
from edge.images import Picture
from export.evaluate import Ranker


def _likely_folders(gallery: Gallery, queries: Sequence[str]) -> list[Path]:
    """The folders that hold the queries and the gallery's file, and the folders in those."""
    paths = [*queries, gallery.path or os.curdir]
    folders = []
    for parent in dict.fromkeys(Path(os.path.abspath(path)).parent for path in paths):
        with contextlib.suppress(OSError):
            folders += [parent, *sorted(filter(os.path.isdir, parent.iterdir()))]
    return folders


def originals(gallery: Gallery, given: Mapping[str, str], queries: Sequence[str]) -> Callable[[str], Picture | None]:
    """From an entry's name to its picture: a taught one, one of the given paths, or one that lies nearby.

    A file counts only if it encodes as that entry, so another photo of the same name is never shown.
    """
    ranker, taught, folders = Ranker(gallery), gallery.pictures(), _likely_folders(gallery, queries)

    @functools.cache
    def find(name: str) -> Picture | None:
        if name in taught:
            return taught[name]
        paths = [given[name]] if name in given else [str(folder / name) for folder in folders]
        fits = []
        for path in filter(os.path.isfile, paths):
            with contextlib.suppress(PictureError):
                ranking = ranker.rank(gallery.thumbnail(path))
                fits += [(gap, path) for gap in ranking[1][ranker.own(name, *ranking)]]
        return min(fits)[1] if fits else None

    return find
