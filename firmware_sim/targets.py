"""The three instruction sets that Raspberry Pis run, and four microcontrollers' cores, as each tool names them."""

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


class Core(NamedTuple):
    """A microcontroller's core, and the machine that qemu puts it in."""

    name: str
    features: str  # what zig compiles for
    triple: str
    qemu: str
    package: str  # Debian's, of that program
    machine: str
    flash: int  # addresses, of 4 MiB, 4 MiB and 16 MiB
    ram: int
    request: int


_ARM = "thumb-freestanding-eabi", "qemu-system-arm", "qemu-system-arm"
_RISCV = "riscv32-freestanding-none", "qemu-system-riscv32", "qemu-system-misc"
_WITHOUT_EXTENSIONS = "-M virt -bios none -cpu rv32,a=false,f=false,d=false"
# Its Cortex-M0 has the M0+'s instructions, and faults on an unaligned access as that does.
_LARGE_MICROBIT = f"-M microbit -global nrf51-soc.flash-size={4 << 20} -global nrf51-soc.sram-size={32 << 20}"
CORES = {
    core.name: core
    for core in [
        Core("cortex-m0plus", "cortex_m0plus", *_ARM, _LARGE_MICROBIT, 0, 0x2000_0000, 0x2100_0000),
        Core("cortex-m4", "cortex_m4", *_ARM, "-M mps2-an386", 0, 0x2000_0000, 0x2100_0000),
        Core("cortex-m33", "cortex_m33+dsp", *_ARM, "-M mps2-an505", 0x1000_0000, 0x3800_0000, 0x8000_0000),
        Core("rv32imc", "generic_rv32+m+c", *_RISCV, _WITHOUT_EXTENSIONS, 0x8000_0000, 0x8040_0000, 0x8100_0000),
    ]
}
