"""Finding the photos behind a gallery's entries, to show them. The file itself keeps only their codes."""

import contextlib
import functools
import os
from collections.abc import Callable, Sequence
from pathlib import Path

from edge.errors import OnError, PictureError
from edge.gallery import Gallery
from edge.imaging.folders import find_photos
from edge.imaging.images import Picture
from edge.sources.videos import with_frames

_NEAREST = 256  # among which a photo finds its own entry, even behind a burst


def _likely_folders(gallery: Gallery, queries: Sequence[str]) -> list[Path]:
    """The folders that hold the queries and the gallery's file, and the folders in those."""
    paths = [*queries, gallery.path or os.curdir]
    folders = []
    for parent in dict.fromkeys(Path(os.path.abspath(path)).parent for path in paths):
        with contextlib.suppress(OSError):
            folders += [parent, *sorted(filter(os.path.isdir, parent.iterdir()))]
    return folders


def originals(
    gallery: Gallery, sources: Sequence[str], queries: Sequence[str], on_error: OnError
) -> Callable[[str], Picture | None]:
    """From an entry's name to its picture: a taught one, a photo or frame of the sources, or one nearby.

    A file counts only if it encodes as that entry, so another photo of the same name is never shown.
    """
    found = find_photos(sources, on_error, gallery.names) if sources else []
    given = {photo.name: photo.picture for photo in with_frames(found, gallery.crop, on_error, keep=True)}
    taught, folders, method = gallery.pictures(), _likely_folders(gallery, queries), gallery.recogniser

    @functools.cache
    def find(name: str) -> Picture | None:
        if name in taught:
            return taught[name]
        nearby = (str(folder / name) for folder in folders)
        fits = []
        for picture in [given[name]] if name in given else filter(os.path.isfile, nearby):
            with contextlib.suppress(PictureError):
                code = gallery.encode(picture)
                own = (match for match in gallery.rank(code, _NEAREST) if match.name == name)
                fits += [(match.distance - method.self_distortion(code), picture) for match in own]
        return min(fits)[1] if fits and min(fits)[0] <= method.copy_gap else None

    return find
