import io
import tracemalloc
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge import Frame, PictureError
from edge.sources import streams
from edge.sources.capture import SourceError
from tests.edge.footage import jpeg, y4m, yuv420
from tests.support import scene

IMAGES = [scene(seed, size=(32, 24)) for seed in range(4)]
JPEGS = [jpeg(image) for image in IMAGES]
RAW = [yuv420(image) for image in IMAGES]


class Trickle(io.BytesIO):
    """Gives at most `step` bytes a read, as a pipe may."""

    def __init__(self, data, step):
        super().__init__(data)
        self.step = step

    def readinto(self, buffer):
        return super().readinto(buffer[: self.step])


def reader(data, step=1 << 20):
    return streams.Reader(Trickle(data, step), "the stream")


def parsed(frames):
    """Each frame's bytes, and None for a broken one."""

    def content(frame):
        return b"".join(plane.tobytes() for plane in frame.planes) if isinstance(frame, Frame) else frame

    return [None if isinstance(frame, PictureError) else content(frame) for frame in frames]


@pytest.mark.parametrize("step", [1, 7, 1 << 20])
def test_frames_come_whole_however_the_bytes_arrive(step):
    assert parsed(streams.mjpeg(reader(b"".join(JPEGS), step))) == JPEGS
    assert parsed(streams.y4m(reader(y4m(IMAGES), step))) == RAW
    assert parsed(streams.yuv420(reader(b"".join(RAW), step), (32, 24))) == RAW


@pytest.mark.parametrize(
    "parse, first, second",
    [
        (streams.mjpeg, JPEGS[0], JPEGS[1]),
        (streams.y4m, y4m(IMAGES[:1]), b"FRAME\n" + RAW[1]),
        (lambda source: streams.yuv420(source, (32, 24)), RAW[0], RAW[1]),
    ],
    ids=["mjpeg", "y4m", "yuv420"],
)
def test_a_frame_does_not_wait_for_the_next(parse, first, second):
    stream = Trickle(first + second, 1)
    next(parse(streams.Reader(stream, "")))
    assert stream.tell() == len(first)


def test_mjpeg_steps_over_previews_progressive_scans_restarts_and_fill_bytes():
    preview = JPEGS[0][:2] + b"\xff\xe1" + (len(JPEGS[1]) + 2).to_bytes(2, "big") + JPEGS[1] + JPEGS[0][2:]
    frames = [preview, jpeg(IMAGES[2], progressive=True), JPEGS[3][:-2] + b"\xff\xd0\x01\xff\xff\xd9"]
    assert parsed(streams.mjpeg(reader(b"".join(frames)))) == frames


def test_mjpeg_passes_over_part_headers_and_padding():
    data = b"".join(b"--frame\r\nContent-Type: image/jpeg\r\n\r\n" + frame + b"\0" * 99 + b"\r\n" for frame in JPEGS)
    assert parsed(streams.mjpeg(reader(data))) == JPEGS


def test_mjpeg_recovers_from_a_frame_cut_at_any_byte():
    scan = JPEGS[1].index(b"\xff\xda") + 14
    for cut in range(3, len(JPEGS[1]) - 1):
        frames = parsed(streams.mjpeg(reader(JPEGS[0] + JPEGS[1][:cut] + JPEGS[2] + JPEGS[3])))
        assert (frames[0], frames[-1]) == (JPEGS[0], JPEGS[3]), cut
        # In the header, a cut segment's length can happen to reach a marker of the next frame, and join the two.
        assert cut < scan or frames[1:-1] == [None, JPEGS[2]], cut


def test_mjpeg_counts_a_frame_without_its_start_or_its_end():
    data = JPEGS[0][50:] + JPEGS[1] + JPEGS[2][:-50]
    assert parsed(streams.mjpeg(reader(data, 100))) == [None, JPEGS[1], None]


@pytest.mark.parametrize("lost", [6, 100, len(RAW[0])])
def test_y4m_recovers_from_lost_bytes(lost):
    data = y4m(IMAGES[:2])[:-lost] + b"FRAME\n" + RAW[2] + b"FRAME Ip\n" + RAW[3]
    assert parsed(streams.y4m(reader(data))) == [RAW[0], None, RAW[2], RAW[3]]


def test_y4m_recovers_from_a_damaged_marker_and_counts_a_cut_end():
    data = y4m(IMAGES[:1]) + b"FRxME\n" + RAW[1] + b"FRAME\n" + RAW[2] + b"FRAME\n" + RAW[3][:9]
    assert parsed(streams.y4m(reader(data))) == [RAW[0], None, RAW[2], None]


