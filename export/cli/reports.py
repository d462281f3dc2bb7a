"""The pages that `--report` writes."""

import argparse
import os

_MARKS = (
    b'<meta name="generator" content="edge-',
    b"""content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">\n<title>""",  # as 0.1 wrote them
)


def report_argument(path: str) -> str:
    """Checked before the long work, and so that a slip of the hand cannot write over anything but a report."""
    if not path.lower().endswith((".html", ".htm")):
        raise argparse.ArgumentTypeError(f"the page's name must end in .html, and {path} does not")
    if not os.path.isdir(os.path.dirname(path) or os.curdir):
        raise argparse.ArgumentTypeError(f"there is no folder {os.path.dirname(path)}")
    if os.path.exists(path) and not _is_report(path):
        raise argparse.ArgumentTypeError(f"{path} exists and is not a report, so it was left alone")
    return path


def _is_report(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        start = file.read(1024)
    return not start or any(mark in start for mark in _MARKS)
