"""Turn folders of photos into a gallery file, and measure how well it answers.

example:
  edge-export build photos/ -o shelf.msgpack
"""

from collections.abc import Sequence

from edge.cli.command import run_program

COMMANDS = {
    "build": "train a method on photos and write the gallery",
    "convert": "write a gallery as one ONNX graph",
    "eval": "score a gallery on queries",
    "compare": "score every method on a folder of photos",
    "papers": "rerun the two papers' experiments on Wang",
    "demo": "build and search a small gallery of sample photos",
}


def main(argv: Sequence[str] | None = None) -> int:
    return run_program("edge-export", __name__, COMMANDS, argv, extra="export")
