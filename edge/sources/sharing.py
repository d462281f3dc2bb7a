"""A camera has one owner, so a running watch shares its frames with the same user's other commands.

It listens on abstract Unix sockets, which Linux alone has: they are not on the network, leave no file behind, and
are found alike from a login shell and from a service. They have no permissions, so each end checks the other's user.
Frames only go out: the watch reads nothing from a client, which does its own teaching.
"""

import os
import socket
import struct
import sys
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgpack
import numpy as np

from edge.errors import Note
from edge.imaging.frame import Frame
from edge.imaging.images import Picture
from edge.sources.capture import Source, SourceError
from edge.sources.feed import Feed, camera_of, open_feed, thread_stack
from edge.sources.pipes import Latest, Pipe

WATCH = "watch"
"""As a source: whatever the running watch of the same gallery sees."""

_MOST_CLIENTS = 4
_PATIENCE = 30  # seconds for which a client may take nothing


def _address(thing: str) -> str:
    return f"\0edge-vq/{os.geteuid()}/{zlib.crc32(os.fsencode(thing)):08x}"


def _same_user(connection: socket.socket) -> bool:
    _, user, _ = struct.unpack("iII", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
    return bool(user == os.geteuid())


def _packed(picture: Picture) -> bytes:
    if isinstance(picture, Frame):
        return msgpack.packb([picture.space, [(plane.shape, plane.tobytes()) for plane in picture.planes]])
    return msgpack.packb(Path(picture).read_bytes() if isinstance(picture, str) else picture)


def _unpacked(pipe: Pipe) -> Iterator[Picture]:
    unpacker, chunk = msgpack.Unpacker(max_buffer_size=0), memoryview(bytearray(1 << 18))
    while count := pipe.readinto(chunk):
        unpacker.feed(chunk[:count])
        for message in unpacker:
            if isinstance(message, bytes):
                yield message
            else:
                space, planes = message
                yield Frame(tuple(np.frombuffer(data, np.uint8).reshape(shape) for shape, data in planes), space)


def _send(connection: socket.socket, pictures: Latest[Picture]) -> None:
    with connection, suppress(OSError):
        connection.settimeout(_PATIENCE)
        for picture in pictures.follow(from_next=True):
            connection.sendall(_packed(picture))


def _serve(listener: socket.socket, pictures: Latest[Picture]) -> None:
    senders: list[threading.Thread] = []
    with suppress(OSError):  # which is how a listener that was shut down ends its wait
        while True:
            connection, _ = listener.accept()
            senders = [sender for sender in senders if sender.is_alive()]
            if _same_user(connection) and len(senders) < _MOST_CLIENTS:
                senders.append(threading.Thread(target=_send, args=(connection, pictures), daemon=True))
                senders[-1].start()
            else:
                connection.close()


@contextmanager
def sharing(feed: Feed, gallery: str | None, on_note: Note) -> Iterator[Latest[Picture]]:
    """Share the pictures that are put here with whoever asks for the feed's camera, or for the watch of gallery."""
    pictures: Latest[Picture] = Latest()
    things = [camera_of(feed.source), gallery and os.path.realpath(gallery)]
    with thread_stack() as stack:
        stack.callback(pictures.end)
        for thing in filter(None, things if feed.live and sys.platform == "linux" else []):
            listener = stack.enter_context(socket.socket(socket.AF_UNIX))
            try:
                listener.bind(_address(thing))
            except OSError:
                on_note(f"Another watch has {thing}, so teaching will use that one's frames.")
                continue
            listener.listen()
            server = threading.Thread(target=_serve, args=(listener, pictures), daemon=True)
            server.start()
            stack.callback(server.join)
            stack.callback(listener.shutdown, socket.SHUT_RDWR)
        yield pictures


@contextmanager
def shared_feed(source: Source, gallery: str | None, on_note: Note) -> Iterator[Feed]:
    """As `open_feed`, but through the running watch if one has that camera, or if the source is `watch`."""
    thing = gallery and os.path.realpath(gallery) if source.where == WATCH else camera_of(source)
    with thread_stack() as stack:
        connection = stack.enter_context(socket.socket(socket.AF_UNIX))
        connection.settimeout(source.timeout)
        if thing and connection.connect_ex(_address(thing)) == 0 and _same_user(connection):
            feed = Feed(source, stack, on_note)
            feed.name = "The running watch"
            pipe = Pipe(connection.fileno(), feed.name, source.timeout, feed.given_up)
            feed.take_live(pipe.timed(_unpacked(pipe)))
            yield feed
        elif source.where == WATCH:
            raise SourceError(f"No watch of {gallery or 'a gallery'} is running on a live source as this user.")
        else:
            yield stack.enter_context(open_feed(source, on_note))
