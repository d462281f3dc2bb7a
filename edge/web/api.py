"""The HTTP interface. Handlers only parse and answer: the work is on two threads, one to read and one to change."""

import asyncio
import functools
import json
import os
import tempfile
from collections.abc import AsyncIterator, Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from typing import Any, BinaryIO, TypeVar

from aiohttp import web
from aiohttp.typedefs import Handler

from edge.errors import GalleryError, UsageError
from edge.imaging.frame import point_of
from edge.imaging.images import Picture
from edge.imaging.kept import jpeg_of
from edge.results import Point
from edge.sources.stored_camera import store_camera
from edge.store.schema import write_log
from edge.watch.observation import Observation
from edge.web import counts
from edge.web.camera import empty_scene
from edge.web.held import Batch, Holder, Still, Stills
from edge.web.jobs import Call, job_named
from edge.web.library import Library, checked_label
from edge.web.live import Live
from edge.web.memory import release_freed
from edge.web.parsing import chosen, flag, json_object, number, photo, send_file
from edge.web.pictures import NEAREST, entry_tile, frame_json, result_json, view_image
from edge.web.recent import Recent, Unsure

T = TypeVar("T")

MOST_UPLOADS = 2
"""In memory at once. Others wait their turn."""

_PATIENCE = 1.0  # seconds for which a viewer waits for a frame, before it is told how things stand
_NO_PICTURE = "Send a picture's bytes as the body, as curl --data-binary @photo.jpg does."


def _jpeg(jpeg: bytes) -> web.Response:
    return web.Response(body=jpeg, content_type="image/jpeg")


def _view(facts: dict[str, Any], jpeg: bytes = b"") -> web.Response:
    """A line of JSON and then a JPEG, so that boxes always arrive with the frame that they belong to."""
    return web.Response(body=json.dumps(facts).encode() + b"\n" + jpeg, content_type="application/octet-stream")


def _point(request: web.Request) -> Point | None:
    return point_of(request.query["at"]) if "at" in request.query else None


