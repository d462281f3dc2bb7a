"""Videos, USB cameras and network streams, decoded by an ffmpeg process.

It sees a file or device only as its standard input, so no name can pass for an option, a protocol or a pattern.
"""

import fcntl
import itertools
import os
import queue
import re
import struct
import subprocess
import tempfile
import threading
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import IO, TYPE_CHECKING, NamedTuple

from edge.errors import PictureError
from edge.sources.addresses import SCHEMES, public_name, with_password, without_secrets
from edge.sources.capture import Pictures, Source, SourceError, Stalled
from edge.sources.pipes import Pipe
from edge.sources.streams import Reader, y4m

if TYPE_CHECKING:  # a video has no need of the ssl module's memory
    from edge.sources.tls import Tunnel

OnBroken = Callable[[PictureError], None]
"""Told, from another thread, of each frame that ffmpeg drops."""

_LONGEST_SIDE = 1920
# y4m has no timestamps and marks no keyframes, so `showinfo` logs both for each frame.
_FILTERS = (
    "settb=1/1000,showinfo=checksum=0,"
    f"scale=w='min(iw,{_LONGEST_SIDE})':h='min(ih,{_LONGEST_SIDE})':force_original_aspect_ratio=decrease"
    ":flags=area+accurate_rnd+full_chroma_int:out_range=pc:out_color_matrix=bt601,format=yuv420p"
)
_LIVE = ("-flags", "low_delay", "-threads", "1")  # each decoding thread would hold a live frame back
_PROBE_MICROSECONDS = "1000000"
_STREAM = (*_LIVE, "-analyzeduration", _PROBE_MICROSECONDS)

_USB_SIZE = (640, 480)  # also the most that USB 2 carries uncompressed at 30 frames a second
_VIDIOC_ENUM_FMT, _VIDEO_CAPTURE = 0xC0405602, 1
_V4L2_FMTDESC = struct.Struct("=II36x4s16x")  # index, buffer type, and the format's four letters

_FRAME = re.compile(r" n: *\d+ pts: *(\S+) .* iskey:(\d)")
_DURATION = re.compile(r"\[info\] +Duration: \d")
_COMPLAINT = re.compile(r"\[(?:error|fatal|panic)\] (?:\[.*?\] )*(.+)")
_MISSING_REFERENCE = "Could not find ref with POC"
_LOST_FRAME = re.compile(
    "Error while decoding stream|Error submitting packet to decoder|Decoding error|partial file|ended prematurely"
)
_DEVICE_REMEDIES = {
    "resource busy": "Stop the program that has the camera; `fuser -v /dev/video*` names it.",
    "Permission denied": "Join the video group with `sudo usermod -aG video $USER`, and log in again.",
    "Inappropriate ioctl": "`v4l2-ctl --list-devices` lists the cameras.",
    "Not a video capture device": "`v4l2-ctl --list-devices` lists the cameras.",
}


class Input(NamedTuple):
    """What ffmpeg reads. kind: `video`, `device` or `stream`. where: a path, or an address with its password."""

    kind: str
    where: str
    options: list[str]
    tunnel: "Tunnel | None" = None

    @property
    def name(self) -> str:
        return public_name(self.where) if self.kind == "stream" else self.where

    def failure(self, cause: str) -> SourceError:
        if "matches no streams" in cause:
            return SourceError(f"{self.name} holds no video.")
        remedies = {"option 'fps_mode'": "Install ffmpeg 5.1 or later."}
        remedies |= _DEVICE_REMEDIES if self.kind == "device" else {}
        remedy = next((text for sign, text in remedies.items() if sign in cause), "")
        if self.kind == "stream":
            cause = (self.tunnel and self.tunnel.failure) or without_secrets(cause, self.where)
        return SourceError(f"{self.name} cannot be read: {cause.rstrip('.')[-300:]}. {remedy}".rstrip())

    def open(self) -> IO[bytes]:
        try:
            return open(self.where, "rb")
        except OSError as error:
            raise self.failure(error.strerror or "") from None


