"""Any source, opened: numbered and timed frames, with the broken ones counted."""

import atexit
import functools
import io
import os
import re
import stat
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import TYPE_CHECKING

from edge.errors import EdgeError, Note, PictureError, UsageError, explained
from edge.imaging import jpeg
from edge.imaging.folders import find_photos, in_counting_order
from edge.sources import streams
from edge.sources.addresses import checked_url, public_name
from edge.sources.capture import CameraSettings, Capture, Pictures, Source, SourceError, is_video
from edge.sources.levels import raw_frames
from edge.sources.pipes import Pipe, newest

if TYPE_CHECKING:  # each kind of source is imported when it is opened, which keeps a watch small
    from edge.sources.picamera import PiCamera
    from edge.sources.reconnecting import Connection, Reconnecting

ASSUMED_FPS = 30
"""For recordings that keep no time: MJPEG, raw frames and folders."""

_WARM_UP_SECONDS = 1
_PICAMERA = re.compile(r"picamera(?::([0-9]{1,3}))?")
_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*://")


def is_picamera(source: Source) -> bool:
    return bool(_PICAMERA.fullmatch(os.fspath(source.where)))


def camera_of(source: Source) -> str | None:
    """One name for a camera of this machine, however it was written. None for any other source."""
    where = os.fspath(source.where)
    if found := _PICAMERA.fullmatch(where):
        return f"picamera:{int(found[1] or 0)}"
    if os.path.exists(where) and stat.S_ISCHR(os.stat(where).st_mode):
        return os.path.realpath(where)
    return None


def _format_of(source: Source, reader: streams.Reader) -> str | None:
    if source.format:
        return source.format
    reader.has(len(streams.Y4M_START))
    ending = os.path.splitext(source.where)[1].lower()
    if reader.ahead.startswith(streams.Y4M_START):
        return "y4m"
    if reader.ahead.startswith(jpeg.START) or ending in (".mjpeg", ".mjpg"):
        return "mjpeg"
    if source.size and not is_video(source.where):
        return "yuv420"
    if reader.ahead.startswith((b"--", b"\r\n--")):  # HTTP's part headers, or else two grey pixels
        return "mjpeg"
    if ending in (".yuv", ".yuv420"):
        raise UsageError(f"{reader.name} does not say how large its frames are. Add --size, such as 640x480.")
    return None


def _parsed(source: Source, format_: str, reader: streams.Reader, file: io.FileIO | None, on_note: Note) -> Pictures:
    """file: what the reader reads, if that can be read twice."""
    if format_ == "yuv420":
        return raw_frames(source, reader, file, on_note)
    return streams.mjpeg(reader) if format_ == "mjpeg" else streams.y4m(reader, source.range, source.matrix)


