"""Write a msgpack gallery as one ONNX graph, which gives the same answers with onnxruntime alone, or as a copy.

example:
  edge-export convert shelf.msgpack shelf.onnx
  edge-export convert shelf.msgpack shared.msgpack --no-pictures
"""

import argparse
import os

from edge.cli.command import printable
from edge.store.container import is_onnx
from export.cli.sharing import note_scene
from export.convert import convert


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("gallery", metavar="GALLERY", help="a .msgpack gallery")
    parser.add_argument("output", metavar="OUT", help="ends in .onnx or .msgpack")
    parser.add_argument("--no-pictures", action="store_true", help="leave the taught pictures out, for sharing")


def run(arguments: argparse.Namespace) -> int:
    contents, output = convert(arguments.gallery, arguments.output, not arguments.no_pictures), arguments.output
    print(printable(f"Wrote {output}: {len(contents.names):,} images in {os.path.getsize(output):,} bytes."))
    if arguments.no_pictures or is_onnx(output):
        note_scene(contents, output)
    return 0
