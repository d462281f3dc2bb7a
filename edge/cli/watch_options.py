"""The options of the camera loop and of its outputs, which `watch` and `serve` share."""

import argparse
import dataclasses
import datetime
from contextlib import ExitStack, closing
from operator import attrgetter

from edge.cli.command import add_acceptance, add_crop, printable, typed, whole_number
from edge.cli.console import Console
from edge.cli.source_options import add_source_options
from edge.errors import Note, UsageError
from edge.results import UNKNOWN
from edge.sources.feed import Feed
from edge.tracking.line import Line
from edge.watch.loop import Loop
from edge.watch.observation import Observation, Output
from edge.watch.watcher import Settings

_LIVE_BACKLOG = 16  # an event that has waited behind more than these is too old to act on
_RECORDED_BACKLOG = 10_000


def add_watch_options(parser: argparse.ArgumentParser, needs_source: bool) -> None:
    parser.add_argument("--json", action="store_true", help="print a JSON line for each frame, or each event")
    parser.add_argument("--events", action="store_true", help="print only a line for each reported event")
    parser.add_argument("--frames", type=whole_number(1), metavar="N", help="stop after N frames")
    add_source_options(parser, needs_source)
    parser.add_argument("-k", type=whole_number(1), default=10, help="matches in each JSON line (default: 10)")
    add_crop(parser, "in place of the stored crop")
    add_acceptance(parser)
    parser.add_argument("--route", action="store_true", help="follow a walk through a gallery of its frames")
    option = parser.add_argument_group("events").add_argument
    line = "count what crosses it; 0.5,0,0.5,1 is down the middle"
    option("--line", type=typed(Line.of), metavar="X1,Y1,X2,Y2", help=line)
    kinds = "report these of arrive, cross, leave and change (default: known things' arrivals, zones' changes)"
    option("--on", type=lambda text: text.split(","), metavar="KIND,...", help=kinds)
    steady = "frames that make an arrival or a change (default: by time; 3 at 30 a second; 2 s for a zone)"
    option("--steady", type=whole_number(1, 1000), metavar="N", help=steady)
    option = parser.add_argument_group("outputs").add_argument
    option("--hook", metavar="COMMAND", help="run for each reported event, with no shell: see $EDGE_LABEL and {label}")
    option("--hook-timeout", type=whole_number(1, 86_400), default=10, metavar="SECONDS", help="(default: 10)")
    option("--mqtt", metavar="URL", help="publish events, state and counts: mqtt[s]://[USER@]HOST[:PORT][/TOPIC]")
    option("--serial", metavar="PORT", help="write a line for each event, such as to /dev/ttyACM0")
    option("--baud", type=whole_number(50, 12_000_000), default=115_200, metavar="N", help="(default: %(default)s)")
    option("--snapshot", metavar="FILE.jpg", help="keep the view here, with the crop, line and boxes drawn on it")
    option("--save-unknown", metavar="FOLDER", help="keep a picture of each unknown thing here, to teach later")
    option("--max-unknown", type=whole_number(1, 10_000), default=200, metavar="N", help="(default: 200)")


def settings_of(arguments: argparse.Namespace) -> Settings:
    return Settings(**{field.name: getattr(arguments, field.name) for field in dataclasses.fields(Settings)})


def open_outputs(
    arguments: argparse.Namespace, loop: Loop, feed: Feed, on_note: Note, stack: ExitStack
) -> list[Output]:
    """The outputs that were asked for, which end with the stack.

    Each is imported only on demand: most watches need none, and memory is scarce.
    """
    outputs: list[Output] = []
    zones = loop.followed.gallery.zones
    if zones and arguments.save_unknown:
        raise UsageError("--save-unknown would keep what lies outside the zones. Teach them with edge-query serve.")
    if arguments.hook is not None:
        from edge.watch.hooks import Hook, hook_words

        backlog = _LIVE_BACKLOG + len(zones) if feed.live and not feed.source.every_frame else _RECORDED_BACKLOG
        outputs.append(stack.enter_context(Hook(hook_words(arguments.hook), arguments.hook_timeout, backlog, on_note)))
    events_of = attrgetter("reported" if arguments.on else "events")
    if arguments.mqtt is not None:
        from edge.watch.mqtt import Broker, Mqtt

        broker = Broker.of(arguments.mqtt, arguments.gallery)
        mqtt = Mqtt(broker, events_of, lambda: loop.lost, lambda: loop.followed.gallery, on_note)
        outputs.append(stack.enter_context(closing(mqtt)))
    if arguments.serial is not None:
        from edge.watch.serial_port import SerialPort

        outputs.append(stack.enter_context(closing(SerialPort(arguments.serial, arguments.baud, events_of, on_note))))
    if arguments.snapshot:
        from edge.watch.saving import Snapshot

        outputs.append(stack.enter_context(closing(Snapshot(arguments.snapshot, on_note, arguments.gallery))))
    if arguments.save_unknown:
        from edge.watch.saving import Unknowns

        unknowns = Unknowns(arguments.save_unknown, arguments.max_unknown, feed, on_note, arguments.gallery)
        outputs.append(stack.enter_context(closing(unknowns)))
    return outputs


def printer(arguments: argparse.Namespace, feed: Feed, console: Console) -> Output:
    """Without --json or --events, a line for each change of answer, unless the status line shows that."""
    last = None

    def print_line(seconds: float, *fields: object) -> None:
        when = datetime.datetime.fromtimestamp(seconds).isoformat(timespec="seconds") if feed.live else f"{seconds:.2f}"
        console.print("\t".join([when, *map(printable, fields)]))

    def print_json(observation: Observation) -> None:
        if not arguments.events or observation.reported or observation.event:
            console.print(observation.json_line())

    def print_events(observation: Observation) -> None:
        for event in observation.reported:
            more = filter(None, (event.kind, event.track, event.direction)) if arguments.on else ()
            print_line(observation.time, event.label or UNKNOWN, *more, *filter(None, [event.zone]))

    def print_changes(observation: Observation) -> None:
        nonlocal last
        if observation.result.verdict != last and not console.is_screen:
            last = observation.result.verdict
            print_line(observation.time, last)

    return print_json if arguments.json else print_events if arguments.events else print_changes
