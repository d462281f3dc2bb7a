"""List the boards. To add one, put a TOML file in the folder that the last line names.

example:
  edge-sim boards
"""

import argparse

from edge.cli.command import printable, say
from firmware_sim.boards import Chip, all_boards, user_folder


def configure(parser: argparse.ArgumentParser) -> None:
    """It takes no arguments."""


def run(arguments: argparse.Namespace) -> int:
    boards = all_boards()
    width = max(map(len, boards))
    print(f"{'board':{width}}  {'target':10} {'emulated core':13} {'MHz':>5} {'MB':>5}")
    for name, board in boards.items():
        title = board.title + (", calibrated" if board.corrections else "")
        cpu, mb = (
            (board.target.name, round(board.ram_kib / 1024, 2))
            if isinstance(board, Chip)
            else (board.cpu, board.memory_mb)
        )
        print(printable(f"{name:{width}}  {board.target.name:10} {cpu:13} {board.mhz:5g} {mb:5}  {title}"), flush=True)
    say(f"Your own boards go in {user_folder()}.")
    return 0
