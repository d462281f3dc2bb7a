"""Run the real edge-query on an emulated board: its core, Debian's Python and libraries for it, and its memory.

The answers are the board's. The time that they take here is not: `edge-sim profile` estimates that.

example:
  edge-sim run --board pi-zero2 -- search shelf.msgpack photo.jpg
"""

import argparse

from edge.store.container import is_onnx
from firmware_sim.emulator import Emulator


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--board", required=True, help="one that `edge-sim boards` lists")
    parser.add_argument("words", nargs="+", metavar="ARGS", help="edge-query's arguments, after --")


def run(arguments: argparse.Namespace) -> int:
    onnx = any(map(is_onnx, arguments.words))
    Emulator.of(arguments.board, onnx=onnx).become(["-P", "-m", "edge", *arguments.words])
