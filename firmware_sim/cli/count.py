"""Count the instructions that Python statements take on an emulated board, Python's own included.

Each statement runs once to warm up, and once to be counted.

example:
  edge-sim count --board pi-zero2 --plain -s "import edge; g = edge.Gallery.open('shelf.msgpack')" \\
      "g.search('photo.jpg')"
"""

import argparse

from edge.cli.command import printable
from firmware_sim.counting import count_statements
from firmware_sim.emulator import Emulator


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("statements", nargs="+", metavar="STATEMENT")
    parser.add_argument("--board", required=True, help="one that `edge-sim boards` lists")
    parser.add_argument("-s", "--setup", action="append", default=[], help="code to run first; may be repeated")
    parser.add_argument("--plain", action="store_true", help="also count with kernels in unvectorised C")
    parser.add_argument("--onnx", action="store_true", help="with onnxruntime (64-bit boards)")


def run(arguments: argparse.Namespace) -> int:
    def counts(vectorised: bool) -> list[int]:
        emulator = Emulator.of(arguments.board, vectorised=vectorised, onnx=arguments.onnx)
        return [c.instructions for c in count_statements(emulator, "\n".join(arguments.setup), arguments.statements)]

    built = counts(vectorised=True)
    plain = counts(vectorised=False) if arguments.plain else []
    print(f"{'instructions':>14}" + (f"{'plain C':>14}{'ratio':>7}" if plain else ""))
    for at, statement in enumerate(arguments.statements):
        beside = f"{plain[at]:14,}{plain[at] / built[at]:7.2f}" if plain else ""
        print(f"{built[at]:14,}{beside}  {printable(statement)}")
    return 0
