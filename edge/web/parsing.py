"""Reading a request's query and body, and sending a download, within limits."""

import asyncio
import json
import os
import urllib.parse
from collections.abc import Callable
from typing import Any

from aiohttp import web

from edge.errors import UsageError

MOST_UPLOAD = 20_000_000
UPLOAD_SECONDS = 60

_MOST_JSON = 1_000_000


def number(request: web.Request, name: str, least: int = 0) -> int | None:
    if (text := request.query.get(name)) is None:
        return None
    if not (text.isascii() and text.isdecimal() and len(text) < 16 and int(text) >= least):
        raise UsageError(f"{name} is a whole number from {least}, not {text[:20]!r}.")
    return int(text)


def flag(request: web.Request, name: str, default: str = "0") -> bool:
    if (text := request.query.get(name, default)) not in ("0", "1"):
        raise UsageError(f"{name} is 0 or 1.")
    return text == "1"


async def _body(request: web.Request, most: int) -> bytes:
    too_large = web.HTTPRequestEntityTooLarge(most, 0, text=f"The limit for this upload is {most // 10**6} MB.")
    if (request.content_length or 0) > most:
        raise too_large
    body = bytearray()
    try:
        async with asyncio.timeout(UPLOAD_SECONDS):
            async for chunk in request.content.iter_any():
                body += chunk
                if len(body) > most:
                    raise too_large
    except TimeoutError:
        raise web.HTTPRequestTimeout(text=f"An upload may take {UPLOAD_SECONDS} s.") from None
    return bytes(body)


async def photo(request: web.Request) -> bytes:
    """Empty if none was sent. A body that is declared a file must not pass for none, which can mean the camera."""
    body, kind = await _body(request, MOST_UPLOAD), request.headers.get("Content-Type", "")
    if not body and kind.startswith(("image/", "application/octet-stream")):
        raise UsageError("The picture is an empty file.")
    return body


async def json_object(request: web.Request, *keys: str) -> dict[str, Any]:
    """keys: those that it may have. With none given, any will do, and so will no body."""
    try:
        value = json.loads(await _body(request, _MOST_JSON) or (b"" if keys else b"{}"), parse_int=float)
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict) or (keys and value.keys() - set(keys)):
        which = f" with some of the keys {', '.join(keys)}" if keys else ""
        raise UsageError(f"The body is a JSON object{which}.")
    return value


def chosen(body: dict[str, Any]) -> tuple[list[str], str | None]:
    """The entries' names and the label that a body gives."""
    names, label = body.get("names", []), body.get("label")
    texts = [*names, *([] if label is None else [label])] if isinstance(names, list) else [None]
    if not all(isinstance(text, str) and not any("\ud800" <= c <= "\udfff" for c in text) for text in texts):
        raise UsageError("names is a list of entries' names, and label is text.")
    return names, label


async def send_file(
    request: web.Request, name: str, kind: str, read: Callable[[], bytes], length: int | None = None
) -> web.StreamResponse:
    """A download. read: gives its next bytes, on another thread. If the first call fails, nothing has been sent."""
    named = f"attachment; filename*=UTF-8''{urllib.parse.quote(os.fsencode(name))}"
    response = web.StreamResponse(headers={"Content-Disposition": named, "Content-Type": kind})
    response.content_length = length
    while chunk := await asyncio.to_thread(read):
        await response.prepare(request)
        await asyncio.wait_for(response.write(chunk), UPLOAD_SECONDS)
    return response
