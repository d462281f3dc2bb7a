"""Changing a gallery's file: by appending what differs where that will do, and else by writing it again."""

import os

from edge.store.atomic import appending
from edge.store.container import FORMAT_VERSION, Reader
from edge.store.data import GalleryData
from edge.store.schema import description_bytes, places_in, write_gallery, write_log


def _erases(file: Reader, old: GalleryData, new: GalleryData) -> bool:
    """Whether the change drops an entry or a picture, which must then leave the file."""
    scenes, new_scenes = (set(data.background.pictures if data.background else ()) for data in (old, new))
    pictures, new_pictures = (set(places_in(file, data).values()) for data in (old, new))
    return len(new.names) < len(old.names) or not (scenes <= new_scenes and pictures <= new_pictures)


def _is_mostly_live(file: Reader, data: GalleryData) -> bool:
    live = sum(section.length for section in file.sections.values()) + description_bytes(file)
    return file.length <= 2 * (live + sum(place.length for place in places_in(file, data).values()))


def _is_sole_name(file: Reader) -> bool:
    """Whether its path still leads to the state that was read, and no other does: backups are often hard links."""
    opened = os.fstat(file.descriptor)
    same = opened.st_nlink == 1 and os.path.samestat(opened, os.stat(file.path))
    return same and file.commit == file.latest_commit()


def update_gallery(file: Reader, old: GalleryData, new: GalleryData) -> None:
    """Make the file that holds old hold new, whole or not at all. The caller took `locked` before opening it."""
    is_current = file.version == FORMAT_VERSION
    if is_current and not _erases(file, old, new) and _is_mostly_live(file, old) and _is_sole_name(file):
        with appending(file.path, file.length) as out:
            commit = write_log(new, out, file)
        with appending(file.path, commit.length) as out:  # only now, when all that it points to is on the disk
            commit.write(out)
    else:
        write_gallery(new, file.path)
