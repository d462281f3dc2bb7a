"""List groups of near-copies: resized or recompressed pictures, and bursts. Nothing is deleted.

example:
  edge-query duplicates album.msgpack
"""

import argparse

from edge.cli.command import print_json, printable, say, whole_number
from edge.gallery import Gallery
from edge.recognition.duplicates import near_copies


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("gallery", metavar="GALLERY")
    parser.add_argument(
        "--within",
        type=whole_number(0),
        metavar="GAP",
        help="how far apart copies may be (default: the method's)",
    )
    parser.add_argument("--json", action="store_true", help="print a JSON line for each group")


def run(arguments: argparse.Namespace) -> int:
    gallery = Gallery.open(arguments.gallery)
    gap = gallery.tables.method.copy_gap if arguments.within is None else arguments.within
    groups = 0
    for group in near_copies(gallery.tables.index, gap):
        names = [gallery.names[position] for position in group]
        if arguments.json:
            print_json({"names": names})
        else:
            print(*map(printable, names), "", sep="\n")
        groups += 1
    say(f"Groups of near-copies within a gap of {gap:,}, among {len(gallery):,} images: {groups:,}.")
    return 0
