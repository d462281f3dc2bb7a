"""Giving memory back. glibc keeps what each thread has freed, so a server would stay as large as its largest change."""

import ctypes
import platform

_M_ARENA_MAX = -8
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def share_one_heap() -> None:
    """Call it before any thread starts."""
    if _GLIBC:
        _GLIBC.mallopt(_M_ARENA_MAX, 1)


def release_freed() -> None:
    if _GLIBC:
        _GLIBC.malloc_trim(0)
