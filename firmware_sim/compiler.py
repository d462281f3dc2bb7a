"""Cross-compiling the kernels, and compiling the counting plugin, with zig. Each is cached by its sources."""

import sys
from pathlib import Path

import edge
from edge.cli.command import say
from edge.errors import require
from firmware_sim.cache import cached, digest, output_of
from firmware_sim.targets import Target

KERNEL_SOURCES = Path(edge.__file__).parent / "engine" / "c"
LIBRARY_NAME = "_native.abi3.so"
NEON_LIBRARY_NAME = "_neon.abi3.so"

_SHARED = ["-O3", "-g0", "-s", "-shared", "-fPIC", "-fno-stack-protector", "-fomit-frame-pointer"]
_UNVECTORISED = ["-DEVQ_PLAIN", "-fno-vectorize", "-fno-slp-vectorize"]
_FLOAT_ABI_BYTE = 37  # of a 32-bit ELF header: bits 8 to 15 of e_flags, which name the floating-point convention


def compile_with_zig(flags: list[str], sources: list[Path], output: Path, what: str) -> None:
    require("ziglang", "sim", f"Compiling {what}")
    output_of([sys.executable, "-m", "ziglang", "cc", *flags, *sources, "-o", output], f"zig cannot compile {what}")


def forget_float_convention(library: Path) -> None:
    """A Zero's system passes floats in VFP registers and Debian's ARMv6 port, which is emulated, does not.

    The kernels pass none, so a library may name neither convention. Then the file that is tested is the one that ships.
    """
    with library.open("r+b") as file:
        file.seek(_FLOAT_ABI_BYTE)
        file.write(b"\0")


def kernel_library(target: Target, vectorised: bool = True, sources: Path = KERNEL_SOURCES) -> Path:
    """The kernels for a target: as its wheel has them, or as plain C that the compiler has not vectorised."""
    flags = [
        "-target",
        f"{target.triple}.2.28",
        f"-mcpu={target.oldest_core}",
        "-std=c99",
        "-fvisibility=hidden",
    ]
    flags += ["-munaligned-access"] if target.bits == 32 else []  # as GCC assumes, and the packed kernels need
    flags += _SHARED + ([] if vectorised else _UNVECTORISED)

    def make(folder: Path) -> None:
        library = folder / LIBRARY_NAME
        say(f"Compiling the kernels for {target.name}.")
        compile_with_zig(flags, sorted(sources.rglob("*.c")), library, f"the kernels for {target.name}")
        if target.name == "armv6":
            forget_float_convention(library)

    return cached(f"kernels/{target.name}-{digest(flags, sorted(sources.rglob('*.[ch]')))}", make) / LIBRARY_NAME


def counting_plugin() -> Path:
    """counter.c, for this host's qemu."""
    source = Path(__file__).with_name("counter.c")

    def make(folder: Path) -> None:
        compile_with_zig([*_SHARED, "-mcpu=baseline"], [source], folder / "counter.so", "the counting plugin")

    return cached(f"plugins/{digest(_SHARED, [source])}", make) / "counter.so"


def plugin_options(output: str, mark: str, line: int = 64, l1: int = 0, l2: int = 0) -> list[str]:
    """qemu's options for counting. counter.c explains them."""
    settings = [f"file={counting_plugin()}", f"out={output}", mark, f"line={line}", f"l1={l1}", f"l2={l2}"]
    return ["-plugin", ",".join(setting.replace(",", ",,") for setting in settings)]
