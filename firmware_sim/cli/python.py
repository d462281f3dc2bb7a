"""Run Python on an emulated board, with edge, numpy, Pillow, msgpack, pytest and hypothesis.

example:
  edge-sim python --board pi-zero -- -m pytest tests/edge/engine
"""

import argparse

from firmware_sim.emulator import Emulator


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--board", required=True, help="one that `edge-sim boards` lists")
    parser.add_argument("--onnx", action="store_true", help="with onnxruntime too (64-bit boards)")
    parser.add_argument("words", nargs="*", metavar="ARGS", help="Python's arguments, after --")


def run(arguments: argparse.Namespace) -> int:
    Emulator.of(arguments.board, onnx=arguments.onnx).become(arguments.words)
