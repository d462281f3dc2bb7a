"""Print the counts that `watch` and `serve` have kept for a gallery's live sources, as CSV. Times are local.

example:
  edge-query history parts.msgpack --by day > parts.csv
  edge-query history parts.msgpack --by minute --since "2027-01-31 06:00"
"""

import argparse
import os

from edge.cli.command import printable, reader_left, say
from edge.errors import GalleryError, UsageError
from edge.store.history import MINUTES, History, history_csv, minute_from


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("gallery", metavar="GALLERY")
    parser.add_argument("--by", choices=MINUTES, help="the period of a row (default: hour)")
    parser.add_argument("--since", metavar="DATE", help="such as 2027-01-31 or '2027-01-31 06:00'")
    parser.add_argument("--reset", action="store_true", help="clear the history and the totals, of a running watch too")


def run(arguments: argparse.Namespace) -> int:
    history, by = History(arguments.gallery), arguments.by or "hour"
    if not (os.path.isfile(arguments.gallery) or os.path.exists(history.path)):
        raise GalleryError(f"There is no gallery {arguments.gallery}, and no history of one.")
    if arguments.reset:
        if arguments.by or arguments.since is not None:
            raise UsageError("--reset clears the whole history, so it takes neither --by nor --since.")
        history.reset()
        say(f"Cleared the counts of {arguments.gallery}.")
        return 0
    since = 0 if arguments.since is None else minute_from(arguments.since)
    for line in history_csv(history.rows(by, since), by):
        print(printable(line))
        if reader_left():
            break
    if not os.path.exists(history.path):
        say(f"This user has kept no counts for {arguments.gallery}. Only a watch of a live source keeps them.")
    return 0
