"""What changing a gallery of 5,000 taught entries writes, and the memory that it takes."""

import os
from collections.abc import Callable
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.findings import Findings, Goal, goals_table, megabytes
from benchmarks.measure import program, run_process
from edge.gallery import Gallery
from edge.imaging.images import to_image

ENTRIES, LABELS, MORE = 5000, 50, 100


def _written(path: Path, change: Callable[[], object]) -> int:
    """The bytes that a change appends to a file, or all of the file that takes its place."""
    with path.open("rb") as file:  # held open, so that its inode is not given out again
        before = os.fstat(file.fileno())
        change()
        after = path.stat()
    return after.st_size - before.st_size * os.path.samestat(before, after)


def run(bench: Bench) -> Findings:
    count, folder, path = bench.sized(ENTRIES), bench.scratch / "teaching", bench.scratch / "taught.msgpack"
    views = (to_image(frame, 384) for frame in bench.views(count + 1 + (3 if bench.quick else MORE)))
    for number, view in zip(range(count), views, strict=False):
        (label := folder / f"label{number % LABELS}").mkdir(parents=True, exist_ok=True)
        view.resize((384, 288)).save(label / f"{number}.jpg", quality=95)
    next(views).save(photo := bench.scratch / "one.jpg")
    peaks = {"`add` of all of them": run_process(program("edge", "add", path, folder)).peak_bytes}
    size = path.stat().st_size

    def command(name: str, *words: object) -> int:
        line = program("edge", name, path, *words)
        return _written(path, lambda: peaks.update({f"`{name}`": run_process(line).peak_bytes}))

    added = command("add", "--label", "label0", photo)
    relabelled = command("relabel", "label0/one.jpg", "--to", "label1")
    command("info")
    removed = command("remove", "label1/one.jpg")
    gallery = Gallery.open(path)
    more = [_written(path, lambda view=view: gallery.add(view, "label2")) for view in views]  # type: ignore[misc]
    megabyte = "{:.2f} MB"
    goals = [
        Goal("one `add` writes", added / 1e6, megabyte, 5, at_most=True),
        Goal(f"the most that any of the next {len(more)} writes", max(more) / 1e6, megabyte, 5, at_most=True),
        Goal("`relabel` writes", relabelled / 1e6, megabyte),
        Goal("`remove` writes", removed / 1e6, megabyte),
        *(Goal(f"peak memory: {name}", peak / 1e6, "{:.0f} MB", 120, 60, at_most=True) for name, peak in peaks.items()),
    ]
    return Findings([f"{count:,} taught entries, in a file of {megabytes(size)}.", goals_table(goals)])
