"""A gallery of each job, taught from OpenCV's sample pictures and videos. No constant or kernel was tuned on them."""

import io
import shutil
import subprocess
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from benchmarks.bench import spread
from edge import Gallery
from edge.cli import main
from edge.errors import EdgeError
from edge.results import Thing

SAMPLES = Path("/usr/share/doc/opencv-doc/examples/data")

_POSTERS = "graf1.png", "box.png", "leuvenA.jpg", "aloeL.jpg", "baboon.jpg", "board.jpg", "building.jpg", "home.jpg"
_OTHER_VIEWS = "graf3.png", "box_in_scene.png", "leuvenB.jpg", "aloeR.jpg"  # of the first four
_COLUMNS, _ROWS = 8, 5  # of zones


class Job(NamedTuple):
    """start: the commands that come before the lessons. Each has the gallery as its second word.

    lessons: for each `add`, its pictures and its options. label, zone: what one more picture is taught as.
    """

    start: list[list[str]]
    lessons: list[tuple[list[Path], list[str]]]
    queries: list[Path]
    label: str | None
    zone: str | None = None


def another_shot(path: Path, to: Path, side: int | None = None, gain: float = 1) -> Path:
    """A copy at another size or brightness, with its marks if it has any."""
    image = Image.open(path).convert("RGB").point(lambda value: value * gain)
    scale = side / max(image.size) if side else 1
    image.resize((round(image.width * scale), round(image.height * scale))).save(to, quality=90)
    if path.with_name("classes.txt").exists():
        shutil.copy(path.with_suffix(".txt"), to.with_suffix(".txt"))
        shutil.copy(path.with_name("classes.txt"), to.parent)
    return to


def teach(job: Job, path: Path, times: int = 1) -> None:
    """Start a gallery, with so many shots of each picture."""
    commands = list(job.start)
    for number, (photos, options) in enumerate(job.lessons):
        shots = [(photo, 1 + 0.02 * (shot - times // 2)) for photo in photos for shot in range(times)]
        copies = [
            another_shot(photo, path.with_name(f"{number}-{at}.jpg"), gain=gain)
            for at, (photo, gain) in enumerate(shots)
        ]
        commands.append(["add", *map(str, copies), *options])
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()) as said:
        if any(main([command, str(path), *words]) for command, *words in commands):
            raise EdgeError(said.getvalue())


def _frames(video: str, folder: Path) -> list[Path]:
    """About forty of a video's frames, as JPEGs."""
    (folder := folder / video).mkdir()
    subprocess.run(
        ["ffmpeg", "-v", "error", "-i", SAMPLES / video, "-vsync", "0", "-q:v", "3", folder / "%04d.jpg"], check=True
    )
    return spread(sorted(folder.iterdir()), 40)


def _kinds(shots: dict[str, list[Path]]) -> Job:
    lessons = [(spread(photos[::2], 5), ["--label", label]) for label, photos in shots.items()]
    return Job([], lessons, spread(shots["tree"][1::2], 4), "tree")


def _zones(empty: Path, frame: Path, people: list[Thing], queries: list[Path]) -> Job:
    """A grid over the whole view. A square is taken if a person's centre lies in it."""
    taken = {int(thing.centre[1] * _ROWS) * _COLUMNS + int(thing.centre[0] * _COLUMNS) for thing in people}
    squares = [np.array([x, y, x + 1, y + 1]) / ([_COLUMNS, _ROWS] * 2) for y, x in np.ndindex(_ROWS, _COLUMNS)]
    start = [["zone", f"square{number}", ",".join(map(str, square))] for number, square in enumerate(squares)]
    lessons = [
        ([picture], ["--label", state, *(f"--zone=square{number}" for number in numbers)])
        for picture, state, numbers in ((empty, "free", range(len(squares))), (frame, "taken", sorted(taken)))
    ]
    return Job(start, lessons, queries, "taken", "square0")


def _mark(frame: Path, people: list[Thing]) -> None:
    """Write the boxes beside a frame, in YOLO's format."""
    boxes = (thing.box for thing in people)
    lines = (
        f"0 {(left + right) / 2} {(top + low) / 2} {right - left} {low - top}\n" for left, top, right, low in boxes
    )
    frame.with_suffix(".txt").write_text("".join(lines))
    frame.with_name("classes.txt").write_text("person\n")


def unseen_jobs(folder: Path) -> dict[str, Job]:
    """Objects, zones and the detector watch people on a road. Their marks are the objects that we find there."""
    if not SAMPLES.is_dir():
        raise EdgeError("This needs OpenCV's samples: sudo apt install opencv-doc")
    road, tree, film = (_frames(video, folder) for video in ("vtest.avi", "tree.avi", "Megamind.avi"))
    boards = {side: sorted(SAMPLES.glob(f"{side}??.jpg")) for side in ("left", "right")}
    empty = folder / "empty.jpg"
    Image.fromarray(np.median([Image.open(frame) for frame in road], 0).astype(np.uint8)).save(empty, quality=90)
    queries = spread(road[1::2], 4)
    objects = Job([["add", str(empty), "--background"]], [(road[:30:2], ["--label", "person"])], queries, "person")
    teach(objects, folder / "people.msgpack")
    search, marked = Gallery.open(folder / "people.msgpack").search, folder / "marked"
    marked.mkdir()
    frames = [Path(shutil.copy(frame, marked)) for frame in (*spread(road[::2], 4), *queries)]
    for frame in frames:
        _mark(frame, list(search(frame).objects))
    posters = [([SAMPLES / name], ["--label", Path(name).stem, "--method", "keypoints"]) for name in _POSTERS]
    views = [another_shot(SAMPLES / name, (folder / name).with_suffix(".jpg"), 640) for name in _OTHER_VIEWS]
    return {
        "whole picture": _kinds({"road": road, "tree": tree, "film": film[1:], **boards}),
        "objects": objects,
        "zones": _zones(empty, road[0], list(search(road[0]).objects), queries),
        "detector": Job([], [(frames[:4], ["--method", "detector"])], frames[4:], None),
        "keypoints": Job([], posters, views, "graf1"),
        "inspection": Job([], [(tree[:20], ["--method", "inspect"])], tree[20:24], "good"),
    }
