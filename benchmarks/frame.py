"""From a decoded frame, and from a JPEG, to the ten nearest of 10,000: the default method and the peers."""

import itertools
import os
from collections.abc import Callable
from functools import partial

import numpy as np
from PIL import Image

from benchmarks.bench import Bench, spread, yuv420
from benchmarks.findings import Findings, Goal, duration, goals_table, megabytes
from benchmarks.measure import over, race
from benchmarks.peers import PEERS, SHRUNK, MobileNet, Peer
from edge import Frame, Gallery
from edge.arrays import Array, Arrays
from edge.errors import stop
from edge.imaging.folders import label_of
from edge.teaching.enrolment import enrol
from export.build import build
from export.evaluation.tables import table


def _large_jpeg(bench: Bench) -> str:
    """12 MP of real detail: a mosaic of photos. One photo enlarged would decode much faster than a camera's."""
    mosaic, photos = Image.new("RGB", (4000, 3000)), bench.photos("queries", ["wang"])
    for number, (row, column) in enumerate(np.ndindex(12, 16)):
        with Image.open(str(photos[number * 7 % len(photos)].picture)) as photo:
            mosaic.paste(photo, (column * 256, row * 256))
    path = bench.scratch / "large.jpg"
    mosaic.save(path, quality=85)
    return str(path)


def _fastest(bench: Bench, name: str) -> tuple[Peer, Arrays]:
    """A peer and its gallery. A network gets whichever way of making its input is faster on this machine."""
    peer, stored = bench.peer(name)
    if isinstance(network := peer, MobileNet):

        def describe(way: Callable[[Array], Array], pixels: Array) -> None:
            network.prepare = way
            network.describe(pixels)

        ways = {way: over(partial(describe, way), bench.frames) for way in (network.by_opencv, network.by_numpy)}
        seconds = race(ways, bench.rounds(7))
        network.prepare = min(seconds, key=seconds.__getitem__)
    return peer, stored


def _grocery(bench: Bench) -> list[Goal]:
    """Against MobileNet on a real gallery: as `build` makes it, and as `add` teaches it from five photos a product."""
    photos, built, taught = bench.photos("gallery", ["grocery"]), bench.new_path(), bench.new_path()
    build([str(photo.picture) for photo in photos] if bench.quick else [bench.data / "grocery" / "gallery"], built)
    labelled = itertools.groupby(photos, lambda photo: label_of(photo.name))
    enrol(taught, [photo for _, own in labelled for photo in spread(list(own), 5)], stop)
    peer, stored = _fastest(bench, "MobileNet")
    search, buffers = peer.search({**stored, "rows": stored["rows"][: len(photos)]}), list(map(yuv420, bench.frames))

    def from_yuv420(path: str) -> Callable[[], object]:
        gallery = Gallery.open(path)
        return over(lambda data: gallery.search(Frame.from_yuv420(data, 640, 480)), buffers)

    calls = {
        "peer": over(lambda pixels: search(peer.describe(pixels)), bench.frames),
        "yuv": from_yuv420(built),
        "rgb": over(Gallery.open(built).search, bench.frames),
        "taught": from_yuv420(taught),
    }
    seconds = race(calls, bench.rounds(25))
    return [
        Goal("MobileNet's time over ours, YUV420", seconds["peer"] / seconds["yuv"], floor=25, target=40),
        Goal("MobileNet's time over ours, RGB", seconds["peer"] / seconds["rgb"], floor=18, target=28),
        Goal("the same from YUV420, with a taught gallery", seconds["peer"] / seconds["taught"], floor=18, target=30),
    ]


def run(bench: Bench) -> Findings:
    gallery, large = Gallery.open(bench.saved(bench.gallery())), _large_jpeg(bench)
    buffers = list(map(yuv420, bench.frames))

    def contenders(name: str) -> dict[tuple[str, str], Callable[[], object]]:
        peer, stored = _fastest(bench, name)
        search = peer.search(stored)
        return {
            ("frame", name): over(lambda pixels: search(peer.describe(pixels)), bench.frames),
            ("jpeg", name): over(lambda path: search(peer.describe(peer.read(path))), bench.jpegs),
            ("large jpeg", name): lambda: search(peer.describe(peer.read(large))),
        }

    calls = {
        ("yuv", "signature"): over(lambda data: gallery.search(Frame.from_yuv420(data, 640, 480)), buffers),
        ("frame", "signature"): over(gallery.search, bench.frames),
        ("jpeg", "signature"): over(gallery.search, bench.jpegs),
        ("large jpeg", "signature"): lambda: gallery.search(large),
    }
    for name in PEERS | SHRUNK:
        calls |= contenders(name)
    seconds, systems = race(calls, bench.rounds(15)), ["signature", *PEERS, *SHRUNK]
    inputs = {
        "yuv": "640×480 YUV420",
        "frame": "640×480 RGB array",
        "jpeg": f"VGA JPEG, {np.mean(list(map(os.path.getsize, bench.jpegs))) / 1e3:.0f} kB",
        "large jpeg": f"12 MP JPEG, {megabytes(os.path.getsize(large))}",
    }
    rows = (
        [title, *(duration(seconds[kind, name]) if (kind, name) in seconds else "" for name in systems)]
        for kind, title in inputs.items()
    )
    hashing = seconds["jpeg", "signature"] / seconds["jpeg", "pHash"]
    goals = [*_grocery(bench), Goal("our time over pHash's, VGA JPEG", hashing, "{:.2f}×", 1.1, 0.8, at_most=True)]
    plotted = {"frame": {name: seconds["frame", name] for name in systems}}
    return Findings([table([f"to the top 10 of {len(gallery):,}", *systems], rows), goals_table(goals)], plotted)
