"""Cameras that stream over HTTP.

Multipart MJPEG is cut into frames here, since ffmpeg refuses it without an opening boundary, as some ESP32 cameras
send it, and would decode every frame though only the newest is wanted. An address that gives one JPEG is
asked again and again. All else goes to ffmpeg.
"""

import hashlib
import http.client
import os
import re
import socket
import threading
import time
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import IO, Any

from edge.sources.addresses import checked_url, public_name, with_password, without_secrets
from edge.sources.capture import Pictures, Source, SourceError
from edge.sources.ffmpeg import OnBroken, open_pipe, open_url
from edge.sources.pipes import Pipe
from edge.sources.streams import Reader, mjpeg
from edge.sources.tls import cause_of, tls_context

_CHUNK = 1 << 16
_TAIL = 128  # bytes, enough for the longest closing boundary
_PLAYLISTS = (b"#EXT", b"<")  # how HLS and DASH start
_SNAPSHOTS_A_SECOND = 10  # unless --fps says otherwise
_HASHES = {"SHA-512-256": "sha512_256", "SHA-256": "sha256", "SHA": "sha1", "MD5": "md5"}  # the strongest first


class _Digest(urllib.request.HTTPDigestAuthHandler):
    """Digest authentication as in RFC 7616. urllib's own reads only the first challenge, and lacks SHA-256."""

    def http_error_401(self, req: urllib.request.Request, fp: Any, code: int, msg: str, headers: Any) -> Any:
        offered = {}
        for challenge in re.split(r"(?i),\s*(?=(?:Digest|Basic) )", ",".join(headers.get_all("WWW-Authenticate", []))):
            if challenge.lower().startswith("digest "):
                named = re.search(r'(?i)algorithm="?([\w-]+)', challenge)
                offered[named[1].upper() if named else "MD5"] = challenge
        usable = [offered[name] for name in _HASHES if name in offered]
        if offered and not usable:
            raise ValueError(f"it asks for Digest with {' or '.join(offered)}; set it to SHA-256 or MD5")
        if not usable:
            return None
        # A wrong password is sent only once, because cameras lock a user out after a few.
        if not req.has_header("Authorization") and (response := self.retry_http_digest_auth(req, usable[0])):
            return response
        raise urllib.error.HTTPError(req.full_url, code, msg, headers, fp)

    def get_algorithm_impls(self, algorithm: str) -> tuple[Callable[[str], str], Callable[[str, str], str]]:
        def hashed(text: str) -> str:
            return hashlib.new(_HASHES[algorithm.upper()], text.encode()).hexdigest()

        return hashed, lambda secret, data: hashed(f"{secret}:{data}")


def _requester(url: str, timeout: float) -> Callable[[], http.client.HTTPResponse]:
    """What asks for an address. Its password goes only to that host, and only when the host asks."""
    parts, passwords = urllib.parse.urlsplit(with_password(url)), urllib.request.HTTPPasswordMgrWithDefaultRealm()
    host = parts.netloc.rpartition("@")[2]
    if parts.username is not None:
        user, password = (urllib.parse.unquote(text or "") for text in (parts.username, parts.password))
        passwords.add_password(None, f"{parts.scheme}://{host}/", user, password)
    secure = urllib.request.HTTPSHandler(context=tls_context() if parts.scheme == "https" else None)
    opener = urllib.request.build_opener(urllib.request.HTTPBasicAuthHandler(passwords), _Digest(passwords), secure)
    address = urllib.parse.quote(parts._replace(netloc=host).geturl(), safe="%/:=&?~#+!$,;'@()*[]")
    return lambda: opener.open(urllib.request.Request(address, None, {"Cache-Control": "no-cache"}), timeout=timeout)


class Download:
    """One request, or one after another if each gives a JPEG.

    A thread copies the bodies into a pipe, so that no wait for the network holds up the end.
    """

    def __init__(self, source: Source, on_broken: OnBroken, given_up: threading.Event, stack: ExitStack) -> None:
        self._url, self._on_broken, self._stack = checked_url(os.fspath(source.where)), on_broken, stack
        self.finite, self._over = False, threading.Event()
        self._kind = self._failure = ""
        self._socket: socket.socket | None = None
        stack.callback(self._hang_up)
        read, write = os.pipe()
        stack.callback(os.close, read)
        self.pipe = Pipe(read, public_name(self._url), source.timeout, given_up)
        threading.Thread(target=self._fetch, args=(source, write), name="edge-http", daemon=True).start()

    def _hang_up(self) -> None:
        """A small camera serves one client, so a connection that has fallen silent must go before the next."""
        self._over.set()
        if self._socket:
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)

    def _fetch(self, source: Source, descriptor: int) -> None:
        period = min(1 / (source.fps or _SNAPSHOTS_A_SECOND), source.timeout / 4)
        with suppress(BrokenPipeError), open(descriptor, "wb") as pipe:
            try:
                get = _requester(self._url, source.timeout + 1)  # the reader's timeout has the better message
                while True:
                    due = time.monotonic() + period
                    with get() as response, socket.socket(fileno=os.dup(response.fileno())) as self._socket:
                        self._copy(response, pipe)
                    if self._kind != "snapshots" or self._over.wait(due - time.monotonic()):
                        break
            except urllib.error.HTTPError as error:
                self._failure = f"the server answered {error.code} {error.reason}"
                error.close()
            except (OSError, ValueError, http.client.HTTPException) as error:
                self._failure = cause_of(error.reason if isinstance(error, urllib.error.URLError) else error)

    def _copy(self, response: http.client.HTTPResponse, pipe: IO[bytes]) -> None:
        sized, data, tail = response.length is not None, response.read1(_CHUNK), b""
        if response.headers.get_content_maintype() == "multipart":
            self._kind = "multipart"
        elif self._kind == "snapshots" or response.headers.get_content_type() in ("image/jpeg", "image/jpg"):
            self._kind = "snapshots"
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
        if self._kind in ("multipart", "snapshots"):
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
