"""Forget entries, by name or by label. If one of them is absent, none is removed.

example:
  edge-query remove parts.msgpack "M8 nut/nut-3.jpg"
  edge-query remove parts.msgpack --label "M8 nut"
"""

import argparse

from edge.command import printable
from edge.teaching import forget


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("gallery", metavar="GALLERY")
    parser.add_argument("names", metavar="NAME", nargs="*", help="as search and info --names print it")
    parser.add_argument("--label", metavar="NAME", help="every entry with this label")
    parser.add_argument("--background", action="store_true", help="the empty scene")


def run(arguments: argparse.Namespace) -> int:
    _, removed = forget(arguments.gallery, arguments.names, arguments.label, arguments.background)
    for name in removed + ["the empty scene"] * arguments.background:
        print(printable(f"removed {name}"))
    return 0
