"""Teaching one part from the view, and the control for strictness."""

from typing import Any

from edge.imaging.frame import point_of
from edge.imaging.heat import COLOURS
from edge.methods.inspection import ADVISED_GOOD, DEFECT, FEWEST_GOOD
from edge.recognition.inspection import Inspection
from edge.teaching.inspection import VERDICTS, Progress, with_strictness
from edge.web.jobs import Call, Job
from edge.web.library import Library, checked_label


def teach(call: Call) -> dict[str, Any]:
    """The page's guide shows how many more are needed, so that is no warning here."""
    at, label = call.body.get("at"), checked_label(call.body.get("label"))
    still, point = call.still, None if at is None else point_of(at)
    shown = still.seen.traced(point) if still.seen else point
    done = call.library.teach(still.picture, label, call.query.get("name"), shown)
    return {"names": done.names, "warnings": [text for text in done.warnings if not isinstance(text, Progress)]}


def strictness(call: Call) -> dict[str, Any]:
    with call.library.step("changing the strictness") as change:
        change.save(with_strictness(change.stored.data, call.body.get("strictness")))
    return {}


def _summary(library: Library) -> dict[str, Any]:
    """taught_anomalies: each good picture's, in a model of the others and at a strictness of 1."""
    stored = library.gallery.stored
    assert isinstance(stored, Inspection)
    learned = stored.data.method.learned
    return {
        "fewest_good": FEWEST_GOOD,
        "advised_good": ADVISED_GOOD,
        "verdicts": list(VERDICTS),
        "strictness": stored.strictness,
        "taught_anomalies": (learned.left_out / learned.limit).round(3).tolist() if learned else [],
        "heat_colours": COLOURS.tolist(),
    }


JOB = Job(changes=[teach, strictness], summary=_summary, reviews=lambda answer: answer.label == DEFECT)
