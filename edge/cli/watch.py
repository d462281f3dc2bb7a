"""Answer for every frame of a camera, video or stream, until it ends or is stopped.

A live source always gives its newest frame. The gallery is read again whenever it changes, and
`edge-query add GALLERY --source watch` teaches what a running watch sees.

example:
  edge-query watch --source picamera --crop 0.3,0.2,0.7,0.8 --snapshot aim.jpg
  edge-query watch parts.msgpack --source picamera --events --hook ./sort-part
  rpicam-vid -t 0 -n --flush --codec mjpeg -o - | edge-query watch parts.msgpack --source - --json
"""

import argparse
import datetime
import itertools
from collections.abc import Callable
from contextlib import ExitStack, closing

from edge.cli.command import add_threshold, crop_argument, printable, whole_number
from edge.cli.console import Console, until_stopped
from edge.cli.source_options import add_source_options, source_of
from edge.errors import PictureError, UsageError
from edge.sources.feed import Feed, open_feed
from edge.sources.sharing import shared_feed
from edge.watch.events import STEADY
from edge.watch.loop import Followed, Observation, observations

Step = Callable[[Observation], None]

_LIVE_BACKLOG = 16  # an event that has waited behind more than these is too old to act on
_RECORDED_BACKLOG = 10_000


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("gallery", metavar="GALLERY", nargs="?", help="may be left out to aim with --snapshot")
    parser.add_argument("-k", type=whole_number(1), default=10, help="matches in each JSON line (default: 10)")
    parser.add_argument("--crop", type=crop_argument, metavar="L,T,R,B", help="in place of the stored crop")
    add_threshold(parser)
    parser.add_argument("--frames", type=whole_number(1), metavar="N", help="stop after N frames")
    add_source_options(parser, required=True)
    option = parser.add_argument_group("output").add_argument
    option("--json", action="store_true", help="print a JSON line for each frame, or each event")
    option("--events", action="store_true", help="print only a line for each arrival")
    option(
        "--steady",
        type=whole_number(1, 1000),
        default=STEADY,
        metavar="N",
        help="frames that make an arrival, and that part two (default: %(default)s)",
    )
    option("--hook", metavar="COMMAND", help="run for each arrival, with no shell: see $EDGE_LABEL and {label}")
    option("--hook-timeout", type=whole_number(1, 86_400), default=10, metavar="SECONDS", help="(default: 10)")
    option("--snapshot", metavar="FILE.jpg", help="keep the view here, with the crop drawn on it")
    option("--save-unknown", metavar="FOLDER", help="keep unknown frames here, to teach later")
    option("--max-unknown", type=whole_number(1, 10_000), default=200, metavar="N", help="(default: 200)")


def _printer(arguments: argparse.Namespace, feed: Feed, console: Console) -> Step:
    """Without --json or --events, a line for each change of answer, unless the status line shows that."""
    last = None

    def print_observation(observation: Observation) -> None:
        nonlocal last
        if arguments.events and observation.event is None:
            return
        if arguments.json:
            console.print(observation.json_line())
        elif arguments.events or (observation.result.verdict != last and not console.is_screen):
            last = observation.result.verdict
            when = f"{observation.time:.2f}"
            if feed.live:
                when = datetime.datetime.fromtimestamp(observation.time).isoformat(timespec="seconds")
            console.print(f"{when}\t{printable(last)}")

    return print_observation


def _watch(arguments: argparse.Namespace, console: Console, stack: ExitStack) -> None:
    source, note = source_of(arguments), console.note
    steps: list[Step] = []
    followed = Followed(arguments.gallery, note)
    # Hooks and saving are imported only on demand: most watches need neither, and memory is scarce.
    if arguments.snapshot:
        from edge.watch.saving import Snapshot

        snapshot = Snapshot(arguments.snapshot, note)
        steps.append(lambda observation: snapshot(observation.picture, arguments.crop or followed.gallery.crop))
    if arguments.hook is not None:
        from edge.watch.hooks import Hook, hook_words

        words = hook_words(arguments.hook)
    feed = stack.enter_context(open_feed(source, note))
    if arguments.hook is not None:
        backlog = _LIVE_BACKLOG if feed.live and not source.every_frame else _RECORDED_BACKLOG
        steps.insert(0, stack.enter_context(Hook(words, arguments.hook_timeout, backlog, note)))
    if arguments.save_unknown:
        from edge.watch.saving import Unknowns

        unknowns = Unknowns(arguments.save_unknown, arguments.max_unknown, arguments.steady, feed, note)
        steps.append(lambda observation: unknowns(observation, arguments.crop or followed.gallery.crop))
    steps = [_printer(arguments, feed, console), *steps, console.show]
    loop = observations(feed, followed, arguments.k, arguments.crop, arguments.threshold, arguments.steady, note)
    answered = came = 0
    try:
        for observation in itertools.islice(stack.enter_context(closing(loop)), arguments.frames):
            answered, came = answered + 1, observation.frame + 1 - observation.broken
            for step in steps:
                step(observation)
    finally:
        if console.close() and feed.broken:
            note(feed.losses)
    if came > 2 * answered and not (source.fps or arguments.frames):  # most likely a recording, sent through a pipe
        note(f"Only {answered:,} of {came:,} frames were answered: a live source gives its newest. See --every-frame.")


def _aim(arguments: argparse.Namespace, console: Console, stack: ExitStack) -> None:
    from edge.watch.saving import Snapshot

    if not arguments.snapshot or arguments.json or arguments.events or arguments.hook or arguments.save_unknown:
        raise UsageError("edge-query watch: give a gallery, or only --snapshot to aim. See edge-query watch --help.")
    snapshot = Snapshot(arguments.snapshot, console.note)
    feed = stack.enter_context(shared_feed(source_of(arguments), None, console.note))
    for count, capture in enumerate(itertools.islice(feed.settled(), arguments.frames)):
        try:
            snapshot(capture.picture, arguments.crop)
        except PictureError as error:
            feed.refuse(error)
        if count == 0 and feed.live and not arguments.frames:
            console.note(f"Writing {arguments.snapshot} every second. Ctrl-C stops.")


def run(arguments: argparse.Namespace) -> int:
    console = Console(busy=arguments.json and not arguments.events)
    with until_stopped(), ExitStack() as stack:
        (_aim if arguments.gallery is None else _watch)(arguments, console, stack)
    return 0
