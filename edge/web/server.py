"""The server, on a thread of its own: its limits, its refusals and the page's files."""

import asyncio
import contextlib
import logging
import socket
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from aiohttp import web
from aiohttp.typedefs import Handler

from edge.errors import EdgeError, Note, PictureError, UsageError
from edge.watch.log import RateLimitedLog
from edge.web.access import COOKIE, HEADERS, Access
from edge.web.api import Api
from edge.web.library import STATIC

MOST_CONNECTIONS = 64
"""The oldest makes room for another, so that silent ones can neither use up descriptors nor lock everyone out."""

_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_YEAR = 365 * 86_400


def listening(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, UnicodeError, TypeError) as error:
        reason = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise EdgeError(f"Cannot listen on {host}, port {port}: {reason}. Try another --host or --port.") from None


def _refusal(status: int, message: object) -> web.Response:
    return web.json_response({"error": str(message)}, status=status)


def _application(api: Api, access: Access, on_note: Note) -> web.Application:
    files = {file.relative_to(STATIC).as_posix(): file for file in STATIC.rglob("*.*")}
    faults, answering = RateLimitedLog(on_note), 0

    @web.middleware
    async def guarded(request: web.Request, handler: Handler) -> web.StreamResponse:
        nonlocal answering
        answering += 1
        try:
            access.check(request)
            if answering > MOST_CONNECTIONS:  # a request can outlive its connection
                raise web.HTTPServiceUnavailable(text=f"The server is busy with {MOST_CONNECTIONS} requests.")
            return await handler(request)
        except web.HTTPException as refusal:
            if not request.path.startswith("/api/"):
                raise
            response = _refusal(refusal.status, refusal.text)
            response.headers.extend((k, v) for k, v in refusal.headers.items() if k in ("Allow", "WWW-Authenticate"))
            return response
        except EdgeError as error:
            return _refusal(400 if isinstance(error, UsageError | PictureError) else 409, error)
        except (ConnectionError, TimeoutError):
            return _refusal(408, "The client stopped.")
        except Exception as error:
            faults(f"{request.path} failed: {error!r}.")
            return _refusal(500, f"The server failed: {error!r}.")
        finally:
            answering -= 1

    async def page(request: web.Request) -> web.Response:
        name = request.match_info["name"] or "index.html"
        if name not in files:
            raise web.HTTPNotFound
        kind = _TYPES[files[name].suffix]
        response = web.Response(body=files[name].read_bytes(), content_type=kind, charset="utf-8")
        if access.is_token(token := request.query.get("token", "")):
            response.set_cookie(COOKIE, token, max_age=_YEAR, httponly=True, samesite="Lax")
        return response

    async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
        response.headers.update(HEADERS)

    application = web.Application(middlewares=[guarded])
    application.add_routes([*api.routes(), web.get("/{name:(?!api/).*}", page)])
    application.on_response_prepare.append(add_headers)
    return application


async def _serve(application: web.Application, listener: socket.socket, stopped: asyncio.Event) -> None:
    silent = logging.Logger("edge.web", logging.CRITICAL)  # aiohttp would print a traceback for each bad request
    runner = web.AppRunner(application, access_log=None, logger=silent, auto_decompress=False)
    await runner.setup()
    server, loop = runner.server, asyncio.get_running_loop()
    assert server
    loop.set_default_executor(ThreadPoolExecutor(1, "edge-encode"))

    def keep_newest(count: int) -> None:
        for connection in server.connections[::-1][count:]:
            if connection.transport:
                connection.transport.abort()

    def connection() -> web.RequestHandler:
        loop.call_later(0, keep_newest, MOST_CONNECTIONS)  # by when this one is listed
        return server()

    accepting = await loop.create_server(connection, sock=listener)
    await stopped.wait()
    accepting.close()
    keep_newest(0)


@contextlib.contextmanager
def serving(listener: socket.socket, access: Access, api: Api, on_note: Note) -> Iterator[None]:
    """Answer requests until the block ends."""
    loop, stopped, application = asyncio.new_event_loop(), asyncio.Event(), _application(api, access, on_note)

    def run() -> None:
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            runner.run(_serve(application, listener, stopped))

    thread = threading.Thread(target=run, name="edge-web", daemon=True)
    thread.start()
    try:
        yield
    finally:
        loop.call_soon_threadsafe(stopped.set)
        thread.join()
        api.close()
