"""Every source gives the answers of the scenes' JPEGs, and each failure names its cause."""

import errno
import fcntl
import itertools
import os
import shutil
import struct
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import edge
from edge.errors import UsageError
from edge.imaging.images import read_frame
from edge.sources.capture import Source
from edge.sources.feed import open_feed
from tests.edge.footage import (
    encode,
    jpeg,
    lines,
    script,
    watch,
    y4m,
    yuv420,
)
from tests.support import assert_refused, scene

SHOTS = [(0, 0), (1, 0), (2, 0), (0, 1), (1, 1), (2, 0)]
SCENES = [scene(seed, view) for seed, view in SHOTS]
NAMES = [f"thing{seed}/{view}.jpg" for seed, view in SHOTS]
LOSSLESS = ("-c:v", "libx264", "-qp", "0", "-preset", "ultrafast")


def difference(picture, image):
    """Mean difference of two small thumbnails in the worst channel. A wrong range or matrix gives 3 or more."""
    one, other = (read_frame(each, 240).thumbnail((40, 30)).astype(int) for each in (picture, jpeg(image)))
    return np.abs(one - other).mean(axis=(1, 2)).max()


def assert_shows_the_scenes(observations):
    observations = list(observations)
    assert [observation.result.label for observation in observations] == [name[:6] for name in NAMES]
    assert [observation.frame for observation in observations] == list(range(6))
    assert (
        max(difference(observation.picture, image) for observation, image in zip(observations, SCENES, strict=True))
        < 1.5
    )


@pytest.mark.parametrize(
    "content, options",
    [
        (b"".join(map(jpeg, SCENES)), {}),
        (b"junk" + b"".join(map(jpeg, SCENES)), {"format": "mjpeg"}),
        (b"".join(map(jpeg, SCENES)), {"size": (320, 240)}),
        (y4m(SCENES), {}),
        (b"".join(map(yuv420, SCENES)), {"size": (320, 240)}),
        (b"".join(yuv420(image, 384) for image in SCENES), {"size": (320, 240), "row_bytes": 384}),
    ],
    ids=["mjpeg", "mjpeg joined late", "mjpeg with its size", "y4m", "raw", "raw padded"],
)
def test_files_as_rpicam_vid_writes_them(things, tmp_path, content, options):
    (tmp_path / "frames").write_bytes(content)
    assert_shows_the_scenes(edge.watch(things, tmp_path / "frames", **options))


BT709 = ("-vf", "scale=out_color_matrix=bt709", "-pix_fmt", "yuv420p", "-colorspace", "bt709")


@pytest.mark.parametrize(
    "name, written, options",
    [
        ("a.mjpeg", ("-q:v", "2"), {}),
        ("limited.y4m", ("-pix_fmt", "yuv420p"), {}),
        ("full.y4m", ("-pix_fmt", "yuvj420p", "-strict", "-1"), {}),
        ("422.y4m", ("-pix_fmt", "yuv422p"), {}),
        ("709.y4m", BT709, {"matrix": "bt709"}),
        ("limited.yuv", ("-pix_fmt", "yuv420p"), {"size": (320, 240), "range": "limited"}),
        ("limited.mp4", (*LOSSLESS, "-pix_fmt", "yuv420p"), {}),
        ("full.mkv", (*LOSSLESS, "-pix_fmt", "yuvj420p"), {}),
        ("709.mp4", (*LOSSLESS, *BT709), {}),
        ("deep.mov", (*LOSSLESS, "-pix_fmt", "yuv420p10le"), {}),
        ("bare.h264", (*LOSSLESS, "-pix_fmt", "yuv420p"), {}),
        ("odd.mkv", ("-c:v", "ffv1", "-s", "321x241"), {}),
    ],
)
def test_files_as_ffmpeg_writes_them(ffmpeg, things, tmp_path, name, written, options):
    assert_shows_the_scenes(edge.watch(things, encode(SCENES, tmp_path / name, *written), **options))


