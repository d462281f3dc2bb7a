"""The options that `eval` and `compare` share."""

import argparse
import os


def _page(path: str) -> str:
    """Checked before the long work, and so that a slip of the hand cannot write over a gallery or a photo."""
    if not path.lower().endswith((".html", ".htm")):
        raise argparse.ArgumentTypeError(f"the page's name must end in .html, and {path} does not")
    if not os.path.isdir(os.path.dirname(path) or os.curdir):
        raise argparse.ArgumentTypeError(f"there is no folder {os.path.dirname(path)}")
    return path


def add_scoring_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--truth", metavar="truth.csv", help="the pairs that are relevant, in columns named query and match"
    )
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")
    parser.add_argument(
        "--report", type=_page, metavar="page.html", help="write a page of curves, and the best and worst queries"
    )
