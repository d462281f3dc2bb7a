"""Show the product on pictures that it makes itself: the papers' compact export, a belt of parts, and cards in clutter.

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

from PIL import Image

import edge.cli
import export.cli
from edge.errors import EdgeError, stop
from edge.gallery import Gallery
from edge.imaging.drawing import annotated
from edge.imaging.folders import find_photos
from edge.imaging.images import shrunk
from edge.imaging.sheet import draw_sheet
from edge.watch.loop import watch
from export.demo.belt import write_belt
from export.demo.clutter import write_clutter
from export.demo.photos import UNTAUGHT, write_samples

_PROGRAMS = {"edge-query": edge.cli.main, "edge-export": export.cli.main}
_LINE = 0.5, 0, 0.5, 1
_LINE_OPTION = "--line", ",".join(map(str, _LINE))
_SHOWN_FRAME = 192  # of the belt's clip, with the untaught part in view
_HEIGHT = 360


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


def _compact_export(folder: Path) -> None:
    photos, queries = write_samples(folder)
    path, sheet = folder / "gallery.msgpack", folder / "sheet.png"
    _run("edge-export", "build", photos, "-o", path, "--method", "region")
    print(f"$ edge-query search {path} {queries[0].parent} --sheet {sheet}")
    gallery = Gallery.open(path)
    answers = [(str(query), gallery.search(query, k=5)) for query in queries]
    for query, (_, result) in zip(queries, answers, strict=True):
        print(f"{query.name:26}{result.verdict}")
    draw_sheet(answers, dict(find_photos([photos], stop)), str(sheet))
    print(f"The gallery has no view of {UNTAUGHT}.")


def _belt(folder: Path) -> tuple[Image.Image, list[object]]:
    """A frame with its parts drawn, and the words that watch the belt."""
    (empty, parts, clip), gallery = write_belt(folder), folder / "parts.msgpack"
    _teach(gallery, ("--background", empty), (parts,))
    words: list[object] = [gallery, "--source", clip, *_LINE_OPTION]
    _run("edge-query", "watch", *words, "--on", "cross", "--events")
    seen = next(seen for seen in watch(gallery, clip, line=_LINE) if seen.frame == _SHOWN_FRAME)
    return annotated(shrunk(seen.picture, 480), seen.things, _LINE), words


def _clutter(folder: Path) -> Image.Image:
    (cards, photo), gallery = write_clutter(folder), folder / "cards.msgpack"
    _teach(gallery, ("--method", "keypoints", cards))
    _run("edge-query", "search", gallery, photo, "-k", 1)
    return annotated(shrunk(photo, 480), Gallery.open(gallery).search(photo).objects)


def run(arguments: argparse.Namespace) -> int:
    folder = arguments.folder
    print("1. Search photos with the papers' compact region export")
    _compact_export(folder)
    print("\n2. Teach three parts, and count what passes on a belt")
    belt, words = _belt(folder)
    print("\n3. Teach three cards from one picture each, and find them in clutter")
    table = _clutter(folder)

    both = Image.new("RGB", (belt.width + 8 + table.width, _HEIGHT), "white")
    both.paste(belt)
    both.paste(table, (belt.width + 8, 0))
    both.save(folder / "found.jpg", quality=88)
    beside = Path(sys.executable).with_name("edge-query")
    program = "edge-query" if shutil.which("edge-query") == str(beside) else beside
    print(f"\nThe pictures are {folder / 'sheet.png'} and {folder / 'found.jpg'}.")
    print("To watch the belt and teach it more, run:")
    print(f"  {shlex.join(map(str, [program, 'serve', *words]))}")
    return 0
