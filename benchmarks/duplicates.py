"""`duplicates` as a whole process, on folders of small generated photos that differ tenfold in size."""

import json
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.bench import Bench
from benchmarks.findings import Findings, Goal, goals_table
from benchmarks.measure import program, run_process

_SIZE = (96, 72)
_COPIED = 53  # one photo in this many has a mirrored copy
_TEMPLATED = 20  # and one in this many differs from a template only in a corner


def _photo(random: np.random.Generator, size: tuple[int, int] = _SIZE) -> Image.Image:
    coarse, fine = (Image.fromarray(random.integers(0, 256, (side, side, 3), np.uint8)) for side in (4, 12))
    return Image.blend(coarse.resize(size), fine.resize(size), 0.35)


def write_photos(folder: Path, numbers: range) -> None:
    template = _photo(np.random.default_rng(0))
    for number in numbers:
        random = np.random.default_rng([1, number])
        if number % _TEMPLATED:
            photo = _photo(random)
        else:
            photo = template.copy()
            photo.paste(_photo(random, (24, 24)), (8, 8))
        photo.save(folder / f"{number}.jpg", quality=90)
        if number % _COPIED == 0:
            photo.transpose(Image.Transpose.FLIP_LEFT_RIGHT).save(folder / f"{number}-copy.jpg")


def run(bench: Bench) -> Findings:
    folder, output = bench.scratch / "album", bench.scratch / "groups.jsonl"
    folder.mkdir()
    few, many = bench.sized(5_000), bench.sized(50_000)
    usage = {}
    for numbers in (range(few), range(few, many)):
        write_photos(folder, numbers)
        usage[numbers.stop] = run_process(program("edge", "duplicates", folder, "--json"), str(output))
    groups = [json.loads(line)["names"] for line in output.read_text().splitlines()]
    sources = [{Path(name).stem.removesuffix("-copy") for name in names} for names in groups]
    growth = usage[many].seconds / many / (usage[few].seconds / few)
    goals = [
        Goal(f"time for {many:,} photos", usage[many].seconds, "{:.0f} s"),
        Goal("peak memory", usage[many].peak_bytes / 1e6, "{:.0f} MB", 256, at_most=True),
        Goal(f"time a photo, over that with {few:,}", growth, "{:.2f}×", 1.5, at_most=True),
        Goal("copies found", sum(len(group) == 1 for group in sources) / len(range(0, many, _COPIED)), "{:.1%}", 0.9),
        Goal("false groups", sum(len(group) > 1 for group in sources), "{}", 0, at_most=True),
    ]
    return Findings([goals_table(goals)])
