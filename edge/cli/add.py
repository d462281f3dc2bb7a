"""Teach pictures to a gallery. One that does not exist is started on the built-in general model.

example:
  edge-query add parts.msgpack --background empty-belt.jpg
  edge-query add parts.msgpack --label "M8 nut" nut-*.jpg
"""

import argparse
from collections.abc import Iterator

from edge.command import Failures, crop_argument, printable, say
from edge.errors import UsageError
from edge.folders import find_photos
from edge.teaching import Photo, entry_name, teach


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("gallery", metavar="GALLERY")
    parser.add_argument("images", metavar="IMAGE", nargs="*", help="a picture, or a folder of them")
    what = parser.add_mutually_exclusive_group()
    what.add_argument("--label", metavar="NAME", help="what the pictures show (default: their folders' names)")
    what.add_argument("--background", action="store_true", help="they show a fixed camera's empty scene")
    parser.add_argument("--crop", type=crop_argument, metavar="L,T,R,B", help="a new gallery's region of interest")


def _photos(arguments: argparse.Namespace, failures: Failures) -> Iterator[Photo]:
    if not arguments.images:
        raise UsageError("edge-query add: give pictures to teach. See edge-query add --help.")
    return (Photo(*found) for found in find_photos(arguments.images, failures))


def run(arguments: argparse.Namespace) -> int:
    failures = Failures()
    photos = (Photo(entry_name(arguments.label, photo.name), photo.picture) for photo in _photos(arguments, failures))
    lesson = teach(arguments.gallery, photos, failures, arguments.background, arguments.crop)
    for name in lesson.names:
        print(printable(f"added {name}{' as the empty scene' * arguments.background}"))
    for warning in lesson.warnings:
        say(warning)
    return failures.status
