"""Cameras that stream over HTTP, played by a server on loopback."""

import base64
import hashlib
import http.server
import itertools
import os
import threading
import time
import urllib.request
from contextlib import suppress

import pytest

import edge
from edge.sources.addresses import public_name, without_secrets
from edge.sources.capture import Source
from edge.sources.feed import open_feed
from tests.edge.footage import children, encode, jpeg, wait_until, watch
from tests.edge.sources.test_sources import LOSSLESS, SCENES, assert_shows_the_scenes
from tests.edge.sources.test_tls import server_context

MULTIPART = {"Content-Type": "multipart/x-mixed-replace; boundary=frame"}
PARTS = [
    b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%s\r\n" % (len(data), data)
    for data in map(jpeg, SCENES)
]
WHOLE = b"".join(PARTS) + b"--frame--\r\n"


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        with suppress(ConnectionError):
            self.server.answer(self)

    def send(self, body, headers=MULTIPART, status=200):
        self.send_response(status)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body)

    def hang(self):
        self.server.over.wait(60)

    def log_message(self, *details):
        pass


@pytest.fixture
def webcam(monkeypatch):
    """A server at `.host`, which passes each request to `.answer`."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.over, server.host = [], threading.Event(), f"127.0.0.1:{server.server_port}"
        server.url, server.answer = f"http://{server.host}/video", lambda request: request.send_error(403)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.over.set()
        server.shutdown()


@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.parametrize("body", [WHOLE, WHOLE.removeprefix(b"--frame\r\n")], ids=["whole", "no opening boundary"])
def test_multipart_mjpeg_is_read_without_ffmpeg(things, webcam, monkeypatch, body, chunked):
    monkeypatch.setenv("PATH", "")
    if chunked:
        body = b"%x\r\n%s\r\n0\r\n\r\n" % (len(body), body)
    webcam.answer = lambda request: request.send(
        body, MULTIPART | ({"Transfer-Encoding": "chunked"} if chunked else {})
    )
    assert_shows_the_scenes(edge.watch(things, webcam.url, every_frame=True))


@pytest.mark.parametrize("scheme", ["Basic", "Digest"])
def test_a_camera_gets_its_password(things, webcam, scheme, monkeypatch):
    def md5(*parts):
        return hashlib.md5(":".join(parts).encode()).hexdigest()

    def answer(request):
        kind, _, given = request.headers.get("Authorization", "").partition(" ")
        if kind == "Digest":
            given = urllib.request.parse_keqv_list(urllib.request.parse_http_list(given))["response"]
        right = {
            "Basic": base64.b64encode(b"admin:p@ss").decode(),
            "Digest": md5(md5("admin:cam:p@ss"), "1", md5("GET:/video")),
        }
        if given == right[scheme]:
            request.send(WHOLE)
        else:
            request.send(b"", {"WWW-Authenticate": f'{scheme} realm="cam", nonce="1"'}, 401)

    webcam.answer = answer
    assert_shows_the_scenes(edge.watch(things, f"http://admin:p%40ss@{webcam.host}/video", every_frame=True))
    monkeypatch.setenv("EDGE_CAMERA_PASSWORD", "p@ss")
    assert_shows_the_scenes(edge.watch(things, f"http://admin@{webcam.host}/video", every_frame=True))
    with pytest.raises(edge.EdgeError, match="401"):
        next(edge.watch(things, f"http://admin:wrong@{webcam.host}/video"))


@pytest.mark.parametrize(
    ("offered", "hash_name"),
    [(["SHA-256"], "sha256"), (["MD5", "SHA-256"], "sha256"), (["sha-512-256"], "sha512_256"), (["X", "MD5"], "md5")],
)
@pytest.mark.parametrize("one_header", [False, True])
def test_the_strongest_digest_is_used_and_a_wrong_password_is_tried_once(
    things, webcam, offered, hash_name, one_header
):
    def hashed(*parts):
        return hashlib.new(hash_name, ":".join(parts).encode()).hexdigest()

    def answer(request):
        if given := request.headers.get("Authorization", "").removeprefix("Digest "):
            given = urllib.request.parse_keqv_list(urllib.request.parse_http_list(given))
            middle = "1", given["nc"], given["cnonce"], "auth"
            if given["response"] == hashed(hashed("admin:cam:pass"), *middle, hashed("GET:/video")):
                return request.send(WHOLE)
        challenges = [
            'Basic realm="cam"',
            *(f'Digest realm="cam", nonce="1", qop="auth", algorithm={a}' for a in offered),
        ]
        request.send_response(401)
        for challenge in [", ".join(challenges)] if one_header else challenges:
            request.send_header("WWW-Authenticate", challenge)
        return request.end_headers()

    webcam.answer = answer
    with pytest.raises(edge.EdgeError, match="401"):
        next(edge.watch(things, f"http://admin:wrong@{webcam.host}/video"))
    assert len(webcam.asked) == 2
    assert_shows_the_scenes(edge.watch(things, f"http://admin:pass@{webcam.host}/video", every_frame=True))


@pytest.mark.parametrize("sized", [False, True])
def test_a_snapshot_address_is_asked_again_and_again_until_the_watch_ends(things, webcam, monkeypatch, sized):
    def answer(request):
        if len(webcam.asked) == 3:
            return request.send_error(503)
        data = jpeg(next(scenes))
        return request.send(data, {"Content-Type": "image/jpeg"} | ({"Content-Length": len(data)} if sized else {}))

    monkeypatch.setenv("PATH", "")
    webcam.answer, scenes = answer, itertools.cycle(SCENES)
    seen = edge.watch(things, webcam.url, every_frame=True)
    assert_shows_the_scenes(itertools.islice(seen, len(SCENES)))
    seen.close()
    asked = len(webcam.asked)
    time.sleep(0.4)
    assert len(webcam.asked) <= asked + 1


def test_a_video_at_an_address_is_read_once_and_counted_from_zero(ffmpeg, things, webcam, tmp_path):
    video = encode(SCENES, tmp_path / "a.mp4", *LOSSLESS, "-pix_fmt", "yuv420p", "-movflags", "faststart").read_bytes()
    webcam.answer = lambda request: request.send(video, {"Content-Length": len(video)})
    first, again = (list(edge.watch(things, webcam.url, every_frame=True, steady=1)) for _ in range(2))
    assert_shows_the_scenes(first)
    assert first[-1].counts == again[-1].counts != {}


def test_another_kind_of_stream_is_decoded_from_the_first_connection(ffmpeg, things, webcam, tmp_path):
    video = encode(SCENES * 4, tmp_path / "a.ts", *LOSSLESS, "-pix_fmt", "yuv420p").read_bytes()
    webcam.answer = lambda request: request.send(video, {})
    assert_shows_the_scenes(itertools.islice(edge.watch(things, webcam.url, every_frame=True), 6))
    assert len(webcam.asked) == 1


@pytest.mark.parametrize("drop", [lambda request: None, Handler.hang], ids=["closes", "falls silent"])
def test_a_camera_that_drops_is_connected_again(things, webcam, drop):
    answers = [
        lambda request: (request.send(b"".join(PARTS[:3])), drop(request)),
        lambda request: request.send_error(503),
        lambda request: request.send(b"".join(PARTS[3:]) + b"--frame--"),
    ]
    webcam.answer, notes = lambda request: answers.pop(0)(request), []
    assert_shows_the_scenes(edge.watch(things, webcam.url, every_frame=True, timeout=4, on_note=notes.append))
    assert notes == [f"Lost http://{webcam.host}. Connecting again.", f"http://{webcam.host} is back."]


def test_a_silent_connection_is_closed_with_the_feed(webcam):
    closed = []
    webcam.answer = lambda request: (request.send(PARTS[0]), closed.append(request.rfile.read()))
    with open_feed(Source(webcam.url, timeout=600), pytest.fail) as feed:
        next(iter(feed))
    wait_until(lambda: closed)


def test_a_camera_that_stays_away_ends_the_watch_with_a_failure(things, webcam):
    webcam.answer = lambda request: request.send_error(503) if webcam.asked[1:] else request.send(PARTS[0])
    result = watch(things, "--source", webcam.url, "--timeout", 2)
    assert (result.returncode, len(result.stdout.splitlines())) == (1, 1)
    assert "Lost http" in result.stderr and "did not come back within 2 s" in result.stderr


def test_another_thread_sees_that_the_camera_is_lost_and_can_end_the_wait(webcam):
    webcam.answer = lambda request: request.hang() if webcam.asked[1:] else request.send(PARTS[0])
    with open_feed(Source(webcam.url, timeout=600), lambda note: None) as feed:
        frames = iter(feed)
        next(frames)
        wait_until(lambda: feed.lost and len(webcam.asked) == 2)
        feed.given_up.set()
        assert list(frames) == []


@pytest.mark.parametrize("hangs, cause", [(False, "403"), (True, "no frame for 0.5 s")])
def test_a_failing_stream_is_named_without_its_password(things, webcam, hangs, cause):
    before = children(os.getpid())
    if hangs:
        webcam.answer = Handler.hang
    with pytest.raises(edge.EdgeError, match=f"^http://{webcam.host} .*{cause}") as failure:
        next(
            edge.watch(things, f"http://admin:hunter2@{webcam.host}/private?token=sesame", timeout=0.5 if hangs else 30)
        )
    assert not any(secret in str(failure.value) for secret in ("admin", "hunter2", "private", "sesame"))
    assert children(os.getpid()) == before


@pytest.mark.parametrize(
    "url",
    [
        "rtsp://admin:hunter2@camera.invalid/live",
        "rtsp://admin:hun@ter2@camera.invalid",
        "rtsp://admin:hun/ter2@camera.invalid",
        "rtsp://camera.invalid/user=admin&password=hunter2",
        "srt://camera.invalid?passphrase=hun@ter2",
    ],
)
def test_no_form_of_password_reaches_a_message(url):
    words = url.replace("/", " ").replace(":", " ")
    text = public_name(url) + without_secrets(f"{url}: refused; tried {url}/track1 as {words}", url)
    assert "refused" in text
    assert not any(secret in text for secret in ("admin", "hun", "ter2"))


def test_a_playlist_posing_as_a_video_reaches_no_server(ffmpeg, things, webcam, tmp_path):
    playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nhttp://{webcam.host}/a.ts\n#EXT-X-ENDLIST\n"
    (tmp_path / "a.mp4").write_text(playlist)
    with pytest.raises(edge.EdgeError, match="cannot be read"):
        next(edge.watch(things, tmp_path / "a.mp4"))
    assert webcam.asked == []


@pytest.mark.parametrize("user", ["", "pi:hunter2@"])
@pytest.mark.parametrize("name", ["a.m3u8", "a0.ts"])
def test_a_playlist_or_a_video_plays_over_https(ffmpeg, things, webcam, tmp_path, monkeypatch, user, name):
    def answer(request):
        hosts.add(request.headers["Host"])
        data = (tmp_path / request.path[1:]).read_bytes()
        request.send(data, {"Content-Length": len(data)})

    encode(SCENES, tmp_path / "a.m3u8", *LOSSLESS, "-pix_fmt", "yuv420p")
    context, accept, hosts = server_context(tmp_path), webcam.get_request, set()
    webcam.get_request = lambda: (context.wrap_socket((peer := accept())[0], server_side=True), peer[1])
    webcam.answer = answer
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert.pem"))
    seen = edge.watch(things, f"https://{user}{webcam.host}/{name}", every_frame=True)
    assert_shows_the_scenes(itertools.islice(seen, len(SCENES)))
    assert hosts == {webcam.host}


def test_a_password_goes_only_to_a_camera_whose_certificate_is_trusted(things, webcam, tmp_path, monkeypatch):
    context, accept = server_context(tmp_path), webcam.get_request
    webcam.get_request = lambda: (context.wrap_socket((peer := accept())[0], server_side=True), peer[1])
    webcam.answer, url = (lambda request: request.send(WHOLE)), f"https://pi:hunter2@{webcam.host}/video"
    with pytest.raises(edge.EdgeError, match=r"not trusted.*SSL_CERT_FILE"):
        list(edge.watch(things, url))
    assert not webcam.asked
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert.pem"))
    assert len(list(edge.watch(things, url, every_frame=True))) == len(SCENES)
