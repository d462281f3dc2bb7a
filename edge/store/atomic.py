"""Writing whole or not at all: a lock between writers, an atomic replacement, and an append that undoes itself."""

import contextlib
import errno
import fcntl
import os
import stat
from collections.abc import Iterator, Sequence
from typing import BinaryIO

from edge.errors import EdgeError, UsageError, WriteError
from edge.store.permissions import create_like


def _beside(path: str, ending: str) -> str:
    folder, name = os.path.split(os.path.realpath(path))
    return os.path.join(folder, f".{name}.{ending}")


@contextlib.contextmanager
def _explained(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise WriteError(path, str(error.strerror)) from error


def _check_writable(path: str) -> None:
    """A rename would go through whatever the old file's own permissions say, so ask them first."""
    if not os.path.exists(path):
        return
    mode = os.stat(path).st_mode
    if not stat.S_ISREG(mode):
        raise OSError(errno.EINVAL, "it is not an ordinary file")
    if not mode & 0o222 or not os.access(path, os.W_OK):
        raise OSError(errno.EACCES, "it is read-only")


def check_own(path: str, what: str, endings: tuple[str, ...], mark: str) -> None:
    """Refuse to write over a user's file by a slip of the hand. mark: what a file of ours has among its first bytes."""
    if not path.lower().endswith(endings):
        raise UsageError(f"The {what.split()[-1]}'s name must end in {endings[0]}, and {path} does not.")
    if os.path.exists(path) and os.path.getsize(path):  # a power cut can leave an empty one
        with open(path, "rb") as file:
            if mark.encode() not in file.read(1024):
                raise EdgeError(f"{path} exists and is not a {what}, so it was left alone.")


@contextlib.contextmanager
def locked(path: str) -> Iterator[None]:
    """Wait until no other writer has this gallery, and keep them out. Readers need no lock."""
    side = _beside(path, "lock")
    with _explained(path):
        _check_writable(path)
        while True:
            lock = os.open(side, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)  # NFS locks only what is open to write
            if not os.fstat(lock).st_size:
                with contextlib.suppress(PermissionError):
                    os.fchmod(lock, 0o666)  # so that another user's writer can wait on it
            fcntl.flock(lock, fcntl.LOCK_EX)
            with contextlib.suppress(FileNotFoundError):
                if os.path.samestat(os.fstat(lock), os.stat(side)):  # else the writer before us has removed it
                    break
            os.close(lock)
    try:
        yield
    finally:
        with contextlib.suppress(OSError):
            os.unlink(side)
        os.close(lock)


@contextlib.contextmanager
def atomic_write(path: str, made_from: Sequence[str] = (), durable: bool = True) -> Iterator[BinaryIO]:
    """A file that takes the place of path, whole, if the block ends well. Writers that may meet hold `locked(path)`.

    made_from: galleries that it shows something of. Nobody can read it who cannot read them.
    durable: it is on the disk when the block ends, and so survives a power cut.
    """
    target, temporary = os.path.realpath(path), _beside(path, "new")
    with _explained(path):
        with contextlib.suppress(FileNotFoundError):
            os.unlink(temporary)  # left by a writer that was killed
        try:
            with open(create_like(temporary, target, made_from), "wb") as file:
                yield file
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
            os.replace(temporary, target)
        except BaseException:
            with contextlib.suppress(OSError):
                os.unlink(temporary)
            raise
    if durable:
        folder = os.open(os.path.dirname(target), os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


@contextlib.contextmanager
def appending(path: str, length: int) -> Iterator[BinaryIO]:
    """A file, at the end of its first `length` bytes. The caller holds `locked(path)`.

    What the block writes is on the disk when it ends. If it fails, the file is cut back to that length.
    """
    with _explained(path):
        with contextlib.suppress(FileNotFoundError):
            os.unlink(_beside(path, "new"))  # left by a writer that was killed
        try:
            with open(path, "r+b") as file:
                file.truncate(file.seek(length))  # and so is anything past that length
                yield file
                file.flush()
                os.fsync(file.fileno())
        except BaseException:
            with contextlib.suppress(OSError):
                os.truncate(path, length)
            raise
