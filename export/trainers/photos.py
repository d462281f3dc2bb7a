"""The photos of a build, streamed from their files as often as a trainer needs them."""

import contextlib
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import TypeVar

from tqdm import tqdm

from edge.errors import EdgeError, OnError, PictureError
from edge.imaging.folders import Photo, label_of
from edge.imaging.frame import Crop, Frame
from edge.imaging.images import read_frame
from edge.objects.background import segment
from edge.store.data import Background

T = TypeVar("T")


@contextlib.contextmanager
def every_core() -> Iterator[Executor]:
    """A thread for each core. Work that has not started is dropped on the way out, so Ctrl-C is prompt."""
    executor = ThreadPoolExecutor(os.cpu_count())
    try:
        yield executor
    finally:
        executor.shutdown(cancel_futures=True)


class Photos:
    """Photos that can be passed over many times, on every core, with only a few in memory at once."""

    def __init__(
        self,
        photos: Sequence[Photo],
        executor: Executor,
        on_error: OnError,
        crop: Crop | None = None,
        progress: bool = False,
        background: Background | None = None,
    ) -> None:
        """executor: runs closures, so it is a pool of threads. Decoding and the kernels release the GIL."""
        self.photos, self.executor, self.crop, self.background = photos, executor, crop, background
        self.labels = [label_of(photo.name) for photo in photos]
        self._on_error, self._progress = on_error, progress
        self._unreadable: set[int] = set()

    def __len__(self) -> int:
        return len(self.photos)

    def map(
        self, work: Callable[[int, Frame], T], side: int, task: str, positions: Iterable[int] | None = None
    ) -> Iterator[tuple[int, T]]:
        """As `frames`, but with each object cut out if there is a background: this is what a method will see."""
        background = self.background
        if background is None:
            return self.frames(work, side, task, positions)

        def on_object(position: int, frame: Frame) -> T:
            (cut_out,) = segment(background, frame.thumbnail(background.size)).thumbnails((side, side))
            return work(position, Frame(tuple(cut_out)))

        return self.frames(on_object, max(background.size), task, positions)

    def frames(
        self, work: Callable[[int, Frame], T], side: int, task: str, positions: Iterable[int] | None = None
    ) -> Iterator[tuple[int, T]]:
        """Each position with `work(position, frame)`, in order. The frame is upright and cropped.

        side: the pixels each way that work needs, as in `read_frame`.
        task: the progress bar's title.
        An unreadable photo is reported once and left out. If no photo can be read, this raises EdgeError.
        """

        def run(position: int) -> T:
            return work(position, read_frame(self.photos[position].picture, side, self.crop).cropped(self.crop))

        wanted = range(len(self)) if positions is None else map(int, positions)
        waiting = deque(position for position in wanted if position not in self._unreadable)
        running: deque[tuple[int, Future[T]]] = deque()
        ahead = 4 * (os.cpu_count() or 1)
        hidden = None if self._progress else True  # None hides it unless stderr is a terminal
        with tqdm(total=len(waiting), desc=task, unit="photo", leave=False, disable=hidden) as bar:
            while waiting or running:
                while waiting and len(running) < ahead:
                    position = waiting.popleft()
                    running.append((position, self.executor.submit(run, position)))
                position, future = running.popleft()
                try:
                    result = future.result()
                except PictureError as error:
                    self._unreadable.add(position)
                    bar.clear()
                    self._on_error(error)
                else:
                    yield position, result
                bar.update()
        if len(self._unreadable) == len(self):
            raise EdgeError("No photo could be used, so nothing was written.")
