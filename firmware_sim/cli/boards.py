"""List the boards. To add one, put a TOML file in the folder that the last line names.

example:
  edge-sim boards
"""

import argparse

from edge.cli.command import printable, say
from firmware_sim.boards import all_boards, user_folder


def configure(parser: argparse.ArgumentParser) -> None:
    """It takes no arguments."""


def run(arguments: argparse.Namespace) -> int:
    boards = all_boards()
    width = max(map(len, boards))
    print(f"{'board':{width}}  {'target':8} {'emulated core':13} {'MHz':>5} {'MB':>5}")
    for name, board in boards.items():
        title = board.title + (", calibrated" if board.corrections else "")
        print(
            printable(
                f"{name:{width}}  {board.target.name:8} {board.cpu:13} {board.mhz:5g} {board.memory_mb:5}  {title}"
            ),
            flush=True,
        )
    say(f"Your own boards go in {user_folder()}.")
    return 0
