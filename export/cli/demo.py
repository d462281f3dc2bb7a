"""Show each of the six jobs, on pictures that it makes itself.

example:
  edge-export demo
"""

import argparse
import contextlib
import io
import shlex
import shutil
import sys
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont, ImageOps

import edge.cli
import export.cli
from edge.errors import EdgeError, stop
from edge.gallery import Gallery
from edge.imaging.drawing import annotated
from edge.imaging.folders import find_photos
from edge.imaging.images import shrunk
from edge.imaging.sheet import draw_sheet
from edge.results import Thing
from edge.watch.loop import watch
from export.demo.bays import BAYS, TAKEN_AT_FIRST, write_bays
from export.demo.belt import write_belt
from export.demo.boards import write_boards
from export.demo.clutter import write_clutter
from export.demo.photos import UNTAUGHT, write_samples
from export.demo.pills import write_pills
from export.demo.sensor import SIZE

_PROGRAMS = {"edge-query": edge.cli.main, "edge-export": export.cli.main}
_LINE = 0.5, 0, 0.5, 1
_LINE_OPTION = "--line", ",".join(map(str, _LINE))
_SHOWN_FRAME = 192  # of the belt's clip, with the untaught part in view
_TITLE, _GAP = 34, 8  # pixels, above each job's picture and between two


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--folder", type=Path, default=Path("edge-vq-demo"), help="where to put it all (default: edge-vq-demo)"
    )


def _run(program: str, *words: object) -> None:
    """Show a command as a user would type it, and run it."""
    print(f"$ {shlex.join([program, *map(str, words)])}", flush=True)
    if _PROGRAMS[program](list(map(str, words))):
        raise EdgeError("The demo stopped, since that command failed.")


def _teach(gallery: Path, *commands: tuple[object, ...]) -> None:
    """Run `add` with each set of words. A gallery from an earlier run is kept, since it may have been taught more."""
    for words in () if gallery.exists() else commands:
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            _run("edge-query", "add", gallery, *words)
        command, *added = printed.getvalue().splitlines()
        print(command, added[0] + f", and {len(added) - 1} more" * (len(added) > 1), sep="\n")


def _whole(folder: Path) -> Image.Image:
    photos, queries = write_samples(folder)
    path, sheet = folder / "gallery.msgpack", folder / "sheet.png"
    _run("edge-export", "build", photos, "-o", path, "--method", "region")
    print(f"$ edge-query search {path} {queries[0].parent} --sheet {sheet}")
    gallery = Gallery.open(path)
    answers = [(str(query), gallery.search(query, k=5)) for query in queries]
    for query, (_, result) in zip(queries, answers, strict=True):
        print(f"{query.name:26}{result.verdict}")
    draw_sheet(answers, dict(find_photos([photos], stop)), str(sheet))
    print(f"The gallery has no view of {UNTAUGHT}. It is the papers' compact region export.")
    picture, half = Image.new("RGB", SIZE), (SIZE[0] // 2, SIZE[1] // 2)
    for at, (photo, result) in enumerate([*answers[1:4], answers[-1]]):
        whole = Thing((0, 0, 1, 1), (0.5, 0.5), 1, 0, result.known, result.label, result.confidence, result.matches)
        tile = annotated(ImageOps.fit(shrunk(photo, SIZE[0]), half), [whole])
        picture.paste(tile, (at % 2 * half[0], at // 2 * half[1]))
    return picture


def _watching_belt(folder: Path) -> list[object]:
    return [folder / "parts.msgpack", "--source", folder / "belt.mjpeg", *_LINE_OPTION]


def _belt(folder: Path) -> Image.Image:
    (empty, parts, clip), gallery = write_belt(folder), folder / "parts.msgpack"
    _teach(gallery, ("--background", empty), (parts,))
    _run("edge-query", "watch", *_watching_belt(folder), "--on", "cross", "--events")
    seen = next(seen for seen in watch(gallery, clip, line=_LINE) if seen.frame == _SHOWN_FRAME)
    return annotated(shrunk(seen.picture, 480), seen.things, _LINE)


def _answered(gallery: Path, photo: Path) -> Image.Image:
    result = Gallery.open(gallery).search(photo)
    return annotated(shrunk(photo, SIZE[0]), result.objects, whole=result)


def _pills(folder: Path) -> Image.Image:
    (marked, photo, truth), gallery, sheet = write_pills(folder), folder / "pills.msgpack", folder / "pills.png"
    _teach(gallery, ("--method", "detector", marked))
    _run("edge-query", "count", gallery, photo, "--sheet", sheet)
    print(f"The tray has {' and '.join(f'{count} {name}' for name, count in sorted(truth.items()))} pills.")
    with Image.open(sheet) as numbered:
        return ImageOps.fit(numbered, SIZE, centering=(0.5, 1))


def _bays(folder: Path) -> Image.Image:
    (first, later), gallery = write_bays(folder), folder / "park.msgpack"
    if not gallery.exists():
        for name, box in BAYS.items():
            with contextlib.redirect_stderr(io.StringIO()):
                _run("edge-query", "zone", gallery, name, ",".join(map(str, box)))
        for state in "taken", "free":
            bays = [bay for bay in BAYS if (bay in TAKEN_AT_FIRST) == (state == "taken")]
            _run("edge-query", "add", gallery, first, "--label", state, *(f"--zone={bay}" for bay in bays))
    _run("edge-query", "search", gallery, later)
    return _answered(gallery, later)


def _boards(folder: Path) -> Image.Image:
    (good, sound, faulty), gallery = write_boards(folder), folder / "boards.msgpack"
    _teach(gallery, ("--method", "inspect", good))
    _run("edge-query", "search", gallery, sound, faulty)
    return _answered(gallery, faulty)


def _clutter(folder: Path) -> Image.Image:
    (cards, photo), gallery = write_clutter(folder), folder / "cards.msgpack"
    _teach(gallery, ("--method", "keypoints", cards))
    _run("edge-query", "search", gallery, photo, "-k", 1)
    return _answered(gallery, photo)


_JOBS = {
    "Name what it sees": _whole,
    "Count things on a belt": _belt,
    "Count things that touch": _pills,
    "Watch places": _bays,
    "Check parts": _boards,
    "Find cards and covers": _clutter,
}


def run(arguments: argparse.Namespace) -> int:
    folder, across, down = arguments.folder, SIZE[0] + _GAP, _TITLE + SIZE[1]
    found = Image.new("RGB", (3 * across - _GAP, 2 * down), "white")
    for at, (title, job) in enumerate(_JOBS.items()):
        print("\n" * (at > 0) + f"{at + 1}. {title}")
        left, top = at % 3 * across, at // 3 * down
        found.paste(job(folder), (left, top + _TITLE))
        ImageDraw.Draw(found).text((left, top + 7), title, "black", ImageFont.load_default(20))
    found.save(folder / "found.jpg", quality=88)
    beside = Path(sys.executable).with_name("edge-query")
    program = "edge-query" if shutil.which("edge-query") == str(beside) else beside
    print(f"\nAll six answers are drawn in {folder / 'found.jpg'}.")
    print("To watch the belt and teach it more, run:")
    print(f"  {shlex.join(map(str, [program, 'serve', *_watching_belt(folder)]))}")
    return 0
