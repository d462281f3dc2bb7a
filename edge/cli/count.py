"""Count the things in each image, and print CSV: a row for each image, and a column for each label.

example:
  edge-query count pills.msgpack trays/ > counts.csv
  edge-query count pills.msgpack tray.jpg --sheet check.png
"""

import argparse

from edge.cli.command import Failures, add_acceptance, printable, say
from edge.cli.search import answers_of, note_scene, query_paths
from edge.errors import Advice, GalleryError, UsageError
from edge.gallery import Gallery
from edge.imaging.folders import OTHER
from edge.results import UNKNOWN, Result
from edge.spreadsheet import csv_lines
from edge.store.atomic import atomic_write, check_own


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("gallery", metavar="GALLERY")
    parser.add_argument("images", metavar="IMAGE", nargs="+", help="a picture, or a folder of them")
    add_acceptance(parser)
    parser.add_argument("--sheet", metavar="FILE.png", help="draw each image with a number on each thing")


def run(arguments: argparse.Namespace) -> int:
    gallery, failures, advice = Gallery.open(arguments.gallery), Failures(), Advice()
    if not gallery.recogniser.has_places:
        cause = f"{arguments.gallery} answers for a whole picture, so it finds no things to count."
        raise GalleryError(cause, "Teach one with --method detector, or with an empty scene.")
    queries = query_paths(arguments.images, failures)
    if arguments.sheet:
        from edge.imaging.numbered import MOST_PICTURES, draw_numbered
        from edge.imaging.sheet import MARK

        check_own(arguments.sheet, "contact sheet", (".png",), MARK)
        if len(queries) > MOST_PICTURES:
            raise UsageError(f"A sheet of counts holds {MOST_PICTURES} pictures, not {len(queries):,}. Give fewer.")
    tallies: list[tuple[str, dict[str, int]]] = []
    answers: list[tuple[str, Result]] = []
    for query, result in answers_of(gallery, queries, arguments, failures, k=1):
        note_scene(query, result, advice, gallery)
        tallies.append((query, result.tally))
        answers += [(query, result)] if arguments.sheet else []
    least = gallery.min_confidence if arguments.min_confidence is None else arguments.min_confidence
    labels = sorted({*gallery.labels, *(label for _, tally in tallies for label in tally)} - {UNKNOWN, OTHER})
    labels += [] if gallery.recogniser.takes("marks") and least == 0 else [UNKNOWN]  # every peak has a label
    rows = ([printable(query), *(tally.get(label, 0) for label in labels)] for query, tally in tallies)
    for line in csv_lines([["picture", *map(printable, labels)], *rows]):
        print(line)
    if answers:
        with atomic_write(arguments.sheet, [arguments.gallery]) as file:
            draw_numbered(answers, labels, file)
        say(f"Wrote {arguments.sheet}.")
    return failures.status
