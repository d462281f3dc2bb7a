"""Write a msgpack gallery as one ONNX graph, which gives the same answers with onnxruntime alone.

example:
  edge-export convert shelf.msgpack shelf.onnx
"""

import argparse
import os

from edge.cli.command import printable
from export.convert import convert


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("gallery", metavar="GALLERY", help="a .msgpack gallery")
    parser.add_argument("output", metavar="FILE.onnx")


def run(arguments: argparse.Namespace) -> int:
    contents, output = convert(arguments.gallery, arguments.output), arguments.output
    print(printable(f"Wrote {output}: {len(contents.names):,} images in {os.path.getsize(output):,} bytes."))
    return 0
