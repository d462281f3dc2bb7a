"""Build a compact `region` gallery from views of sample photos, search it with other views, and draw the result.

example:
  edge-export demo
"""

import argparse
from pathlib import Path

from edge.cli.command import Failures
from edge.cli.info import describe
from edge.gallery import Gallery
from edge.imaging.folders import find_photos
from edge.imaging.sheet import draw_sheet
from export.build import build
from export.demo import STRANGER, write_samples


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--folder", type=Path, default=Path("edge-vq-demo"), help="where to put it all (default: edge-vq-demo)"
    )


def run(arguments: argparse.Namespace) -> int:
    failures = Failures()
    photos, queries = write_samples(arguments.folder)
    path, sheet = arguments.folder / "gallery.msgpack", arguments.folder / "sheet.png"
    print(f"$ edge-export build {photos} -o {path} --method region")
    build([photos], path, "region", on_error=failures, progress=True)
    gallery = Gallery.open(path)
    print(describe(gallery.info()))

    print(f"\n$ edge-query search {path} {queries[0].parent}")
    answers = [(str(query), gallery.search(query, k=5)) for query in queries]
    print(f"{'query':26}{'answer':19}{'first match':26}distance")
    for query, (_, result) in zip(queries, answers, strict=True):
        first = result.matches[0]
        print(f"{query.name:26}{result.verdict:19}{first.name:24}{first.distance:10,}")
    draw_sheet(answers, dict(find_photos([photos], failures)), str(sheet))
    print(f"\nThe gallery has no view of {STRANGER}. The contact sheet is {sheet}.")
    return failures.status
