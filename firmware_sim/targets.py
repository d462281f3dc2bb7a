"""The three instruction sets that Raspberry Pis run, as each tool names them."""

from typing import NamedTuple


class Target(NamedTuple):
    name: str
    debian: str  # the architecture of the system root
    triplet: str  # its library folder
    triple: str  # what zig compiles for
    oldest_core: str  # the kernels use no instruction that this core lacks
    machine: str  # `uname -m` on a board, and so a wheel's platform
    bits: int

    @property
    def qemu(self) -> str:
        return "qemu-aarch64" if self.bits == 64 else "qemu-arm"

    @property
    def kernels(self) -> str:
        return "c" if self.name == "armv6" else "neon"

    @property
    def getppid(self) -> int:
        """The number of the system call that marks where a count starts."""
        return 173 if self.bits == 64 else 64


TARGETS = {
    name: Target(name, *rest)
    for name, rest in {
        "armv6": ("armel", "arm-linux-gnueabi", "arm-linux-gnueabihf", "arm1176jzf_s", "armv6l", 32),
        "armv7": ("armhf", "arm-linux-gnueabihf", "arm-linux-gnueabihf", "cortex_a7", "armv7l", 32),
        "aarch64": ("arm64", "aarch64-linux-gnu", "aarch64-linux-gnu", "cortex_a53", "aarch64", 64),
    }.items()
}
