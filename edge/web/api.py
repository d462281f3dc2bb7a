"""The HTTP interface. Handlers only parse and answer: the work is on two threads, one to read and one to change."""

import asyncio
import json
import os
import tempfile
import urllib.parse
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from typing import Any, BinaryIO, TypeVar

from aiohttp import web
from aiohttp.typedefs import Handler

from edge.errors import UsageError
from edge.imaging.drawing import annotated
from edge.imaging.frame import point_of
from edge.imaging.images import Picture
from edge.recognition.tables import TableRecogniser
from edge.store.schema import write_log
from edge.watch.observation import Observation
from edge.web.camera import empty_scene
from edge.web.library import Library, checked_label
from edge.web.live import Live
from edge.web.memory import release_freed
from edge.web.pictures import NEAREST, entry_tile, jpeg_of, thing_json, verdict_json, view_image
from edge.web.recent import Recent, Unsure

T = TypeVar("T")

MOST_UPLOAD = 20_000_000
MOST_UPLOADS = 2
"""In memory at once. Others wait their turn."""
UPLOAD_SECONDS = 60

_MOST_JSON = 1_000_000
_PATIENCE = 1.0  # seconds for which a viewer waits for a frame, before it is told how things stand


def _number(text: str, what: str, least: int = 0) -> int:
    if not (text.isascii() and text.isdecimal() and len(text) < 16 and int(text) >= least):
        raise UsageError(f"{what} is a whole number from {least}, not {text[:20]!r}.")
    return int(text)


def _flag(request: web.Request, name: str, default: str = "0") -> bool:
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


async def _json(request: web.Request, *keys: str) -> dict[str, Any]:
    try:
        value = json.loads(await _body(request, _MOST_JSON), parse_int=float)
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict) or value.keys() - set(keys):
        raise UsageError(f"The body is a JSON object with some of the keys {', '.join(keys)}.")
    return value


def _chosen(body: dict[str, Any]) -> tuple[list[str], str | None]:
    names, label = body.get("names", []), body.get("label")
    texts = [*names, *([] if label is None else [label])] if isinstance(names, list) else [None]
    if not all(isinstance(text, str) and not any("\ud800" <= c <= "\udfff" for c in text) for text in texts):
        raise UsageError("names is a list of entries' names, and label is text.")
    return names, label


def _jpeg(jpeg: bytes) -> web.Response:
    return web.Response(body=jpeg, content_type="image/jpeg")


def _view(facts: dict[str, Any], jpeg: bytes = b"") -> web.Response:
    """A line of JSON and then a JPEG, so that boxes always arrive with the frame that they belong to."""
    return web.Response(body=json.dumps(facts).encode() + b"\n" + jpeg, content_type="application/octet-stream")


