"""Count the instructions of each stage of a search, and estimate time, frames a second and energy from them.

example:
  edge-sim profile shelf.msgpack photo.jpg --board pi-zero2
  edge-sim profile shelf.msgpack photo.jpg --board pi-zero2,pi4 --frame 640x480 --images 10000 --report cost.html
"""

import argparse
import math
import os
from pathlib import Path

from edge.cli.bench import add_search
from edge.cli.command import print_json, printable, say, whole_number
from edge.errors import UsageError
from firmware_sim import report, table
from firmware_sim.boards import all_boards
from firmware_sim.profiling import profile_boards


def _rate(text: str) -> float:
    try:
        rate = float(text)
    except ValueError:
        rate = math.nan
    if not 0.001 <= rate <= 10_000:
        raise argparse.ArgumentTypeError(f"expected a number from 0.001 to 10000, not {text!r}")
    return rate


def configure(parser: argparse.ArgumentParser) -> None:
    add_search(parser)
    parser.add_argument(
        "--board", required=True, action="append", help="one that `edge-sim boards` lists; several with commas; or all"
    )
    parser.add_argument("--images", type=whole_number(1), metavar="N", help="scale the gallery to this many entries")
    parser.add_argument("--fps", type=_rate, default=10, help="the frame rate to give power for (default: 10)")
    parser.add_argument("--json", action="store_true", help="print a JSON line for each board")
    parser.add_argument("--report", metavar="PAGE.html", help="draw the profile as a page")


def _check_report(page: str) -> None:
    if not page.lower().endswith((".html", ".htm")):
        raise UsageError(f"The report's name must end in .html, and {page} does not.")
    if not Path(page).parent.is_dir():
        raise UsageError(f"There is no folder {Path(page).parent} to write the report in.")


def run(arguments: argparse.Namespace) -> int:
    names = [name.strip() for given in arguments.board for name in given.split(",")]
    if arguments.report:
        _check_report(arguments.report)
    profiles = profile_boards(
        arguments.gallery,
        arguments.image,
        list(all_boards() if "all" in names else dict.fromkeys(names)),
        k=arguments.k,
        images=arguments.images,
        frame=arguments.frame,
    )
    if arguments.json:
        for profile in profiles:
            print_json(profile.as_json(arguments.fps))
    elif any(profile.stages for profile in profiles):
        print(*map(printable, table.as_text(profiles, arguments.fps)), sep="\n", flush=True)
    if arguments.report:
        gallery, image = (printable(os.path.basename(path)) for path in (arguments.gallery, arguments.image))
        Path(arguments.report).write_text(report.page(profiles, gallery, image, arguments.fps), "utf-8")
    misfits = [profile for profile in profiles if not profile.fits]
    for profile in misfits:
        say(table.misfit(profile))
    return 1 if misfits else 0
