"""Find the stored pictures nearest to each image, and say what it is.

example:
  edge-query search shelf.msgpack photo.jpg more-photos/ -k 5
  edge-query search shelf.msgpack photo.jpg --sheet matches.png --photos photos/
"""

import argparse
from collections.abc import Iterator
from typing import Any

from edge.cli.command import Failures, add_acceptance, add_crop, print_json, printable, reader_left, say, whole_number
from edge.errors import Advice, EdgeError, PictureError, UsageError, stop
from edge.gallery import Gallery
from edge.imaging.folders import find_photos
from edge.imaging.frame import Frame
from edge.recognition.recogniser import Ranker
from edge.results import UNKNOWN, Result


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("gallery", metavar="GALLERY")
    parser.add_argument("images", metavar="IMAGE", nargs="+", help="a picture, or a folder of them")
    parser.add_argument("-k", type=whole_number(1), default=10, help="matches for each image (default: 10)")
    add_crop(parser, "in place of the stored crop")
    add_acceptance(parser)
    for name, effect in ("--like", "more"), ("--unlike", "less"):
        parser.add_argument(name, metavar="IMAGE", nargs="+", action="extend", help=f"list matches {effect} like these")
    parser.add_argument("--json", action="store_true", help="print a JSON line for each image")
    parser.add_argument("--sheet", metavar="FILE.png", help="draw each image beside its matches")
    folders = "for --sheet: the folders that the gallery was built from, unless they lie beside it or the images"
    parser.add_argument("--photos", metavar="SOURCE", nargs="+", default=(), help=folders)


def print_result(query: str, result: Result) -> None:
    anomaly = "" if result.anomaly is None else f" (anomaly {result.anomaly:.3f})"
    print(printable(f"{query}: {result.verdict}{anomaly}"))
    for rank, match in enumerate(result.matches, 1):
        print(f"{rank:4}  {match.distance:11,}  {printable(match.name)}")
    for name, zone in result.zones.items():
        print(printable(f"      {name}: {zone.label or UNKNOWN}"))
    # On stderr, since programs read each indented line of stdout as a match.
    for thing in result.objects[1:] if result.matches else ():
        say("{} also shows {} at {:.2f},{:.2f}.".format(query, thing.label or "an unknown thing", *thing.centre))
    for box in result.defects[:1]:
        say("{} differs most within {:.2f},{:.2f},{:.2f},{:.2f}.".format(query, *box))


def note_scene(query: str, result: Result, advice: Advice, gallery: Gallery) -> None:
    if result.scene == "changed" and gallery.recogniser.takes("marks"):
        cause = f"{query} is unlike the marked pictures, so nothing in it was counted."
        say(advice(cause, "If it shows the same things, mark it and add it."))
    elif result.scene == "changed":
        cause = f"{query} does not show the taught empty scene{', so it was matched whole' * bool(result.matches)}."
        say(advice(cause, "If the scene has changed, teach it with edge-query add --background."))
    elif result.scene == "crowded":
        say(advice(f"{query} has more objects than the {len(result.objects)} listed.", "Show fewer at a time."))


def query_paths(images: list[str], failures: Failures) -> list[str]:
    paths = []
    for image in images:
        try:
            paths += [found.path for found in find_photos([image], failures)]
        except EdgeError as error:
            failures(error)
    return paths


def answers_of(
    gallery: Gallery, queries: list[str], arguments: argparse.Namespace, failures: Failures, **options: Any
) -> Iterator[tuple[str, Result]]:
    """Each query that can be read, with its result. options: more for `Gallery.search`."""
    options |= {"threshold": arguments.threshold, "min_confidence": arguments.min_confidence}
    for query in queries:
        try:
            yield query, gallery.search(query, **options)
        except PictureError as error:
            from edge.sources.capture import is_video

            watching = f"{query} is a video. Use edge-query watch {arguments.gallery} --source {query}"
            failures(EdgeError(watching) if is_video(query) else error)


def _examples(images: list[str] | None, gallery: Gallery) -> list[Frame] | None:
    """Each is decoded once for all the queries. One that cannot be read stops the command."""
    if images is None:
        return None
    return [Frame(tuple(gallery.thumbnail(photo.path)), part=gallery.crop) for photo in find_photos(images, stop)]


def run(arguments: argparse.Namespace) -> int:
    if arguments.photos and not arguments.sheet:
        raise UsageError("--photos is only for --sheet.")
    gallery, failures = Gallery.open(arguments.gallery), Failures()
    queries = query_paths(arguments.images, failures)
    if arguments.sheet:
        from edge.imaging.sheet import MARK, check_room, draw_sheet
        from edge.sources.originals import Originals
        from edge.store.atomic import atomic_write, check_own

        check_own(arguments.sheet, "contact sheet", (".png",), MARK)
        matches = min(arguments.k, len(gallery)) * isinstance(gallery.recogniser, Ranker)
        check_room(len(queries), matches, any(map(gallery.recogniser.takes, ("zones", "marks"))))
        originals = Originals(gallery, arguments.photos, arguments.images, failures)
    like, unlike = _examples(arguments.like, gallery), _examples(arguments.unlike, gallery)
    answers, advice = [], Advice()
    options = {"k": arguments.k, "crop": arguments.crop, "like": like, "unlike": unlike}
    for query, result in answers_of(gallery, queries, arguments, failures, **options):
        if arguments.json:
            print_json({"query": query, **result.as_json()})
        else:
            print_result(query, result)
            note_scene(query, result, advice, gallery)
        if arguments.sheet:
            answers.append((query, result))
        elif reader_left():
            break
    if answers:
        found = {name: originals.picture(name) for name in {one.name for _, each in answers for one in each.matches}}
        with atomic_write(arguments.sheet, [arguments.gallery]) as file:
            draw_sheet(answers, found, file)
        if None in found.values():
            say("Some matches have no picture on the sheet. Give --photos the sources that build was given.")
    return failures.status
