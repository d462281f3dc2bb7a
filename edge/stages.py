"""The stages of a search. `edge-query bench` times them on a board, and `edge-sim profile` counts them."""

import itertools
import os
import zlib
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from edge.arrays import Bytes
from edge.gallery import Gallery
from edge.imaging.frame import Frame, Size
from edge.imaging.images import read_frame
from edge.recognition.recogniser import Question, frame_for
from edge.results import Result

ONCE = ("start-up", "opening")
EACH_QUERY = ("decoding", "thumbnail", "encoding", "ranking")
STAGES = ONCE + EACH_QUERY


class CameraBuffer(NamedTuple):
    """A YUV420 frame, as a camera hands it over."""

    data: Bytes
    size: Size

    @classmethod
    def showing(cls, image: str, size: Size) -> "CameraBuffer":
        frame = read_frame(image, max(size))
        luma, chroma = frame.thumbnail(size)[0], frame.thumbnail((size[0] // 2, size[1] // 2))[1:]
        return cls(np.concatenate([luma.reshape(-1), chroma.reshape(-1)]), size)


def walk(path: str, queries: Iterable[str | CameraBuffer], k: int, mark: Callable[[str], object]) -> Result:
    """Open a gallery and search it for each query, calling mark with each stage's name as that stage ends.

    Start-up is the caller's: it is all that came before. An ONNX graph encodes and ranks in one run, which all
    falls under ranking. Returns the last query's result.
    """
    recogniser = Gallery.open(path).recogniser
    inner = itertools.cycle(["thumbnail", "encoding"])
    question = Question(k, on_stage=lambda: mark(next(inner)))
    mark("opening")
    for query in queries:
        picture = Frame.from_yuv420(query.data, *query.size) if isinstance(query, CameraBuffer) else query
        frame = frame_for(recogniser, picture)
        mark("decoding")
        result = recogniser.search(frame, question)
        mark("ranking")
    return result


def fingerprint(path: str | os.PathLike[str]) -> int:
    """A checksum by which `edge-sim calibrate` knows that it has the files that were timed."""
    checksum = 0
    with open(path, "rb") as file:
        while piece := file.read(1 << 20):
            checksum = zlib.crc32(piece, checksum)
    return checksum
