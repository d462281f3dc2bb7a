"""Marking the things in a still, and correcting the marks of a taught picture."""

from typing import Any

from edge.errors import GalleryError, UsageError, stop
from edge.imaging.folders import Photo
from edge.imaging.frame import point_of
from edge.imaging.images import read_frame
from edge.imaging.marks import checked_marks
from edge.recognition.detector import Detection
from edge.teaching import detector_sizes
from edge.teaching.enrolment import default_name, enrol
from edge.web.jobs import Call, Job
from edge.web.library import LONGEST_LABEL, checked_label


def _listed(call: Call, key: str) -> list[Any]:
    if not isinstance(values := call.body.get(key), list):
        raise UsageError(f"This request needs a list of {key}.")
    return values


def _entry(call: Call) -> str:
    if not isinstance(name := call.body.get("entry"), str) or name not in call.library.gallery.pictures():
        raise GalleryError("The gallery no longer has that picture.")
    return name


def marks(call: Call) -> dict[str, Any]:
    """Those of the taught picture `entry`."""
    return {"marks": Detection(call.library.gallery.stored.data).marks_by_picture()[_entry(call)]}


def radius(call: Call) -> dict[str, Any]:
    """Of the things that lie at `taps` in a still, as a fraction of its longer side."""
    if not (taps := [point_of(tap) for tap in _listed(call, "taps")]):
        raise UsageError("This request needs at least one tap.")
    return {"radius": detector_sizes.tapped_radius(read_frame(call.still.picture, detector_sizes.SIDE // 2), taps)}


def learn(call: Call) -> dict[str, Any]:
    """Teach a still under `name` with its `marks`, or give those to the taught picture `entry`."""
    library, name = call.library, call.body.get("name")
    given = [mark._replace(label=checked_label(mark.label)) for mark in checked_marks(_listed(call, "marks"))]
    library.check_crop()
    with library.step("marking a picture"):
        is_entry = call.body.get("entry") is not None
        picture = library.gallery.pictures()[_entry(call)] if is_entry else call.still.picture
        name = checked_label(name[-LONGEST_LABEL:]) if name and isinstance(name, str) else default_name(picture)
        names, warnings = enrol(library.path, [Photo(name, picture)], stop, marks=given)[1]
    return {"names": names, "warnings": [] if is_entry else warnings}


JOB = Job(reads=[marks, radius], changes=[learn])
