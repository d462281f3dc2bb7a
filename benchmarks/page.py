"""`edge-query serve` with one viewer: its memory over 100,000 frames of a real belt, and how far the view lags.

The viewer asks for what the page asks for, and decodes each picture. It is not a browser, so painting is not counted.
"""

import http.client
import io
import itertools
import json
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from benchmarks.bench import Bench, spread, yuv420
from benchmarks.counting import taught
from benchmarks.findings import Findings, Goal, goals_table
from benchmarks.measure import program, resident_megabytes
from edge import EdgeError
from edge.imaging.folders import label_of
from edge.imaging.frame import Size
from edge.imaging.images import shrunk
from edge.sources.capture import Source
from edge.sources.feed import open_feed

SMALL, VGA = (160, 90), (640, 360)
FPS = 30


class Session:
    """A server whose camera is a pipe. lags: the seconds from each frame's arrival until its view is decoded."""

    def __init__(self, process: "subprocess.Popen[bytes]") -> None:
        assert process.stdin and process.stdout
        self.pid, self.camera, self.lags, self.ended = process.pid, process.stdin, list[float](), threading.Event()
        link = process.stdout.readline().decode().strip()
        self._address, _, self._token = link.partition("//")[2].partition("/?token=")
        if not self._address:
            raise EdgeError("edge-query serve did not start.")

    def ask(self, path: str, method: str = "GET", body: bytes | None = None) -> bytes:
        connection = http.client.HTTPConnection(self._address, timeout=60)
        connection.request(method, f"/api/{path}", body, headers={"Authorization": f"Bearer {self._token}"})
        response = connection.getresponse()
        body = response.read()
        connection.close()
        if response.status != 200 and not path.startswith("picture"):  # a recent thing may just have gone
            raise EdgeError(f"edge-query serve refused {path}: {body.decode()}")
        return body

    def view(self) -> None:
        facts: dict[str, Any] = {}
        while not self.ended.is_set():
            line, _, jpeg = self.ask(f"view?after={facts.get('number', 0)}").partition(b"\n")
            recent, facts = facts.get("recent"), json.loads(line)
            if jpeg:
                Image.open(io.BytesIO(jpeg)).load()
                self.lags.append(time.time() - facts["time"])
            if facts["recent"] != recent:
                for unsure in json.loads(self.ask("recent"))[:1]:
                    self.ask(f"picture?recent={unsure['id']}")


@contextmanager
def _served(bench: Bench, size: Size, *options: str) -> Iterator[tuple[Session, Iterator[bytes]]]:
    """With the belt's frames, in a circle. Only the plug is taught, so the list of unknown things fills up."""
    folder, path = bench.data / "rigs" / "plugs", bench.scratch / f"page-{size[0]}.msgpack"
    with open_feed(Source(folder / "video.mp4", fps=FPS), print) as feed:
        frames = [yuv420(np.asarray(shrunk(capture.picture, size[0]))).tobytes() for capture in feed]
    truth, clip = json.loads((folder / "truth.json").read_text()), path.with_suffix(".y4m")
    header = "YUV4MPEG2 W{} H{} F30:1 C420jpeg XCOLORRANGE=FULL\n".format(*size).encode()
    clip.write_bytes(header + b"".join(b"FRAME\n" + frame for frame in frames))
    label, frame, *point = truth["teach"][0]
    taught(clip, {"empty": truth["empty"] // 3, "teach": [[label, frame // 3, *point]]}, path)
    words = program("edge", "serve", path, "--port", 0, "--source", "-", "--line", "0.5,0,0.5,1", *options)
    with subprocess.Popen(words, bufsize=0, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        session = Session(process)
        viewer = threading.Thread(target=session.view)
        viewer.start()
        try:
            session.camera.write(header)
            yield session, itertools.cycle([b"FRAME\n" + frame for frame in frames])
        finally:
            session.ended.set()
            viewer.join()
            process.terminate()
    if not session.lags:
        raise EdgeError("The viewer was given no picture.")


def _endurance(bench: Bench) -> list[Goal]:
    count, goals = bench.sized(100_000), []
    with _served(bench, SMALL, "--every-frame") as (session, frames):
        for number in range(1, count + 1):
            session.camera.write(next(frames))
            if number in (count // 10, count):
                resident = resident_megabytes(session.pid, "VmRSS")
                goals.append(Goal(f"resident after {number:,} small frames", resident, "{:.1f} MB", 80, at_most=True))
    return [
        goals[1],
        Goal("growth after the first tenth", goals[1].value - goals[0].value, "{:.1f} MB", 1, at_most=True),
    ]


def _live(bench: Bench) -> list[Goal]:
    def play(seconds: int) -> None:
        start = time.monotonic()
        for number in range(FPS * seconds):
            time.sleep(max(start + number / FPS - time.monotonic(), 0))
            session.camera.write(next(frames))

    def megabytes(what: str, field: str, floor: int | None) -> Goal:
        return Goal(what, resident_megabytes(session.pid, field), "{:.1f} MB", floor, at_most=True)

    def lag(what: str, percentile: int, lags: list[float]) -> Goal:
        return Goal(what, 1000 * float(np.percentile(lags, percentile)), "{:.0f} ms", 300, at_most=True)

    with _served(bench, VGA) as (session, frames):
        play(bench.rounds(8) + 1)
        goals = [megabytes("peak, at 640×360 and 30 frames a second", "VmHWM", 80)]
        goals += [lag("the view's lag, median", 50, session.lags), lag("the view's lag, at most", 100, session.lags)]
        watched, teacher = len(session.lags), threading.Thread(target=session.ask, args=("teach?label=new", "POST"))
        teacher.start()
        while teacher.is_alive():
            play(1)
        goals.append(lag("at most, while a second label is taught", 100, session.lags[watched:]))
        return [*goals, megabytes("peak, while it is taught", "VmHWM", None), megabytes("resident after", "VmRSS", 80)]


def _dropped(bench: Bench) -> list[Goal]:
    """A folder of photos, taught as the page does it and with one request for each."""
    photos, seconds = spread(bench.photos("gallery", ["toys"]), max(bench.sized(48), 4)), []
    for route in "upload", "teach":
        with subprocess.Popen(
            program("edge", "serve", bench.new_path(), "--port", 0),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        ) as process:
            try:
                session, start = Session(process), time.monotonic()
                for count, (name, path) in enumerate(photos):
                    batch = f"&batch=1&count={count}" if route == "upload" else ""
                    session.ask(f"{route}?label={label_of(name)}{batch}", "POST", Path(str(path)).read_bytes())
                if route == "upload":
                    session.ask("teach?batch=1", "POST")
                seconds.append(time.monotonic() - start)
            finally:
                process.terminate()
    return [
        Goal(f"teaching {len(photos)} dropped photos", seconds[0], "{:.1f} s"),
        Goal("speed against one request for each", seconds[1] / seconds[0]),
    ]


def run(bench: Bench) -> Findings:
    return Findings([goals_table([*_live(bench), *_endurance(bench), *_dropped(bench)])])
