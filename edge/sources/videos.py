"""Videos among the photos that `add` and `build` are given."""

import os
import shutil
import tempfile
import weakref
from collections.abc import Iterable, Iterator

from edge.errors import EdgeError, OnError, explained
from edge.imaging.folders import Found, Photo
from edge.imaging.frame import Crop
from edge.imaging.images import shrunk
from edge.recognition.recogniser import StoredRecogniser
from edge.sources.capture import Source, SourceError, is_video

_SPOOLED_SIDE = 640  # within the crop: more than any trainer reads


class _Spool:
    """A temporary folder, which goes when nothing refers to it."""

    def __init__(self) -> None:
        self.folder = tempfile.mkdtemp(prefix="edge-frames-")
        weakref.finalize(self, shutil.rmtree, self.folder, ignore_errors=True)


class _Spooled(os.PathLike[str]):
    """A frame's file, which keeps its folder there."""

    def __init__(self, spool: _Spool, number: int) -> None:
        self._spool, self._number = spool, number

    def __fspath__(self) -> str:
        return os.path.join(self._spool.folder, f"{self._number}.jpg")


def _on_disk(frames: Iterable[Photo], crop: Crop | None) -> Iterator[Photo]:
    spool = _Spool()
    for number, photo in enumerate(frames):
        image, path = shrunk(photo.picture, _SPOOLED_SIDE, crop, "YCbCr"), _Spooled(spool, number)
        with explained(EdgeError, f"Cannot keep frames in {spool.folder}", "Set TMPDIR."):
            image.save(os.fspath(path), quality=95)
        yield Photo(photo.name, path)


def with_frames(
    found: Iterable[Found],
    crop: Crop | None,
    on_error: OnError,
    keep: bool = False,
    against: StoredRecogniser | None = None,
) -> Iterator[Photo]:
    """Each file as a photo, and in the place of a video its distinct frames, named `<its name>@<seconds>`.

    on_error: gets each video that cannot be read, or not all of it.
    keep: the photos will be held, so put the frames in temporary files rather than in memory.
    against: as for `distinct_frames`.
    """
    for name, path in found:
        if not is_video(path):
            yield Photo(name, path)
            continue
        from edge.sources.selection import distinct_frames

        frames = distinct_frames(Source(path), on_error, crop=crop, against=against)
        named = (frame._replace(name=f"{name}@{frame.name.rpartition('@')[2]}") for frame in frames)
        try:
            yield from _on_disk(named, crop) if keep else named
        except SourceError as error:
            on_error(error)
