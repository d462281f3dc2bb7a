"""Failures that a user can mend. A command prints one as a single line, with no traceback."""

import contextlib
import importlib
from collections.abc import Callable, Iterator
from types import ModuleType


class EdgeError(Exception):
    """Base of every such failure. Its text names the thing, the cause and, if there is one, the remedy."""


class UsageError(EdgeError, ValueError):
    """An impossible option or argument. Commands exit with status 2."""


class PictureError(EdgeError):
    """One picture cannot be read. Commands name it, carry on with the rest and exit with status 1."""


class GalleryError(EdgeError):
    """A gallery cannot be read or written. cause: a sentence without the remedy, for a caller that has its own."""

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(f"{cause} {remedy}".rstrip())
        self.cause = cause


class WriteError(GalleryError):
    """A file could not be written, and is as it was."""

    def __init__(self, path: str, reason: str) -> None:
        super().__init__(f"Cannot write {path}: {reason}.", "Nothing was changed.")
        self.reason = reason


class ImpossibleData(GalleryError):
    """Sizes or values that no writer produces. The text is a phrase; the reader adds the file's name."""


OnError = Callable[[EdgeError], None]
"""Gets a failure that concerns one item. If it returns, the rest are still done."""

Note = Callable[[str], None]
"""Gets a sentence for the user."""


def stop(error: EdgeError) -> None:
    """The `on_error` that carries on after nothing."""
    raise error


@contextlib.contextmanager
def explained(kind: type[EdgeError], what: str, remedy: str = "") -> Iterator[None]:
    """A failure of the system in the block is raised as `WHAT: its reason. REMEDY`."""
    try:
        yield
    except OSError as error:
        raise kind(f"{what}: {error.strerror}. {remedy}".rstrip()) from error


class Advice:
    """Words the warnings of one command, so that a remedy is given only with the first that needs it."""

    def __init__(self) -> None:
        self._given: set[str] = set()

    def __call__(self, cause: str, remedy: str) -> str:
        if remedy in self._given:
            return cause
        self._given.add(remedy)
        return f"{cause} {remedy}"


def install_line(extra: str) -> str:
    """How to get one of the distribution's extras."""
    return f'In the edge-vq source folder, run: pip install ".[{extra}]"'


def require(module: str, extra: str, purpose: str) -> ModuleType:
    """Import a module that only an extra installs, or say how to get it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise EdgeError(f"{purpose} needs {error.name}. {install_line(extra)}") from error
