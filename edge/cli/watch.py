"""Answer for every frame of a camera, video or stream, until it ends or is stopped.

A live source always gives its newest frame. The gallery is read again whenever it changes, and
`edge-query add GALLERY --source watch` teaches what a running watch sees.

example:
  edge-query watch --source picamera --crop 0.3,0.2,0.7,0.8 --snapshot aim.jpg
  edge-query watch parts.msgpack --source picamera --line 0.5,0,0.5,1 --on cross --events --hook ./sort-part
  rpicam-vid -t 0 -n --flush --mode 1640:1232 --codec mjpeg -o - | edge-query watch parts.msgpack --source -
"""

import argparse
import itertools
from contextlib import ExitStack, closing

from edge.cli.console import Console, until_stopped
from edge.cli.source_options import source_of
from edge.cli.watch_options import add_watch_options, open_outputs, printer, settings_of
from edge.errors import PictureError, UsageError
from edge.results import Result
from edge.sources.sharing import shared_feed
from edge.watch.loop import Loop
from edge.watch.observation import Observation


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("gallery", metavar="GALLERY", nargs="?", help="may be left out to aim with --snapshot")
    add_watch_options(parser, needs_source=True)


def _watch(arguments: argparse.Namespace, console: Console, stack: ExitStack) -> None:
    source, note = source_of(arguments), console.note
    loop = stack.enter_context(closing(Loop(arguments.gallery, settings_of(arguments), note)))
    line = loop.watcher.in_force.line
    if "cross" in (arguments.on or ()) and not line:
        raise UsageError("--on cross needs a --line to cross, such as --line 0.5,0,0.5,1.")
    feed = loop.open(source)
    loop.outputs += open_outputs(arguments, loop, feed, note, stack)
    print_, came = printer(arguments, feed, console), 0
    try:
        for observation in itertools.islice(loop.observations(feed), arguments.frames):
            came = observation.frame + 1 - observation.broken
            print_(observation)
            console.show(observation)
    finally:
        if console.close() and feed.broken:
            note(feed.losses)
        if line and loop.answered:
            crossed = ", ".join(f"{count:,} × {label}" for label, count in loop.counts.totals.items())
            note(f"Crossed the line: {crossed or 'nothing'}.")
    if came > 2 * (answered := loop.answered) and not (source.fps or arguments.frames):  # a piped recording does so
        note(f"Only {answered:,} of {came:,} frames were answered: a live source gives its newest. See --every-frame.")


def _aim(arguments: argparse.Namespace, console: Console, stack: ExitStack) -> None:
    from edge.watch.saving import Snapshot

    answers = arguments.json, arguments.events, arguments.hook, arguments.mqtt, arguments.serial, arguments.save_unknown
    if not arguments.snapshot or any(answers):
        raise UsageError("edge-query watch: give a gallery, or only --snapshot to aim. See edge-query watch --help.")
    snapshot = stack.enter_context(closing(Snapshot(arguments.snapshot, console.note)))
    unsearched = Result(False, None, [])
    feed = stack.enter_context(shared_feed(source_of(arguments), None, console.note))
    for count, (frame, seconds, picture) in enumerate(itertools.islice(feed.settled(), arguments.frames)):
        seen = Observation(frame, seconds, unsearched, None, 0, picture, crop=arguments.crop, line=arguments.line)
        try:
            snapshot(seen)
        except PictureError as error:
            feed.refuse(error)
        if count == 0 and feed.live and not arguments.frames:
            console.note(f"Writing {arguments.snapshot} every second. Ctrl-C stops.")


def run(arguments: argparse.Namespace) -> int:
    console = Console(busy=arguments.json and not arguments.events)
    with until_stopped(), ExitStack() as stack:
        (_aim if arguments.gallery is None else _watch)(arguments, console, stack)
    return 0
