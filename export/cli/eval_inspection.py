"""What `eval` does with an inspection gallery."""

import argparse

from edge.cli.command import Failures, print_json, printable, say
from edge.errors import GalleryError, UsageError
from edge.gallery import Gallery
from edge.methods.inspection import FEWEST_GOOD
from export.evaluation.inspection import figures, judge
from export.evaluation.tables import share

_FIGURES = (
    ("AUROC", "auroc", "the chance that a bad part has a higher anomaly than a good one"),
    ("caught", "caught", "of the bad parts did not pass"),
    ("rejected", "rejected", "of the good parts did not pass"),
)


def run_inspection(arguments: argparse.Namespace, gallery: Gallery) -> int:
    for option in "truth", "leave_one_out", "threshold", "min_confidence", "photos":
        if getattr(arguments, option) not in (None, ()) and getattr(arguments, option) is not False:
            raise UsageError(f"--{option.replace('_', '-')} is not for an inspection gallery.")
    if not gallery.stored.data.method.learned:
        raise GalleryError(f"{arguments.gallery} cannot inspect yet.", f"Teach it at least {FEWEST_GOOD} good parts.")
    failures = Failures()
    judged = judge(gallery, arguments.queries, failures)
    found = figures(judged)
    notes = [f"{found['good']:,} good and {found['bad']:,} bad parts, against {len(gallery):,} taught pictures."]
    if not found["good"]:
        notes.append("No photo is in a folder named good, so all count as bad parts.")
    for note in notes[1:]:
        say(note)
    if arguments.json:
        print_json({"method": gallery.recogniser.method_name, **found, "images": len(gallery)})
    else:
        print(notes[0])
        for title, key, meaning in _FIGURES:
            if found[key] is not None:
                print(f"{title:15}{share(found[key])}  {meaning}")
        for kind, caught in found["caught_by_kind"].items() if len(found["caught_by_kind"]) > 1 else ():
            print(f"{'':15}{share(caught)}  of {printable(kind)} did not pass")
    if arguments.report:
        from export.evaluation.inspection_report import write_inspection_report  # matplotlib takes a second to import

        title = f"{arguments.gallery} on {', '.join(arguments.queries)}"
        write_inspection_report(arguments.report, title, notes, gallery, judged)
    return failures.status
