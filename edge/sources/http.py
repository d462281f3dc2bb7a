"""Cameras that stream over HTTP.

Multipart MJPEG is cut into frames here, since ffmpeg refuses it without an opening boundary, as some ESP32 cameras
send it, and would decode every frame though only the newest is wanted. All else goes to ffmpeg.
"""

import http.client
import os
import socket
import ssl
import threading
import urllib.error
import urllib.parse
import urllib.request
from contextlib import ExitStack, suppress
from typing import IO

from edge.sources.addresses import public_name, with_password, without_secrets
from edge.sources.capture import Pictures, SourceError
from edge.sources.ffmpeg import OnBroken, open_pipe, open_url
from edge.sources.pipes import Pipe
from edge.sources.streams import Reader, mjpeg

_CHUNK = 1 << 16
_TAIL = 128  # bytes, enough for the longest closing boundary
_PLAYLISTS = (b"#EXT", b"<")  # how HLS and DASH start
_UNTRUSTED = "its certificate is not trusted. Name the certificate's file in SSL_CERT_FILE"


def _request(url: str, timeout: float) -> http.client.HTTPResponse:
    parts = urllib.parse.urlsplit(with_password(url))
    address = parts._replace(netloc=parts.netloc.rpartition("@")[2])
    passwords = urllib.request.HTTPPasswordMgrWithDefaultRealm()
    if parts.username is not None:
        user, password = (urllib.parse.unquote(text or "") for text in (parts.username, parts.password))
        passwords.add_password(None, f"{address.scheme}://{address.netloc}/", user, password)
    opener = urllib.request.build_opener(
        urllib.request.HTTPBasicAuthHandler(passwords), urllib.request.HTTPDigestAuthHandler(passwords)
    )
    return opener.open(urllib.parse.quote(address.geturl(), safe="%/:=&?~#+!$,;'@()*[]"), timeout=timeout)


class Download:
    """One request. A thread copies its body into a pipe, so that no wait for the network holds up the end."""

    def __init__(self, url: str, timeout: float, on_broken: OnBroken, given_up: threading.Event, stack: ExitStack):
        self._url, self._on_broken, self._stack = url, on_broken, stack
        self.finite = False
        self._kind = self._failure = ""
        self._socket: socket.socket | None = None
        stack.callback(self._hang_up)
        read, write = os.pipe()
        stack.callback(os.close, read)
        self.pipe = Pipe(read, public_name(url), timeout, given_up)
        threading.Thread(target=self._fetch, args=(write, timeout), name="edge-http", daemon=True).start()

    def _hang_up(self) -> None:
        """A small camera serves one client, so a connection that has fallen silent must go before the next."""
        if self._socket:
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)

    def _fetch(self, descriptor: int, timeout: float) -> None:
        with suppress(BrokenPipeError), open(descriptor, "wb") as pipe:
            try:
                # The reader's own timeout comes first, and has the better message.
                response = _request(self._url, timeout + 1)
                with response, socket.socket(fileno=os.dup(response.fileno())) as self._socket:
                    self._copy(response, pipe)
            except urllib.error.HTTPError as error:
                self._failure = f"the server answered {error.code} {error.reason}"
                error.close()
            except (OSError, ValueError, http.client.HTTPException) as error:
                cause = getattr(error, "reason", error)
                untrusted = isinstance(cause, ssl.SSLCertVerificationError)
                self._failure = _UNTRUSTED if untrusted else getattr(cause, "strerror", None) or str(cause)

    def _copy(self, response: http.client.HTTPResponse, pipe: IO[bytes]) -> None:
        sized, data, tail = response.length is not None, response.read1(_CHUNK), b""
        if response.headers.get_content_maintype() == "multipart":
            self._kind = "multipart"
        elif data.startswith(_PLAYLISTS) or sized:  # ffmpeg must fetch these itself, to follow links or to seek
            self._kind, self.finite = "file", not data.startswith(_PLAYLISTS)
            return
        while data:
            pipe.write(data)
            pipe.flush()
            tail, data = (tail + data[-_TAIL:])[-_TAIL:], response.read1(_CHUNK)
        self.finite = tail.rstrip().endswith(f"{response.headers.get_boundary()}--".encode())

    def frames(self) -> Pictures:
        pipe = self.pipe
        if not pipe.wait():
            return
        if self._kind == "multipart":
            yield from pipe.timed(mjpeg(Reader(pipe, pipe.name)))
        elif not self._failure:
            if self._kind == "file":
                decoder = open_url(self._url, pipe.timeout, self._on_broken, pipe.given_up, self._stack)
            else:
                decoder = open_pipe(pipe, self._url, self._on_broken, self._stack)
            self.pipe = decoder.pipe
            yield from decoder.frames()
            self.finite |= decoder.finite
        if self._failure:
            raise SourceError(f"{pipe.name} cannot be read: {without_secrets(self._failure, self._url)[-300:]}.")
