"""Say how fast a board would search, in how much memory and for how long on a battery, from counted instructions.

example:
  edge-sim profile shelf.msgpack photo.jpg --board pi-zero2
  edge-sim profile shelf.msgpack photo.jpg --board pi-zero2,pi4 --frame 640x480 --images 10000 --report cost.html
  edge-sim profile shelf.msgpack photo.jpg --board cortex-m4 --format rgb565 --fps 1
"""

import argparse
import math
import os

from edge.cli.bench import add_search
from edge.cli.command import print_json, printable, say, whole_number
from edge.store.atomic import atomic_write
from export.cli.reports import report_argument
from export.firmware.memory import FORMATS
from firmware_sim import report, table
from firmware_sim.boards import Board, all_boards
from firmware_sim.profiling import BATTERY_WH, profile_boards


def _amount(text: str) -> float:
    try:
        amount = float(text)
    except ValueError:
        amount = math.nan
    if not 0.001 <= amount <= 10_000:
        raise argparse.ArgumentTypeError(f"expected a number from 0.001 to 10000, not {text!r}")
    return amount


def configure(parser: argparse.ArgumentParser) -> None:
    add_search(parser)
    parser.add_argument(
        "--board",
        required=True,
        action="append",
        help="one that `edge-sim boards` lists; several with commas; or all the Pis",
    )
    parser.add_argument("--images", type=whole_number(1), metavar="N", help="scale the gallery to this many entries")
    parser.add_argument("--fps", type=_amount, default=10, help="the frame rate to give power for (default: 10)")
    parser.add_argument(
        "--battery", type=_amount, default=BATTERY_WH, metavar="WH", help="its watt-hours (default: 10)"
    )
    parser.add_argument("--format", choices=FORMATS, default=FORMATS[0], help="of a microcontroller's frame")
    parser.add_argument("--json", action="store_true", help="print a JSON line for each board")
    parser.add_argument("--report", type=report_argument, metavar="PAGE.html", help="draw the profile as a page")


def run(arguments: argparse.Namespace) -> int:
    names = [name.strip() for given in arguments.board for name in given.split(",")]
    every = [name for name, board in all_boards().items() if isinstance(board, Board)]
    rate = arguments.fps, arguments.battery
    profiles = profile_boards(
        arguments.gallery,
        arguments.image,
        list(dict.fromkeys(one for name in names for one in (every if name == "all" else [name]))),
        k=arguments.k,
        images=arguments.images,
        frame=arguments.frame,
        format=arguments.format,
    )
    if arguments.json:
        for profile in profiles:
            print_json(profile.as_json(*rate))
    elif any(profile.stages for profile in profiles):
        print(*map(printable, table.as_text(profiles, *rate)), sep="\n", flush=True)
    if arguments.report:
        gallery, image = (printable(os.path.basename(path)) for path in (arguments.gallery, arguments.image))
        with atomic_write(arguments.report, [arguments.gallery]) as file:
            file.write(report.page(profiles, gallery, image, *rate).encode())
    misfits = [profile for profile in profiles if not profile.fits]
    for profile in misfits:
        say(table.misfit(profile))
    return 1 if misfits else 0