def test_y4m_follows_each_header_and_is_limited_range_unless_told():
    data = y4m(IMAGES[:1]) + y4m([scene(0, size=(64, 48))], "F30000:1001")
    source = reader(data)
    assert [(frame.size, frame.space) for frame in streams.y4m(source)] == [
        ((32, 24), "ycbcr"),
        ((64, 48), "bt601-limited"),
    ]
    assert source.rate == pytest.approx(29.97, 1e-4)
    assert {frame.space for frame in streams.y4m(reader(data), "full", "bt709")} == {"bt709"}


@pytest.mark.parametrize(
    "header, cause",
    [
        (b"YUV4MPEG2 W99999 H99999\n", "8192"),
        (b"YUV4MPEG2 W-4 H4\n", "width"),
        (b"YUV4MPEG2 W4 H4 C420p10\n", "-pix_fmt yuv420p"),
        (JPEGS[0], "--format"),
    ],
    ids=["huge", "negative", "deep", "jpeg"],
)
def test_an_impossible_y4m_header_is_refused(header, cause):
    with pytest.raises(SourceError, match=cause):
        next(streams.y4m(reader(header)))


def test_padding_is_left_out_and_undeclared_padding_is_named():
    image = scene(1, size=(200, 150))
    padded = yuv420(image, 256) * 2
    assert parsed(streams.yuv420(reader(padded), image.size, 256)) == [yuv420(image)] * 2
    assert parsed(streams.yuv420(reader(yuv420(image)), image.size)) == [yuv420(image)]
    with pytest.raises(SourceError, match="--row-bytes 256"):
        next(streams.yuv420(reader(padded), image.size))


PIECES = [b"\xff", b"\xff\xd8\xff", b"\xff\xd9", b"\xff\xda\x00\x02", b"\xff\xe0\x00", b"FRAME\n", b"FRAME ", b"\n"]
PIECES += [b"YUV4MPEG2 ", b"W3 H5 ", b"Cmono ", b"C411 ", b"F1:0 ", JPEGS[0][:200]]
JUNK = st.lists(st.sampled_from(PIECES) | st.binary(max_size=20), max_size=30).map(b"".join)


@given(JUNK, st.integers(1, 300))
def test_any_bytes_give_frames_or_errors_and_the_stream_recovers(junk, step):
    assert parsed(streams.mjpeg(reader(junk + b"\0" * 70_000 + JPEGS[1], 50 * step)))[-1] == JPEGS[1]
    with suppress(SourceError):
        assert parsed(streams.y4m(reader(y4m(IMAGES[:1]) + junk + b"\0" * 2000 + y4m(IMAGES), step)))[-1] == RAW[-1]


class Flood:
    """A start, and then 40 MiB of one pattern."""

    def __init__(self, start, pattern):
        self.start, self.block, self.left = io.BytesIO(start), pattern * (1024 // len(pattern)), 40 << 10

    def readinto(self, buffer):
        if count := self.start.readinto(buffer):
            return count
        blocks = min(self.left, max(1, len(buffer) >> 10))
        self.left -= blocks
        return io.BytesIO(self.block * blocks).readinto(buffer)


@pytest.mark.parametrize(
    "parse, start, pattern, limit",
    [
        (streams.mjpeg, b"", b"\0", 1 << 20),
        (streams.mjpeg, JPEGS[0][:-2], b"\x55", 2.5 * streams.MAX_JPEG),
        (streams.mjpeg, b"\xff\xd8", b"\xff\xe0\x03\xfe" + b"\0" * 1020, 2.5 * streams.MAX_JPEG),
        (streams.y4m, y4m(IMAGES[:1]) + b"FRAME ", b"x", 1 << 20),
    ],
    ids=["no start", "endless scan", "endless segments", "endless line"],
)
def test_a_frame_that_never_ends_takes_bounded_memory(parse, start, pattern, limit):
    tracemalloc.start()
    try:
        frames = parsed(parse(streams.Reader(Flood(start, pattern), "")))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < limit
    assert not start or frames[-1] is None


def test_grey_and_odd_sized_y4m_have_the_right_planes():
    grey = next(streams.y4m(reader(b"YUV4MPEG2 W3 H5 Cmono XCOLORRANGE=FULL\nFRAME\n" + bytes([7] * 15))))
    np.testing.assert_array_equal(grey.thumbnail((1, 1)).ravel(), [7, 128, 128])
    odd = next(streams.y4m(reader(b"YUV4MPEG2 W3 H5 C422\nFRAME\n" + bytes(35))))
    assert [plane.shape for plane in odd.planes] == [(5, 3), (5, 2), (5, 2)]
