"""Builds the C kernels. Everything else about the distribution is in pyproject.toml."""

import platform
import sys
from glob import glob
from pathlib import Path

from setuptools import Extension, setup


def neon_flags(machine: str, bits: int, cpuinfo: Path) -> list[str]:
    """What turns NEON on. 32-bit Raspberry Pi OS compiles for ARMv6 on every board, and may run on a 64-bit kernel."""
    if bits == 64 or not machine.startswith(("armv7", "armv8", "aarch64")):
        return []
    return ["-march=armv7-a", "-mfpu=neon"] if {"neon", "asimd"} & set(cpuinfo.read_text().split()) else []


NEON = neon_flags(platform.machine(), sys.maxsize.bit_length() + 1, Path("/proc/cpuinfo"))

# A plain shared library that ctypes loads, so one build serves every Python version.
# It is optional: without a compiler the install succeeds and runs on numpy.
kernels = Extension(
    "edge.engine._native",
    sources=sorted(glob("edge/engine/c/**/*.c", recursive=True)),
    depends=sorted(glob("edge/engine/c/**/*.h", recursive=True)),
    extra_compile_args=["-std=c99", "-O3", "-g0", "-fvisibility=hidden", *NEON],
    py_limited_api=True,
    optional=True,
)

if __name__ == "__main__":
    setup(ext_modules=[kernels], options={"bdist_wheel": {"py_limited_api": "cp311"}})
