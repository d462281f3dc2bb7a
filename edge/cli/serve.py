"""Run a watch with a live page, on which to aim the camera, teach, correct and count.

A gallery that does not exist is started. A recording plays at its own pace, again and again.
With no --source, the page answers photos.

example:
  edge-query serve parts.msgpack --source picamera --host 0.0.0.0
  edge-query serve parts.msgpack --source belt.mp4
"""

import argparse
import dataclasses
import itertools
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from edge.cli.command import whole_number
from edge.cli.console import Console, until_stopped
from edge.cli.source_options import source_of
from edge.cli.watch_options import add_watch_options, open_outputs, printer, settings_of
from edge.errors import EdgeError, Note, UsageError, require
from edge.gallery import Gallery
from edge.store.container import Revision
from edge.watch.loop import Loop
from edge.web.camera import open_camera
from edge.web.library import Library
from edge.web.live import Live
from edge.web.memory import share_one_heap
from edge.web.recent import Recent

_FOR_THIS_MACHINE = "It is for this machine only. For a phone or another computer, add --host 0.0.0.0."
_FOR_OTHERS = "Keep the link private. If it is not found, put this machine's address (hostname -I) in it."
_NEED_A_SOURCE = "json", "events", "frames", "hook", "mqtt", "serial", "snapshot", "save_unknown"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("gallery", metavar="GALLERY")
    option = parser.add_argument_group("page").add_argument
    option("--host", default="127.0.0.1", help="0.0.0.0 lets in other machines too (default: this one only)")
    option("--port", type=whole_number(0, 65_535), default=8080, help="0 takes any that is free (default: 8080)")
    option("--allow-host", action="append", default=[], metavar="NAME", help="another name that it may be reached by")
    add_watch_options(parser, needs_source=False)


@contextmanager
def _loop(arguments: argparse.Namespace, on_note: Note) -> Iterator[Loop]:
    """A gallery that is started here does not outlast a failure, unless something has been put in it."""
    path, settings, started = arguments.gallery, settings_of(arguments), None
    if not os.path.exists(path):
        Gallery.create(path, settings.crop)
        settings, started = dataclasses.replace(settings, crop=None), Revision.of(path)
    try:
        with closing(Loop(path, settings, on_note)) as loop:
            yield loop
    except EdgeError:
        if started == Revision.of(path):
            os.unlink(path)
        raise


def run(arguments: argparse.Namespace) -> int:
    require("aiohttp", "web", "edge-query serve")
    from edge.web.access import Access, is_loopback
    from edge.web.api import Api
    from edge.web.server import listening, serving

    has_source, console = arguments.where is not None, Console(busy=True)
    if not has_source and (given := next((name for name in _NEED_A_SOURCE if getattr(arguments, name)), None)):
        raise UsageError(f"edge-query serve: --{given.replace('_', '-')} needs a --source.")
    share_one_heap()
    with until_stopped(), ExitStack() as stack:
        listener = stack.enter_context(listening(arguments.host, arguments.port))
        access = Access(arguments.host, arguments.allow_host)
        loop = stack.enter_context(_loop(arguments, console.note))
        library = Library(loop.followed, loop.watcher)
        live, recent = Live(loop, has_source), Recent(library)
        stack.enter_context(serving(listener, access, Api(library, live, recent), console.note))
        tell = console.note if arguments.json or arguments.events else console.print
        tell(f"Open {access.link(listener.getsockname()[1])}")
        tell(_FOR_THIS_MACHINE if is_loopback(arguments.host) else _FOR_OTHERS)
        if has_source:
            feed = loop.open(source_of(arguments), open_camera)
            loop.outputs += [*open_outputs(arguments, loop, feed, console.note, stack), recent, live]
            print_ = printer(arguments, feed, console)
            for observation in itertools.islice(loop.for_ever(), arguments.frames):
                if arguments.json or arguments.events:
                    print_(observation)
        while loop.answered != arguments.frames:  # with no camera, the gallery can still be worked on
            time.sleep(0.5)  # in short steps: a signal that another thread receives does not end this one's wait
    return 0
