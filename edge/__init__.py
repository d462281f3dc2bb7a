"""The device runtime: open a gallery and ask which stored pictures look like this one."""

from edge.errors import EdgeError, GalleryError, PictureError
from edge.frame import Crop, Frame
from edge.gallery import Gallery
from edge.results import Match, Result

__all__ = ["Crop", "EdgeError", "Frame", "Gallery", "GalleryError", "Match", "PictureError", "Result"]
