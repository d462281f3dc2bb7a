"""Drawing zones on a still, and teaching their states from one."""

from typing import Any

from edge.errors import UsageError, stop
from edge.imaging.folders import Photo, entry_name
from edge.recognition.zones import ZoneRecogniser
from edge.teaching.enrolment import default_name, enrol
from edge.teaching.zones import remove_zone, set_zones
from edge.web.jobs import Call, Job
from edge.web.library import Library, checked_label


def _names(call: Call, key: str) -> list[str]:
    names = call.body.get(key, [])
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise UsageError(f"{key} is a list of the names of zones.")
    return names


def draw(call: Call) -> dict[str, Any]:
    """Add or move `zones`, which were drawn on the still, and forget those in `removed`."""
    if not isinstance(zones := call.body.get("zones", {}), dict):
        raise UsageError("zones has the corners of each zone by its name.")
    with call.library.step("drawing zones"):
        for name in _names(call, "removed"):
            remove_zone(call.library.path, name)
        stored = set_zones(call.library.path, zones, call.still.picture)
    return {"zones": list(stored.data.method.corners)}


def teach(call: Call) -> dict[str, Any]:
    """Teach that the still's `zones` are in the state `label`."""
    label, picture = checked_label(call.body.get("label")), call.still.picture
    photo = Photo(entry_name(label, default_name(picture)), picture)
    with call.library.step(f"teaching {label}"):
        return enrol(call.library.path, [photo], stop, zones=_names(call, "zones"))[1]._asdict()


def _summary(library: Library) -> dict[str, Any]:
    stored = library.gallery.recogniser
    assert isinstance(stored, ZoneRecogniser)
    return {"kinds": [{"zones": zones, "states": states} for zones, states in stored.kinds()]}


JOB = Job(changes=[draw, teach], summary=_summary)
