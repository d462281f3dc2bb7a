"""Streams behind TLS, on loopback. The certificates are made here."""

import contextlib
import select
import socket
import socketserver
import ssl
import subprocess
import threading

import pytest

import edge
from edge.sources.tls import tls_context
from tests.edge.footage import encode, wait_until
from tests.edge.sources.test_sources import SCENES


def server_context(folder, name="IP:127.0.0.1"):
    """It leaves its certificate in cert.pem."""
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem"
    names = f"-subj /CN=camera -addext subjectAltName={name}"
    subprocess.run([*request.split(), *names.split()], cwd=folder, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "cert.pem", folder / "key.pem")
    return context


@contextlib.contextmanager
def behind_tls(plain_port, folder, name="IP:127.0.0.1"):
    """Gives a port that leads through TLS to a plain server, if there is one, and a list of all that clients sent."""
    context, heard = server_context(folder, name), []

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with contextlib.suppress(OSError), context.wrap_socket(self.request, server_side=True) as outer:
                heard.append(outer.recv(1 << 16))
                if plain_port:
                    with socket.create_connection(("127.0.0.1", plain_port)) as inner:
                        source, data = outer, heard[-1]
                        while data:
                            (inner if source is outer else outer).sendall(data)
                            source = select.select([outer, inner], [], [])[0][0]
                            data = source.recv(1 << 16)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server.server_address[1], heard
        finally:
            server.shutdown()


@pytest.mark.parametrize("scheme", ["rtsps", "rtmps", "https"])
@pytest.mark.parametrize(
    ("name", "trusted", "cause"),
    [("IP:127.0.0.1", False, "self.signed.*SSL_CERT_FILE"), ("DNS:another.invalid", True, "mismatch")],
)
def test_nothing_is_sent_past_a_bad_certificate(ffmpeg, things, tmp_path, monkeypatch, scheme, name, trusted, cause):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    if trusted:
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert.pem"))
    with behind_tls(None, tmp_path, name) as (port, heard), pytest.raises(edge.EdgeError) as refusal:
        next(edge.watch(things, f"{scheme}://admin:hunter2@127.0.0.1:{port}/live/camera"))
    assert refusal.match(f"^{scheme}://127.0.0.1:{port} .*not trusted.*{cause}")
    assert not any(heard)


@pytest.mark.slow
def test_rtmps_plays_from_a_server_whose_certificate_is_trusted(ffmpeg, things, tmp_path, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as free:
        plain = free.getsockname()[1]
    video = encode(SCENES * 20, tmp_path / "a.flv", "-q:v", "2")
    words = ["ffmpeg", "-v", "quiet", "-re", "-i", video, "-c", "copy", "-f", "flv", "-listen", "1"]
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert.pem"))

    def first_frame():
        with contextlib.suppress(edge.EdgeError):  # until the server listens
            return next(edge.watch(things, f"rtmps://127.0.0.1:{port}/live/camera"))

    with subprocess.Popen([*words, f"rtmp://127.0.0.1:{plain}/live/camera"]) as server:
        try:
            with behind_tls(plain, tmp_path) as (port, _):
                wait_until(first_frame)
        finally:
            server.kill()


def test_the_strict_checks_of_python_3_13_are_left_off(monkeypatch):
    strict = ssl.create_default_context()
    strict.verify_flags |= ssl.VERIFY_X509_STRICT
    monkeypatch.setattr(ssl, "create_default_context", lambda: strict)
    context = tls_context()
    assert not context.verify_flags & ssl.VERIFY_X509_STRICT
    assert context.verify_mode == ssl.CERT_REQUIRED and context.check_hostname
