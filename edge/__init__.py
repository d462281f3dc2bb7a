"""The device runtime: open a gallery and ask which stored pictures look like this one."""

from edge.errors import EdgeError, GalleryError, PictureError
from edge.frame import Crop, Frame

__all__ = ["Crop", "EdgeError", "Frame", "GalleryError", "PictureError"]
