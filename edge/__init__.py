"""The device runtime: open a gallery and ask which stored pictures look like this one."""

import importlib
from typing import TYPE_CHECKING, Any

from edge.errors import EdgeError, GalleryError, PictureError

if TYPE_CHECKING:
    from edge.gallery import Gallery
    from edge.imaging.frame import Crop, Frame
    from edge.results import Match, Result
    from edge.watch.loop import watch
else:
    # `edge.watch` is the function. Python binds the package to that name at its first import only, so do that now.
    importlib.import_module("edge.watch")
    del watch

__version__ = "0.3.0"

__all__ = ["Crop", "EdgeError", "Frame", "Gallery", "GalleryError", "Match", "PictureError", "Result", "watch"]

_MODULES = {
    **dict.fromkeys(["Crop", "Frame"], "imaging.frame"),
    **dict.fromkeys(["Match", "Result"], "results"),
    "Gallery": "gallery",
    "watch": "watch.loop",
}


def __getattr__(name: str) -> Any:
    """Names are imported when first asked for: a search needs no camera, and `edge-query` acts before numpy loads."""
    if name not in _MODULES:
        raise AttributeError(f"module 'edge' has no attribute {name!r}")
    return globals().setdefault(name, getattr(importlib.import_module(f"edge.{_MODULES[name]}"), name))


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
