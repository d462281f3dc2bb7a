"""Run and profile the device runtime on emulated Raspberry Pis.

example:
  edge-sim profile shelf.msgpack photo.jpg --board pi-zero2
"""

import sys
from collections.abc import Sequence

from edge.command import run_program

COMMANDS = {
    "boards": "list the boards",
    "run": "run edge-query on an emulated board",
    "python": "run Python on an emulated board",
    "count": "count the instructions of Python statements",
}


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if "--" in words:  # parse_intermixed_args reads the line twice, and drops one `--` each time
        words.insert(words.index("--"), "--")
    return run_program("edge-sim", __name__, COMMANDS, words, extra="sim")