class Feed:
    """An open source. Iterate over it once.

    name: for messages. It holds no password.
    live: frames come in their own time, as from a camera or pipe. Otherwise it is a recording.
    broken: how many frames were skipped.
    camera: the Raspberry Pi camera, whose exposure and focus any thread may lock. None for other sources.
    """

    def __init__(self, source: Source, stack: ExitStack, on_note: Note) -> None:
        self.source, self.name = source, os.fspath(source.where)
        self.live, self.broken = False, 0
        self.camera: PiCamera | None = None
        self.given_up = threading.Event()
        """Any thread may set this to end a feed that is waiting for a frame."""
        self._stack, self._on_note = stack, on_note
        self._link: Reconnecting | None = None
        self._captures: Iterable[Capture] = ()
        self._cause, self._refused, self._warming = "", False, False

    def __iter__(self) -> Iterator[Capture]:
        captures = self._captures
        if fps := self.source.fps:
            captures = _paced(captures, 1 / fps) if self.live else _thinned(captures, 1 / fps)
        last_good, any_good = time.monotonic(), False
        for capture in captures:
            self._refused = False
            yield capture
            if not self._refused:
                last_good, any_good = time.monotonic(), True
            elif self.live and time.monotonic() - last_good > self.source.timeout + 2 / (fps or ASSUMED_FPS):
                raise SourceError(f"{self.name} gave only broken frames for {self.source.timeout:g} s: {self._cause}.")
        if not any_good and not self.given_up.is_set():
            raise SourceError(f"{self.name} gave no frame that can be read{self._cause and ': '}{self._cause}.")

    @property
    def lost(self) -> bool:
        """Whether a network or USB camera has dropped, and is being connected again. Any thread may ask."""
        return self._link is not None and self._link.lost

    @property
    def is_recording(self) -> bool:
        """A video at an address comes as a live source does. Its first frame shows that it is none."""
        return not self.live or (self._link is not None and self._link.finite)

    def settled(self) -> Iterator[Capture]:
        """The frames, without those for which a camera that has just started is still finding its exposure."""
        ready = None
        for capture in self:
            ready = ready or time.monotonic() + _WARM_UP_SECONDS * self._warming
            if time.monotonic() >= ready:
                yield capture

    def refuse(self, error: PictureError) -> None:
        """The frame that was just given cannot be decoded."""
        self._refused = True
        self._count(error)

    def _count(self, error: EdgeError) -> None:
        self.broken += 1
        self._cause = str(error).rstrip(".")

    @property
    def losses(self) -> str:
        """A sentence on the broken frames."""
        return f"Skipped {self.broken:,} broken frame{'s' * (self.broken != 1)} of {self.name}: {self._cause}."

    def _numbered(self, pictures: Pictures, clock: Callable[[int], float]) -> Iterator[Capture]:
        for frame, picture in enumerate(pictures):
            if isinstance(picture, PictureError):
                self._count(picture)
            else:
                yield Capture(frame, clock(frame), picture)

    def take_live(self, pictures: Pictures) -> None:
        """Give these pictures as they come."""
        self.live = True
        self._captures = captures = self._numbered(pictures, lambda _: time.time())
        if not self.source.every_frame:
            self._captures = self._stack.enter_context(closing(newest(captures, self.given_up)))

    def _take_reconnecting(self, opener: Callable[..., "Connection"], *what: object) -> None:
        from edge.sources.reconnecting import Reconnecting

        connect = functools.partial(opener, *what, self._count, self.given_up)
        self._link = Reconnecting(connect, self.name, self.source.timeout, self.given_up, self._on_note)
        self.take_live(self._stack.enter_context(closing(self._link.frames())))

    def _take_url(self) -> None:
        from edge.sources.ffmpeg import open_url

        url = checked_url(self.name)
        self.name = public_name(url)
        if url.startswith("http"):
            from edge.sources.http import Download

            self._take_reconnecting(Download, self.source)
        else:
            self._take_reconnecting(open_url, url, self.source.timeout)

    def _take_stream(self, descriptor: int) -> None:
        source, on_note = self.source, self._on_note
        if os.isatty(descriptor):
            raise UsageError("--source - reads frames from a pipe, and there is none. See edge-query watch --help.")
        stored = stat.S_ISREG(os.fstat(descriptor).st_mode)
        pipe = None if stored else Pipe(descriptor, self.name, source.timeout, self.given_up)
        file = io.FileIO(descriptor, closefd=False)
        reader = streams.Reader(pipe or file, self.name)
        format_ = _format_of(source, reader)
        if format_ and pipe:
            self.take_live(pipe.timed(_parsed(source, format_, reader, None, on_note)))
        elif format_:
            pictures = _parsed(source, format_, reader, file, on_note)
            self._captures = self._numbered(pictures, lambda frame: frame / (reader.rate or ASSUMED_FPS))
        elif not reader.ahead:
            raise SourceError(f"{self.name} is empty." if stored else f"{self.name} ended before its first frame.")
        elif stored and source.where != "-":
            from edge.sources.ffmpeg import open_video

            decoder = open_video(source, self._count, self.given_up, self._stack)
            self._captures = self._numbered(decoder.frames(), lambda _: decoder.seconds)
        else:
            raise SourceError(
                f"{self.name} is neither MJPEG nor y4m. For raw YUV420 add --size; give rpicam-vid --codec mjpeg, "
                "or ffmpeg -f yuv4mpegpipe."
            )

    def take_source(self) -> None:
        """Give the frames of whatever the source names."""
        source, where, stack = self.source, self.name, self._stack
        if found := _PICAMERA.fullmatch(where):
            from edge.sources.picamera import PiCamera

            self.live, self._warming = True, not source.lock_exposure
            self.camera = PiCamera(int(found[1] or 0), source, self._on_note, stack)
            self._captures = self.camera.captures(self.given_up)
        elif source.lock_exposure or source.camera_settings != CameraSettings():
            raise UsageError(
                "Only --source picamera can set its exposure, focus and flicker. Set a USB camera's with v4l2-ctl."
            )
        elif where == "-":
            self.name = "Standard input"
            self._take_stream(0)
        elif _URL.match(where):
            self._take_url()
        elif not os.path.exists(where):
            raise SourceError(_missing(where))
        elif os.path.isdir(where):
            paths = sorted((photo.path for photo in find_photos([where], self._count)), key=in_counting_order)
            self._captures = self._numbered(iter(paths), lambda frame: frame / ASSUMED_FPS)
        elif camera_of(source):
            from edge.sources.ffmpeg import open_device

            self._warming = True
            self._take_reconnecting(open_device, source)
        else:
            with explained(SourceError, f"{where} cannot be read"):
                descriptor = os.open(where, os.O_RDONLY | os.O_NONBLOCK)  # else a FIFO would wait here for its writer
            stack.callback(os.close, descriptor)
            self._take_stream(descriptor)


def _missing(where: str) -> str:
    if where.startswith(("/dev/video", "/dev/v4l/")):
        return f"There is no camera {where}. Check its cable; `v4l2-ctl --list-devices` lists the cameras."
    if re.search(r":.*@", where):
        return "The source is no file, and an address starts with its scheme, such as rtsp://."
    return f"There is no {where}. A source is picamera, /dev/video0, a file, a folder, a URL, or - for a pipe."


def _paced(captures: Iterable[Capture], period: float) -> Iterator[Capture]:
    """Sleep before asking for each frame, so that it is still fresh."""
    due = 0.0
    for capture in captures:
        now = time.monotonic()
        due = (due if now - due < period / 2 else now) + period
        yield capture
        time.sleep(max(0, due - time.monotonic()))


def _thinned(captures: Iterable[Capture], period: float) -> Iterator[Capture]:
    """The first frame in each period of a recording."""
    last = None
    for capture in captures:
        if (step := (capture.time + 0.0005) // period) != last:  # a video's times are rounded to milliseconds
            last = step
            yield capture


def thread_stack() -> ExitStack:
    """A stack that closes before Python exits, even in a generator that was left open: later, threads cannot end."""
    stack = ExitStack()
    close = stack.close
    atexit.register(close)
    stack.callback(atexit.unregister, close)
    return stack


@contextmanager
def open_feed(source: Source, on_note: Note) -> Iterator[Feed]:
    """Open a source. Its camera, threads and processes end with the block."""
    with thread_stack() as stack:
        feed = Feed(source, stack, on_note)
        feed.take_source()
        yield feed
