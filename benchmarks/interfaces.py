"""Every job through every interface: the time to teach one more picture, and the time to answer for one.

Each job is timed on its usual gallery and pictures, on pictures enlarged to 1,920 pixels, and with ten times the
taught pictures. The command pays for starting Python when it teaches; its answers are timed within one long run.
C is the export, built for this computer, on a decoded frame. The others are given a JPEG.
"""

import compileall
import io
import json
import os
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

import edge
from benchmarks.bench import Bench, spread
from benchmarks.findings import Findings, duration
from benchmarks.measure import over, program, race, run_process
from benchmarks.page import Session
from edge import Gallery
from edge.cli import main
from edge.errors import EdgeError, UsageError
from export.convert import convert_to_c
from export.evaluation.tables import table

LARGE = 1920
_TIMER = Path(__file__).with_name("interfaces.c")


class Job(NamedTuple):
    """start: the commands that come before the lessons. Each has the gallery as its second word.

    lessons: for each `add`, its pictures and its options. label, zone: what one more picture is taught as.
    """

    start: list[list[str]]
    lessons: list[tuple[list[Path], list[str]]]
    queries: list[Path]
    label: str | None
    zone: str | None = None


def _jpegs(folder: Path) -> list[Path]:
    return sorted(folder.rglob("*.jpg"))


def _labelled(folder: Path, labels: int, photos: int, *options: str) -> Job:
    lessons = [
        (spread(_jpegs(label), photos), ["--label", label.name, *options])
        for label in sorted((folder / "gallery").iterdir())[:labels]
    ]
    label = lessons[0][1][1]
    return Job([], lessons, spread(_jpegs(folder / "queries" / label), 4), label)


def _zones(folder: Path) -> Job:
    truth = json.loads((folder / "truth.json").read_text())
    start = [["zone", name, ",".join(map(str, np.ravel(corners)))] for name, corners in truth["zones"].items()]
    frame, states = max(truth["frames"].items(), key=lambda one: min(map([*one[1].values()].count, ("free", "taken"))))
    lessons = [
        (
            [folder / "frames" / frame],
            ["--label", state, *(f"--zone={zone}" for zone in states if states[zone] == state)],
        )
        for state in ("free", "taken")
    ]
    return Job(start, lessons, spread(_jpegs(folder / "frames"), 4), "taken", next(iter(states)))


def jobs_of(data: Path) -> dict[str, Job]:
    marbles, cookies = data / "counting" / "marbles", data / "inspection" / "cookies"
    empty = ["add", str(_jpegs(data / "lego" / "empty")[0]), "--background"]
    return {
        "whole picture": _labelled(data / "steel", 6, 5),
        "objects": _labelled(data / "lego", 3, 5)._replace(start=[empty]),
        "zones": _zones(data / "parking"),
        "detector": Job(
            [], [(_jpegs(marbles / "teach"), ["--method", "detector"])], _jpegs(marbles / "queries")[:4], None
        ),
        "keypoints": _labelled(data / "covers", 10, 1, "--method", "keypoints"),
        "inspection": Job(
            [], [(_jpegs(cookies / "good"), ["--method", "inspect"])], _jpegs(cookies / "queries" / "good")[:4], "good"
        ),
    }


def _copy(path: Path, to: Path, side: int | None = None, gain: float = 1) -> Path:
    """Another shot of the same thing, with its marks if it has any."""
    image = Image.open(path).convert("RGB").point(lambda value: value * gain)
    scale = side / max(image.size) if side else 1
    image.resize((round(image.width * scale), round(image.height * scale))).save(to, quality=90)
    if path.with_suffix(".txt").exists():
        shutil.copy(path.with_suffix(".txt"), to.with_suffix(".txt"))
        shutil.copy(path.parents[1] / "teach" / "classes.txt", to.parent)
    return to


