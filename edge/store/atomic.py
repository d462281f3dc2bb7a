"""The one way to write a gallery: under a lock, to a temporary file that is synced and then renamed."""

import contextlib
import errno
import fcntl
import os
import stat
from collections.abc import Iterator
from typing import BinaryIO

from edge.errors import WriteError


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


@contextlib.contextmanager
def locked(path: str) -> Iterator[None]:
    """Wait until no other writer has this gallery, and keep them out. Readers need no lock."""
    side = _beside(path, "lock")
    with _explained(path):
        _check_writable(path)
        while True:
            lock = os.open(side, os.O_RDONLY | os.O_CREAT | os.O_NOFOLLOW, 0o666)
            fcntl.flock(lock, fcntl.LOCK_EX)
            if os.fstat(lock).st_nlink:  # else the writer before us has removed this side file
                break
            os.close(lock)
    try:
        yield
    finally:
        with contextlib.suppress(OSError):
            os.unlink(side)
        os.close(lock)


@contextlib.contextmanager
def atomic_write(path: str) -> Iterator[BinaryIO]:
    """A file that takes the place of path, whole, if the block ends well. The caller holds `locked(path)`."""
    target, temporary = os.path.realpath(path), _beside(path, "new")
    with _explained(path):
        with contextlib.suppress(FileNotFoundError):
            os.unlink(temporary)  # left by a writer that was killed
        try:
            with open(temporary, "xb") as file:
                # There may be no old file, a user may not give files away, and FAT has no owners.
                with contextlib.suppress(FileNotFoundError, PermissionError):
                    old = os.stat(target)
                    os.fchmod(file.fileno(), stat.S_IMODE(old.st_mode))
                    os.fchown(file.fileno(), old.st_uid, old.st_gid)
                yield file
                file.flush()
                os.fsync(file.fileno())
            os.replace(temporary, target)
        except BaseException:
            with contextlib.suppress(OSError):
                os.unlink(temporary)
            raise
    folder = os.open(os.path.dirname(target), os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
