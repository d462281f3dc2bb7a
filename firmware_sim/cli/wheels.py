"""Turn a wheel of edge-vq into wheels for ARMv6, ARMv7 and 64-bit ARM, so that a board needs no compiler.

In the source folder, `make wheels` builds the first wheel too.

example:
  edge-sim wheels build/host/edge_vq-*.whl -o dist
"""

import argparse
from pathlib import Path

from edge.cli.command import printable
from firmware_sim.wheels import device_wheels


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("wheel", metavar="WHEEL", type=Path, help="built on any machine")
    parser.add_argument("-o", "--output", metavar="FOLDER", type=Path, default=Path("dist"), help="(default: dist)")


def run(arguments: argparse.Namespace) -> int:
    print(*map(printable, device_wheels(arguments.wheel, arguments.output)), sep="\n")
    return 0
