"""Run a watch with a live page, on which to aim the camera, teach, correct and count.

A gallery that does not exist is started. A recording plays at its own pace, again and again.
With no --source, the page answers photos.

example:
  edge-query serve parts.msgpack --source picamera --host 0.0.0.0
  edge-query serve parts.msgpack --source belt.mp4
"""

import argparse
import dataclasses
import os
import threading
import time
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, contextmanager

from edge.cli.command import whole_number
from edge.cli.console import Console, until_stopped
from edge.cli.source_options import add_source_options, source_of
from edge.cli.watch import add_printing_options, printer
from edge.cli.watch_options import add_watch_options, open_outputs, settings_of
from edge.errors import EdgeError, UsageError, require
from edge.gallery import Gallery
from edge.sources.capture import Note, SourceError
from edge.sources.stored_camera import with_stored
from edge.store.container import Revision
from edge.watch.followed import Followed
from edge.watch.log import RateLimitedLog
from edge.watch.loop import observations
from edge.watch.observation import Observation
from edge.watch.watcher import Watcher
from edge.web.camera import open_camera
from edge.web.library import Library
from edge.web.live import Live
from edge.web.memory import share_one_heap
from edge.web.recent import Recent

_RETRY_SECONDS = 2
_FOR_THIS_MACHINE = "It is for this machine only. For a phone or another computer, add --host 0.0.0.0."
_FOR_OTHERS = "Keep the link private. If it is not found, put this machine's address (hostname -I) in it."
_NEED_A_SOURCE = "json", "events", "frames", "hook", "mqtt", "serial", "snapshot", "save_unknown"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("gallery", metavar="GALLERY")
    option = parser.add_argument_group("page").add_argument
    option("--host", default="127.0.0.1", help="0.0.0.0 lets in other machines, with a token (default: this one only)")
    option("--port", type=whole_number(0, 65_535), default=8080, help="0 takes any that is free (default: 8080)")
    option("--allow-host", action="append", default=[], metavar="NAME", help="another name that it may be reached by")
    add_printing_options(parser)
    add_source_options(parser, required=False)
    add_watch_options(parser)


def _connected(
    arguments: argparse.Namespace, console: Console, library: Library, live: Live
) -> Generator[Observation, None, None]:
    """One connection to the source. The outputs end with it, so that MQTT shows a lost camera as offline."""
    note = console.note
    with ExitStack() as stack:
        feed = stack.enter_context(open_camera(with_stored(source_of(arguments), library.gallery, note), note))
        outputs = open_outputs(arguments, feed, note, stack)
        if arguments.json or arguments.events:
            outputs.append(printer(arguments, feed, console))
        live.feed = feed
        for observation in stack.enter_context(closing(observations(feed, library.watcher, library.followed, note))):
            for output in outputs:
                output(observation)
            yield observation
    raise SourceError(f"{feed.name} has ended.")


def _watch(arguments: argparse.Namespace, console: Console, library: Library, live: Live, recent: Recent) -> None:
    """A source that fails before its first frame ends the command. Later, it is opened again until it is back."""
    frames, losses = 0, RateLimitedLog(console.note)
    while True:
        try:
            with closing(_connected(arguments, console, library, live)) as connected:
                for observation in connected:
                    recent(observation)
                    live(observation)
                    if (frames := frames + 1) == arguments.frames:
                        return
        except EdgeError as error:
            if not frames:
                raise
            if not live.trouble:
                losses(str(error))
            live.feed, live.trouble = None, str(error)
        if arguments.where == "-":  # a pipe cannot be opened again, but the gallery can still be worked on
            threading.Event().wait()
        time.sleep(_RETRY_SECONDS)


@contextmanager
def _library(arguments: argparse.Namespace, on_note: Note) -> Iterator[Library]:
    """A gallery that is started here does not outlast a failure, unless something has been put in it."""
    path, settings, started = arguments.gallery, settings_of(arguments), None
    if not os.path.exists(path):
        Gallery.create(path, settings.crop)
        settings, started = dataclasses.replace(settings, crop=None), Revision.of(path)
    followed = Followed(path, on_note)
    try:
        yield Library(followed, Watcher(followed.gallery, settings, on_note))
    except EdgeError:
        if started == Revision.of(path):
            os.unlink(path)
        raise


def run(arguments: argparse.Namespace) -> int:
    require("aiohttp", "web", "edge-query serve")
    from edge.web.access import Access
    from edge.web.api import Api
    from edge.web.server import listening, serving

    has_source, console = arguments.where is not None, Console(busy=True)
    if not has_source and (given := next((name for name in _NEED_A_SOURCE if getattr(arguments, name)), None)):
        raise UsageError(f"edge-query serve: --{given.replace('_', '-')} needs a --source.")
    share_one_heap()
    with until_stopped(), ExitStack() as stack:
        listener = stack.enter_context(listening(arguments.host, arguments.port))
        access = Access.of(arguments.host, arguments.allow_host)
        library = stack.enter_context(_library(arguments, console.note))
        live, recent = Live(has_source), Recent(library)
        stack.enter_context(serving(listener, access, Api(library, live, recent), console.note))
        tell = console.note if arguments.json or arguments.events else console.print
        tell(f"Open {access.link(listener.getsockname()[1])}")
        tell(_FOR_OTHERS if access.token else _FOR_THIS_MACHINE)
        if has_source:
            _watch(arguments, console, library, live, recent)
        else:
            threading.Event().wait()
    return 0
