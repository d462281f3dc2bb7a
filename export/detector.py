"""`build --method detector`. Nothing needs a workstation, so it learns just as the device does."""

import dataclasses
import os
from collections.abc import Callable, Sequence
from typing import Any

from edge.errors import EdgeError, GalleryError, OnError, UsageError
from edge.imaging.folders import Photo, find_photos
from edge.imaging.frame import Crop
from edge.recognition.confidence import STORED, Acceptance
from edge.recognition.detector import Detection
from edge.recognition.opening import open_stored
from edge.store.atomic import locked
from edge.store.data import GalleryData, name_digest
from edge.store.schema import write_gallery
from edge.teaching import detector
from edge.teaching.changes import Lesson
from export.inputs.sources import some


def _is_gallery(path: str) -> bool:
    return path.lower().endswith(".msgpack")


def is_asked_for(method: str | None, sources: Sequence[str]) -> bool:
    """By name, or by a gallery among the sources."""
    galleries = (open_stored(path).job == "detector" for path in sources if _is_gallery(path))
    return method == "detector" if method else next(galleries, False)


def _opened(path: str) -> Detection:
    if not isinstance(stored := open_stored(path), Detection):
        raise GalleryError(f"{path} is for the {stored.job} job, and is no detector.", "Choose another name.")
    return stored


def _check_nothing_lost(output: str, old: Detection, new: Detection) -> None:
    """A gallery that has not changed since it was built holds nothing of its own."""
    if "training" in old.data.settings:
        return
    kept = {new.data.pictures[name]: marks for name, marks in new.marks_by_picture().items()}
    lost = [
        name for name, marks in old.marks_by_picture().items() if kept.get(old.data.pictures.get(name, b"")) != marks
    ]
    lost += [
        f"the removal of {name}" for name in set(new.names) - set(old.names) if name_digest(name) in old.data.removed
    ]
    if lost:
        raise GalleryError(
            f"{output} would lose {some(lost)}.", "Give it as one of the sources, or choose another name."
        )


def build_detector(
    sources: Sequence[str],
    output: str,
    crop: Crop | None,
    backgrounds: Sequence[str],
    acceptance: Acceptance,
    on_error: OnError,
    on_note: Callable[[str], None],
) -> GalleryData[Any]:
    """sources: marked folders and photos, and galleries, whose marks and removals hold against the folders'."""
    if not _is_gallery(output):
        raise UsageError(f"A detector's name must end in .msgpack, and {output} does not.")
    paths, folders = list(filter(_is_gallery, sources)), [path for path in sources if not _is_gallery(path)]
    with locked(output):
        old = _opened(output) if os.path.exists(output) and os.path.getsize(output) else None
        galleries = list(map(_opened, paths))
        start = detector.started("detector", crop or next((gallery.crop for gallery in galleries), None))
        additions = detector.Additions(start, output, keeps_marks=True)
        for gallery in galleries:
            additions.add_gallery(gallery.data)
        removed = frozenset[int]().union(*(gallery.data.removed for gallery in galleries))
        empties = find_photos(backgrounds, on_error)
        additions.add_files((Photo(*photo) for photo in empties), on_error, Lesson(background=True))
        skipped = {os.path.realpath(photo.path) for photo in empties}
        photos = (
            Photo(name, path)
            for name, path in find_photos(folders, on_error)
            if name_digest(name.rpartition("/")[2]) not in removed and os.path.realpath(path) not in skipped
        )
        additions.add_files(photos, on_error, Lesson())
        if not any(additions.marks.values()):
            raise EdgeError(f"There are no marks to learn from in {', '.join(sources)}.")
        data = dataclasses.replace(additions.made(), removed=removed)
        for earlier in *reversed(galleries), *([old] if old else []):
            data = data.with_settings(**earlier.data.settings)
        data = data.with_settings(training=None if galleries else {"method": "detector"})
        data = data if acceptance == STORED else data.with_settings(**acceptance._asdict())
        if old and os.path.realpath(output) not in map(os.path.realpath, paths):
            _check_nothing_lost(output, old, Detection(data))
        write_gallery(data, output, paths)
    for warning in additions.done.warnings:
        on_note(warning)
    return data
