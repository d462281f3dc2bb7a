"""`build --method detector`. Nothing needs a workstation, so it learns just as the device does."""

import dataclasses
import os
from collections.abc import Callable, Sequence
from typing import Any

from edge.errors import EdgeError, OnError
from edge.imaging.folders import Photo, find_photos
from edge.imaging.frame import Crop
from edge.recognition.confidence import STORED, Acceptance
from edge.recognition.detector import Detection
from edge.store.atomic import locked
from edge.store.data import GalleryData, name_digest
from edge.store.schema import write_gallery
from edge.teaching import detector
from edge.teaching.changes import Lesson
from export.inputs.relearning import check_nothing_lost, opened, replaced, sorted_out


def _changed(old: GalleryData[Any], new: GalleryData[Any]) -> list[str]:
    """The old pictures that are gone, or are marked otherwise."""
    kept = {new.pictures[name]: marks for name, marks in Detection(new).marks_by_picture().items()}
    marked = Detection(old).marks_by_picture()
    return [name for name, marks in marked.items() if kept.get(old.pictures.get(name, b"")) != marks]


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
    paths, folders = sorted_out(sources)
    with locked(output):
        old, galleries = replaced(output, "detector"), [opened(path, "detector") for path in paths]
        start = detector.started("detector", crop or next((gallery.crop for gallery in galleries), None))
        additions = detector.Additions(start, output, keeps_marks=True)
        for gallery in galleries:
            additions.add_gallery(gallery)
        removed = frozenset[int]().union(*(gallery.removed for gallery in galleries))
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
            data = data.with_settings(**earlier.settings)
        data = data.with_settings(training=None if galleries else {"method": "detector"})
        data = data if acceptance == STORED else data.with_settings(**acceptance._asdict())
        is_source = os.path.realpath(output) in map(os.path.realpath, paths)
        if old and not is_source and "training" not in old.settings:  # one just as it was built has nothing to lose
            check_nothing_lost(output, old, data, _changed(old, data))
        write_gallery(data, output, paths)
    for warning in additions.done.warnings:
        on_note(warning)
    return data
