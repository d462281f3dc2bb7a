"""Train a method on photos, and write their gallery. A photo's folder is its label.

example:
  edge-export build photos/ -o shelf.msgpack
  edge-export build photos/ -o shelf.msgpack --method region
  edge-export build shelf.msgpack photos/ -o shelf.msgpack --learn-labels
"""

import argparse
import dataclasses
import logging
import os
import shlex
import time
from typing import Any

from edge.cli.command import Failures, add_acceptance, add_crop, printable, say, whole_number
from edge.gallery import Gallery
from edge.methods import DEFAULT, FAMILIES
from export.build import build
from export.trainers import trainer_of


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("sources", metavar="SOURCE", nargs="+", help="a folder, photo, video or taught gallery")
    parser.add_argument("-o", "--output", metavar="FILE", required=True, help="ends in .msgpack or .onnx")
    parser.add_argument("--method", choices=[*FAMILIES, "detector", "inspect"], help=f"(default: {DEFAULT})")
    add_crop(parser, "stored, and used on every picture")
    parser.add_argument(
        "--background", action="append", default=[], metavar="IMAGE", help="a fixed camera's empty scene; repeatable"
    )
    parser.add_argument("--seed", type=whole_number(0), metavar="N", help="(default: 0)")
    add_acceptance(parser)
    parser.add_argument(
        "--reset", action="store_true", help="do not take the method, its options, seed and threshold from a gallery"
    )
    parser.add_argument("--scheduler", metavar="ADDRESS", help="decode and encode on this Dask cluster")
    for family in dict.fromkeys(FAMILIES.values()):
        methods = [method for method in FAMILIES if FAMILIES[method] == family]
        group = parser.add_argument_group(f"options of {', '.join(methods)}", argument_default=argparse.SUPPRESS)
        trainer_of(methods[0]).add_arguments(group)


def _summary(info: dict[str, Any], file_bytes: int) -> str:
    each = f", and each image's code {info['code_bytes']:,} bytes of that"
    lines = [
        f"Images: {info['images']:,}. Labels: {info['labels']:,}. Method: {info['method']}.",
        f"The file takes {file_bytes / 1000:,.0f} kB{each if info['code_bytes'] else ''}.",
    ]
    if "mean_size" in info:
        size, cost = info["mean_size"], info["multiplications_per_block"]
        lines.append(f"A region has {size:.2f} codewords on average: a nominal {cost:.2f} multiplications a block.")
    return "\n".join(lines)


def run(arguments: argparse.Namespace) -> int:
    if arguments.scheduler:
        logging.disable(logging.ERROR)  # Dask logs a traceback for each failure that is then told in one line
    start, failures = time.monotonic(), Failures()
    settings = {field.name for method in FAMILIES for field in dataclasses.fields(trainer_of(method).Settings)}
    data = build(
        arguments.sources,
        arguments.output,
        arguments.method,
        {name: value for name, value in vars(arguments).items() if name in settings},
        arguments.crop,
        arguments.seed,
        arguments.threshold,
        failures,
        progress=True,
        backgrounds=arguments.background,
        reset=arguments.reset,
        scheduler=arguments.scheduler,
        on_note=say,
        min_confidence=arguments.min_confidence,
    )
    info = Gallery.of(data).info()
    skipped = f", skipping {failures.count:,} that could not be used" if failures.count else ""
    print(printable(f"Wrote {arguments.output} in {time.monotonic() - start:.1f} s{skipped}."))
    print(_summary(info, os.path.getsize(arguments.output)))
    print(printable(f"To try it: edge-query search {shlex.quote(arguments.output)} PHOTO"))
    return failures.status
