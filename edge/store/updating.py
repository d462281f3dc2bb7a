"""Changing a gallery's file: by appending what differs where that will do, and else by writing it again."""

import os
from collections.abc import Mapping
from typing import Any

from edge.arrays import Array
from edge.store.atomic import appending
from edge.store.container import FORMAT_VERSION, Reader
from edge.store.data import GalleryData
from edge.store.pictures import Pictures
from edge.store.schema import write_gallery, write_log


def _places_in(file: Reader, pictures: Mapping[Any, bytes]) -> Array:
    """(count, 3), of those that lie in this file."""
    own = Pictures.of(pictures)
    return own.rows.places[own.are_in(file)]


def _erases(file: Reader, old: GalleryData, new: GalleryData) -> bool:
    """Whether the change drops an entry or a picture, which must then leave the file."""
    scenes, new_scenes = (set(data.background.pictures if data.background else ()) for data in (old, new))
    offsets, new_offsets = (set(_places_in(file, data.pictures)[:, 0].tolist()) for data in (old, new))
    return len(new.names) < len(old.names) or not (scenes <= new_scenes and offsets <= new_offsets)


def _is_mostly_live(file: Reader, data: GalleryData) -> bool:
    kept = sum(int(_places_in(file, each)[:, 1].sum()) for each in (data.pictures, data.descriptions))
    return file.length <= 2 * (kept + sum(section.length for section in file.sections.values()))


def update_gallery(file: Reader, old: GalleryData, new: GalleryData) -> None:
    """Make the file that holds old hold new, whole or not at all. The caller took `locked` before opening it."""
    is_sole_name = os.fstat(file.descriptor).st_nlink == 1  # backups are often hard links
    can_append = file.version == FORMAT_VERSION and is_sole_name and file.is_at(file.path)
    if can_append and not _erases(file, old, new) and _is_mostly_live(file, old):
        with appending(file.path, file.length) as out:
            commit = write_log(new, out, file)
        with appending(file.path, commit.length) as out:  # only now, when all that it points to is on the disk
            commit.write(out)
    else:
        write_gallery(new, file.path)
