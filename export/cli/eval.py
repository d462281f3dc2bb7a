"""Score a gallery on queries. A stored image is relevant to a query if their folders have the same name.

A query with no relevant image is a stranger, which the gallery should call unknown.
For an inspection gallery, photos in a folder named good are of good parts, and all others of bad ones.

example:
  edge-export eval shelf.msgpack queries/ --report page.html
  edge-export eval shelf.msgpack photos/ --leave-one-out
  edge-export eval walk.msgpack second-walk/ --truth truth.csv
"""

import argparse
import functools
import re
from collections.abc import Callable, Sequence

from edge.cli.command import Failures, add_acceptance, print_json, say
from edge.gallery import Gallery
from edge.imaging.folders import Photo
from edge.imaging.images import Picture
from edge.recognition.confidence import Acceptance
from edge.results import Thing
from edge.sources.originals import Originals
from export.cli.eval_inspection import run_inspection
from export.cli.scoring import add_scoring_options
from export.evaluation.evaluate import Evaluation, evaluate, find_queries
from export.evaluation.tables import share


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("gallery", metavar="GALLERY", help="a .msgpack or .onnx gallery")
    parser.add_argument("queries", metavar="QUERIES", nargs="+", help="a folder of photos")
    parser.add_argument("--leave-one-out", action="store_true", help="leave each query's own entry out")
    add_acceptance(parser)
    add_scoring_options(parser)
    parser.add_argument(
        "--photos",
        metavar="SOURCE",
        nargs="+",
        default=(),
        help="for --report: the folders that the gallery was built from, unless they lie beside it or the queries",
    )


def _summary(evaluation: Evaluation, gallery: Gallery, acceptance: Acceptance) -> str:
    threshold, least = acceptance
    rule = f"least confidence {least:g}" if threshold is None else f"threshold {threshold:,}"
    return (
        f"{len(evaluation.outcomes):,} queries, of which {len(evaluation.impostors):,} are strangers, against "
        f"{len(gallery):,} images. Method {gallery.recogniser.method_name}, {rule}."
    )


def _print_figures(evaluation: Evaluation) -> None:
    for title, key, meaning in (
        ("named rightly", "named_rightly", "known, and the first match is relevant"),
        ("wrong", "wrong", "known, but the first match is not"),
        ("misses", "misses", "unknown, though the gallery has a relevant image"),
        ("false accepts", "false_accepts", "of the strangers are called known"),
        ("mAP", "map", ""),
        ("top-1", "top1", ""),
        ("P@20", "precision_at_20", ""),
    ):
        if evaluation.figures[key] is not None:
            print(f"{title:15}{share(evaluation.figures[key])}  {meaning}".rstrip())


def _report(
    arguments: argparse.Namespace,
    gallery: Gallery,
    queries: Sequence[Photo],
    find: Callable[[str], Picture | None],
    evaluation: Evaluation,
    notes: Sequence[str],
) -> None:
    from export.evaluation.report import Section, write_report  # matplotlib takes a second to import

    absent = []

    def match(name: str) -> Picture | None:
        if find(name) is None:
            absent.append(name)
        return find(name)

    title = f"{arguments.gallery} on {', '.join(arguments.queries)}"
    sections = [Section(gallery.recogniser.method_name, evaluation)]
    pictures = {query.name: query.picture for query in queries}

    def objects(picture: Picture) -> Sequence[Thing]:
        return gallery.search(picture, 1, None, arguments.threshold, arguments.min_confidence).objects

    write_report(
        arguments.report, title, notes, sections, pictures.get, match, gallery.crop, [arguments.gallery], objects
    )
    if absent:
        say(f"The page has no photo for {len(absent):,} matches. Give --photos the sources that build was given.")


def run(arguments: argparse.Namespace) -> int:
    gallery, failures = Gallery.open(arguments.gallery), Failures()
    if gallery.recogniser.job == "inspection":
        return run_inspection(arguments, gallery)
    queries = find_queries(arguments.queries, failures)
    originals = Originals(gallery, arguments.photos, arguments.queries, failures) if arguments.report else None
    find = originals and functools.cache(originals.picture)
    acceptance = Acceptance(arguments.threshold, arguments.min_confidence).over(gallery.recogniser.acceptance)
    evaluation = evaluate(gallery, queries, failures, arguments.truth, arguments.leave_one_out, acceptance, True)
    summary, warnings = _summary(evaluation, gallery, acceptance), []
    if not evaluation.answerable:
        warnings.append(
            "No query has a relevant image, so all count as strangers. Name their folders by label, or give --truth."
        )
    if evaluation.stored and not arguments.leave_one_out:
        warnings.append(
            f"The gallery holds {evaluation.stored:,} of the queries, which find themselves. Use --leave-one-out."
        )
    elif evaluation.stored and re.search("labels|teacher", learned := gallery.info().get("learned_from", "")):
        warnings.append(f"The model learned from these photos' {learned}, so the figures flatter it. Use compare.")
    for warning in warnings:
        say(warning)
    if arguments.json:
        method = gallery.recogniser.method_name
        print_json({"method": method, **evaluation.figures, "images": len(gallery), **acceptance._asdict()})
    else:
        print(summary)
        _print_figures(evaluation)
    if find:
        _report(arguments, gallery, queries, find, evaluation, [summary, *warnings])
    return failures.status
