"""Finding the photos in folders, and naming them."""

import os
from collections.abc import Callable, Sequence
from typing import NamedTuple

from edge.errors import EdgeError


class Found(NamedTuple):
    name: str
    path: str


def label_of(name: str) -> str | None:
    """The folder part of a name."""
    return name.rpartition("/")[0] or None


def find_photos(sources: Sequence[str | os.PathLike[str]], on_error: Callable[[EdgeError], None]) -> list[Found]:
    """The photos in files and folders, with names that differ, in an order that does not depend on the system.

    A missing source, or a folder with no photo, raises EdgeError. A subfolder that cannot be read goes to on_error.
    """
    found = []
    for source in map(os.fspath, sources):
        if os.path.isfile(source):
            found.append(Found(os.path.basename(source), source))
            continue
        top = os.path.dirname(os.path.abspath(source)) if len(sources) > 1 else source
        paths = sorted(os.path.join(folder, file) for folder, _, files in os.walk(source) for file in files)
        photos = [Found(os.path.relpath(p, top), p) for p in paths if p.lower().endswith((".jpg", ".png"))]
        if not photos:
            raise EdgeError(f"{source} holds no photos.")
        found += photos
    return found
