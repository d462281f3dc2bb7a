"""Telling whether raw frames are full range, as rpicam-vid writes them, or limited, as ffmpeg does."""

import itertools
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from edge.errors import PictureError
from edge.imaging.frame import Frame
from edge.sources.streams import space_of

_EXAMINED = 64  # frames, after which the answer stands
_RARE = 0.001  # a share of the samples that noise and compression can account for


class Levels:
    """Limited range puts black at 16 and white at 235. Luma well past either shows full range, for good.

    Until then, luma that runs up to either and stops short shows limited range. A dull scene shows neither.
    """

    def __init__(self) -> None:
        self._full = self._limited = False
        self._left = _EXAMINED

    def _examine(self, frame: Frame | PictureError) -> None:
        self._left -= 1
        if isinstance(frame, Frame):
            luma = frame.planes[0][::5, ::5]
            share = np.bincount(luma.ravel(), minlength=256) / luma.size
            ends = (share[16:20].sum(), share[:16].sum()), (share[232:236].sum(), share[236:].sum())
            self._full = share[:12].sum() + share[241:].sum() > 2 * _RARE
            self._limited |= any(within > max(_RARE, 4 * past) for within, past in ends)
        if self._full:
            self._limited, self._left = False, 0

    def preview(self, frames: Iterable[Frame | PictureError]) -> None:
        """Decide from the start of a recording, so that its first frames are read like the rest."""
        for frame in itertools.takewhile(lambda _: self._left, frames):
            self._examine(frame)
        self._left = 0

    def applied(
        self, frames: Iterable[Frame | PictureError], matrix: str, on_note: Callable[[str], None]
    ) -> Iterator[Frame | PictureError]:
        """Frames that were read as full range, each in the range that seems right by then."""
        told = None
        for frame in frames:
            if self._left:
                self._examine(frame)
            if isinstance(frame, Frame):
                if told != self._limited and (told or not self._full):
                    told = self._limited
                    on_note(
                        f"The raw frames are taken as {'limited' if told else 'full'} range, going by their levels. "
                        "To be sure, give --range: full for rpicam-vid, and usually limited for ffmpeg."
                    )
                if self._limited:
                    frame = Frame(frame.planes, space_of(matrix, limited=True))
            yield frame
