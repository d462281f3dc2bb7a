"""The jobs that a gallery can do. A job says where in a frame to look, and what to ask there."""

import importlib
from typing import Any, NamedTuple


class Job(NamedTuple):
    """All that the rest of the runtime knows of a job. Its modules are imported only for a gallery that does it.

    recognition has `recogniser(data, file)`. If its entries are ranked, it has `encoder(method, background)` too.
    teaching has `started(method, crop)`, `added(change, photos, on_error, lesson)` and `learned(data)`. As they apply,
    also `recropped(data, crop, path)`, `without_scene(data)`, `with_strictness`, and for marks `relabel` and `remove`.
    model has `load`, for a job that stores something other than a method's entries.
    method: the value of `--method` that starts such a gallery on the device.
    takes: those of crop, other, zones, marks and strictness that a user may give it.
    has_places: it answers for things or zones, and not for the whole picture.
    crops_lessons: a taught photo is cut to the crop. Otherwise the crop is for the camera alone.
    """

    recognition: str
    teaching: str
    method: str | None = None
    model: str | None = None
    takes: tuple[str, ...] = ("crop", "other")
    has_places: bool = True
    crops_lessons: bool = True


def _own(name: str, method: str, *takes: str, has_places: bool = True) -> Job:
    """A job whose modules all have its name."""
    return Job(f"recognition.{name}", f"teaching.{name}", method, f"methods.{name}", takes, has_places)


JOBS = {
    "whole": Job("recognition.tables", "teaching.entries", "signature", has_places=False),
    "objects": Job("recognition.objects", "teaching.entries"),
    "keypoints": Job("recognition.keypoints", "teaching.entries", "keypoints", crops_lessons=False),
    "zones": _own("zones", "zones", "zones", "other"),
    "detector": _own("detector", "detector", "crop", "marks"),
    "inspection": _own("inspection", "inspect", "crop", "strictness", has_places=False),
    "version 1 objects": Job("store.migration.version_1_objects", "teaching.entries", has_places=False),
}

STARTED_BY = {job.method: name for name, job in JOBS.items() if job.method}


def recognition_of(job: str) -> Any:
    return importlib.import_module(f"edge.{JOBS[job].recognition}")


def teaching_of(job: str) -> Any:
    return importlib.import_module(f"edge.{JOBS[job].teaching}")