class Api:
    def __init__(self, library: Library, live: Live, recent: Recent) -> None:
        self._library, self._live, self._recent = library, live, recent
        self._stills, self._batches = Stills(), Holder[Batch]()
        self._reader, self._changer = ThreadPoolExecutor(1, "edge-read"), ThreadPoolExecutor(1, "edge-change")
        self._uploads, self._downloading = asyncio.Semaphore(MOST_UPLOADS), asyncio.Lock()

    def routes(self) -> list[web.RouteDef]:
        gets: list[Handler] = [self.state, self.view, self.snapshot, self.recent]
        gets += [self.gallery, self.label, self.entries, self.picture, self.download]
        posts = [self.search, self.keep, self.still, self.upload, self.dismiss]
        posts += [self.job, self.teach, self.scene, self.relabel, self.remove, self.settings, self.camera, self.undo]
        return [
            *(web.get(f"/api/{handler.__name__}", handler, allow_head=False) for handler in gets),
            *(web.post(f"/api/{handler.__name__}", handler) for handler in posts),
            *counts.routes(self._library.watcher.counts, self._library.path),
            web.post("/api/{job}/{route}", self._of_job),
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

    async def _change(self, request: web.Request, work: Callable[[], Mapping[str, Any]]) -> web.Response:
        """Refused if `?revision=` is no longer the gallery's. The answer has the `step` of Undo that it made."""
        library, seen = self._library, number(request, "revision")

        def with_present_gallery() -> dict[str, Any]:
            library.refresh()
            if seen not in (None, library.revision):
                raise GalleryError("The gallery has just been changed elsewhere, so nothing was done.", "Look again.")
            library.history.made = None
            try:
                return {**work(), **({"step": library.history.made} if library.history.made else {})}
            finally:
                library.refresh()
                release_freed()

        return web.json_response(await asyncio.wrap_future(self._changer.submit(with_present_gallery)))

    def _newest(self) -> Observation:
        if observation := self._live.observation:
            return observation
        raise web.HTTPServiceUnavailable(text="There is no frame from a camera.")

    def _unsure(self, request: web.Request) -> Unsure:
        if unsure := self._recent.get(number(request, "recent")):
            return unsure
        raise web.HTTPNotFound(text="That thing is no longer among the recent ones.")

    def _still(self, request: web.Request) -> Still | None:
        if "still" not in request.query:
            return None
        if still := self._stills.use(request.query["still"]):
            return still
        raise web.HTTPGone(text="The server no longer has that picture.")

    def _batch(self, key: str, new: Batch | None = None, take: bool = False) -> Batch:
        """new: if no photo has been taken for it yet. Otherwise it must still be there, or those would be lost."""
        if batch := self._batches.use(key, new, take):
            return batch
        raise UsageError("The server no longer has the photos that were sent. Add them again.")

    @asynccontextmanager
    async def _photo(self, request: web.Request, needed: bool = True) -> AsyncIterator[bytes]:
        async with self._uploads:
            if not (body := await photo(request)) and needed:
                raise UsageError(_NO_PICTURE)
            yield body

    async def _of_job(self, request: web.Request) -> web.Response:
        library, name, wanted = self._library, request.match_info["job"], request.match_info["route"]
        body, still, key = await json_object(request), self._still(request), request.query.get("batch")
        job = await self._read(lambda: job_named(library.job if name == library.job else None))
        route = next((route for route in (*job.reads, *job.changes) if route.__name__ == wanted), None)
        if route is None:
            raise web.HTTPNotFound(text="The gallery's job has no such request.")
        call = Call(library, body, request.query, still, None if key is None else self._batch(key, take=True))
        if route in job.changes:
            return await self._change(request, lambda: route(call))
        return web.json_response(await self._read(lambda: route(call)))

    async def state(self, request: web.Request) -> web.Response:
        observation = self._live.observation
        return web.json_response({"camera": self._live.state, **(observation.as_json() if observation else {})})

    async def view(self, request: web.Request) -> web.Response:
        live, library, after = self._live, self._library, number(request, "after") or 0
        wants_picture, patience = flag(request, "picture", "1"), _PATIENCE * flag(request, "wait", "1")
        shown = await live.next(after, patience) if wants_picture else None
        if not live.observation:
            await asyncio.to_thread(library.refresh)  # which the loop does, while it has frames
        camera = live.loop.feed and live.loop.feed.camera
        facts: dict[str, Any] = {
            "camera": live.state,
            "trouble": live.loop.trouble,
            "locked": camera and camera.settings.exposure is not None,
            "revision": library.revision,
            "recent": self._recent.revision,
            "counts": library.watcher.counts.totals,
            "directions": library.watcher.counts.directions,
            "fps": round(live.fps, 1),
        }
        if not shown:
            return _view(facts)
        self._stills.show(shown.jpeg, shown.observation)
        return _view(frame_json(shown.observation, library.gallery) | facts | {"number": shown.number}, shown.jpeg)

    async def snapshot(self, request: web.Request) -> web.Response:
        def drawn() -> bytes:
            from edge.imaging.drawing import annotated  # its fonts take 2 MB, and the page draws for itself

            image = view_image(seen.picture, seen.crop).convert("RGB")
            return jpeg_of(annotated(image, seen.things, seen.line, seen.crop, seen.result))

        seen = self._newest()
        return _jpeg(await self._read(drawn))

    async def search(self, request: web.Request) -> web.Response:
        k = number(request, "k", 1)
        async with self._photo(request) as picture:
            return web.json_response(await self._read(lambda: self._library.search(picture, k).as_json()))

    async def keep(self, request: web.Request) -> web.Response:
        """Make a still of a photo, or of a frame that the page was sent."""
        async with self._photo(request) as content:
            return web.json_response({"still": await asyncio.to_thread(self._stills.keep, content)})

    async def still(self, request: web.Request) -> web.Response:
        """The view of a photo, an entry's picture, a recent thing or an earlier still, with its present answer."""
        library, query, still = self._library, request.query, self._still(request)
        unsure = self._unsure(request) if "recent" in query else None
        wants_picture = flag(request, "picture", "1")

        def answer(content: bytes) -> web.Response:
            picture: Picture = still.picture if still else unsure.frame if unsure else content
            if "entry" in query:
                picture = self._entry(query["entry"])
            revision, result = library.revision, library.search(picture, NEAREST)
            jpeg = jpeg_of(view_image(picture, library.crop)) if wants_picture or not (still or content) else b""
            kept = still.id if still else self._stills.keep(content or jpeg, picture)
            facts = result_json(result, library.gallery, library.crop)
            return _view(facts | {"still": kept, "revision": revision}, jpeg)

        async with self._photo(request, needed=not (still or unsure or "entry" in query)) as content:
            return await self._read(lambda: answer(content))

    async def gallery(self, request: web.Request) -> web.Response:
        return web.json_response(await self._read(self._summary))

    def _summary(self) -> dict[str, Any]:
        library, has_camera = self._library, self._live.state != "none"
        return {**library.summary(), "has_camera": has_camera, **job_named(library.job).summary(library)}

    async def label(self, request: web.Request) -> web.Response:
        """Refuses a label that teaching would refuse, while the person can still correct it."""
        text, old = request.query.get("text"), request.query.get("renaming")
        return web.json_response({"label": await self._read(lambda: self._library.admitted(text, old))})

    async def entries(self, request: web.Request) -> web.Response:
        return web.json_response(await self._read(lambda: self._library.entries(request.query.get("label") or None)))

    def _entry(self, name: str) -> bytes:
        if name not in (pictures := self._library.gallery.pictures()):
            raise web.HTTPNotFound(text="The gallery keeps no picture of that name.")
        return pictures[name]

    def _scene_picture(self) -> bytes:
        if not ((data := self._library.data) and data.background and data.background.pictures):
            raise web.HTTPNotFound(text="The gallery keeps no picture of an empty scene.")
        return data.background.pictures[-1]

    async def picture(self, request: web.Request) -> web.Response:
        if "recent" in request.query:
            return _jpeg(await self._read(self._unsure(request).tile))
        if "scene" in request.query:
            return _jpeg(await self._read(self._scene_picture))
        name = request.query.get("name", "")
        return _jpeg(await self._read(lambda: entry_tile(self._library.gallery, self._entry(name))))

    async def recent(self, request: web.Request) -> web.Response:
        return web.json_response(await self._read(self._recent.listing))

    async def dismiss(self, request: web.Request) -> web.Response:
        self._recent.dismiss(number(request, "recent"))
        return web.json_response({})

    async def download(self, request: web.Request) -> web.StreamResponse:
        """Through a file with no name, so that a change meanwhile cannot tear it."""
        pictures, path = flag(request, "pictures", "1"), self._library.path

        def write(file: BinaryIO) -> int:
            data = self._library.gallery.stored.data
            write_log(data if pictures else data.without_pictures(), file).write(file)
            return file.seek(0, os.SEEK_END)

        if not self._library.data:
            raise UsageError("An ONNX graph is downloaded by copying its file.")
        stem, ending = os.path.splitext(os.path.basename(path))
        name = f"{stem}{'' if pictures else '-no-pictures'}{ending}"
        async with self._downloading:
            with tempfile.TemporaryFile() as file:
                length = await self._read(lambda: write(file))
                file.seek(0)
                return await send_file(request, name, "application/octet-stream", lambda: file.read(1 << 18), length)

    async def upload(self, request: web.Request) -> web.Response:
        """Add a photo or a still to a batch. `count` is how many the page knows it to have."""
        library, query, still = self._library, request.query, self._still(request)
        label = checked_label(query["label"]) if "label" in query else None
        batch = self._batch(query.get("batch", ""), None if number(request, "count") else Batch(library.path))
        at, distinct = _point(request), flag(request, "distinct")
        async with self._photo(request, needed=not still) as content:
            picture = still.picture if still else content
            if still and still.seen and still.seen.result.objects:
                at = await self._read(functools.partial(still.seen.traced, at))
            await self._read(lambda: library.stage(batch, picture, label, query.get("name"), at, distinct))
        return web.json_response({"count": len(batch.names)})

    async def job(self, request: web.Request) -> web.Response:
        name = (await json_object(request, "job")).get("job")
        return await self._change(request, lambda: self._library.start(name))

    async def teach(self, request: web.Request) -> web.Response:
        library, query = self._library, request.query
        if "batch" in query:
            batch = self._batch(query["batch"], take=True)
            return await self._change(request, lambda: library.teach_batch(batch)._asdict())
        label, at, still = checked_label(query.get("label")), _point(request), self._still(request)
        unsure = self._unsure(request) if "recent" in query else None
        async with self._photo(request, needed=False) as content:
            seen = still.seen if still else None if unsure or content else self._newest()
            picture = unsure.frame if unsure else seen.picture if seen else still.picture if still else content

            def teach_shown() -> dict[str, Any]:
                point = None if unsure else seen.traced(at) if seen else at
                return library.teach(picture, label, query.get("name"), point, not content)._asdict()

            return await self._change(request, teach_shown)

    async def scene(self, request: web.Request) -> web.Response:
        library, replace = self._library, flag(request, "replace")

        def capture(content: bytes) -> dict[str, Any]:
            return library.teach_scene(content or empty_scene(self._live.pictures(), library.crop), replace)._asdict()

        async with self._photo(request, needed=False) as content:
            return await self._change(request, lambda: capture(content))

    async def relabel(self, request: web.Request) -> web.Response:
        body = await json_object(request, "names", "label", "to")
        (names, label), to = chosen(body), checked_label(body.get("to"))
        return await self._change(request, lambda: {"names": self._library.relabel(names, label, to)})

    async def remove(self, request: web.Request) -> web.Response:
        body = await json_object(request, "names", "label", "background")
        (names, label), background = chosen(body), body.get("background") is True
        return await self._change(request, lambda: {"names": self._library.remove(names, label, background)})

    async def settings(self, request: web.Request) -> web.Response:
        def store() -> dict[str, Any]:
            self._library.set(body)
            return self._summary()

        body = await json_object(request, "crop", "line", "min_confidence")
        return await self._change(request, store)

    async def camera(self, request: web.Request) -> web.Response:
        locked = (await json_object(request, "locked")).get("locked")
        if not isinstance(locked, bool):
            raise UsageError("locked is true or false.")
        if not (camera := self._live.loop.feed and self._live.loop.feed.camera):
            raise UsageError("Only a Raspberry Pi camera can be locked here. Set a USB camera with v4l2-ctl.")

        def store() -> dict[str, Any]:
            settings = camera.lock() if locked else camera.unlock()
            with self._library.step(None):
                store_camera(self._library.path, settings)
            return {"locked": locked}

        return await self._change(request, store)

    async def undo(self, request: web.Request) -> web.Response:
        return await self._change(request, lambda: {"undone": self._library.undo(request.query.get("step"))})
