"""Videos, USB cameras and network streams, decoded by an ffmpeg process."""

import os
import re
import subprocess
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from typing import IO

from edge.errors import PictureError, UsageError
from edge.imaging.frame import Frame
from edge.sources.capture import Source, SourceError
from edge.sources.pipes import Pipe
from edge.sources.streams import Reader, y4m

SCHEMES = ("rtsp", "rtsps", "rtmp", "rtmps", "http", "https", "srt", "tcp", "udp", "rtp")

_LONGEST_SIDE = 1920
_TO_JPEG_COLOURS = (
    f"scale=w='min(iw,{_LONGEST_SIDE})':h='min(ih,{_LONGEST_SIDE})':force_original_aspect_ratio=decrease"
    ":flags=area+accurate_rnd+full_chroma_int:out_range=pc:out_color_matrix=bt601,format=yuv420p"
)
_LOST_FRAME = re.compile(
    "Error while decoding stream|Error submitting packet to decoder|Decoding error|partial file|ended prematurely"
)
_REMEDIES = {
    "resource busy": "Stop the program that has the camera; `fuser -v /dev/video*` names it.",
    "Permission denied": "Join the video group with `sudo usermod -aG video $USER`, and log in again.",
    "Inappropriate ioctl": "`v4l2-ctl --list-devices` lists the cameras.",
    "Not a video capture device": "`v4l2-ctl --list-devices` lists the cameras.",
    "Unrecognized option 'fps_mode'": "Install ffmpeg 5.1 or later.",
}


def public_name(url: str) -> str:
    """A URL's scheme and host. Cameras take passwords before the host, in the path and in the query."""
    scheme, _, rest = url.partition("://")
    user, _, after = rest.rpartition("@")
    # With one of these before the @, there is no telling a password from a path.
    host = "..." if re.search("[/?#]", user) else re.split("[/?#;&]", after)[0]
    return f"{scheme}://{host}"


def without_secrets(text: str, url: str) -> str:
    """Text with no URL in it, and no word of the private parts of this one."""
    name = public_name(url)
    private = set(re.findall(r"\w+", url)) - set(re.findall(r"\w+", name))
    text = re.sub(r"\w+://\S*", "the address", text.replace(f"{url}: ", "").replace(url, "the address"))
    return re.sub(r"\w+", lambda word: "..." if word[0] in private else word[0], text)


class Decoder:
    """A running ffmpeg, which ends when the stack does.

    It sees a file or device only as its standard input, so no name can pass for an option, a protocol or a pattern.
    """

    def __init__(self, source: Source, kind: str, name: str, lost: Callable[[PictureError], None], stack: ExitStack):
        """kind: `video`, `device` or `url`. lost: told, from another thread, of each frame that ffmpeg drops."""
        self._source, self._kind, self._name, self._lost = source, kind, name, lost
        self._complaints: deque[str] = deque(maxlen=3)
        self._stamps: IO[bytes] | None = None
        filters, kept = _TO_JPEG_COLOURS, []
        with ExitStack() as handed_over:
            stdin = handed_over.enter_context(self._input())
            if kind == "video":
                # y4m has no timestamps and a phone's frame rate varies, so they come on a pipe of their own.
                read, write = os.pipe()
                handed_over.callback(os.close, write)
                self._stamps, kept = stack.enter_context(open(read, "rb")), [write]
                stamp = rf"metadata=add:key=t:value=1,metadata=print:direct=1:file='pipe\:{write}'"
                filters = f"settb=1/1000,{stamp},{filters}"
            self._process = stack.enter_context(self._start(stdin, filters, kept))
        assert self._process.stdout and self._process.stderr
        self.pipe = Pipe(self._process.stdout.fileno(), name, source.timeout)
        self._listener = threading.Thread(target=self._listen, args=(self._process.stderr,), daemon=True)
        self._listener.start()
        stack.callback(self._listener.join)
        stack.callback(self._process.kill)

    def _input(self) -> IO[bytes]:
        try:
            return open(os.devnull if self._kind == "url" else self._source.where, "rb")
        except OSError as error:
            raise self._failure(error.strerror or "") from None

    def _input_options(self) -> list[str]:
        source = self._source
        if self._kind == "video":
            return ["-protocol_whitelist", "file", "-i", "file:/dev/stdin"]
        # Each decoding thread would hold a live frame back.
        options = ["-flags", "low_delay", "-threads", "1"]
        if self._kind == "device":
            options += ["-video_size", "{}x{}".format(*source.size or (640, 480))]
            options += ["-framerate", f"{max(source.fps, 1):g}"] if source.fps else []
            return [*options, "-f", "v4l2", "-i", "/dev/stdin"]
        scheme, _, rest = os.fspath(source.where).partition("://")
        if (scheme := scheme.lower()) not in SCHEMES:
            raise UsageError(f"A stream's address starts with one of {', '.join(SCHEMES)}, not {scheme}.")
        options += ["-rtsp_flags", "prefer_tcp"] if scheme == "rtsp" else []
        options += ["-protocol_whitelist", ",".join([*SCHEMES, "tls", "crypto", "httpproxy"])]
        return [*options, "-analyzeduration", "1000000", "-i", f"{scheme}://{rest}"]

    def _start(self, stdin: IO[bytes], filters: str, kept: Sequence[int]) -> "subprocess.Popen[bytes]":
        command = ["ffmpeg", "-nostdin", "-loglevel", "repeat+error", *self._input_options(), "-map", "0:V:0"]
        command += ["-vf", filters, "-fps_mode", "passthrough", "-f", "yuv4mpegpipe", "pipe:1"]
        try:
            # In a session of its own, Ctrl-C reaches only this process, which then ends it.
            out = subprocess.PIPE
            return subprocess.Popen(command, stdin=stdin, stdout=out, stderr=out, pass_fds=kept, start_new_session=True)
        except FileNotFoundError:
            raise SourceError(f"Reading {self._name} needs ffmpeg. Install it: sudo apt install ffmpeg") from None

    def _listen(self, stderr: IO[bytes]) -> None:
        while line := stderr.readline(4096):
            text = re.sub(r"^(\[.*?\] )+|(file:)?/dev/stdin: ", "", line.decode(errors="replace").strip())
            self._complaints.append(text)
            if _LOST_FRAME.search(text):
                self._lost(PictureError("ffmpeg found the video damaged or cut short"))

    def _failure(self, cause: str) -> SourceError:
        if "matches no streams" in cause:
            return SourceError(f"{self._name} holds no video.")
        remedy = next((text for sign, text in _REMEDIES.items() if sign in cause), "")
        if self._kind != "device" and "ffmpeg" not in remedy:
            remedy = ""
        if self._kind == "url":
            cause = without_secrets(cause, os.fspath(self._source.where))
        return SourceError(f"{self._name} cannot be read: {cause.rstrip('.')[-300:]}. {remedy}".rstrip())

    def frames(self) -> Iterator[Frame | PictureError]:
        yield from y4m(Reader(self.pipe, self._name), "full", intact=True)
        if self.pipe.given_up:
            return
        status = self._process.wait()
        self._listener.join()
        if status:
            raise self._failure("; ".join(dict.fromkeys(self._complaints)) or f"ffmpeg ended with status {status}")

    def seconds(self) -> float:
        """The time in a video of the frame that was just read. Ask once for each."""
        assert self._stamps
        stamp = re.search(rb"pts:(\d+)", self._stamps.readline() + self._stamps.readline())
        return int(stamp[1]) / 1000 if stamp else 0
