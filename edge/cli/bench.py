"""Time each stage of a search on this machine. `edge-sim calibrate` takes the JSON to correct its estimates.

example:
  edge-query bench shelf.msgpack photo.jpg --frame 640x480
  edge-query bench shelf.msgpack photo.jpg --json > bench.json
"""

import argparse
import itertools
import os
import resource
import sys
import time
from collections.abc import Iterator
from typing import Any

import numpy as np

from edge.cli.command import print_json, size_of, typed, whole_number
from edge.engine import backend
from edge.stages import EACH_QUERY, STAGES, CameraBuffer, fingerprint, walk

_CAMERA_BUFFERS = 6  # taken in turn, as a camera's are, so that a frame is not still in the cache
_FEWEST_QUERIES, _MOST_QUERIES = 5, 100_000


def add_search(parser: argparse.ArgumentParser) -> None:
    """The arguments that say which search is measured, here and in `edge-sim profile`."""
    parser.add_argument("gallery", metavar="GALLERY")
    parser.add_argument("image", metavar="IMAGE")
    parser.add_argument("-k", type=whole_number(1), default=10, help="matches to find (default: 10)")
    sides = range(2, 8193, 2)
    even = typed(size_of, "two even numbers up to 8192, such as 640x480", lambda size: all(n in sides for n in size))
    parser.add_argument("--frame", type=even, metavar="WxH", help="search for a YUV420 camera frame that shows IMAGE")


def configure(parser: argparse.ArgumentParser) -> None:
    add_search(parser)
    parser.add_argument("--seconds", type=whole_number(0, 3600), default=3, help="how long to repeat (default: 3)")
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def _repeated(pictures: list[Any], seconds: int) -> Iterator[Any]:
    end = time.monotonic() + seconds
    for done, picture in zip(range(_MOST_QUERIES), itertools.cycle(pictures)):
        if done > _FEWEST_QUERIES and time.monotonic() > end:
            return
        yield picture


def _measure(arguments: argparse.Namespace) -> dict[str, Any]:
    # Processor time throughout, as in the simulator's estimates: waiting for the SD card is left out.
    spent: dict[str, list[float]] = {name: [] for name in STAGES}
    spent["start-up"].append(1000 * time.thread_time())
    pictures = [arguments.image]
    if arguments.frame:
        data, size = CameraBuffer.showing(arguments.image, arguments.frame)
        pictures = [CameraBuffer(data.copy(), size) for _ in range(_CAMERA_BUFFERS)]
    last = time.thread_time()

    def mark(stage: str) -> None:
        nonlocal last
        spent[stage].append(1000 * (time.thread_time() - last))
        last = time.thread_time()

    walk(arguments.gallery, _repeated(pictures, arguments.seconds), arguments.k, mark)
    first_query = sum(spent[name].pop(0) for name in EACH_QUERY)  # it pays for lazy imports and tables

    def spread(times: Any) -> dict[str, float]:
        return dict(zip(("ms_low", "ms", "ms_high"), np.percentile(times, [10, 50, 90]).tolist(), strict=True))

    return {
        "machine": os.uname().machine,
        "bits": sys.maxsize.bit_length() + 1,
        "kernels": backend.name,
        "gallery_crc32": fingerprint(arguments.gallery),
        "image_crc32": fingerprint(arguments.image),
        "frame": arguments.frame,
        "k": arguments.k,
        "queries": len(spent["ranking"]),
        "stages": [{"name": name, **spread(times)} for name, times in spent.items()],
        "query": spread(np.sum([spent[name] for name in EACH_QUERY], axis=0)),
        "cold_search": spread([spent["start-up"][0] + spent["opening"][0] + first_query]),
        "memory_bytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024),
    }


def run(arguments: argparse.Namespace) -> int:
    bench = _measure(arguments)
    if arguments.json:
        print_json(bench)
        return 0
    print("Processor time on {machine} with the {kernels} kernels, over {queries:,} queries".format_map(bench))
    print(f"{'':16}{'median, ms':>12}   10th to 90th percentile")
    totals = [{"name": "a query", **bench["query"]}, {"name": "a cold search", **bench["cold_search"]}]
    for row in bench["stages"] + totals:
        spread = f"   {row['ms_low']:,.3f} to {row['ms_high']:,.3f}" if row["ms_low"] < row["ms_high"] else ""
        print(f"{row['name']:16}{row['ms']:12,.3f}{spread}")
    print(f"{1000 / bench['query']['ms']:,.1f} queries a second; peak memory {bench['memory_bytes'] / 2**20:,.0f} MB")
    return 0