def _seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def teach(job: Job, path: Path, times: int = 1) -> None:
    """Start a gallery, with so many shots of each picture."""
    commands = list(job.start)
    for number, (photos, options) in enumerate(job.lessons):
        shots = [(photo, 1 + 0.02 * (shot - times // 2)) for photo in photos for shot in range(times)]
        copies = [
            _copy(photo, path.with_name(f"{number}-{at}.jpg"), gain=gain) for at, (photo, gain) in enumerate(shots)
        ]
        commands.append(["add", *map(str, copies), *options])
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()) as said:
        if any(main([command, str(path), *words]) for command, *words in commands):
            raise EdgeError(said.getvalue())


class _Case(NamedTuple):
    """Each method gives the seconds to teach and to answer through one interface. Each teaches its own copy."""

    bench: Bench
    job: Job
    gallery: Path
    queries: Sequence[Path]

    def _own_copy(self) -> str:
        return str(shutil.copy(self.gallery, self.bench.new_path()))

    def command(self) -> tuple[float | None, float]:
        search = program("edge", "search", self.gallery, "--json", *list(self.queries) * (1 + self.bench.rounds(15)))
        with subprocess.Popen(search, stdout=subprocess.PIPE, env=os.environ | {"PYTHONUNBUFFERED": "1"}) as process:
            times = [time.perf_counter() for _ in process.stdout or ()]
        answer = (times[-1] - times[0]) / (len(times) - 1)
        options = [f"--{key}={value}" for key, value in (("label", self.job.label), ("zone", self.job.zone)) if value]
        return run_process(program("edge", "add", self._own_copy(), self.queries[0], *options)).seconds, answer

    def python(self) -> tuple[float | None, float]:
        gallery = Gallery.open(self._own_copy())
        answer = race({"": over(gallery.search, self.queries)}, self.bench.rounds(5))[""]
        return _seconds(lambda: gallery.add(self.queries[0], self.job.label, zones=self.job.zone or ())), answer

    def http(self) -> tuple[float | None, float]:
        """Zones and marks are taught by the page's own paths, which are no interface."""
        words, photos = program("edge", "serve", self._own_copy(), "--port", 0), [p.read_bytes() for p in self.queries]
        with subprocess.Popen(
            words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        ) as process:
            try:
                ask = Session(process).ask
                answer = race({"": over(lambda photo: ask("search", "POST", photo), photos)}, self.bench.rounds(5))[""]
                if self.job.zone or not self.job.label:
                    return None, answer
                return _seconds(lambda: ask(f"teach?label={self.job.label}", "POST", photos[0])), answer
            finally:
                process.terminate()

    def c(self) -> tuple[float | None, float | None]:
        folder, objects = self.bench.scratch / "c", self.bench.scratch / "c-objects"
        try:
            convert_to_c(str(self.gallery), str(folder))
        except UsageError:
            return None, None
        compiler = ["cc", "-O3", "-march=native", f"-I{folder / 'src'}"]
        if not objects.exists():
            objects.mkdir()
            subprocess.run([*compiler, "-c", *folder.glob("src/evq/**/*.c")], cwd=objects, check=True)
        sources = [_TIMER, folder / "src" / "edge_vq_gallery.c", *objects.iterdir()]
        subprocess.run([*compiler, *sources, "-o", folder / "timer"], check=True)
        runs = []
        for query in self.queries:
            image = Image.open(query).convert("RGB")
            words = [str(folder / "timer"), *map(str, image.size), *filter(None, [self.job.zone])]
            runs.append(
                json.loads(subprocess.run(words, input=image.tobytes(), capture_output=True, check=True).stdout)
            )
        return runs[0][0], statistics.mean(answer for _, answer in runs)


def rows_of(bench: Bench, name: str, job: Job) -> tuple[list[list[str]], list[list[str]]]:
    """The job's rows in the table of teaching, and in that of answering."""
    usual, tenfold = Path(bench.new_path()), Path(bench.new_path())
    teach(job, usual)
    teach(job, tenfold, 1 if bench.quick else 10)
    large = [_copy(query, usual.with_name(f"large-{query.name}"), LARGE) for query in job.queries]
    side = max(Image.open(job.queries[0]).size)
    teaching, answering = [], []
    for gallery, queries, pixels in (usual, job.queries, side), (usual, large, LARGE), (tenfold, job.queries, side):
        case, head = _Case(bench, job, gallery, queries), [name, f"{len(Gallery.open(gallery)):,}", f"{pixels:,}"]
        times = [case.command(), case.python(), case.http(), case.c()]
        teaching.append([*head, *(duration(seconds) if seconds else "" for seconds, _ in times)])
        answering.append([*head, *(duration(seconds) if seconds else "" for _, seconds in times)])
    return teaching, answering


def run(bench: Bench) -> Findings:
    compileall.compile_dir(os.path.dirname(edge.__file__), quiet=1)  # as pip does
    rows = [rows_of(bench, name, job) for name, job in jobs_of(bench.data).items()]
    headings = ["entries", "pixels", "command", "Python", "HTTP", "C"]
    return Findings(
        [
            table(["teaching one more", *headings], [row for teaching, _ in rows for row in teaching]),
            table(["answering", *headings], [row for _, answering in rows for row in answering]),
        ]
    )
