"""Telling whether raw frames are full range, as rpicam-vid writes them, or limited, as ffmpeg does."""

import io
import itertools

import numpy as np

from edge.errors import Note, PictureError
from edge.imaging.frame import Frame
from edge.sources.capture import Pictures, Source
from edge.sources.streams import Reader, space_of, yuv420

_EXAMINED = 64  # frames, after which the answer stands
_RARE = 0.001  # a share of the samples that noise and compression can account for


class _Levels:
    """Limited range puts black at 16 and white at 235. Luma well past either shows full range, for good.

    Until then, luma that runs up to either and stops short shows limited range. A dull scene shows neither.
    """

    full, limited, left = False, False, _EXAMINED

    def examine(self, frame: Frame | PictureError) -> None:
        self.left -= 1
        if isinstance(frame, Frame):
            luma = frame.planes[0][::5, ::5]
            share = np.bincount(luma.ravel(), minlength=256) / luma.size
            ends = (share[16:20].sum(), share[:16].sum()), (share[232:236].sum(), share[236:].sum())
            self.full = share[:12].sum() + share[241:].sum() > 2 * _RARE
            self.limited |= any(within > max(_RARE, 4 * past) for within, past in ends)
        if self.full:
            self.limited, self.left = False, 0


def raw_frames(source: Source, reader: Reader, file: io.FileIO | None, on_note: Note) -> Pictures:
    """Each frame in the range that was given, or else that seems right by then. file: a recording's."""
    assert source.size
    layout = source.size, source.row_bytes, space_of(source.matrix, source.range == "limited")
    if source.range or source.row_bytes not in (None, source.size[0]):  # ffmpeg never pads
        yield from yuv420(reader, *layout)
        return
    levels, told = _Levels(), None
    if file:  # its start decides, so that its first frames are read like the rest
        start = file.tell() - len(reader.ahead)
        for frame in itertools.takewhile(lambda _: levels.left, yuv420(reader, *layout)):
            levels.examine(frame)
        levels.left = 0
        file.seek(start)
        reader.ahead.clear()
    for frame in yuv420(reader, *layout):
        if levels.left:
            levels.examine(frame)
        if isinstance(frame, Frame):
            if told != levels.limited and (told or not levels.full):
                told = levels.limited
                on_note(
                    f"The raw frames are taken as {'limited' if told else 'full'} range, going by their levels. "
                    "To be sure, give --range: full for rpicam-vid, and usually limited for ffmpeg."
                )
            if levels.limited:
                frame = Frame(frame.planes, space_of(source.matrix, limited=True))
        yield frame
