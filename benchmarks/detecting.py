"""The time and memory that the detector takes to answer and to learn, against only a pass of MobileNet's cells."""

import functools
import math
import time

import numpy as np
from PIL import Image

from benchmarks.bench import Bench, yuv420
from benchmarks.detection import Shot, jpeg_of, radius_of, shots_in, taught
from benchmarks.findings import Findings, duration, megabytes
from benchmarks.fomo import input_size
from benchmarks.measure import over, program, race, run_process
from benchmarks.padim import cell_network
from edge import Frame
from edge.imaging.marks import Mark
from edge.store.schema import write_gallery
from export.evaluation.tables import table

_LARGE, _TILES = (4000, 3000), 9


def _frames(bench: Bench, name: str) -> list[str]:
    own, asked = (shots_in(bench.data / "counting" / name / half) for half in ("teach", "queries"))
    frames, (width, height) = [np.asarray(shot.image) for shot in asked[:8]], asked[0].image.size
    across, down = input_size((width, height), radius_of(own))
    network = cell_network(str(bench.model), across, down)
    pixels = np.asarray(asked[0].image.resize((across, down)), np.float32).transpose(2, 0, 1)[None].copy() / 255
    search = taught(own).search
    seconds = race(
        {
            "peer": functools.partial(network.run, None, {"rgb": pixels}),
            "RGB": over(search, frames),
            "YUV420": over(search, [Frame.from_yuv420(yuv420(frame), width, height) for frame in frames]),
        },
        bench.rounds(15),
    )
    peer = seconds.pop("peer")
    ours = (f"{duration(own)}, {peer / own:.1f}× faster" for own in seconds.values())
    return [f"`{name}`", f"{duration(peer)} at {across}×{down}", *ours]


def mosaic(shots: list[Shot]) -> Shot:
    """Twelve megapixels, tiled with these in turn."""
    image, marks = Image.new("RGB", _LARGE), []
    size = math.ceil(_LARGE[0] / _TILES), math.ceil(_LARGE[1] / _TILES)
    tiles = [shot.image.resize(size) for shot in shots]
    for number in range(_TILES**2):
        (row, column), own = divmod(number, _TILES), shots[number % len(shots)].marks
        image.paste(tiles[number % len(shots)], (column * _LARGE[0] // _TILES, row * _LARGE[1] // _TILES))
        marks += [Mark(m.label, *(np.add(m[1:], (column, row, 0, 0)) / _TILES).tolist()) for m in own]
    return Shot(image, marks)


def _learning(shots: list[Shot], rounds: int) -> str:
    times = []
    for _ in range(rounds):
        start = time.perf_counter()
        taught(shots)
        times.append(time.perf_counter() - start)
    return duration(min(times))


def run(bench: Bench) -> Findings:
    tray, path, photo = bench.data / "counting/tray", bench.scratch / "large.msgpack", bench.scratch / "large.jpg"
    own, asked = mosaic(shots_in(tray / "teach")), mosaic(shots_in(tray / "queries"))
    gallery = taught([own])
    write_gallery(gallery.stored.data, str(path))
    photo.write_bytes(jpeg_of(asked.image))
    found = f"{len(gallery.search(photo).objects):,} of {len(asked.marks):,} things in a 12-megapixel JPEG"
    cases = {
        "learning from four VGA pictures": (
            _learning(shots_in(tray / "teach"), bench.rounds(3)),
            program("edge", "add", bench.scratch / "four.msgpack", tray / "teach", "--method=detector"),
        ),
        f"counting {found}": (
            duration(race({"": lambda: gallery.search(photo)}, bench.rounds(5))[""]),
            program("edge", "count", path, photo),
        ),
    }
    rows = []
    for case, (in_python, command) in cases.items():
        usage = run_process(command)
        rows.append([case, in_python, duration(usage.seconds), megabytes(usage.peak_bytes)])
    return Findings(
        [
            table(
                ["a VGA frame", "MobileNet's cells", "from RGB", "from YUV420"],
                [_frames(bench, name) for name in ("tray", "marbles")],
            ),
            table(["", "in Python", "the command", "its memory"], rows),
        ]
    )
