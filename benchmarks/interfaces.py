"""Every job through every interface: the time to teach one more picture, and the time to answer for one.

Each job is timed on the gallery and pictures of jobs.py, on pictures enlarged to 1,920 pixels, and with ten times
the taught pictures. The command pays for starting Python when it teaches; its answers are timed within one long run.
C is the export, built for this computer, on a decoded frame. The others are given a JPEG.
"""

import compileall
import json
import os
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from PIL import Image

import edge
from benchmarks.bench import Bench
from benchmarks.findings import Findings, duration
from benchmarks.jobs import Job, another_shot, teach, unseen_jobs
from benchmarks.measure import over, program, race, run_process
from benchmarks.page import Session
from edge import Gallery
from edge.errors import UsageError
from export.convert import convert_to_c
from export.evaluation.tables import table

LARGE = 1920
_TIMER = Path(__file__).with_name("interfaces.c")


def _seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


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
    large = [another_shot(query, usual.with_name(f"large-{query.name}"), LARGE) for query in job.queries]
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
    rows = [rows_of(bench, name, job) for name, job in unseen_jobs(bench.scratch).items()]
    headings = ["entries", "pixels", "command", "Python", "HTTP", "C"]
    return Findings(
        [
            table(["teaching one more", *headings], [row for teaching, _ in rows for row in teaching]),
            table(["answering", *headings], [row for _, answering in rows for row in answering]),
        ]
    )
