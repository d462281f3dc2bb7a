"""The device runtime: open a gallery and ask which stored pictures look like this one."""

from typing import TYPE_CHECKING, Any

from edge.errors import EdgeError, GalleryError, PictureError
from edge.frame import Crop, Frame
from edge.gallery import Gallery
from edge.results import Match, Result

if TYPE_CHECKING:
    from edge.camera.loop import watch

__all__ = ["Crop", "EdgeError", "Frame", "Gallery", "GalleryError", "Match", "PictureError", "Result", "watch"]


def __getattr__(name: str) -> Any:
    """`watch` is imported when it is first asked for, so that a plain search does not pay for it."""
    if name != "watch":
        raise AttributeError(f"module 'edge' has no attribute {name!r}")
    from edge.camera.loop import watch

    return watch
