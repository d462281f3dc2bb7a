"""Run the real edge-query on an emulated board: its core, Debian's Python and libraries for it, and its memory.
A microcontroller runs only `search`, by the gallery's C export.

The answers are the board's. The time that they take here is not: `edge-sim profile` estimates that.

example:
  edge-sim run --board pi-zero2 -- search shelf.msgpack photo.jpg
  edge-sim run --board cortex-m4 -- search shelf.msgpack photo.jpg
"""

import argparse

from edge.store.container import is_onnx
from firmware_sim.boards import Chip, find_any
from firmware_sim.emulator import Emulator
from firmware_sim.searching import search_on


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--board", required=True, help="one that `edge-sim boards` lists")
    parser.add_argument("words", nargs="+", metavar="ARGS", help="edge-query's arguments, after --")


def run(arguments: argparse.Namespace) -> int:
    if not isinstance(board := find_any(arguments.board), Chip):
        onnx = any(map(is_onnx, arguments.words))
        Emulator.of(board, onnx=onnx).become(["-P", "-m", "edge", *arguments.words])
    return search_on(board, arguments.words)
