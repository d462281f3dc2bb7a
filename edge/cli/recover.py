"""Save what is still readable in a damaged gallery: its newest whole state, and the taught pictures that this lacks.

example:
  edge-query recover parts.msgpack rescued
"""

import argparse
import os

from edge.cli.command import printable
from edge.teaching.recovery import recover


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("gallery", metavar="GALLERY", help="it is not changed")
    parser.add_argument("folder", metavar="FOLDER", help="a new one")


def run(arguments: argparse.Namespace) -> int:
    gallery, is_newest, dropped, pictures = recover(arguments.gallery, arguments.folder)
    state = "as it last was" if is_newest else "as it was before its last changes"
    lines = [f"{gallery} is the gallery {state}." if gallery else "No state of the gallery is whole."]
    lines += [f"It lacks {name}, whose picture was damaged." for name in dropped]
    if pictures:
        folder = os.path.join(arguments.folder, "pictures")
        count = f"{len(pictures):,} picture{'s' * (len(pictures) > 1)}"
        lines.append(f"{folder} holds {count} to teach again with add. Those whose labels are lost are numbered.")
    print("\n".join(map(printable, lines)))
    return 0