class Api:
    def __init__(self, library: Library, live: Live, recent: Recent) -> None:
        self._library, self._live, self._recent = library, live, recent
        self._reader, self._changer = ThreadPoolExecutor(1, "edge-read"), ThreadPoolExecutor(1, "edge-change")
        self._uploads, self._downloading = asyncio.Semaphore(MOST_UPLOADS), asyncio.Lock()

    def routes(self) -> list[web.RouteDef]:
        gets: list[Handler] = [self.state, self.view, self.snapshot, self.recent]
        gets += [self.gallery, self.entries, self.picture, self.download]
        posts = [self.search, self.inspect, self.dismiss, self.reset]
        posts += [self.teach, self.scene, self.relabel, self.remove, self.settings, self.camera, self.undo]
        return [
            *(web.get(f"/api/{handler.__name__}", handler, allow_head=False) for handler in gets),
            *(web.post(f"/api/{handler.__name__}", handler) for handler in posts),
        ]

    def close(self) -> None:
        """A change that has begun is finished."""
        for executor in self._reader, self._changer:
            executor.shutdown(cancel_futures=True)

    async def _read(self, work: Callable[[], T]) -> T:
        def with_present_gallery() -> T:
            self._library.refresh()
            return work()

        return await asyncio.wrap_future(self._reader.submit(with_present_gallery))

    async def _change(self, work: Callable[[], T]) -> T:
        def with_present_gallery() -> T:
            self._library.refresh()
            try:
                return work()
            finally:
                self._library.refresh()
                release_freed()

        return await asyncio.wrap_future(self._changer.submit(with_present_gallery))

    def _newest(self) -> Observation:
        if observation := self._live.observation:
            return observation
        raise web.HTTPServiceUnavailable(text="There is no frame from a camera.")

    def _unsure(self, request: web.Request) -> Unsure:
        if unsure := self._recent.get(_number(request.query["recent"], "recent")):
            return unsure
        raise web.HTTPNotFound(text="That thing is no longer among the recent ones.")

    @asynccontextmanager
    async def _picture(self, request: web.Request, or_newest: bool = False) -> AsyncIterator[Picture]:
        async with self._uploads:
            if not (body := await _body(request, MOST_UPLOAD)) and not or_newest:
                raise UsageError("Send a picture's bytes as the body, as curl --data-binary @photo.jpg does.")
            yield body or self._newest().picture

    async def state(self, request: web.Request) -> web.Response:
        observation = self._live.observation
        return web.json_response({"camera": self._live.state, **(observation.as_json() if observation else {})})

    async def view(self, request: web.Request) -> web.Response:
        live, library = self._live, self._library
        after = _number(request.query.get("after", "0"), "after")
        if not (shown := await live.next(after, _PATIENCE * _flag(request, "wait", "1"))):
            await asyncio.to_thread(library.refresh)  # which the loop does, while it has frames
        camera = live.loop.feed and live.loop.feed.camera
        facts: dict[str, Any] = {
            "camera": live.state,
            "trouble": live.loop.trouble,
            "locked": camera and camera.settings.exposure is not None,
            "revision": library.revision,
            "recent": self._recent.revision,
            "counts": library.watcher.counts,
        }
        if not shown:
            return _view(facts)
        seen, gallery = shown.observation, library.gallery
        whole = seen.tracks[0] if seen.tracks and not seen.result.objects else seen.result
        facts |= {"number": shown.number, "time": seen.time, "fps": round(live.fps, 1)}
        facts |= {
            "things": [thing_json(thing, gallery) for thing in seen.things],
            "whole": verdict_json(whole, gallery),
        }
        return _view(facts | {"empty": seen.result.empty, "scene": seen.result.scene}, shown.jpeg)

    async def snapshot(self, request: web.Request) -> web.Response:
        def drawn() -> bytes:
            return jpeg_of(
                annotated(view_image(seen.picture, seen.crop).convert("RGB"), seen.things, seen.line, seen.crop)
            )

        seen = self._newest()
        return _jpeg(await self._read(drawn))

    async def search(self, request: web.Request) -> web.Response:
        k = _number(request.query["k"], "k", 1) if "k" in request.query else None
        async with self._picture(request) as picture:
            return web.json_response(await self._read(lambda: self._library.search(picture, k).as_json()))

    async def inspect(self, request: web.Request) -> web.Response:
        """A photo's answer, in the form of a view."""

        def answer(picture: Picture) -> tuple[dict[str, Any], bytes]:
            result, gallery = self._library.search(picture, NEAREST), self._library.gallery
            things = [thing_json(thing, gallery) for thing in result.objects]
            facts = {"things": things, "whole": verdict_json(result, gallery), "empty": result.empty}
            return facts | {"scene": result.scene}, jpeg_of(view_image(picture, self._library.crop))

        async with self._picture(request) as picture:
            return _view(*await self._read(lambda: answer(picture)))

    async def gallery(self, request: web.Request) -> web.Response:
        return web.json_response(await self._read(self._library.summary))

    async def entries(self, request: web.Request) -> web.Response:
        return web.json_response(await self._read(lambda: self._library.entries(request.query.get("label") or None)))

    async def picture(self, request: web.Request) -> web.Response:
        if "recent" in request.query:
            return _jpeg(await self._read(self._unsure(request).tile))
        gallery, name = self._library.gallery, request.query.get("name", "")
        if name not in gallery.pictures():
            raise web.HTTPNotFound(text="The gallery keeps no picture of that name.")
        return _jpeg(await self._read(lambda: entry_tile(gallery, name)))

    async def recent(self, request: web.Request) -> web.Response:
        return web.json_response(await self._read(self._recent.listing))

    async def dismiss(self, request: web.Request) -> web.Response:
        self._recent.dismiss(_number(request.query["recent"], "recent") if "recent" in request.query else None)
        return web.json_response({})

    async def reset(self, request: web.Request) -> web.Response:
        self._library.watcher.counts = {}
        return web.json_response({})

    async def download(self, request: web.Request) -> web.StreamResponse:
        """Through a file with no name, so that a change meanwhile cannot tear it."""
        pictures, path = _flag(request, "pictures", "1"), self._library.path

        def write(file: BinaryIO) -> int:
            data = self._library.gallery.tables.data
            write_log(data if pictures else data.without_pictures(), file).write(file)
            return file.seek(0, os.SEEK_END)

        if not isinstance(self._library.gallery.recogniser, TableRecogniser):
            raise UsageError("An ONNX graph is downloaded by copying its file.")
        stem, ending = os.path.splitext(os.path.basename(path))
        name = urllib.parse.quote(os.fsencode(f"{stem}{'' if pictures else '-no-pictures'}{ending}"))
        response = web.StreamResponse(headers={"Content-Disposition": f"attachment; filename*=UTF-8''{name}"})
        async with self._downloading:
            with tempfile.TemporaryFile() as file:
                response.content_type = "application/octet-stream"
                response.content_length = await self._read(lambda: write(file))
                await response.prepare(request)
                file.seek(0)
                while chunk := await asyncio.to_thread(file.read, 1 << 18):
                    await asyncio.wait_for(response.write(chunk), UPLOAD_SECONDS)
        return response

    async def teach(self, request: web.Request) -> web.Response:
        query = request.query
        label, name = checked_label(query.get("label")), query.get("name")
        name = name and checked_label(name[-100:])
        at, batch, distinct = query.get("at"), query.get("batch"), _flag(request, "distinct")
        point = None if at is None else point_of(at)
        if "recent" in query:
            _, frame, thing, *_ = self._unsure(request)
            point = thing and thing.centre
            done = await self._change(lambda: self._library.teach(frame, label, name, point, batch, distinct))
        else:
            async with self._picture(request, or_newest=True) as picture:
                done = await self._change(lambda: self._library.teach(picture, label, name, point, batch, distinct))
        return web.json_response(done._asdict())

    async def scene(self, request: web.Request) -> web.Response:
        library, replace = self._library, _flag(request, "replace")
        async with self._uploads:
            photo = await _body(request, MOST_UPLOAD)
            done = await self._change(
                lambda: library.teach_scene(photo or empty_scene(self._live.pictures(), library.crop), replace)
            )
        return web.json_response(done._asdict())

    async def relabel(self, request: web.Request) -> web.Response:
        body = await _json(request, "names", "label", "to")
        (names, label), to = _chosen(body), checked_label(body.get("to"))
        return web.json_response({"names": await self._change(lambda: self._library.relabel(names, label, to))})

    async def remove(self, request: web.Request) -> web.Response:
        body = await _json(request, "names", "label", "background")
        (names, label), background = _chosen(body), body.get("background") is True
        return web.json_response({"names": await self._change(lambda: self._library.remove(names, label, background))})

    async def settings(self, request: web.Request) -> web.Response:
        body = await _json(request, "crop", "line", "min_confidence")
        await self._change(lambda: self._library.set(body))
        return await self.gallery(request)

    async def camera(self, request: web.Request) -> web.Response:
        locked = (await _json(request, "locked")).get("locked")
        if not isinstance(locked, bool):
            raise UsageError("locked is true or false.")
        if not (camera := self._live.loop.feed and self._live.loop.feed.camera):
            raise UsageError("Only a Raspberry Pi camera can be locked here. Set a USB camera with v4l2-ctl.")
        await self._change(lambda: self._library.keep_camera(camera.lock() if locked else camera.unlock()))
        return web.json_response({"locked": locked})

    async def undo(self, request: web.Request) -> web.Response:
        return web.json_response({"undone": await self._change(self._library.undo)})
