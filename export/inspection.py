"""`build --method inspect`. Nothing needs a workstation, so it learns just as the device does."""

import dataclasses
import os
from collections.abc import Callable, Iterator, Sequence

from edge.errors import EdgeError, OnError, UsageError
from edge.imaging.folders import Photo, find_photos
from edge.imaging.frame import Crop
from edge.recognition.opening import recogniser_of
from edge.sources.videos import with_frames
from edge.store.atomic import locked
from edge.store.data import name_digest
from edge.store.schema import write_gallery
from edge.teaching import inspection
from edge.teaching.changes import Lesson
from export.inputs.relearning import check_nothing_lost, opened, replaced, sorted_out


def _start(galleries: Sequence[str], crop: Crop | None) -> inspection.Data:
    if len(galleries) > 1:
        raise UsageError("Each inspection gallery cuts out its parts in its own way, so only one can be a source.")
    data = opened(galleries[0], "inspection") if galleries else inspection.started("inspect", crop)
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


def build_inspection(
    sources: Sequence[str],
    output: str,
    crop: Crop | None,
    backgrounds: Sequence[str],
    on_error: OnError,
    on_note: Callable[[str], None],
) -> inspection.Data:
    """sources: folders, photos, videos and at most one gallery, whose parts and settings are kept."""
    galleries, folders = sorted_out(sources)
    with locked(output):
        old = replaced(output, "inspection")
        data, empties = _start(galleries, crop), find_photos(backgrounds, on_error)
        if empties:
            scenes = [Photo(*photo) for photo in empties]
            data = inspection.with_photos(data, output, scenes, on_error, Lesson(background=True))[0]
        photos = _photos(folders, data, {os.path.realpath(photo.path) for photo in empties}, on_error)
        data, done = inspection.with_photos(data, output, photos, on_error, Lesson())
        if not data.names:
            raise EdgeError(f"There are no parts to learn from in {', '.join(sources)}.")
        if old:
            changed = (name for name in old.names if data.pictures.get(name, b"") != old.pictures.get(name))
            check_nothing_lost(output, old, data, changed)
            data = dataclasses.replace(
                data, settings={**old.settings, **data.settings}, removed=old.removed | data.removed
            )
        write_gallery(data, output, galleries)
    for warning in done.warnings:
        on_note(warning)
    return data
