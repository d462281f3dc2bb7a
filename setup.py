"""Builds the C library. Everything else about the distribution is in pyproject.toml."""

import importlib.util
import os
import platform
import shlex
import subprocess
import sys
import tempfile
from glob import glob
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

SOURCES = sorted(glob("edge/engine/c/**/*.c", recursive=True))
HEADERS = sorted(glob("edge/engine/c/**/*.h", recursive=True))
FLAGS = ["-std=c99", "-O3", "-g0", "-shared", "-fPIC", "-fvisibility=hidden"]
if sys.platform == "darwin":
    FLAGS += ["-undefined", "dynamic_lookup"]  # Python's own functions are found when the library is loaded

# A 32-bit system may run on a 64-bit kernel, which then names the machine.
ARM_32 = sys.maxsize < 2**32 and platform.machine().startswith(("arm", "aarch64"))

ZIG = [sys.executable, "-m", "ziglang", "cc"]
REMEDY = "xcode-select --install" if sys.platform == "darwin" else "sudo apt install build-essential"
NO_COMPILER = f"edge-vq needs a C compiler. Run `{REMEDY}`, and install again."

# If its index lacks ziglang, pip stops before this file runs again, and repeats only the requirement. So that carries
# the remedy, as the name of an extra. ziglang has no such extra, which pip passes over.
ZIG_RELEASES = f"ziglang[or-run-{'-'.join(REMEDY.replace('--', '').split())}]>=0.13,<0.18"


def can_build(compiler: list[str]) -> bool:
    """A compiler may be on the path and yet lack its headers or its linker."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "probe.c").write_text("#include <stdint.h>\n#include <stdlib.h>\nint32_t probe;\n")
        try:
            command = [*compiler, *FLAGS, f"{folder}/probe.c", "-o", f"{folder}/probe.so"]
            return subprocess.run(command, capture_output=True).returncode == 0
        except OSError:
            return False


def system_compiler() -> list[str] | None:
    """The one that CC names, or else the first usual one that works."""
    commands = [os.environ["CC"]] if os.environ.get("CC") else ["cc", "gcc", "clang"]
    return next(filter(can_build, map(shlex.split, commands)), None)


def libraries(arm_32: bool, zig: bool) -> dict[str, list[str]]:
    """The flags that choose each library's instruction set, by the library's name.

    32-bit Raspberry Pi OS runs on cores with and without NEON, and its card may be moved from one to another. So it
    gets a library for each, and edge/engine/backend.py chooses. zig would otherwise compile for this very core.
    """
    if not arm_32:
        return {"_native": ["-mcpu=baseline"] if zig else []}
    if not zig:
        return {"_native": [], "_neon": ["-march=armv7-a", "-mfpu=neon"]}
    target = ["-target", "arm-linux-gnueabihf.2.28", "-munaligned-access"]
    return {"_native": [*target, "-mcpu=arm1176jzf_s"], "_neon": [*target, "-mcpu=cortex_a7"]}


class BuildLibrary(build_ext):
    """Makes plain shared libraries that ctypes loads, so that one build serves every Python and needs no Python.h."""

    def build_extension(self, extension: Extension) -> None:
        if not COMPILER and not importlib.util.find_spec("ziglang"):
            sys.exit(NO_COMPILER)
        output = Path(self.get_ext_fullpath(extension.name))
        output.parent.mkdir(parents=True, exist_ok=True)
        asked = shlex.split(" ".join(os.environ.get(name, "") for name in ("CFLAGS", "LDFLAGS")))
        command = [*(COMPILER or ZIG), *FLAGS, *extension.extra_compile_args, *asked, *SOURCES, "-o", str(output)]
        with tempfile.TemporaryDirectory() as cache:
            variables = os.environ | dict.fromkeys(("ZIG_GLOBAL_CACHE_DIR", "ZIG_LOCAL_CACHE_DIR"), cache)
            if subprocess.run(command, env=variables).returncode:
                sys.exit(
                    "edge-vq's C library did not compile. The compiler says why above." if COMPILER else NO_COMPILER
                )


if __name__ == "__main__":
    COMPILER = system_compiler()
    if not COMPILER and platform.machine() == "armv6l":  # ziglang has no wheel for it
        sys.exit(NO_COMPILER)
    setup(
        ext_modules=[
            Extension(f"edge.engine.{name}", SOURCES, depends=HEADERS, extra_compile_args=flags, py_limited_api=True)
            for name, flags in libraries(ARM_32, zig=not COMPILER).items()
        ],
        cmdclass={"build_ext": BuildLibrary},
        setup_requires=[] if COMPILER else [ZIG_RELEASES],  # pip fetches these before it builds
        options={"bdist_wheel": {"py_limited_api": "cp311"}},
    )
