"""Find the stored pictures nearest to each image, and say what it is.

example:
  edge-query search shelf.msgpack photo.jpg more-photos/ -k 5
  edge-query search shelf.msgpack photo.jpg --sheet matches.png --photos photos/
"""

import argparse
import os

from edge.command import Failures, add_threshold, crop_argument, print_json, printable, say, whole_number
from edge.errors import EdgeError, PictureError, UsageError
from edge.folders import find_photos
from edge.gallery import Gallery
from edge.results import Result


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("gallery", metavar="GALLERY")
    parser.add_argument("images", metavar="IMAGE", nargs="+", help="a picture, or a folder of them")
    parser.add_argument("-k", type=whole_number(1), default=10, help="matches for each image (default: 10)")
    parser.add_argument("--crop", type=crop_argument, metavar="L,T,R,B", help="in place of the stored crop")
    add_threshold(parser)
    parser.add_argument("--json", action="store_true", help="print a JSON line for each image")
    parser.add_argument("--sheet", metavar="FILE.png", help="draw each image beside its matches")
    parser.add_argument(
        "--photos",
        metavar="SOURCE",
        nargs="+",
        help="for --sheet: the folders that the gallery was built from",
    )


def print_result(query: str, result: Result) -> None:
    print(printable(f"{query}: {result.verdict}"))
    for rank, match in enumerate(result.matches, 1):
        print(f"{rank:4}  {match.distance:11,}  {printable(match.name)}")


def _queries(images: list[str], failures: Failures) -> list[str]:
    paths = []
    for image in images:
        try:
            paths += [found.path for found in find_photos([image], failures)]
        except EdgeError as error:
            failures(error)
    return paths


def _check_sheet(sheet: str, queries: int, matches: int) -> None:
    from edge.sheet import MOST_TILES, is_sheet

    if not sheet.lower().endswith(".png"):
        raise UsageError(f"The sheet's name must end in .png, and {sheet} does not.")
    if os.path.exists(sheet) and not is_sheet(sheet):
        raise EdgeError(f"{sheet} exists and is not a contact sheet, so it was left alone.")
    if queries * (matches + 1) > MOST_TILES:
        raise UsageError(f"A sheet holds {MOST_TILES:,} pictures. Give fewer images, or a lower -k.")


def _draw(gallery: Gallery, answers: list[tuple[str, Result]], sheet: str, photos: dict[str, str]) -> None:
    from edge.sheet import draw_sheet

    pictures: dict[str, str | bytes] = {**photos, **gallery.pictures()}
    draw_sheet(answers, pictures, sheet)
    if any(match.name not in pictures for _, result in answers for match in result.matches):
        say("Some matches have no picture on the sheet. Give --photos the sources that build was given.")


def run(arguments: argparse.Namespace) -> int:
    gallery, failures = Gallery.open(arguments.gallery), Failures()
    queries = _queries(arguments.images, failures)
    if arguments.sheet:
        _check_sheet(arguments.sheet, len(queries), min(arguments.k, len(gallery)))
    photos = dict(find_photos(arguments.photos, failures, gallery.names)) if arguments.photos else {}
    answers = []
    for query in queries:
        try:
            result = gallery.search(query, arguments.k, arguments.crop, arguments.threshold)
        except PictureError as error:
            failures(error)
            continue
        if arguments.json:
            print_json({"query": query, **result.as_json()})
        else:
            print_result(query, result)
        if arguments.sheet:
            answers.append((query, result))
    if answers:
        _draw(gallery, answers, arguments.sheet, photos)
    return failures.status
