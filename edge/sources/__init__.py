"""Cameras, streams and videos, as iterators of frames."""
