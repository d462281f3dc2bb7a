"""The time that inspection takes to answer and to learn, against PaDiM's network and matrix product alone."""

import time
from collections.abc import Callable, Sequence

import numpy as np
from PIL import Image

from benchmarks.bench import Bench, yuv420
from benchmarks.findings import Findings, duration
from benchmarks.inspection import sets, taught
from benchmarks.measure import over, race
from benchmarks.padim import Padim
from edge import Frame, Gallery
from edge.arrays import Bytes
from edge.errors import stop
from edge.imaging.folders import Photo
from edge.imaging.images import Picture
from edge.teaching.enrolment import enrol
from export.evaluation.tables import table

_VGA = 640, 480


def _vga(picture: Bytes, angle: float = 0) -> Bytes:
    return np.asarray(Image.fromarray(picture).resize(_VGA).rotate(angle, Image.Resampling.BILINEAR, fillcolor="white"))


def _on_belt(picture: Bytes | None, number: int) -> Bytes:
    belt = Image.new("RGB", _VGA, "white")
    if picture is not None:
        belt.paste(
            Image.fromarray(picture).resize((160, 160)).rotate(53 * number, fillcolor="white"), (100 + 9 * number, 150)
        )
    return np.asarray(belt)


def _answering(bench: Bench) -> str:
    first, second, *_ = sets(bench)
    bottles, peer = first.taught[:20], Padim(str(bench.model))
    cases = {
        "a part, aligned": ([_vga(picture, number % 3 - 1) for number, picture in enumerate(bottles)], None),
        "a surface": (list(map(_vga, second.taught[:20])), None),
        "a part on a belt, at any angle": (
            [_on_belt(*pair) for pair in zip(bottles, range(20), strict=False)],
            _on_belt(None, 0),
        ),
    }
    prepared, regions = peer.prepared(bottles[0]), peer.regions(bottles[0])
    inverses = np.ones((len(regions), regions.shape[2], regions.shape[2]), np.float32)
    contenders: dict[tuple[str, str], Callable[[], object]] = {
        ("peer", ""): lambda: (peer.network(prepared), regions @ inverses)
    }
    for name, (frames, empty) in cases.items():
        search = taught(frames, empty).search
        contenders[name, "YUV420"] = over(search, [Frame.from_yuv420(yuv420(frame), *_VGA) for frame in frames[:8]])
        contenders[name, "RGB"] = over(search, frames[:8])
    seconds = race(contenders, bench.rounds(9))
    theirs = seconds["peer", ""]
    rows = [
        [
            name,
            *(
                f"{duration(ours)}, {theirs / ours:.1f}× faster"
                for ours in (seconds[name, "YUV420"], seconds[name, "RGB"])
            ),
        ]
        for name in cases
    ]
    return table([f"a VGA frame; the peer takes {duration(theirs)}", "from YUV420", "from RGB"], rows)


def _learning(bench: Bench) -> str:
    paths, rows = sorted((bench.data / "inspection/transistor/good").glob("*.jpg")), []
    pictures = [np.asarray(Image.open(path)) for path in paths]
    shifted = [np.roll(pictures[number % len(paths)], number // len(paths), 1) for number in range(bench.sized(200))]
    cases: dict[str, Sequence[Picture]] = {"20 JPEG files": paths[:20], f"{len(shifted)} arrays": shifted}
    for title, given in cases.items():
        times = []
        for _ in range(bench.rounds(3)):
            start, path = time.perf_counter(), bench.new_path()
            enrol(path, [Photo(str(number), picture) for number, picture in enumerate(given)], stop, method="inspect")
            middle = time.perf_counter()
            Gallery.open(path).add(np.roll(pictures[0], 1, 0))
            times.append([middle - start, time.perf_counter() - middle])
        rows.append([title, *map(duration, np.median(times, 0))])
    return table(["learning, with the file written", "from nothing", "one more picture"], rows)


def run(bench: Bench) -> Findings:
    return Findings([_answering(bench), _learning(bench)])
