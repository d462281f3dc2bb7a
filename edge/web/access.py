"""Who may use the server: whoever has the token, on this machine too. No other site may, through a browser."""

import contextlib
import ipaddress
import os
import secrets
import socket
import urllib.parse
from collections.abc import Iterable

from aiohttp import web

from edge.errors import EdgeError, explained
from edge.store.atomic import locked
from edge.store.history import state_folder

COOKIE = "edge-vq-token"

HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}

_TOKEN_BYTES = 16
_PREFLIGHTED = "application/json", "application/octet-stream"
"""A browser sends these types to another origin only if that allows it, which this server never does."""


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def _host_of(text: str) -> str:
    """The name in `NAME`, `NAME:PORT` or a URL."""
    try:
        return urllib.parse.urlsplit(text if "//" in text else f"//{text}").hostname or ""
    except ValueError:
        return ""


def is_loopback(host: str) -> bool:
    return address.is_loopback if (address := _address(host)) else host == "localhost"


def kept_token() -> str:
    """This user's token, which is made the first time. One that others could have read is replaced."""
    folder = state_folder()
    path = os.path.join(folder, "token")
    with explained(EdgeError, f"Cannot keep a token in {folder}", "Set XDG_STATE_HOME."):
        os.makedirs(folder, 0o700, exist_ok=True)
        with locked(path):
            with contextlib.suppress(FileNotFoundError):
                with open(path, "rb") as file:
                    token, mode = file.read(200).strip(), os.fstat(file.fileno()).st_mode
                if len(token) >= 2 * _TOKEN_BYTES and token.isalnum() and not mode & 0o077:
                    return token.decode()
                os.unlink(path)
            with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as new:
                new.write(made := secrets.token_hex(_TOKEN_BYTES))
            return made


class Access:
    """host: the address to listen on. names: those that it answers to, besides addresses."""

    def __init__(self, host: str, more_names: Iterable[str] = ()) -> None:
        self.host, self.token, own = host, kept_token(), socket.gethostname().lower()
        self.names = {"localhost", host.lower(), own, f"{own.partition('.')[0]}.local", *map(_host_of, more_names)}

    def link(self, port: int) -> str:
        host, address = self.host, _address(self.host)
        if address and address.is_unspecified:
            host = f"{socket.gethostname().partition('.')[0]}.local"
        return f"http://{f'[{host}]' if ':' in host else host}:{port}/?token={self.token}"

    def _is_own(self, authority: str) -> bool:
        """A name that is not ours may be another site's, pointed at this address (DNS rebinding)."""
        return bool(host := _host_of(authority)) and (host in self.names or bool(_address(host)))

    def _is_from_page(self, request: web.Request) -> bool:
        """A proxy may not pass the browser's `Host` on. Then `Origin` must have one of our names, and since another
        server may have that name with another port, the request must be of a type that only its own page can send.
        """
        origin, authority = request.headers.get("Origin"), request.headers.get("Host")
        if origin in (None, f"http://{authority}", f"https://{authority}"):
            return True
        return self._is_own(origin or "") and request.headers.get("Content-Type") in _PREFLIGHTED

    def is_token(self, text: str) -> bool:
        return text.isascii() and secrets.compare_digest(text, self.token)

    def check(self, request: web.Request) -> None:
        """Raises the refusal, if there is one."""
        headers, authority = request.headers, request.headers.get("Host", "")
        if not self._is_own(authority):
            raise web.HTTPForbidden(text="This server does not answer to that name. See --allow-host.")
        is_link = request.method == "GET" and request.path == "/"
        from_elsewhere = headers.get("Sec-Fetch-Site") in ("cross-site", "same-site") and not is_link
        if from_elsewhere or (request.path.startswith("/api/") and not self._is_from_page(request)):
            raise web.HTTPForbidden(text="Requests from other sites are refused. Name a proxy with --allow-host.")
        bearer = headers.get("Authorization", "").removeprefix("Bearer ")
        offered = bearer, request.query.get("token", ""), request.cookies.get(COOKIE, "")
        if not any(map(self.is_token, offered)):
            text = "Open the link that edge-query serve printed, with its token."
            raise web.HTTPUnauthorized(text=text, headers={"WWW-Authenticate": "Bearer"})
