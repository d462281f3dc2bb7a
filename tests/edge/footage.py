"""Streams and videos made from generated pictures, and a way to run a watch in the background."""

import io
import json
import os
import select
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image

from tests.support import command, run


def jpeg(image, **options):
    file = io.BytesIO()
    image.save(file, "JPEG", **{"quality": 92, **options})
    return file.getvalue()


def yuv420(image, row_bytes=None):
    """Full range, with white in the padding."""
    y, *chroma = image.convert("YCbCr").split()
    spare = (row_bytes or image.width) - image.width
    planes = [(y, spare), *((plane.reduce(2), spare // 2) for plane in chroma)]
    return b"".join(np.pad(plane, ((0, 0), (0, pad)), constant_values=255).tobytes() for plane, pad in planes)


def y4m(images, tags="F25:1 C420jpeg XCOLORRANGE=FULL"):
    header = "YUV4MPEG2 W{} H{} {}\n".format(*images[0].size, tags)
    return header.encode() + b"".join(b"FRAME\n" + yuv420(image) for image in images)


def blank(size=(320, 240)):
    return Image.new("RGB", size, (90, 90, 90))


def encode(images, path, *options, rate=10):
    """Have ffmpeg write these pictures to path, in the form that the options or its ending ask for."""
    raw = ["-f", "rawvideo", "-pix_fmt", "rgb24", "-s", "{}x{}".format(*images[0].size), "-r", str(rate)]
    words = ["ffmpeg", "-v", "error", "-y", *raw, "-i", "-", "-threads", "1", *(options or ("-pix_fmt", "yuv420p"))]
    subprocess.run([*words, f"file:{path}"], input=b"".join(image.tobytes() for image in images), check=True)
    return path


def lines(result):
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def watch(*arguments, **options):
    return run("edge-query", "watch", *arguments, **options)


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return value


def status(pid):
    """A process's state, as a letter, and its parent. One that is gone counts as dead."""
    try:
        state, parent, *_ = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b") ")[2].split()
    except (FileNotFoundError, ProcessLookupError):
        return "X", None
    return state.decode(), int(parent)


def is_running(pid):
    """Whether a process exists and has not ended. An orphan's remains may wait long for init."""
    return status(pid)[0] not in "XZ"


def children(pid):
    """By asking every process, since a thread's own list of children goes when the thread does."""
    return {int(name) for name in os.listdir("/proc") if name.isdecimal() and status(name)[1] == pid}


class Running(subprocess.Popen):
    """A watch with pipes on all three streams, which is killed at the end of its block."""

    def __init__(self, *arguments, **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        super().__init__(command("edge-query", "watch", *arguments), bufsize=0, **{**pipes, **options})

    def line(self, stream=None):
        stream = stream or self.stdout
        assert select.select([stream], [], [], 30)[0], "no line came"
        return stream.readline().decode()

    def answer(self, image=None):
        """The next JSON line, after sending image as a JPEG."""
        if image is not None:
            self.stdin.write(jpeg(image))
        return json.loads(self.line())

    def ending(self):
        """The exit status and stderr."""
        return self.wait(30), self.stderr.read().decode()

    def __exit__(self, *details):
        self.kill()
        super().__exit__(*details)


@contextmanager
def pipe_holding(data):
    """Both ends of a pipe that has these bytes before its reader starts. They must fit in 64 KiB."""
    read, write = os.pipe()
    with open(read, "rb") as reader, open(write, "wb", buffering=0) as writer:
        writer.write(data)
        yield reader, writer


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    os.chmod(path, 0o755)
    return path
