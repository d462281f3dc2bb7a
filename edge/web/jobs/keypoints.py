"""Teaching a card or a cover from a view that has clutter around it."""

from typing import Any

from edge.imaging.frame import Crop, Frame
from edge.imaging.images import read_frame
from edge.web.jobs import Call, Job
from edge.web.library import checked_label


def cut(call: Call) -> dict[str, Any]:
    """Teach only the part of a still that lies in `box`."""
    label, box = checked_label(call.body.get("label")), Crop.of(call.body.get("box", ()))
    part = read_frame(call.still.picture, call.library.gallery.recogniser.side, box).cropped(box)
    return call.library.teach(Frame(part.planes, part.space), label)._asdict()


JOB = Job(changes=[cut])
