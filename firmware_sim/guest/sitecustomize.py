"""Caps a 32-bit guest's memory by taking the rest of its address space. qemu 7.2's own cap, -R, crashes on one."""

import mmap
import os

_STEP_MB = 32
_taken = [
    mmap.mmap(-1, _STEP_MB << 20, mmap.MAP_PRIVATE, 0) for _ in range(int(os.environ["EDGE_SIM_TAKEN_MB"]) // _STEP_MB)
]
