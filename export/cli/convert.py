"""Write a msgpack gallery as one ONNX graph or as a C library, either of which gives the same answers, or as a copy.

example:
  edge-export convert shelf.msgpack shelf.onnx
  edge-export convert shelf.msgpack shared.msgpack --no-pictures
  edge-export convert shelf.msgpack edge_vq --to c
"""

import argparse
import os

from edge.cli.command import printable
from export.cli.sharing import note_scene
from export.convert import convert, convert_to_c


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("gallery", metavar="GALLERY", help="a .msgpack gallery")
    parser.add_argument("output", metavar="OUT", help="ends in .onnx or .msgpack, or is a folder for --to c")
    parser.add_argument("--to", choices=["c"], help="write C for a microcontroller, with an example")
    parser.add_argument("--no-pictures", action="store_true", help="leave the taught pictures out, for sharing")


def run(arguments: argparse.Namespace) -> int:
    if arguments.to:
        data, needs = convert_to_c(arguments.gallery, arguments.output)
        print(printable(f"Wrote {arguments.output}: the C library and {len(data.names):,} images. {needs}"))
        note_scene(data, arguments.output)
        return 0
    data, output = convert(arguments.gallery, arguments.output, not arguments.no_pictures), arguments.output
    print(printable(f"Wrote {output}: {len(data.names):,} images in {os.path.getsize(output):,} bytes."))
    if arguments.no_pictures:
        note_scene(data, output)
    return 0
