"""Damaged camera streams. A parser must end, and give the same frames however its reads are cut."""

import io

import numpy as np

from edge.errors import EdgeError, PictureError
from edge.imaging.images import read_frame
from edge.sources import streams
from tests.fuzz.script import Script
from tests.support import scene
from tests.variants import jpeg

PIECES = [b"\xff\xd8\xff", b"\xff\xd9", b"\xff\xda\0\2", b"\xff\xe1\xff\xff", b"FRAME\n", b"FRAME ", b"\n", b"9"]
PIECES += [b"YUV4MPEG2 ", b"YUV4MPEG2 W1 H1 Cmono\n", b" W0", b" H8192", b" C444", b" C411", b" F0:0", b"\xb2"]


class Trickle(io.BytesIO):
    """A stream that gives at most `most` bytes a read."""

    most = 1

    def readinto(self, buffer):
        return super().readinto(memoryview(buffer)[: self.most])


def _outcomes(parse, data, most):
    """The thumbnail of each good frame."""
    stream, thumbnails = Trickle(data), []
    stream.most = most
    try:
        for count, item in enumerate(parse(streams.Reader(stream, "the stream"))):
            assert count <= len(data), "the parser makes no progress"
            try:
                if not isinstance(item, PictureError):
                    thumbnails.append(read_frame(item, 8).thumbnail((8, 8)).tobytes())
            except PictureError:
                continue
    except EdgeError:
        pass
    return thumbnails


class Target:
    def __init__(self, folder):
        frames = [np.random.default_rng(seed).bytes(16 * 12 * 3 // 2) for seed in range(3)]
        jpegs = [jpeg(scene(seed, size=(16, 16)), progressive=seed == 1, optimize=True) for seed in range(3)]
        self.seeds = [
            (streams.mjpeg, b"--part\r\n\r\n".join(jpegs)),
            (streams.y4m, b"FRAME\n".join([b"YUV4MPEG2 W16 H12 F30:1 C420jpeg\n", *frames])),
            (lambda reader: streams.yuv420(reader, (16, 12)), b"".join(frames)),
            (lambda reader: streams.yuv420(reader, (13, 11), 15), b"".join(frames)),
            (lambda reader: streams.yuv420(reader, (65, 64)), b"".join(frames) * 20),
        ]

    def __call__(self, data):
        """Whether any frame came through."""
        script = Script(data)
        (parse, stream), most = script.choice(self.seeds), script.choice([7, 2, 100])
        stream = script.damaged(stream, PIECES)
        thumbnails = _outcomes(parse, stream, 1 << 16)
        assert _outcomes(parse, stream, most) == thumbnails
        return bool(thumbnails)
