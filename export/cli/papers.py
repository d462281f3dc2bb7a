"""Rerun the experiments of the two papers on Wang's 1,000 images, and print the tables as Markdown.

It takes about five minutes on two cores.

example:
  edge-export papers wang/ --curves docs/
"""

import argparse
from pathlib import Path

from edge.cli.command import Failures, say, whole_number
from edge.errors import UsageError
from export.evaluation.plots import svg
from export.papers import histograms, regions
from export.papers.corel import find_corel
from export.trainers.photos import Photos, every_core

_TITLES = {"histograms": "Index histograms", "regions": "Region VQ"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("wang", metavar="WANG", help="a folder of 0.jpg to 999.jpg, or with a folder for each class")
    parser.add_argument("--only", choices=_TITLES, help="just one of the papers")
    parser.add_argument(
        "--seeds", type=whole_number(1, 100), default=5, metavar="N", help="draws for the first paper (default: 5)"
    )
    parser.add_argument(
        "--curves", type=Path, metavar="DIR", help="write papers-histograms.svg and papers-regions.svg here"
    )


def run(arguments: argparse.Namespace) -> int:
    failures = Failures()
    found = find_corel(arguments.wang, failures)
    if arguments.curves and not arguments.curves.is_dir():
        raise UsageError(f"There is no folder {arguments.curves} for the curves.")
    if len(found) != 1000:
        say(f"{arguments.wang} has {len(found):,} photos, not Wang's 1,000, so the figures will not be the papers'.")
    with every_core() as executor:
        photos = Photos(found, executor, failures, progress=True)
        for paper in [arguments.only] if arguments.only else _TITLES:
            if paper == "histograms":
                rerun = histograms.rerun(photos, arguments.seeds, True)
            else:
                rerun = regions.rerun(photos, True)
            print(f"## {_TITLES[paper]}\n")
            for heading, table in rerun.tables.items():
                print(f"### {heading}\n\n{table}\n", flush=True)
            if arguments.curves:
                (arguments.curves / f"papers-{paper}.svg").write_text(svg(rerun.figure), "utf-8")
    return failures.status