class Decoder:
    """A running ffmpeg, which ends when the stack does.

    seconds: the time in a video of the frame that was just given.
    finite: the input has a duration, so its end is no loss.
    """

    def __init__(
        self, what: Input, stdin: int, timeout: float, on_broken: OnBroken, given_up: threading.Event, stack: ExitStack
    ) -> None:
        self.seconds, self.finite = 0.0, False
        self._what, self._on_broken = what, on_broken
        self._complaints: deque[str] = deque(maxlen=3)
        self._logged: queue.SimpleQueue[tuple[float, bool]] = queue.SimpleQueue()
        self._process = stack.enter_context(self._start(stdin))
        assert self._process.stdout and self._process.stderr
        self.pipe = Pipe(self._process.stdout.fileno(), what.name, timeout, given_up)
        self._listener = threading.Thread(target=self._listen, args=(self._process.stderr,), daemon=True)
        self._listener.start()
        stack.callback(self._listener.join)
        stack.callback(self._process.kill)

    def _start(self, stdin: int) -> "subprocess.Popen[bytes]":
        command = ["ffmpeg", "-nostdin", "-nostats", "-hide_banner", "-loglevel", "repeat+level+info"]
        command += [*self._what.options, "-map", "0:V:0", "-vf", _FILTERS, "-fps_mode", "passthrough"]
        command += ["-f", "yuv4mpegpipe", "pipe:1"]
        plain, out = {**os.environ, "AV_LOG_FORCE_NOCOLOR": "1"}, subprocess.PIPE
        try:
            # In a session of its own, Ctrl-C reaches only this process, which then ends it.
            return subprocess.Popen(command, stdin=stdin, stdout=out, stderr=out, env=plain, start_new_session=True)
        except FileNotFoundError:
            raise SourceError(f"Reading {self._what.name} needs ffmpeg. Install it: sudo apt install ffmpeg") from None

    def _listen(self, log: IO[bytes]) -> None:
        """Note each frame's time, and whether it is whole: every frame that it is predicted from was there.

        H.265's decoder puts grey in the place of a missing frame, which then shows until the next keyframe.
        """
        seconds, whole = 0.0, True
        while line := log.readline(4096).decode(errors="replace"):
            if frame := _FRAME.search(line):
                seconds = int(frame[1]) / 1000 if frame[1].isdecimal() else seconds
                whole = whole or frame[2] == "1"
                self._logged.put((seconds, whole))
            elif _MISSING_REFERENCE in line:
                whole = False
            elif _DURATION.match(line):
                self.finite = True
            elif complaint := _COMPLAINT.search(line):
                self._complaints.append(re.sub("(file:)?/dev/stdin: ", "", complaint[1].strip()))
                if _LOST_FRAME.search(line):
                    self._on_broken(PictureError("ffmpeg found the video damaged or cut short"))

    def _whole_frames(self) -> Pictures:
        joining = self._what.kind != "video"  # a stream is joined between keyframes, which is no fault of its own
        for frame in y4m(Reader(self.pipe, self._what.name), "full", intact=True):
            if self.pipe.given_up.is_set():
                return
            try:
                self.seconds, whole = self._logged.get(timeout=self.pipe.timeout)
            except queue.Empty:
                raise Stalled(self._what.name, self.pipe.timeout) from None
            if whole:
                joining = False
                yield frame
            elif not joining:
                yield PictureError("the keyframe that they depend on is missing")

    def frames(self) -> Pictures:
        yield from self.pipe.timed(self._whole_frames())
        if self.pipe.given_up.is_set():
            return
        status = self._process.wait()
        self._listener.join()
        if status:
            raise self._what.failure("; ".join(dict.fromkeys(self._complaints)) or f"ffmpeg ended with status {status}")


