import os
import runpy
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from edge.engine import backend
from tests.sanitizers import SOURCES

NEON = ["-march=armv7-a", "-mfpu=neon"]


@pytest.mark.parametrize(
    ("machine", "bits", "features", "flags"),
    [
        ("armv6l", 32, "half thumb fastmult vfp edsp java tls", []),
        ("armv7l", 32, "half thumb fastmult vfp edsp neon vfpv3 tls", NEON),
        ("armv7l", 32, "half thumb fastmult vfp edsp vfpv3d16", []),
        ("aarch64", 32, "fp asimd evtstrm crc32 cpuid", NEON),
        ("armv8l", 32, "half thumb neon vfpv4", NEON),
        ("aarch64", 64, "fp asimd evtstrm crc32 cpuid", []),
        ("arm64", 64, None, []),
        ("i686", 32, None, []),
    ],
)
def test_a_32_bit_system_gets_neon_if_its_core_has_it(machine, bits, features, flags, tmp_path):
    if features:
        (tmp_path / "cpuinfo").write_text(f"processor\t: 0\nFeatures\t: {features}\n")
    neon_flags = runpy.run_path(str(Path(__file__).parents[2] / "setup.py"))["neon_flags"]
    assert neon_flags(machine, bits, tmp_path / "cpuinfo") == flags


def test_a_library_with_simd_is_not_used_on_armv6(monkeypatch):
    if backend.available()[-1] not in ("avx2", "neon"):
        pytest.skip("the kernels here have no SIMD")
    assert backend._load() is not None
    monkeypatch.setattr(os, "uname", lambda: SimpleNamespace(machine="armv6l"))
    assert backend._load() is None


@pytest.mark.parametrize("target", ["aarch64-macos", "x86_64-macos"])
def test_the_kernels_link_for_macos_without_a_warning(target, tmp_path):
    flags = ["-target", target, "-std=c99", "-O0", "-g0", "-Wall", "-Werror", "-shared", "-fvisibility=hidden"]
    command = [sys.executable, "-m", "ziglang", "cc", *flags, *SOURCES, "-o", tmp_path / "kernels.dylib"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
