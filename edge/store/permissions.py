"""Who may read a new file: whoever could read the one that it replaces, and the galleries that it is made from."""

import contextlib
import os
import stat
import sys
from collections.abc import Sequence

_ACL = "system.posix_acl_access"


def _attributes(file: str | int) -> dict[str, bytes]:
    """The extended attributes that can be read. Linux keeps access control lists among them."""
    found = {}
    if sys.platform == "linux":
        with contextlib.suppress(OSError):  # the file system may have none
            for name in os.listxattr(file):
                with contextlib.suppress(OSError):
                    found[name] = os.getxattr(file, name)
    return found


def _copy_attributes(descriptor: int, attributes: dict[str, bytes]) -> None:
    if sys.platform == "linux":
        with contextlib.suppress(OSError):
            os.removexattr(descriptor, _ACL)  # the folder's default may have given it one
        for name, value in attributes.items():
            with contextlib.suppress(OSError):  # some need privileges
                os.setxattr(descriptor, name, value)


def _allowed(descriptor: int, original: str) -> int:
    """The mode bits that give nobody but the new file's owner more than the original does."""
    found, acl = os.stat(original), _attributes(original).get(_ACL)
    if (found.st_gid, acl) == (os.fstat(descriptor).st_gid, _attributes(descriptor).get(_ACL)):
        return found.st_mode | 0o700
    # The group's bits now stand for other people, who get only what everybody had.
    everybody = 0 if acl else found.st_mode & found.st_mode >> 3 & 0o7
    return 0o700 | everybody << 3 | everybody


def create_like(path: str, replaced: str, made_from: Sequence[str]) -> int:
    """Create a file for writing, with the owner, mode and attributes of `replaced`, if that exists.

    Otherwise it takes the group and access control list of the first of made_from. Either way, nobody can read it
    who cannot read all of those.
    """
    replaces = os.path.exists(replaced)
    originals = [replaced] * replaces + list(made_from)
    mode = 0o666
    for original in originals:
        mode &= os.stat(original).st_mode | 0o600
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
    if not originals:
        return descriptor
    first, attributes = os.stat(originals[0]), _attributes(originals[0])
    mode = stat.S_IMODE((first if replaces else os.fstat(descriptor)).st_mode)  # a new file obeys the umask too
    with contextlib.suppress(OSError):  # a user may not give files away, and FAT has no owners
        os.fchown(descriptor, -1, first.st_gid)
        os.fchown(descriptor, first.st_uid if replaces else -1, -1)
    _copy_attributes(descriptor, {name: value for name, value in attributes.items() if replaces or name == _ACL})
    for original in originals:
        mode &= _allowed(descriptor, original)
    with contextlib.suppress(PermissionError):  # FAT has no modes either
        os.fchmod(descriptor, mode)
    return descriptor
