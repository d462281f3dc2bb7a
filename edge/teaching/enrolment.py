"""Starting a gallery file and adding entries to it, with no trainer."""

import datetime
import os
from collections.abc import Iterable
from typing import Any

from edge.errors import GalleryError, OnError, UsageError
from edge.imaging.folders import OTHER, Photo
from edge.imaging.frame import Crop, point_of
from edge.imaging.images import Picture
from edge.imaging.labels import Labels
from edge.jobs import STARTED_BY, teaching_of
from edge.methods import DEFAULT
from edge.methods.signature_backbone import Backbone
from edge.recognition.recogniser import StoredRecogniser
from edge.results import Enrolment
from edge.store.data import GalleryData
from edge.teaching.changes import Lesson, changing
from edge.teaching.learning import with_backbone


def default_name(picture: Picture) -> str:
    """A file's own name, or else the time."""
    if isinstance(picture, str | os.PathLike):
        return os.path.basename(picture)
    return datetime.datetime.now().isoformat(timespec="milliseconds")


def new_gallery(path: str, crop: Crop | None, method: str) -> GalleryData[Any]:
    if not path.lower().endswith(".msgpack"):
        raise UsageError(f"There is no gallery {path}, and a new one's name must end in .msgpack.")
    if method not in STARTED_BY:
        raise UsageError(
            f"A gallery starts on {' or '.join(STARTED_BY)}, not {method!r}. edge-export build trains others."
        )
    return teaching_of(STARTED_BY[method]).started(method, crop)


def create(
    path: str, crop: Crop | None = None, method: str = DEFAULT, backbone: str | os.PathLike[str] | None = None
) -> None:
    """Write a gallery with no entries, on the built-in model. backbone: the file of a network that joins that."""
    with changing(path, lambda: new_gallery(path, crop, method)) as change:
        if change.stored.file:
            raise GalleryError(f"{path} exists already.")
        data = change.stored.data
        change.save(data if backbone is None else with_backbone(data, Backbone.read(backbone), path))


def enrol(
    path: str,
    photos: Iterable[Photo],
    on_error: OnError,
    crop: Crop | None = None,
    method: str | None = None,
    **how: Any,
) -> tuple[StoredRecogniser, Enrolment]:
    """Add photos to the gallery at path in one write, starting it on the built-in model if there is none.

    on_error: gets each photo that cannot be read or is there already. The rest are still added.
    crop, method: for a new gallery. how: the fields of a `Lesson`, but with `at` in fractions of the uncropped picture.
    Other writers wait while the photos are read.
    """
    lesson = Lesson(**how)
    point = None if lesson.at is None else point_of(lesson.at)
    if point and lesson.background:
        raise UsageError("The empty scene has no object to point at.")
    with changing(path, lambda: new_gallery(path, crop, method or DEFAULT)) as change:
        old = change.stored
        if crop not in (None, old.crop):
            raise UsageError(f"{path} has its crop already. Only edge-export build can give it another.")
        if method not in (None, old.method_name):
            raise UsageError(f"{path} has the {old.method_name} method. Only edge-export build can give it another.")
        if lesson.zones and not old.takes("zones"):
            raise UsageError(f"{path} has no zones. edge-query zone starts a gallery that has.")
        if lesson.marks is not None and not old.takes("marks"):
            raise UsageError(f"{path} takes no marks. Start a gallery with the detector method.")
        if lesson.label == OTHER and not old.takes("other"):
            raise UsageError(f"{path} names no unknown things, so it takes no --other.")
        lesson = lesson._replace(at=old.crop.inner(point) if point and old.crop else point)
        if not lesson.background:
            labels = Labels(old.names)
            photos = (photo._replace(name=labels.admitted(photo.name)) for photo in photos)
        data, done = teaching_of(old.job).added(change, photos, on_error, lesson)
        if done.names:
            change.save(data)
        return change.stored, done
