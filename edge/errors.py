"""Failures that a user can mend. A command prints one as a single line, with no traceback."""

import importlib
from types import ModuleType


class EdgeError(Exception):
    """Base of every such failure. Its text names the thing, the cause and, if there is one, the remedy."""


class UsageError(EdgeError, ValueError):
    """An impossible option or argument. Commands exit with status 2."""


class PictureError(EdgeError):
    """One picture cannot be read. Commands name it, carry on with the rest and exit with status 1."""


class GalleryError(EdgeError):
    """A gallery cannot be read or written."""


class ImpossibleData(GalleryError):
    """Sizes or values that no writer produces. The text is a phrase; the reader adds the file's name."""


def stop(error: EdgeError) -> None:
    """The `on_error` that carries on after nothing."""
    raise error


def install_line(extra: str) -> str:
    """How to get one of the distribution's extras."""
    return f'In the edge-vq source folder, run: pip install ".[{extra}]"'


def require(module: str, extra: str, purpose: str) -> ModuleType:
    """Import a module that only an extra installs, or say how to get it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise EdgeError(f"{purpose} needs {error.name}. {install_line(extra)}") from error