def test_a_wrong_range_would_be_noticed_by_these_tests(ffmpeg, things, tmp_path):
    observations = edge.watch(things, encode(SCENES, tmp_path / "limited.yuv"), size=(320, 240), range="full")
    assert max(difference(each.picture, image) for each, image in zip(observations, SCENES, strict=True)) > 3


@pytest.mark.parametrize("pixels, space", [("yuv420p", "bt601-limited"), ("yuvj420p", "ycbcr")])
def test_the_range_of_raw_frames_is_told_from_their_levels(ffmpeg, things, tmp_path, pixels, space):
    """The first frame is too dull to tell by. A file can be read ahead, and a pipe cannot."""
    glaring = SCENES[0].copy()
    glaring.paste("white", (0, 0, 40, 40))
    images = [SCENES[0].point(lambda value: 64 + value // 2), glaring, SCENES[1]]
    raw, notes = encode(images, tmp_path / "a.yuv", "-pix_fmt", pixels), []
    seen = list(edge.watch(things, raw, size=(320, 240), on_note=notes.append))
    assert [each.picture.space for each in seen] == [space] * 3
    assert max(difference(each.picture, image) for each, image in zip(seen, images, strict=True)) < 1.5
    assert ["taken as limited" in note for note in notes] == [True] * (pixels == "yuv420p")
    with subprocess.Popen(["cat", raw], stdout=subprocess.PIPE) as cat:
        pipe, notes = f"/dev/fd/{cat.stdout.fileno()}", []
        seen = edge.watch(things, pipe, size=(320, 240), every_frame=True, on_note=notes.append)
        assert [each.picture.space for each in seen] == ["ycbcr", space, space]
    assert "taken as full" in notes[0] and len(notes) == 1 + (pixels == "yuv420p")


def test_a_phone_video_is_turned_upright_and_keeps_its_uneven_times(ffmpeg, things, tmp_path):
    sideways = [image.transpose(Image.Transpose.ROTATE_270) for image in SCENES]
    uneven = "-vf", "setpts=N*N", "-fps_mode", "vfr", "-use_editlist", "0"
    encode(sideways, tmp_path / "a.mp4", *LOSSLESS, *uneven, "-pix_fmt", "yuv420p")
    video = bytearray((tmp_path / "a.mp4").read_bytes())
    quarter_turn = 0, -1 << 16, 0, 1 << 16, 0, 0, 0, 0, 1 << 30  # the track's matrix
    struct.pack_into(">9i", video, video.rindex(b"tkhd") + 44, *quarter_turn)
    (tmp_path / "b.mp4").write_bytes(video)
    observations = list(edge.watch(things, tmp_path / "b.mp4"))
    assert_shows_the_scenes(observations)
    assert [observation.time for observation in observations] == [0, 0.1, 0.4, 0.9, 1.6, 2.5]


@pytest.mark.parametrize("name", ["-i.mp4", "concat:a|b.mp4", "http:a.mp4", "100%d [x]; 'y'.mp4"])
def test_a_file_name_means_nothing_to_ffmpeg(ffmpeg, things, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    encode(SCENES[:1], "a.mp4")
    os.rename("a.mp4", name)
    assert [observation.result.label for observation in edge.watch(things, name)] == ["thing0"]


def test_a_folder_is_read_in_counting_order_past_a_broken_photo(things, tmp_path):
    for number, image in enumerate(SCENES, 7):
        image.save(tmp_path / f"{number}.jpg", quality=92)
    assert_shows_the_scenes(edge.watch(things, tmp_path))
    (tmp_path / "8.jpg").write_bytes(b"no picture")
    result = watch(things, "--source", tmp_path, "--json")
    assert [line["query"] for line in lines(result)] == [f"{tmp_path}/{number}.jpg" for number in (7, 9, 10, 11, 12)]
    assert "Skipped 1 broken frame " in result.stderr


def test_the_cap_thins_a_recording_by_its_own_time(things, tmp_path):
    (tmp_path / "a.y4m").write_bytes(y4m([scene(0, size=(32, 24))] * 60))
    observations = edge.watch(things, tmp_path / "a.y4m", fps=2)
    assert [(each.frame, each.time) for each in observations] == [(0, 0), (13, 0.52), (25, 1), (38, 1.52), (50, 2)]


def test_broken_frames_are_counted_and_skipped(things, tmp_path):
    frames = [jpeg(image) for image in SCENES]
    frames[1], frames[3] = frames[1][:900], b"\xff\xd8\xff\xd9"
    (tmp_path / "a.mjpeg").write_bytes(b"".join(frames))
    with open(tmp_path / "a.mjpeg") as redirected:
        result = watch(things, "--source", "-", "--json", stdin=redirected)
    found = [(line["frame"], line["label"], line["broken"]) for line in lines(result)]
    assert found == [(0, "thing0", 0), (2, "thing2", 1), (4, "thing1", 2), (5, "thing2", 2)]
    assert result.stderr.startswith("Skipped 2 broken frames") and result.stderr.count("\n") == 1


def test_a_cut_video_gives_what_it_has_and_says_so(ffmpeg, things, tmp_path):
    video = encode(SCENES, tmp_path / "a.mp4", *LOSSLESS, "-movflags", "faststart")
    video.write_bytes(video.read_bytes()[:-3000])
    result = watch(things, "--source", video, "--json")
    assert [line["matches"][0]["name"] for line in lines(result)][:5] == NAMES[:5]
    assert "cut short" in result.stderr


def test_frames_that_carry_metadata_keep_their_own_times(ffmpeg, things, tmp_path):
    """MPEG-2 has a timecode on each keyframe. Enough of them once filled a pipe that nobody read."""
    video = encode([scene(0, size=(32, 32))] * 1500, tmp_path / "a.ts", "-c:v", "mpeg2video", "-g", "1", rate=25)
    with open_feed(Source(video), pytest.fail) as feed:
        np.testing.assert_allclose(np.diff([capture.time for capture in feed]), [0.04] * 1499, atol=0.0011)


def test_a_trimmed_video_keeps_the_frames_before_its_first_keyframe(ffmpeg, things, tmp_path):
    encode(SCENES, tmp_path / "a.mp4", *LOSSLESS, "-pix_fmt", "yuv420p")
    subprocess.run(
        ["ffmpeg", "-v", "error", "-ss", "0.2", "-i", "a.mp4", "-c", "copy", "b.mp4"], cwd=tmp_path, check=True
    )
    assert [each.result.matches[0].name for each in edge.watch(things, tmp_path / "b.mp4")] == NAMES[2:]


@pytest.fixture
def device():
    """No virtual camera is to be had, so a terminal plays the device."""
    ends = os.openpty()
    yield os.ttyname(ends[1])
    for end in ends:
        os.close(end)


def test_a_usb_camera_names_its_troubles(ffmpeg, things, device, tmp_path, monkeypatch):
    with pytest.raises(edge.EdgeError, match=r"Inappropriate ioctl.*v4l2-ctl"):
        next(edge.watch(things, device))
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    script(tmp_path / "ffmpeg", "echo '[error] /dev/stdin: Device or resource busy' >&2; exit 1")
    with pytest.raises(edge.EdgeError, match=r"busy. Stop the program"):
        next(edge.watch(things, device))


@pytest.mark.parametrize(
    "size, formats, asked",
    [
        ((320, 240), [b"YUYV", b"MJPG"], "-video_size 320x240 -f v4l2"),
        ((1280, 720), [b"YUYV", b"MJPG"], "-video_size 1280x720 -input_format mjpeg -f v4l2"),
        ((1280, 720), [b"YUYV"], "-video_size 1280x720 -f v4l2"),
    ],
)
def test_a_usb_camera_is_asked_for_mjpeg_at_large_sizes(
    ffmpeg, things, device, tmp_path, monkeypatch, size, formats, asked
):
    """A script notes the options, and then has ffmpeg read a file in the camera's place."""

    def enumerate_formats(file, request, argument):
        index = int.from_bytes(argument[:4], sys.byteorder)
        if request != 0xC0405602 or len(argument) != 64 or index >= len(formats):
            raise OSError(errno.EINVAL, "Invalid argument")
        return argument[:44] + formats[index] + argument[48:]

    monkeypatch.setattr(fcntl, "ioctl", enumerate_formats)
    (tmp_path / "a.y4m").write_bytes(y4m(SCENES))
    replay = f"{shutil.which('ffmpeg')} -i a.y4m -vf showinfo -f yuv4mpegpipe -"
    script(tmp_path / "ffmpeg", f'cd "{tmp_path}"; echo "$@" > words; exec {replay}')
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    assert_shows_the_scenes(itertools.islice(edge.watch(things, device, size=size, every_frame=True), 6))
    assert asked in (tmp_path / "words").read_text()


@pytest.mark.parametrize(
    "source, content, options, cause",
    [
        ("/dev/video-absent", None, {}, "no camera.*v4l2-ctl"),
        ("absent.mp4", None, {}, "There is no absent.mp4"),
        ("admin:hunter2@camera.invalid/live", None, {}, "^The source is no file"),
        ("concat://a", None, {}, "starts with one of rtsp"),
        ("a.mp4", b"", {}, "a.mp4 is empty"),
        ("a.mp4", b"Dear diary," * 99, {}, "a.mp4 cannot be read.*Invalid data"),
        ("a.mjpeg", b"\xff\xd8\xff\xd9" * 3, {}, "no frame that can be read"),
        ("a.yuv", bytes(99), {}, "Add --size"),
        ("a.yuv", bytes(99), {"size": (640, 480)}, "99 of 460,800 bytes"),
        ("a.yuv", None, {"format": "yuv420"}, "Add --size"),
        ("a.yuv", None, {"size": (640, 480), "row_bytes": 600}, "--row-bytes"),
        ("a.yuv", None, {"size": (10**6, 10**6)}, "8192"),
        ("a.mp4", None, {"fps": float("nan")}, "--fps"),
        ("a.mp4", None, {"timeout": 0}, "--timeout"),
        ("picamera", None, {"focus": -1}, "dioptres"),
        ("picamera", None, {"flicker": 100}, "50 or 60"),
        ("a.mp4", None, {"focus": 0}, "Only --source picamera"),
        ("a.mp4", None, {"lock_exposure": True}, "Only --source picamera"),
    ],
)
def test_a_bad_source_names_its_cause(ffmpeg, things, tmp_path, monkeypatch, source, content, options, cause):
    monkeypatch.chdir(tmp_path)
    if content is not None:
        (tmp_path / source).write_bytes(content)
    with pytest.raises(edge.EdgeError, match=cause):
        next(edge.watch(things, source, **options))


def test_a_missing_ffmpeg_names_the_remedy(things, tmp_path):
    (tmp_path / "a.mp4").write_bytes(bytes(99))
    result = watch(things, "--source", tmp_path / "a.mp4", env={**os.environ, "PATH": str(tmp_path)})
    assert_refused(result, "sudo apt install ffmpeg")


def test_a_pipe_of_something_else_says_what_to_send(things):
    assert_refused(watch(things, "--source", "-", input="\0\0\0\1 as H.264 starts"), "--codec mjpeg")
    assert_refused(watch(things, "--source", "-", input=""), "ended before its first frame")


def test_options_that_contradict_each_other_are_refused(things):
    with pytest.raises(UsageError, match="Choose one"):
        next(edge.watch(things, "-", fps=2, every_frame=True))
