"""The hand-over from the camera loop to the server. The loop only leaves its newest observation here."""

import asyncio
import contextlib
import time
from collections.abc import Iterator
from typing import Literal, NamedTuple

from edge.imaging.images import Picture
from edge.imaging.kept import jpeg_of
from edge.sources.capture import SourceError
from edge.watch.loop import Loop
from edge.watch.observation import Observation
from edge.web.pictures import view_image

MOST_FPS = 20
"""Of the view. The loop has its own rate."""

_REST = 3  # times as long as a picture took to encode, so that one core still has most of its time for the loop
_GLANCE = 0.01  # seconds between a waiting viewer's looks for a new frame
_SAMPLE_SECONDS = 0.33
_STALE_SECONDS = 3  # beyond the time between frames, after which a silent camera counts as lost

CameraState = Literal["none", "starting", "live", "lost"]


class Shown(NamedTuple):
    """number: it rises with each frame, whatever happens to the camera."""

    number: int
    observation: Observation
    jpeg: bytes


class Live:
    """An output. A frame is encoded only when a viewer asks for it, and once for all who do."""

    def __init__(self, loop: Loop, has_source: bool) -> None:
        self.loop, self._has_source = loop, has_source
        self.fps, self._last, self._since, self._counted = 0.0, 0.0, time.monotonic(), 0
        self._newest: tuple[int, Observation] | None = None
        self._shown: Shown | None = None
        self._encoding, self._rested = asyncio.Lock(), 0.0

    def __call__(self, observation: Observation) -> None:
        number = self._newest[0] + 1 if self._newest else 1
        self._last, self._newest = time.monotonic(), (number, observation)
        if self._last - self._since >= 1:
            self.fps = (number - self._counted) / (self._last - self._since)
            self._since, self._counted = self._last, number

    @property
    def state(self) -> CameraState:
        if not self._has_source:
            return "none"
        feed = self.loop.feed
        if self._newest is None:
            return "starting"
        if feed is None or self.loop.lost:
            return "lost"
        period = 1 / (feed.source.fps or self.fps or 1)
        return "lost" if time.monotonic() - self._last > _STALE_SECONDS + period else "live"

    @property
    def observation(self) -> Observation | None:
        """The newest, unless the camera is lost: an old answer must not pass for the present one."""
        return self._newest[1] if self._newest and self.state == "live" else None

    def pictures(self) -> Iterator[Picture]:
        """A few frames a second from now on, for a thread that can wait."""
        while observation := self.observation:
            yield observation.picture
            time.sleep(_SAMPLE_SECONDS)
        raise SourceError("There is no frame from a camera.")

    async def next(self, after: int, patience: float) -> Shown | None:
        """The newest frame, as soon as that is not number `after`. None if none comes in time."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(patience):
                while not (self._newest and self._newest[0] != after and self.state == "live"):
                    await asyncio.sleep(_GLANCE if self.state == "live" else 10 * _GLANCE)
        if not self._newest or self._newest[0] == after or self.state != "live":
            return None
        wanted = self._newest[0]
        async with self._encoding:
            if not self._shown or self._shown.number < wanted:
                await asyncio.sleep(self._rested - time.monotonic())
                self._shown = await asyncio.to_thread(self._encode, *self._newest)
            return self._shown

    def _encode(self, number: int, observation: Observation) -> Shown:
        start, work = time.monotonic(), time.thread_time()
        jpeg = jpeg_of(view_image(observation.picture, observation.crop))
        self._rested = start + max(1 / MOST_FPS, (1 + _REST) * (time.thread_time() - work))
        return Shown(number, observation, jpeg)
