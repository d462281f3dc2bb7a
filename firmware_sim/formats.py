"""Frames as a microcontroller's camera gives them."""

from typing import NamedTuple

import numpy as np

from edge.imaging.frame import Frame, Size
from edge.imaging.images import read_frame, to_image
from edge.stages import CameraBuffer


class RawFrame(NamedTuple):
    """Unpadded rows, of an even width and height."""

    data: bytes
    size: Size
    format: str

    @classmethod
    def showing(cls, image: str, size: Size, format: str) -> "RawFrame":
        if format == "yuv420":
            return cls(CameraBuffer.showing(image, size).data.tobytes(), size, format)
        frame = read_frame(image, max(size))
        planes = frame.thumbnail(size)
        if format == "grey":
            return cls(planes[0].tobytes(), size, format)
        if format == "yuyv":
            chroma = np.dstack(tuple(frame.thumbnail((size[0] // 2, size[1]))[1:])).reshape(planes[0].shape)
            return cls(np.dstack([planes[0], chroma]).tobytes(), size, format)
        rgb = np.asarray(to_image(Frame(tuple(planes)), max(size)))
        if format in ("rgb", "bgr"):
            return cls((rgb if format == "rgb" else rgb[..., ::-1]).tobytes(), size, format)
        words = (rgb >> np.array([3, 2, 3])) @ np.array([1 << 11, 1 << 5, 1])
        return cls(words.astype("<u2" if format == "rgb565" else ">u2").tobytes(), size, format)
