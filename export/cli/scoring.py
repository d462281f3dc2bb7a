"""The options that `eval` and `compare` share."""

import argparse

from export.cli.reports import report_argument


def add_scoring_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--truth", metavar="truth.csv", help="the pairs that are relevant, in columns named query and match"
    )
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")
    parser.add_argument(
        "--report",
        type=report_argument,
        metavar="page.html",
        help="write a page of curves, and the best and worst queries",
    )
