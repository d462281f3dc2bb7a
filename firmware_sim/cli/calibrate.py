"""Correct a board's estimates, stage by stage, with the times that `edge-query bench --json` measured on it.

The corrected board is saved among your own, and any command takes its name.

example:
  edge-sim calibrate bench.json shelf.msgpack photo.jpg --board pi4 --name my-pi4
"""

import argparse

from edge.cli.command import say
from firmware_sim.calibration import Bench, calibrate
from firmware_sim.table import span


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("bench", metavar="BENCH.json")
    parser.add_argument("gallery", metavar="GALLERY", help="the gallery that was timed")
    parser.add_argument("image", metavar="IMAGE", help="the picture that was timed")
    parser.add_argument("--board", required=True, help="the board to start from")
    parser.add_argument("--name", required=True, help="the corrected board's name")


def run(arguments: argparse.Namespace) -> int:
    bench = Bench.read(arguments.bench)
    modelled, path = calibrate(bench, arguments.gallery, arguments.image, arguments.board, arguments.name)
    print(f"{'ms':10}{'estimated':>18}{'measured':>18}")
    for name, stage in modelled.stages.items():
        print(f"{name:10}{span(stage.ms):>18}{span(bench.ms[name], 3):>18}", flush=True)
    say(f"Wrote {path}. Use it with --board {arguments.name}.")
    return 0
