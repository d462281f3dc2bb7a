"""The jobs that a gallery can do. A job says where in a frame to look, and what to ask there."""

import importlib
from typing import Any, NamedTuple


class Job(NamedTuple):
    """The modules of a job, which are imported only for a gallery that does it.

    recognition has `recogniser(data, file)`. If its entries are ranked, it has `encoder(method, background)` too.
    teaching has `started(method, crop)`, `added(change, photos, on_error, lesson)` and `learned(data)`. As they apply,
    also `recropped(data, crop, path)`, `without_scene(data)`, `with_strictness`, and for marks `relabel` and `remove`.
    method: the value of `--method` that starts such a gallery on the device.
    takes: those of crop, other, zones, marks and strictness that a user may give it.
    """

    recognition: str
    teaching: str
    method: str | None = None
    takes: tuple[str, ...] = ("crop", "other")


JOBS = {
    "whole": Job("recognition.tables", "teaching.entries", "signature"),
    "objects": Job("recognition.objects", "teaching.entries"),
    "keypoints": Job("recognition.keypoints", "teaching.entries", "keypoints"),
    "zones": Job("recognition.zones", "teaching.zones", "zones", ("zones", "other")),
    "detector": Job("recognition.detector", "teaching.detector", "detector", ("crop", "marks")),
    "inspection": Job("recognition.inspection", "teaching.inspection", "inspect", ("crop", "strictness")),
    "version 1 objects": Job("store.migration.version_1_objects", "teaching.entries"),
}

STARTED_BY = {job.method: name for name, job in JOBS.items() if job.method}


def recognition_of(job: str) -> Any:
    return importlib.import_module(f"edge.{JOBS[job].recognition}")


def teaching_of(job: str) -> Any:
    return importlib.import_module(f"edge.{JOBS[job].teaching}")
