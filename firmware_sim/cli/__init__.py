"""Run and profile the device runtime on emulated Raspberry Pis.

example:
  edge-sim profile shelf.msgpack photo.jpg --board pi-zero2
"""

from collections.abc import Sequence

from edge.command import run_program

COMMANDS = {
    "boards": "list the boards",
    "run": "run edge-query on an emulated board",
    "python": "run Python on an emulated board",
    "count": "count the instructions of Python statements",
}


def main(argv: Sequence[str] | None = None) -> int:
    return run_program("edge-sim", __name__, COMMANDS, argv, extra="sim")
