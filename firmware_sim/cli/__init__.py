"""Run and profile the device runtime on emulated Raspberry Pis and microcontrollers.

example:
  edge-sim profile shelf.msgpack photo.jpg --board pi-zero2
"""

from collections.abc import Sequence

from edge.cli.command import run_program

COMMANDS = {
    "boards": "list the boards",
    "run": "run edge-query on an emulated board",
    "profile": "count a search's instructions, and estimate its time and energy",
    "calibrate": "correct a board's estimates with what edge-query bench measured on it",
    "python": "run Python on an emulated board",
    "count": "count the instructions of Python statements",
    "wheels": "turn a wheel of edge-vq into wheels for the boards",
}


def main(argv: Sequence[str] | None = None) -> int:
    return run_program("edge-sim", __name__, COMMANDS, argv, extra="sim")
