"""`build --method inspect`. Nothing needs a workstation, so it learns just as the device does."""

import dataclasses
import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from edge.errors import EdgeError, GalleryError, OnError, UsageError
from edge.imaging.folders import Photo, find_photos
from edge.imaging.frame import Crop
from edge.recognition.opening import open_stored, recogniser_of
from edge.sources.videos import with_frames
from edge.store.atomic import locked
from edge.store.data import GalleryData, name_digest
from edge.store.schema import write_gallery
from edge.teaching import inspection
from edge.teaching.changes import Lesson
from export.inputs.sources import some


def _is_gallery(path: str) -> bool:
    return path.lower().endswith(".msgpack")


def is_asked_for(method: str | None, sources: Sequence[str]) -> bool:
    """By name, or by a gallery among the sources."""
    galleries = (open_stored(path).job == "inspection" for path in sources if _is_gallery(path))
    return method == "inspect" if method else next(galleries, False)


def _opened(path: str) -> inspection.Data:
    if (stored := open_stored(path)).job != "inspection":
        raise GalleryError(f"{path} is for the {stored.job} job, and not for inspection.", "Choose another name.")
    return stored.data


def _start(galleries: Sequence[str], crop: Crop | None) -> inspection.Data:
    if len(galleries) > 1:
        raise UsageError("Each inspection gallery cuts out its parts in its own way, so only one can be a source.")
    data = _opened(galleries[0]) if galleries else inspection.started("inspect", crop)
    return inspection.recropped(data, crop) if crop else data


def _photos(folders: Sequence[str], data: inspection.Data, empties: set[str], on_error: OnError) -> Iterator[Photo]:
    """Those that were neither removed nor relabelled. Of a folder in MVTec's layout, only `train` is taught."""
    folders = [
        train if os.path.isdir(os.path.join(train := os.path.join(folder, "train"), "good")) else folder
        for folder in folders
    ]
    found = [photo for photo in find_photos(folders, on_error) if os.path.realpath(photo.path) not in empties]
    moved = set(data.origins.values())
    for photo in with_frames(found, data.crop, on_error, against=recogniser_of(data)):
        if (name := inspection.entry_name_of(photo)) not in moved and name_digest(name) not in data.removed:
            yield photo


def _check_nothing_lost(output: str, old: inspection.Data, new: GalleryData[Any]) -> None:
    lost = [name for name in old.names if name not in new.pictures or new.pictures[name] != old.pictures.get(name)]
    lost += ["the empty scene"] * bool(old.background and not new.background)
    lost += [
        f"the removal of {name}" for name in new.names if name_digest(name) in old.removed and name not in old.names
    ]
    if lost:
        raise GalleryError(
            f"{output} would lose {some(lost)}.", "Give it as one of the sources, or choose another name."
        )


def build_inspection(
    sources: Sequence[str],
    output: str,
    crop: Crop | None,
    backgrounds: Sequence[str],
    on_error: OnError,
    on_note: Callable[[str], None],
) -> inspection.Data:
    """sources: folders, photos, videos and at most one gallery, whose parts and settings are kept."""
    if not _is_gallery(output):
        raise UsageError(f"An inspection gallery's name must end in .msgpack, and {output} does not.")
    galleries, folders = list(filter(_is_gallery, sources)), [path for path in sources if not _is_gallery(path)]
    with locked(output):
        old = _opened(output) if os.path.exists(output) and os.path.getsize(output) else None
        data, empties = _start(galleries, crop), find_photos(backgrounds, on_error)
        if empties:
            scenes = [Photo(*photo) for photo in empties]
            data = inspection.with_photos(data, output, scenes, on_error, Lesson(background=True))[0]
        photos = _photos(folders, data, {os.path.realpath(photo.path) for photo in empties}, on_error)
        data, done = inspection.with_photos(data, output, photos, on_error, Lesson())
        if not data.names:
            raise EdgeError(f"There are no parts to learn from in {', '.join(sources)}.")
        if old:
            _check_nothing_lost(output, old, data)
            data = dataclasses.replace(
                data, settings={**old.settings, **data.settings}, removed=old.removed | data.removed
            )
        write_gallery(data, output, galleries)
    for warning in done.warnings:
        on_note(warning)
    return data
