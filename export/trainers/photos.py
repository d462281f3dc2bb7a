"""The photos of a build, streamed from their files as often as a trainer needs them."""

import contextlib
import functools
import itertools
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from tqdm import tqdm

from edge.errors import EdgeError, OnError, PictureError
from edge.imaging.folders import Photo, label_of
from edge.imaging.frame import Crop, Frame
from edge.imaging.images import Picture, read_frame
from edge.objects.background import taught_from
from edge.store.data import Background

T = TypeVar("T")

_BATCH = 256  # photos in a task for a cluster, whose scheduler spends about a millisecond on each task


@contextlib.contextmanager
def every_core() -> Iterator[Executor]:
    """A thread for each core. Work that has not started is dropped on the way out, so Ctrl-C is prompt."""
    executor = ThreadPoolExecutor(os.cpu_count())
    try:
        yield executor
    finally:
        executor.shutdown(cancel_futures=True)


class RemoteExecutor(Executor):
    """One whose work runs on other machines, which have the photos at the same paths."""

    @property
    def threads(self) -> int:
        raise NotImplementedError


Job = tuple[int, Picture]
Work = Callable[[int, Frame], T]


def _run(work: Work[T], side: int, crop: Crop | None, jobs: Sequence[Job]) -> list[T | PictureError]:
    results: list[T | PictureError] = []
    for position, picture in jobs:
        try:
            results.append(work(position, read_frame(picture, side, crop).cropped(crop)))
        except PictureError as error:
            results.append(error)
    return results


def _portable(picture: Picture) -> Picture:
    """A photo as another machine can read it. A video's frames lie in temporary files that only this one has."""
    if isinstance(picture, str):
        return os.path.abspath(picture)
    return Path(picture).read_bytes() if isinstance(picture, os.PathLike) else picture


def decoded(
    executor: Executor, work: Work[T], jobs: Sequence[Job], side: int, crop: Crop | None
) -> Iterator[T | PictureError]:
    """`work(position, frame)` for each position and picture, in order, with only a few under way on each core.

    side: the pixels each way that work needs, as in `read_frame`. The frame is upright and cropped.
    """
    run, remote = functools.partial(_run, work, side, crop), isinstance(executor, RemoteExecutor)
    ahead = 4 * (executor.threads if isinstance(executor, RemoteExecutor) else os.cpu_count() or 1)
    size = min(len(jobs) // ahead + 1, _BATCH) if remote else 1
    batches = (jobs[start : start + size] for start in range(0, len(jobs), size))
    running: deque[tuple[Sequence[Job], Future[list[T | PictureError]]]] = deque()
    while True:
        for batch in itertools.islice(batches, ahead - len(running)):
            sent = [(position, _portable(picture)) for position, picture in batch] if remote else batch
            running.append((batch, executor.submit(run, sent)))
        if not running:
            return
        batch, future = running.popleft()
        for job, result in zip(batch, future.result(), strict=True):
            if remote and isinstance(result, PictureError) and not isinstance(run([job])[0], PictureError):
                raise EdgeError(f"On a worker, {result} Each needs the photos at this path, and the same extras.")
            yield result


class Photos:
    """Photos that can be passed over many times, in parallel, with only a few in memory at once."""

    def __init__(
        self,
        photos: Sequence[Photo],
        executor: Executor,
        on_error: OnError,
        crop: Crop | None = None,
        progress: bool = False,
        background: Background | None = None,
    ) -> None:
        """executor: threads, since decoding and the kernels release the GIL, or a cluster, to which work is pickled."""
        self.photos, self.executor, self.crop, self.background = photos, executor, crop, background
        self.labels = [label_of(photo.name) for photo in photos]
        self.job = "objects" if background else "whole"
        self._on_error, self._progress = on_error, progress
        self._unreadable: set[int] = set()

    def __len__(self) -> int:
        return len(self.photos)

    def map(
        self, work: Work[T], side: int, task: str, positions: Iterable[int] | None = None
    ) -> Iterator[tuple[int, T]]:
        """As `frames`, but with each object cut out if there is a background: this is what a method will see."""
        background = self.background
        if background is None:
            return self.frames(work, side, task, positions)

        def on_object(position: int, frame: Frame) -> T:
            (cut_out,) = taught_from(background, frame.thumbnail(background.size), frame.at).thumbnails(
                (side, side), at=frame.at
            )
            return work(position, Frame(tuple(cut_out)))

        return self.frames(on_object, max(background.size), task, positions)

    def frames(
        self, work: Work[T], side: int, task: str, positions: Iterable[int] | None = None
    ) -> Iterator[tuple[int, T]]:
        """Each position with `work(position, frame)`, as in `decoded`.

        task: the progress bar's title.
        An unreadable photo is reported once and left out. If no photo can be read, this raises EdgeError.
        """
        wanted = range(len(self)) if positions is None else map(int, positions)
        jobs = [(position, self.photos[position].picture) for position in wanted if position not in self._unreadable]
        hidden = None if self._progress else True  # None hides it unless stderr is a terminal
        with tqdm(total=len(jobs), desc=task, unit="photo", leave=False, disable=hidden) as bar:
            for (position, _), result in zip(jobs, decoded(self.executor, work, jobs, side, self.crop), strict=True):
                if isinstance(result, PictureError):
                    bar.clear()
                    self.leave_out(position, result)
                else:
                    yield position, result
                bar.update()
        if len(self._unreadable) == len(self):
            raise EdgeError("No photo could be used, so nothing was written.")

    def leave_out(self, position: int, error: PictureError) -> None:
        """Report a photo that cannot be used, and pass over it from now on."""
        self._unreadable.add(position)
        self._on_error(error)
