"""A guest's resident memory, apart from qemu's own."""

import contextlib
import re
import subprocess
import time
from pathlib import Path

from firmware_sim.emulator import GUEST_BASE

_MAPPING = re.compile(rb"^([0-9a-f]+)-[0-9a-f]+ .*\n(?:.*\n)*?Rss: +(\d+) kB", re.MULTILINE)
_SECONDS = 0.02  # about a million emulated instructions


def peak_resident_bytes(guest: subprocess.Popen[bytes]) -> int:
    """Sample a running guest until it ends."""
    peak = 0
    while guest.poll() is None:
        with contextlib.suppress(FileNotFoundError, ProcessLookupError, PermissionError):  # it has just ended
            mappings = _MAPPING.findall(Path(f"/proc/{guest.pid}/smaps").read_bytes())
            peak = max(peak, sum(int(kib) for start, kib in mappings if GUEST_BASE <= int(start, 16) < 2 * GUEST_BASE))
        time.sleep(_SECONDS)
    return peak << 10
