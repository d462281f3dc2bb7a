"""Checked TLS, for cameras and brokers alike."""

import select
import socket
import ssl
import threading
import urllib.parse
from contextlib import ExitStack, suppress

from edge.errors import UsageError

_PORTS = {"rtsps": 322, "rtmps": 443, "https": 443}
_CHUNK = 1 << 16


def tls_context() -> ssl.SSLContext:
    """Trusts the system's authorities, or those in SSL_CERT_FILE, alike on every version of Python."""
    context = ssl.create_default_context()
    # Python 3.13 turns this on, and then refuses an authority that was made as mosquitto's manual says.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context


def cause_of(error: BaseException | str | None) -> str:
    """Why a connection failed, to follow a colon."""
    if isinstance(error, ssl.SSLCertVerificationError):
        cause = error.verify_message.rstrip(".")
        wrong_name = "mismatch" in cause
        remedy = "Use a name that it holds" if wrong_name else "For one of your own, name its file in SSL_CERT_FILE"
        return f"its certificate is not trusted ({cause}). {remedy}"
    return getattr(error, "strerror", None) or str(error)


class Tunnel:
    """A port on loopback that leads through checked TLS to a stream.

    Before version 8, ffmpeg can check neither `rtsps` nor the segments of a playlist, which inherit its password.
    address: the stream's plain address on that port. failure: why the last connection could not be made.
    """

    def __init__(self, url: str, timeout: float, stack: ExitStack) -> None:
        try:
            parts = urllib.parse.urlsplit(url)
            self._server = parts.hostname or "", parts.port or _PORTS[parts.scheme]
        except ValueError:
            raise UsageError("The address has no valid host and port. Percent-encode / ? # in a password.") from None
        self.failure, self._timeout = "", timeout
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        stack.callback(self._stop, listener)
        user, at, host = parts.netloc.rpartition("@")
        rest = url.partition("://")[2][len(parts.netloc) :]
        self.address = f"{parts.scheme[:-1]}://{user}{at}127.0.0.1:{listener.getsockname()[1]}{rest}"
        self.options = {
            "rtsps": {"rtsp_transport": "tcp"},
            "rtmps": {"rtmp_tcurl": f"rtmps://{host}{parts.path.rpartition('/')[0]}"},
            "https": {"headers": f"Host: {host}"},
        }[parts.scheme]
        """For ffmpeg: RTSP's frames must take the tunnel too, and the other servers may go by their own names."""
        threading.Thread(target=self._serve, args=(listener,), name="edge-tls", daemon=True).start()

    @staticmethod
    def _stop(listener: socket.socket) -> None:
        with suppress(OSError):
            listener.shutdown(socket.SHUT_RDWR)  # closing it would not end the wait in `accept`

    def _serve(self, listener: socket.socket) -> None:
        with suppress(OSError):
            while True:
                threading.Thread(target=self._connect, args=listener.accept()[:1], daemon=True).start()

    def _connect(self, near: socket.socket) -> None:
        with near:
            try:
                with socket.create_connection(self._server, self._timeout) as plain:
                    far = tls_context().wrap_socket(plain, server_hostname=self._server[0])
            except (OSError, ValueError) as error:
                self.failure = cause_of(error)
                return
            with far, suppress(OSError):
                self._carry(near, far)

    def _carry(self, near: socket.socket, far: ssl.SSLSocket) -> None:
        """One thread takes both directions, since a TLS socket cannot be shared. It ends when either side does."""
        near.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while True:
            source = far if far.pending() else select.select([near, far], [], [])[0][0]
            far.setblocking(False)  # what has come may be only a part of a record
            try:
                data = source.recv(_CHUNK)
            except ssl.SSLWantReadError:
                continue
            if not data:
                return
            far.settimeout(self._timeout)
            (near if source is far else far).sendall(data)