def open_video(source: Source, on_broken: OnBroken, given_up: threading.Event, stack: ExitStack) -> Decoder:
    what = Input("video", os.fspath(source.where), ["-protocol_whitelist", "file", "-i", "file:/dev/stdin"])
    with what.open() as file:
        return Decoder(what, file.fileno(), source.timeout, on_broken, given_up, stack)


def _offers_mjpeg(device: IO[bytes]) -> bool:
    with suppress(OSError):  # which is how the list of formats ends
        for index in itertools.count():
            described = fcntl.ioctl(device, _VIDIOC_ENUM_FMT, _V4L2_FMTDESC.pack(index, _VIDEO_CAPTURE, b""))
            if _V4L2_FMTDESC.unpack(described)[2] == b"MJPG":
                return True
    return False


def open_device(source: Source, on_broken: OnBroken, given_up: threading.Event, stack: ExitStack) -> Decoder:
    width, height = source.size or _USB_SIZE
    what = Input("device", os.fspath(source.where), [*_LIVE, "-video_size", f"{width}x{height}"])
    with what.open() as device:
        if width * height > _USB_SIZE[0] * _USB_SIZE[1] and _offers_mjpeg(device):
            what.options.extend(["-input_format", "mjpeg"])
        if source.fps:
            what.options.extend(["-framerate", f"{max(source.fps, 1):g}"])
        what.options.extend(["-f", "v4l2", "-i", "/dev/stdin"])
        return Decoder(what, device.fileno(), source.timeout, on_broken, given_up, stack)


def open_url(url: str, timeout: float, on_broken: OnBroken, given_up: threading.Event, stack: ExitStack) -> Decoder:
    protocols = ",".join([*SCHEMES, "tls", "crypto", "httpproxy"])
    address = private = with_password(url)
    own, tunnel = {"rtsp_flags": "prefer_tcp"} if url.startswith("rtsp:") else {}, None
    if re.match("rtsps:|rtmps:|https://[^/]*@", url):
        from edge.sources.tls import Tunnel

        tunnel = Tunnel(private, timeout, stack)
        address, own = tunnel.address, tunnel.options
        protocols = protocols if url.startswith("https:") else "rtmp,tcp"  # so that no redirection leaves the tunnel
    elif url.startswith("https:"):
        own = {"tls_verify": "1"} | ({"ca_file": file} if (file := os.environ.get("SSL_CERT_FILE")) else {})
    if private == url:
        words = [word for name, value in own.items() for word in (f"-{name}", value)]
        what = Input("stream", url, [*_STREAM, "-protocol_whitelist", protocols, *words, "-i", address], tunnel)
        return Decoder(what, subprocess.DEVNULL, timeout, on_broken, given_up, stack)
    # Any user can read a command line, so the address goes in a playlist of one. ffmpeg then tells no duration.
    options = {"analyzeduration": _PROBE_MICROSECONDS} | own
    lines = [f"file {_escaped(address)}", *(f"option {name} {_escaped(value)}" for name, value in options.items())]
    with tempfile.TemporaryFile(buffering=0) as playlist:
        playlist.write(os.fsencode("\n".join(lines)))
        playlist.seek(0)
        words = ["-protocol_whitelist", f"pipe,{protocols}", "-f", "concat", "-safe", "0", "-i", "pipe:0"]
        what = Input("stream", private, [*_STREAM, *words], tunnel)
        return Decoder(what, playlist.fileno(), timeout, on_broken, given_up, stack)


def _escaped(text: str) -> str:
    return re.sub(r"\W", r"\\\g<0>", text)


def open_pipe(pipe: Pipe, url: str, on_broken: OnBroken, stack: ExitStack) -> Decoder:
    """Decode the stream at url, whose bytes are already coming through pipe."""
    what = Input("stream", url, [*_STREAM, "-protocol_whitelist", "pipe", "-i", "pipe:0"])
    return Decoder(what, pipe.descriptor, pipe.timeout, on_broken, pipe.given_up, stack)
