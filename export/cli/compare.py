"""Try every method on your photos, and give the build line for the best. A photo's folder is its label.

Half of each label becomes the queries, unless --queries gives them. Methods learn from the other half alone,
and a burst of near-copies stays in one half.

example:
  edge-export compare photos/ --report page.html
  edge-export compare walk/ --queries second-walk/ --truth truth.csv --baselines
"""

import argparse
import shlex

from tqdm import tqdm

from edge.cli.command import Failures, add_crop, print_json, printable, say, whole_number
from edge.imaging.folders import Photo
from edge.methods import FAMILIES
from export.cli.scoring import add_scoring_options
from export.evaluation.baselines import SYSTEMS
from export.evaluation.compare import Row, baseline_row, best_first, candidates, method_row
from export.evaluation.evaluate import find_queries
from export.evaluation.split import Split, halve, separate
from export.evaluation.tables import share, table
from export.trainers.photos import Photos, every_core


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("photos", metavar="PHOTOS", nargs="+", help="a folder of photos")
    parser.add_argument("--queries", metavar="QUERIES", nargs="+", help="other photos, to score on")
    add_scoring_options(parser)
    parser.add_argument(
        "--methods",
        metavar="M",
        nargs="+",
        choices=FAMILIES,
        default=FAMILIES,
        help=f"only these, of {', '.join(FAMILIES)}",
    )
    parser.add_argument(
        "--baselines",
        metavar="B",
        nargs="*",
        choices=SYSTEMS,
        help="add rows for the region paper's other systems, which cannot be exported: all, or some of "
        + ", ".join(f"{name} ({system.summary})" for name, system in SYSTEMS.items()),
    )
    parser.add_argument("--teacher", metavar="MODEL.onnx", help="add a row for a signature that learns from this")
    for option in ("--teacher-mean", "--teacher-deviation"):
        parser.add_argument(option, metavar="R,G,B", help="of the teacher's input, as for build")
    add_crop(parser, "used on every picture")
    parser.add_argument("--seed", type=whole_number(0), default=0, metavar="N", help="(default: 0)")


def _build_line(row: Row, arguments: argparse.Namespace) -> str | None:
    if row.candidate is None:
        return None
    words = ["edge-export", "build", *arguments.photos, "-o", "gallery.msgpack", "--method", row.candidate.method]
    crop = ["--crop", ",".join(f"{edge:g}" for edge in arguments.crop)] if arguments.crop else []
    seed = ["--seed", str(arguments.seed)] if arguments.seed else []
    return shlex.join([*words, *row.candidate.flags, *crop, *seed])


def _as_json(row: Row, arguments: argparse.Namespace) -> dict[str, object]:
    costs = {"bytes_per_image": row.bytes_per_image, "ms_per_query": row.seconds * 1e3}
    return {"method": row.title, **row.scores.figures, **costs, "build": _build_line(row, arguments)}


def _costs(row: Row) -> dict[str, str]:
    return {"bytes an image": f"{row.bytes_per_image:,}", "ms a query": f"{row.seconds * 1e3:,.2f}"}


def _measure(arguments: argparse.Namespace, failures: Failures) -> tuple[Split, list[Row]]:
    with every_core() as executor:

        def photos_of(photos: list[Photo]) -> Photos:
            return Photos(photos, executor, failures, arguments.crop, progress=True)

        everything = photos_of(find_queries(arguments.photos, failures))
        if arguments.queries:
            split = separate(everything, photos_of(find_queries(arguments.queries, failures)), arguments.truth)
        else:
            split = halve(everything, arguments.truth, arguments.seed)
        say(" ".join(split.notes))
        photos, queries = photos_of(split.gallery), photos_of(split.queries)
        teacher = {name: value for name, value in vars(arguments).items() if name.startswith("teacher") and value}
        wanted = candidates(arguments.methods, len(set(photos.labels) - {None}), teacher)
        rows = [
            method_row(candidate, photos, queries, split.relevant, arguments.seed)
            for candidate in tqdm(wanted, leave=False, disable=None)
        ]
        if arguments.baselines is not None:
            names = dict.fromkeys(arguments.baselines or SYSTEMS)
            rows += [baseline_row(name, photos, queries, split.relevant) for name in names]
    return split, best_first(rows)


def run(arguments: argparse.Namespace) -> int:
    failures = Failures()
    split, rows = _measure(arguments, failures)
    best = next(filter(None, (_build_line(row, arguments) for row in rows)))
    if arguments.json:
        print_json([_as_json(row, arguments) for row in rows])
    else:
        keys = {"named": "named_rightly", "wrong": "wrong", "unknown": "misses"}
        keys |= {"mAP": "map", "top-1": "top1", "P@20": "precision_at_20"}
        cells = (
            [printable(row.title), *(share(row.scores.figures[key]) for key in keys.values()), *_costs(row).values()]
            for row in rows
        )
        print(table(["method", *keys, *_costs(rows[0])], cells))
        print(f"\nTo build the best:\n  {printable(best)}")
    if arguments.report:
        from export.evaluation.report import Section, write_report  # matplotlib takes a second to import

        queries, gallery = ({photo.name: photo.picture for photo in side} for side in (split.queries, split.gallery))
        title = f"Methods on {', '.join(arguments.photos)}"
        notes = [" ".join(split.notes), f"To build the best: {best}"]
        sections = [Section(row.title, row.scores, _costs(row)) for row in rows]
        write_report(arguments.report, title, notes, sections, queries.get, gallery.get, arguments.crop)
    return failures.status
