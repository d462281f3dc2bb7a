"""Give entries another label, by name or by their present label. If one of them is absent, none is changed.

example:
  edge-query relabel parts.msgpack nut/nut-3.jpg --to washer
  edge-query relabel parts.msgpack --label nut --to "M6 nut"
"""

import argparse

from edge.cli.command import Once, printable
from edge.cli.remove import add_entries, chosen_entries
from edge.teaching.editing import relabel


def configure(parser: argparse.ArgumentParser) -> None:
    add_entries(parser)
    parser.add_argument("--to", action=Once, metavar="LABEL", required=True, help="the new label, which may be in use")


def run(arguments: argparse.Namespace) -> int:
    _, new_names = relabel(arguments.gallery, *chosen_entries(arguments), arguments.to)
    for old, new in new_names.items():
        print(printable(f"{old} has that label already" if old == new else f"relabelled {old} as {new}"))
    return 0
