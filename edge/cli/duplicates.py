"""List groups of copies, best first: resized, saved again, bordered, turned, mirrored or made grey.

Every copy is confirmed on the pictures themselves, so a gallery needs its photos. Nothing is deleted.

example:
  edge-query duplicates Pictures
  edge-query duplicates album.msgpack --photos /media/album
"""

import argparse
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from edge.cli.command import Failures, print_json, printable, say, whole_number
from edge.duplicates.groups import Copy, find_copies
from edge.duplicates.pictures import File
from edge.errors import EdgeError, OnError, UsageError
from edge.gallery import Gallery
from edge.imaging.folders import find_photos
from edge.sources.originals import Originals


class _Named(NamedTuple):
    name: str
    file: File


def configure(parser: argparse.ArgumentParser) -> None:
    option = parser.add_argument
    option("gallery", metavar="FOLDER|GALLERY")
    folders = "the folders that the gallery was built from, unless they lie beside it"
    option("--photos", metavar="SOURCE", nargs="+", action="extend", default=[], help=folders)
    within = "with a gallery: list only the copies whose entries lie within this gap of the best"
    option("--within", type=whole_number(0), metavar="GAP", help=within)
    option("--json", action="store_true", help="print a JSON line for each group")


def run(arguments: argparse.Namespace) -> int:
    failures = Failures()
    if os.path.isdir(arguments.gallery):
        if arguments.photos or arguments.within is not None:
            raise UsageError(f"--photos and --within are for a gallery, and {arguments.gallery} is a folder.")
        photos = _once_each(_Named(*found) for found in find_photos([arguments.gallery], failures))
        groups = find_copies([photo.file for photo in photos], failures)
    else:
        gallery = Gallery.open(arguments.gallery)
        originals = Originals(gallery, arguments.photos, [], failures)
        photos = _once_each(_photos_of(gallery, originals, arguments.gallery))
        found = find_copies([photo.file for photo in photos], failures)
        groups = list(_of_entries(found, photos, originals, arguments.within, failures))
    for group in groups:
        _print_group(group, [photos[copy.position] for copy in group], arguments.json)
    say(f"Groups of copies among {len(photos):,} images: {len(groups):,}.")
    return failures.status


def _photos_of(gallery: Gallery, originals: Originals, path: str) -> list[_Named]:
    """Each entry's file or, failing that, the smaller picture that teaching kept."""
    files = ((name, originals.likely_file(name) or originals.taught.get(name)) for name in gallery.names)
    photos = [_Named(name, file) for name, file in files if file]
    remedy = "Give the folders that it was built from with --photos."
    if len(gallery) and not photos:
        raise EdgeError(f"Copies are confirmed on the photos, and none of {path}'s lie beside it. {remedy}")
    if missing := len(gallery) - len(photos):
        say(f"The photos of {missing:,} entries of {path} were not found, and are left out. {remedy}")
    return photos


def _once_each(photos: Iterable[_Named]) -> list[_Named]:
    """Without further names for one file. Whoever kept a link and deleted its target would lose the picture."""
    kept: dict[object, _Named] = {}
    for photo in photos:
        if not isinstance(photo.file, str):
            kept[photo.name,] = photo
        elif (target := os.path.realpath(photo.file)) not in kept or not os.path.islink(photo.file):
            kept[target] = photo
    return list(kept.values())


def _of_entries(
    groups: Iterable[list[Copy]], photos: Sequence[_Named], originals: Originals, within: int | None, on_error: OnError
) -> Iterator[list[Copy]]:
    """The groups without files that only share an entry's name, and without entries past `within` of the best."""

    def is_entry(photo: _Named) -> bool:
        if not (fits := isinstance(photo.file, bytes) or originals.file(photo.name) is not None):
            on_error(EdgeError(f"{photo.file!s} is not the photo of the entry {photo.name}, and is left out."))
        return fits

    def is_near(best: _Named, photo: _Named) -> bool:
        return within is None or ((gap := originals.gap(best.file, photo.name)) is not None and gap <= within)

    for first, *rest in groups:
        best = photos[first.position]
        rest = [copy for copy in rest if is_entry(photos[copy.position]) and is_near(best, photos[copy.position])]
        if is_entry(best) and rest:
            yield [first, *rest]


def _print_group(group: Sequence[Copy], photos: Sequence[_Named], as_json: bool) -> None:
    names = [photo.name for photo in photos]
    if as_json:
        paths = [photo.file if isinstance(photo.file, str) else None for photo in photos]
        sizes = [[copy.width, copy.height] for copy in group]
        print_json({"names": names, "paths": paths, "sizes": sizes, "bytes": [copy.length for copy in group]})
    else:
        # The sizes go to stderr, so that a pipe gets nothing but names.
        say(", ".join(f"{copy.width}×{copy.height} ({-(-copy.length // 1000):,} kB)" for copy in group) + ":")
        print(*map(printable, names), "", sep="\n")
        sys.stdout.flush()
