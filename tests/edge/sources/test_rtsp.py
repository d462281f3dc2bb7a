"""H.265 that is joined between keyframes, from a file and from a real RTSP server."""

import os
import re
import subprocess
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

import edge
from tests.edge.footage import children, encode, wait_until
from tests.edge.sources.test_sources import difference
from tests.edge.sources.test_tls import behind_tls
from tests.support import run, scene

PYTHON = "/usr/bin/python3"
JOINED_AT, FRAMES = 3, 25


@pytest.fixture(scope="module")
def frames(ffmpeg, tmp_path_factory):
    """One keyframe and the frames that follow from it, starting after the keyframe and going round to it."""
    settings = f"keyint={FRAMES}:bframes=0:scenecut=0:info=0:pools=none:log-level=none"
    path = tmp_path_factory.mktemp("h265") / "a.h265"
    options = ("-c:v", "libx265", "-preset", "ultrafast", "-crf", "16", "-x265-params", settings, "-pix_fmt", "yuv420p")
    units = re.split(b"(?=\0\0\0\1)", encode([scene(50)] * FRAMES, path, *options).read_bytes())[1:]
    *parameters, last = b"".join(units[: -FRAMES + 1]).split(b"\0\0\1")
    pictures = [b"\0\0\1" + last, *units[-FRAMES + 1 :]]
    return [b"\0\0\1".join(parameters) + picture for picture in pictures[JOINED_AT:] + pictures]


@pytest.fixture
def rtsp(frames, tmp_path):
    """Starts the server for the length of a block, and gives its port."""
    probe = f"{PYTHON} -c \"import gi; gi.require_version('GstRtspServer', '1.0')\""
    if subprocess.run(probe, shell=True, capture_output=True).returncode:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("gir1.2-gst-rtsp-server-1.0 is not installed")
    for number, frame in enumerate(frames[:FRAMES]):
        (tmp_path / f"{number}.h265").write_bytes(frame)

    @contextmanager
    def serving(port=0, password=""):
        words = [PYTHON, "-I", Path(__file__).with_name("rtsp_server.py"), tmp_path, str(port), password]
        with subprocess.Popen(words, stdout=subprocess.PIPE) as server:
            try:
                yield int(server.stdout.readline())
            finally:
                server.kill()

    return serving


def test_a_recording_that_starts_between_keyframes_gives_no_grey_frame(things, frames, tmp_path):
    (tmp_path / "cut.h265").write_bytes(b"".join(frames))
    seen = list(edge.watch(things, tmp_path / "cut.h265"))
    decoded = subprocess.check_output(["ffmpeg", "-v", "quiet", "-i", tmp_path / "cut.h265", "-f", "framecrc", "-"])
    grey = len(re.findall(rb"(?m)^0,", decoded)) - FRAMES  # a newer ffmpeg drops them itself
    assert (len(seen), seen[0].broken) == (FRAMES, grey)
    assert max(difference(each.picture, scene(50)) for each in seen) < 2


@pytest.mark.slow
def test_teaching_from_rtsp_waits_for_a_keyframe(things, rtsp):
    with rtsp() as port:
        source = f"rtsp://127.0.0.1:{port}/camera"
        ffmpeg = ["ffmpeg", "-v", "quiet", "-rtsp_transport", "tcp", "-i", source, "-frames", "1"]
        first = subprocess.check_output([*ffmpeg, "-f", "mjpeg", "-"], timeout=60)
        result = run("edge-query", "add", things, "--source", source, "--label", "new", "--timeout", 60)
    if difference(first, scene(50)) < 2 and not os.environ.get("CI"):
        pytest.skip("this ffmpeg waits for a keyframe itself")
    assert difference(first, scene(50)) > 10, "the stream is meant to start grey"
    assert result.returncode == 0, result.stderr
    [taught] = (jpeg for name, jpeg in edge.Gallery.open(things).pictures().items() if name.startswith("new/"))
    assert difference(taught, scene(50)) < 2


@pytest.mark.slow
def test_a_watch_outlives_a_restart_of_the_camera(things, rtsp):
    notes = []
    with rtsp() as port:
        seen = edge.watch(things, f"rtsp://127.0.0.1:{port}/camera", timeout=60, on_note=notes.append)
        next(seen)
    with closing(seen):
        wait_until(lambda: notes)
        with rtsp(port):
            wait_until(lambda: notes[1:])
            assert max(difference(next(seen).picture, scene(50)) for _ in range(3)) < 2
    assert notes[:2] == [f"Lost rtsp://127.0.0.1:{port}. Connecting again.", f"rtsp://127.0.0.1:{port} is back."]


@pytest.mark.slow
@pytest.mark.parametrize("user", ["admin", "admin:hunter2"])
def test_rtsps_plays_from_a_camera_whose_certificate_is_trusted(things, rtsp, tmp_path, monkeypatch, user):
    monkeypatch.setenv("EDGE_CAMERA_PASSWORD", "hunter2")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert.pem"))
    with (
        rtsp(password="hunter2") as plain,
        behind_tls(plain, tmp_path) as (port, _),
        closing(edge.watch(things, f"rtsps://{user}@127.0.0.1:{port}/camera", timeout=60)) as seen,
    ):
        assert max(difference(next(seen).picture, scene(50)) for _ in range(3)) < 2


@pytest.mark.slow
def test_a_password_from_the_environment_is_on_no_command_line(things, rtsp, monkeypatch):
    password = "hunter2 'p@ss/%41+#\\"
    with rtsp(password=password) as port:
        source = f"rtsp://admin@127.0.0.1:{port}/camera"
        monkeypatch.setenv("EDGE_CAMERA_PASSWORD", "hunter2")
        with pytest.raises(edge.EdgeError, match="401") as failure:
            next(edge.watch(things, source, timeout=60))
        monkeypatch.setenv("EDGE_CAMERA_PASSWORD", password)
        with closing(edge.watch(things, source, timeout=60)) as seen:
            assert difference(next(seen).picture, scene(50)) < 2
            commands = [Path(f"/proc/{child}/cmdline").read_text() for child in children(os.getpid())]
    [ffmpeg] = (command for command in commands if command.startswith("ffmpeg"))
    assert "hunter2" not in ffmpeg + str(failure.value)
